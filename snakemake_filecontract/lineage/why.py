"""The answer to `why`: what made a file, from what, and whether that still holds."""

import os
from dataclasses import dataclass, field
from typing import Any

from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.lineage.methods import packages_name
from snakemake_filecontract.lineage.record import Content, Role
from snakemake_filecontract.lineage.store import FOLDER
from snakemake_filecontract.lineage.tracing import Kind, Origin, Tracer, Verdict

WITHOUT_SNAKEFILE = (
    "Without the Snakefile, changes to rules, params and environments cannot be seen; "
    "`snakemake -n` shows those."
)
_ELSEWHERE = "Run this in the workflow's working folder, or name that with -d."


@dataclass(frozen=True)
class Source:
    """An input, as its job read it."""

    path: str
    sha256: str | None
    changed: bool | None
    """Whether it has other bytes now. None if that cannot be told."""
    made_by: str | None
    """The `id` of one of the `jobs`. None for a raw or unrecorded file."""


@dataclass(frozen=True)
class Step:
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
    inputs: list[Source]


@dataclass(frozen=True)
class Why:
    path: str
    sha256: str | None
    """Of the bytes that are there now, or else of those that were."""
    state: str
    current: bool | None
    """None if the file is unrecorded, or a digest is lacking."""
    reasons: list[str]
    unknown: list[str]
    rule: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    command: str | None = None
    made_at: str | None = None
    inputs: list[Source] = field(default_factory=list)
    packages: list[str] = field(default_factory=list)
    jobs: list[Step] = field(default_factory=list)
    """The file's own job, then each that led to it."""


def state_of(verdict: Verdict) -> str:
    kinds = {reason.kind for reason in verdict.reasons}
    for kind in (Kind.PENDING, Kind.DELETED, Kind.MODIFIED):
        if kind in kinds:
            return kind.value
    return "outdated" if kinds else "uncertain" if verdict.is_uncertain else "current"


def require_known(tracer: Tracer, name: str) -> None:
    if not os.path.lexists(tracer.store.absolute(name)) and not tracer.origin(name):
        expected = "a file that exists, or that a guarded job once made"
        remedy = f"Check the path. {_ELSEWHERE}"
        raise Refusal(Finding("NO_RECORD", name, expected, "neither a file nor a record", remedy))


def explain(tracer: Tracer, path: str | os.PathLike[str]) -> Why:
    name = tracer.locate(path)
    origin, verdict = tracer.origin(name), tracer.verdict(name)
    if not verdict.reasons:
        require_known(tracer, name)
    now = tracer.content(name)
    content = now if now.size is not None or origin is None else origin.content
    sha256 = tracer.digests.resolve(name, content)
    reasons = [reason.text for reason in tracer.causes(name)]
    if origin is None:
        if reasons:
            return Why(name, sha256, state_of(verdict), False, reasons, [])
        text = f"{name} is unrecorded: a raw file, or one that was made without the plugin"
        if not os.path.isdir(tracer.store.absolute(FOLDER)):
            text = f"{name} is unrecorded, as is everything in this working folder. {_ELSEWHERE}"
        return Why(name, sha256, "unrecorded", None, [text], [])
    origins = [origin, *(source for _, source in tracer.ancestors(name) if source)]
    unique = {source.job.id: source for source in origins}.values()
    steps = [_step(tracer, source) for source in unique]
    remarks = [text for o in unique for text in tracer.verdict_of_job(o.job).remarks]
    remarks += [r for o in origins[1:] for r in tracer.verdict_of_file(o.version.path).remarks]
    if now.size is None and tracer.output(origin.job, origin.version.path).is_temporary:
        remarks.append(f"{name} is a temp() file, and has been deleted")
    state, own = state_of(verdict), steps[0]
    return Why(
        path=name,
        sha256=sha256,
        state=state,
        current=None if state == "uncertain" else state == "current",
        reasons=reasons,
        unknown=[*dict.fromkeys(verdict.remarks + remarks), WITHOUT_SNAKEFILE],
        rule=own.rule,
        params=own.params,
        command=own.command,
        made_at=own.made_at,
        inputs=own.inputs,
        packages=tracer.log(packages_name(origin.job.method.environment)).packages,
        jobs=steps,
    )


def _step(tracer: Tracer, origin: Origin) -> Step:
    job, inputs = origin.job, []
    for read in job.inputs:
        is_local = read.role in (Role.FILE, Role.ANCIENT)
        unchanged = tracer.is_unchanged(read) if is_local else None
        source = tracer.origin(read.path, read.content) if read.content != Content() else None
        changed = None if unchanged is None else not unchanged
        sha256 = read.content.sha256 or tracer.digests.resolve(read.path, read.content)
        inputs.append(Source(read.path, sha256, changed, source.job.id if source else None))
    facts: dict[str, Any] = {
        "host": job.host,
        "user": job.user,
        "logs": list(job.logs),
        "inputs": inputs,
    }
    return Step(id=job.id, **job.public(), **facts)
