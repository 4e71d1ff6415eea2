"""The answer to `why`: what made a file, from what, and whether that still holds."""

import os
from dataclasses import dataclass, field
from typing import Any

from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.lineage.job import Role
from snakemake_filecontract.lineage.origins import Origin, Origins
from snakemake_filecontract.lineage.present import Present
from snakemake_filecontract.lineage.record import Content, Read, Record
from snakemake_filecontract.lineage.software import Software, Used
from snakemake_filecontract.lineage.store import FOLDER
from snakemake_filecontract.lineage.verdict import Likeness, State
from snakemake_filecontract.lineage.verdicts import Verdicts

_NEVER_COMPARED = "No run has compared it with its rule since it was made; `snakemake -n` does."
_ELSEWHERE = "Run this in the workflow's working folder, or name that with -d."
_HAS_CHANGED = {Likeness.SAME: False, Likeness.OTHER: True, Likeness.EXTENDED: True}


@dataclass(frozen=True)
class UsedFile:
    """An input, an undeclared file or a program, as its job found it."""

    path: str
    sha256: str | None
    changed: bool | None
    """Whether it is another now. None if that cannot be told."""
    made_by: str | None = None
    """Its job's `id`, which for an input is among the `jobs`. None if it is raw or unrecorded."""
    declared: bool = False


@dataclass(frozen=True)
class Ancestor:
    """A job on the way to a file."""

    id: str
    rule: str
    wildcards: dict[str, str]
    params: dict[str, Any]
    command: str | None
    script: dict[str, str] | None
    software: dict[str, Any]
    started_at: str
    made_at: str
    host: str
    user: str
    logs: list[str]
    inputs: list[UsedFile]
    observed: bool
    reads: list[UsedFile]


@dataclass(frozen=True)
class Why:
    path: str
    sha256: str | None
    """Of the bytes that are there now, or else of those that were."""
    state: str
    current: bool | None
    """None if the file is unrecorded, or something could not be compared."""
    reasons: list[str]
    unknown: list[str]
    rule: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    command: str | None = None
    made_at: str | None = None
    inputs: list[UsedFile] = field(default_factory=list)
    observed: bool = False
    reads: list[UsedFile] = field(default_factory=list)
    programs: list[UsedFile] = field(default_factory=list)
    settings: list[str] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    jobs: list[Ancestor] = field(default_factory=list)
    """The file's own job, then each that led to it."""


def require_known(origins: Origins, name: str) -> None:
    if not os.path.lexists(origins.store.absolute(name)) and not origins.origin(name):
        expected = "a file that exists, or that a guarded job once made"
        remedy = f"Check the path. {_ELSEWHERE}"
        raise Refusal(Finding("NO_RECORD", name, expected, "neither a file nor a record", remedy))


def explain(present: Present, path: str | os.PathLike[str]) -> Why:
    origins, verdicts = present.origins, Verdicts(present)
    name = origins.locate(path)
    origin, verdict = origins.origin(name), verdicts.of_file(name)
    if not verdict.reasons:
        require_known(origins, name)
    now = origins.content(name)
    content = now if now.size is not None or origin is None else origin.content
    sha256 = origins.digests.resolve(name, content)
    reasons = [reason.text for reason in verdicts.causes(name)]
    if origin is None:
        if reasons:
            return Why(name, sha256, verdict.state, False, reasons, [])
        text = f"{name} is unrecorded: a raw file, or one that was made without the plugin"
        if not os.path.isdir(origins.store.absolute(FOLDER)):
            text = f"{name} is unrecorded, as is everything in this working folder. {_ELSEWHERE}"
        return Why(name, sha256, State.UNRECORDED, None, [text], [])
    record, sources = origin.record, [source for _, source in origins.ancestors(name) if source]
    steps = [
        _step(present, r) for r in {o.record.id: o.record for o in (origin, *sources)}.values()
    ]
    software = Software(origins.digests)
    used = software.used(record.observed.software) or Used()
    conda = origins.store.shared(record.job.digests.get("environment", "")) or []
    loaded = (one.package for one in used.packages if one.package.language in ("python", "r"))
    return Why(
        path=name,
        sha256=sha256,
        state=verdict.state,
        current=None if verdict.state is State.UNCERTAIN else verdict.state is State.CURRENT,
        reasons=reasons,
        unknown=list(dict.fromkeys(_unknown(verdicts, name, origin, sources))),
        rule=record.job.rule,
        params=steps[0].params,
        command=steps[0].command,
        made_at=steps[0].made_at,
        inputs=steps[0].inputs,
        observed=record.is_observed,
        reads=steps[0].reads,
        programs=[
            UsedFile(p.path, p.content.sha256, software.has_changed(p, used.search_path))
            for p in used.programs
        ],
        settings=sorted(record.observed.settings),
        packages=[*conda, *(f"{p.name}={p.version}".removesuffix("=") for p in loaded)],
        jobs=steps,
    )


def _unknown(verdicts: Verdicts, name: str, origin: Origin, sources: list[Origin]) -> list[str]:
    """The doubts about a file, and about those that it was made from."""
    origins, record = verdicts.origins, origin.record
    verdict, review = verdicts.of_file(name), verdicts.present.review(record)
    texts = [doubt.text for doubt in verdict.doubts]
    for path in (source.version.path for source in sources):
        doubts = verdicts.of_file(path).doubts
        texts += [d.text if d.subject else f"{path}: {d.text}" for d in doubts]
    if (
        origins.content(name).size is None
        and origins.output(record, origin.version.path).is_temporary
    ):
        texts.append(f"{name} is a temp() file, and has been deleted")
    if record.observed.project:
        texts += record.observed.unknown
    if any(reason.key in review.waived for reason in verdict.reasons):
        texts.append("it was touched after that change, which therefore reruns nothing")
    return texts + [_NEVER_COMPARED] * (review.workflow is None)


def _step(present: Present, record: Record) -> Ancestor:
    origins = present.origins

    def as_used(read: Read) -> UsedFile:
        is_compared = read.role not in (Role.STORAGE, Role.STREAM, Role.OWN)
        changed = _HAS_CHANGED.get(present.compare(read, record)) if is_compared else None
        source = origins.origin(read.path, read.content) if read.content != Content() else None
        sha256 = read.content.sha256
        if is_declared := read.role not in (Role.CODE, Role.DATA):
            sha256 = origins.digests.resolve(read.path, read.content)
        return UsedFile(
            read.path, sha256, changed, source.record.id if source else None, is_declared
        )

    facts: dict[str, Any] = {
        "host": record.host,
        "user": record.user,
        "logs": list(record.job.logs),
        "inputs": list(map(as_used, record.inputs)),
        "observed": record.is_observed,
        "reads": list(map(as_used, record.observed.reads)),
    }
    return Ancestor(id=record.id, **record.public(), **facts)
