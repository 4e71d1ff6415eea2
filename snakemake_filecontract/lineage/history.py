"""The versions of a path: what differed between them, and which can still be had."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake_filecontract.findings import Finding, Refusal, listed, quote
from snakemake_filecontract.lineage import versions
from snakemake_filecontract.lineage.methods import changes, packages_name
from snakemake_filecontract.lineage.record import Event, Version, timestamp
from snakemake_filecontract.lineage.tracing import Tracer
from snakemake_filecontract.lineage.why import require_known


@dataclass(frozen=True)
class Entry:
    sha256: str | None
    size: int | None
    event: str
    at: str
    made_at: str
    """Differs from `at` for a version that was restored."""
    rule: str | None
    params: dict[str, Any]
    in_place: bool
    kept: bool
    """It is an earlier version, and its bytes can still be had."""
    changed: list[str]
    """What differs from the version before it."""
    bytes_changed: bool | None


@dataclass(frozen=True)
class History:
    path: str
    versions: list[Entry]
    """Newest first."""


def name_with_history(tracer: Tracer, path: str | os.PathLike[str]) -> str:
    """For a file in a folder output, the folder."""
    name = tracer.locate(path)
    require_known(tracer, name)
    origin = tracer.origin(name)
    return origin.version.path if origin else name


def history_of(tracer: Tracer, path: str | os.PathLike[str]) -> History:
    name = name_with_history(tracer, path)
    found, entries = tracer.log(name).versions, []
    for index, version in enumerate(found):
        job, before = tracer.job(version), found[index - 1] if index else None
        is_same = before and tracer.digests.is_same(name, before.content, version.content)
        is_latest = version is found[-1]
        made = job.finished if job and version.event is not Event.EDITED else version.at
        entries.append(
            Entry(
                sha256=tracer.digests.resolve(name, version.content),
                size=version.content.size,
                event=version.event.value,
                at=timestamp(version.at),
                made_at=timestamp(made),
                rule=job.method.rule if job else None,
                params=dict(job.method.params) if job else {},
                in_place=is_latest and is_in_place(tracer, version),
                kept=not is_latest and whereabouts(tracer, version) is not None,
                changed=_changed(tracer, before, version) if before else [],
                bytes_changed=None if is_same is None else not is_same,
            )
        )
    return History(name, entries[::-1])


def _changed(tracer: Tracer, old: Version, new: Version) -> list[str]:
    if new.event is Event.EDITED:
        return ["edited by hand"]
    first, second = tracer.job(old), tracer.job(new)
    if first is None or second is None:
        return []
    texts = []
    for change in changes(first, second, tracer.digests):
        if change.kind == "environment":
            before, after = (
                {*tracer.log(packages_name(job.method.environment)).packages}
                | {f"{k} {v}" for k, v in job.method.software.items() if k != "conda_packages"}
                for job in (first, second)
            )
            sides = (listed(sorted(s), 5) or "(none)" for s in (before - after, after - before))
            texts.append(change.text + (f": {' -> '.join(sides)}" if before != after else ""))
        else:
            texts.append(change.text)
    return texts


def is_in_place(tracer: Tracer, version: Version) -> bool:
    return bool(tracer.digests.is_same(version.path, version.content, tracer.content(version.path)))


def whereabouts(tracer: Tracer, version: Version) -> Path | None:
    """Where a version's bytes lie. A kept copy has not been verified."""
    if is_in_place(tracer, version):
        return Path(tracer.store.absolute(version.path))
    kept = versions.location(tracer.store.workdir, version)
    return kept if os.path.lexists(kept) else None


def is_lost_latest(tracer: Tracer, version: Version) -> bool:
    """The file was deleted or edited since, and these bytes are gone."""
    return version is tracer.log(version.path).latest and not whereabouts(tracer, version)


def choose(tracer: Tracer, name: str, sha256: str | None) -> Version:
    """The latest version whose digest starts so; or else the latest with other bytes than now."""
    found = tracer.log(name).versions[::-1]
    remedy = f"`filecontract history {name}` lists its versions."
    if sha256 is None:
        expected = "an earlier version with other bytes"
        found = [version for version in found if not is_in_place(tracer, version)]
        found = [version for version in found if not is_lost_latest(tracer, version)]
    else:
        expected = f"one version whose SHA-256 starts with {quote(sha256)}"
        digests = {v: tracer.digests.resolve(name, v.content) or "" for v in found}
        found = [v for v in found if sha256 and digests[v].startswith(sha256.lower())]
        if len({digests[version] for version in found}) > 1:
            raise Refusal(Finding("NO_SUCH_VERSION", name, expected, "several", remedy))
    if not found:
        raise Refusal(Finding("NO_SUCH_VERSION", name, expected, "none", remedy))
    return found[0]


def require_kept(tracer: Tracer, version: Version) -> Path:
    if (place := whereabouts(tracer, version)) is None:
        raise Refusal(
            Finding(
                "VERSION_NOT_KEPT",
                version.path,
                expected=f"the bytes of its version of {timestamp(version.at)}",
                found="only their record",
                remedy="Make it again with the params that `filecontract history` shows. To keep "
                "more, set `history: {max_bytes: 50 GB}`, and `keep: 3` in an entry, in "
                "filecontract.yaml.",
            )
        )
    return place
