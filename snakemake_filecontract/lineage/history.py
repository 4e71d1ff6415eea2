"""The versions of a path: what differed between them, and which can still be had."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from snakemake_filecontract.findings import Finding, Refusal, listed, quote
from snakemake_filecontract.lineage import kept, software
from snakemake_filecontract.lineage.changes import differences
from snakemake_filecontract.lineage.origins import Origins
from snakemake_filecontract.lineage.record import Arrival, Record, Version, timestamp
from snakemake_filecontract.lineage.why import require_known


@dataclass(frozen=True)
class HistoryEntry:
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
    by_hand: bool
    """No job made it, so it is kept until it is freed."""


@dataclass(frozen=True)
class History:
    path: str
    versions: list[HistoryEntry]
    """Newest first."""


def name_with_history(origins: Origins, path: str | os.PathLike[str]) -> str:
    """For a file in a folder output, the folder."""
    name = origins.locate(path)
    require_known(origins, name)
    origin = origins.origin(name)
    return origin.version.path if origin else name


def history_of(origins: Origins, path: str | os.PathLike[str]) -> History:
    name = name_with_history(origins, path)
    found, entries = origins.log(name).versions, []
    for index, version in enumerate(found):
        record, before = origins.record(version), found[index - 1] if index else None
        is_same = before and origins.digests.is_same(name, before.content, version.content)
        is_latest = version is found[-1]
        made = record.finished if record and version.event is not Arrival.EDITED else version.at
        entries.append(
            HistoryEntry(
                sha256=origins.digests.resolve(name, version.content),
                size=version.content.size,
                event=version.event.value,
                at=timestamp(version.at),
                made_at=timestamp(made),
                rule=record.job.rule if record else None,
                params=dict(record.job.params) if record else {},
                in_place=is_latest and is_in_place(origins, version),
                kept=not is_latest and whereabouts(origins, version) is not None,
                changed=_changed(origins, before, version) if before else [],
                bytes_changed=None if is_same is None else not is_same,
                by_hand=version.is_by_hand,
            )
        )
    return History(name, entries[::-1])


def _changed(origins: Origins, old: Version, new: Version) -> list[str]:
    if new.event is Arrival.EDITED:
        return ["edited by hand"]
    first, second = origins.record(old), origins.record(new)
    if first is None or second is None:
        return []
    return list(changes(first, second, origins))


def changes(old: Record, new: Record, origins: Origins) -> Iterator[str]:
    """What differed between two runs of a job."""
    for change in differences(old.job, new.job):
        is_environment = change.subject == "environment"
        yield change.text + (_packages(old, new, origins) if is_environment else "")
    yield from _files(old, new, origins)
    before, after = (record.observed.settings for record in (old, new))
    yield from (
        f"the value of {name}" for name in before if after.get(name, before[name]) != before[name]
    )
    first, second = (
        software.Software(origins.digests).used(r.observed.software) for r in (old, new)
    )
    yield from software.differences(first, second) if first and second else ()


def _packages(old: Record, new: Record, origins: Origins) -> str:
    before, after = (
        {*(origins.store.shared(job.digests.get("environment", "")) or ())}
        | {f"{k} {v}" for k, v in job.software.items() if k != "conda_packages"}
        for job in (old.job, new.job)
    )
    sides = (listed(sorted(side), 5) or "(none)" for side in (before - after, after - before))
    return f": {' -> '.join(sides)}" if before != after else ""


def _files(old: Record, new: Record, origins: Origins) -> Iterator[str]:
    if old.script and new.script and old.script.content.sha256 != new.script.content.sha256:
        yield f"code of {new.script.path}"
    kinds = [("input", old.inputs, new.inputs)]
    if old.is_observed and new.is_observed:
        kinds.append(("undeclared file", tuple(old.observed.reads), tuple(new.observed.reads)))
    for kind, *reads in kinds:
        before, after = ({read.path: read.content for read in side} for side in reads)
        for path in {**before, **after}:
            if path not in before or path not in after:
                yield f"{kind} {path} was {'added' if path in after else 'removed'}"
                continue
            first, second = (origins.digests.resolve(path, side[path]) for side in (before, after))
            if first and second and first != second:
                yield f"{kind} {path}: {first[:12]} -> {second[:12]}"
            elif not (first and second) and before[path].signature != after[path].signature:
                yield f"{kind} {path}, perhaps: it was not hashed"


def is_in_place(origins: Origins, version: Version) -> bool:
    return bool(origins.has_content(version.path, version.content, version.at))


def whereabouts(origins: Origins, version: Version) -> Path | None:
    """Where a version's bytes lie. A kept copy has not been verified."""
    if is_in_place(origins, version):
        return Path(origins.store.absolute(version.path))
    place = kept.location(origins.store.workdir, version)
    return place if os.path.lexists(place) else None


def is_lost(origins: Origins, version: Version) -> bool:
    """Its file was deleted or edited while it was in place, so no job ever replaced these bytes."""
    versions = origins.log(version.path).versions
    following = next((b for a, b in pairwise(versions) if a is version), None)
    was_replaced = following and following.event in (Arrival.MADE, Arrival.RESTORED)
    return not was_replaced and not whereabouts(origins, version)


def choose(origins: Origins, name: str, sha256: str | None) -> Version:
    """The latest version whose digest starts so; or else the latest with other bytes than now."""
    found = origins.log(name).versions[::-1]
    remedy = f"`filecontract history {name}` lists its versions."
    if sha256 is None:
        expected = "an earlier version with other bytes"
        found = [version for version in found if not is_in_place(origins, version)]
        found = [version for version in found if not is_lost(origins, version)]
    else:
        expected = f"one version whose SHA-256 starts with {quote(sha256)}"
        digests = {v: origins.digests.resolve(name, v.content) or "" for v in found}
        found = [v for v in found if sha256 and digests[v].startswith(sha256.lower())]
        if len({digests[version] for version in found}) > 1:
            raise Refusal(Finding("NO_SUCH_VERSION", name, expected, "several", remedy))
    if not found:
        raise Refusal(Finding("NO_SUCH_VERSION", name, expected, "none", remedy))
    return found[0]


def require_kept(origins: Origins, version: Version) -> Path:
    if (place := whereabouts(origins, version)) is None:
        raise Refusal(
            Finding(
                "VERSION_NOT_KEPT",
                version.path,
                expected=f"the bytes of its version of {timestamp(version.at)}",
                found="only their record: they were not kept, or were deleted by other means",
                remedy="Make it again with the params that `filecontract history` shows. To keep "
                "more, set `history: {max_bytes: 50 GB}`, and `keep: 3` in an entry, in "
                "filecontract.yaml.",
            )
        )
    return place
