"""Whether a job need not run, because a record shows what it would make.

The answer rests on a verdict without reason or doubt, and on outputs that have the recorded bytes.
So a record that is lost, damaged or out of date can cost a run, but cannot cause a skip.
"""

import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from snakemake_filecontract.lineage import kept
from snakemake_filecontract.lineage.assess import assess
from snakemake_filecontract.lineage.changes import differences
from snakemake_filecontract.lineage.digests import hash_anew
from snakemake_filecontract.lineage.present import Present
from snakemake_filecontract.lineage.record import Arrival, Content, Made, Record, Version
from snakemake_filecontract.lineage.verdict import RERUNS, Kind, Likeness, Reason


class Reuse(NamedTuple):
    record: Record
    sources: Mapping[str, Path]
    """Where each output lies, but for the temp() files that are gone."""
    assumed: Mapping[str, Content]
    """What the job stands for at each path where something else lies now, or nothing."""
    is_in_place: bool
    """Otherwise this version must be brought back."""


class Circumstances(NamedTuple):
    failed: Record | None = None
    """Of an attempt that has not succeeded since."""
    gone: Collection[str] = ()
    """Its temp() outputs that may stay deleted."""
    is_log_read: bool = False
    """Logs are not kept, so a job that reads this one's would get another run's."""
    is_left_by_snakemake: bool = False
    """It is scheduled only on account of a job that the guard has added."""


def reusable(present: Present, circumstances: Circumstances) -> Reuse | list[Reason]:
    """For `present.job`, once its inputs are ready. If it must run, gives what is known of why."""
    job, store = present.job, present.store
    assert job is not None
    if circumstances.failed and not _has_changed(circumstances.failed, present):
        return [because("its last attempt failed, and nothing that it used has changed since")]
    if missing := [p for p in job.logs_and_benchmark if not os.path.exists(store.absolute(p))]:
        return [because(f"{missing[0]} is missing")]
    is_trusted = circumstances.is_left_by_snakemake or any(
        present.contract.terms(output.path, job.rule).trust == "declared" for output in job.outputs
    )
    names = {store.name(output.path) for output in job.outputs}
    against_latest: list[Reason] | None = None
    for record in _records(store.name(job.outputs[0].path), present):
        if record is None or {made.path for made in record.outputs if made.is_declared} != names:
            found = [because("no record says what made its outputs")]
        elif not (found := _against(record, present, is_trusted)):
            answer = _reuse(record, present, circumstances, is_latest=against_latest is None)
            return answer if isinstance(answer, Reuse) else against_latest or answer
        against_latest = against_latest or found
    return against_latest or [because("it has no record")]


def because(text: str) -> Reason:
    return Reason(Kind.DOUBT, "", text)


def _records(name: str, present: Present) -> Iterator[Record | None]:
    """Newest first, each once. None stands for a version that no known job made."""
    for job, version in {v.job: v for v in present.origins.log(name).versions[::-1]}.items():
        yield present.origins.record(version) if job else None


def _against(record: Record, present: Present, is_trusted: bool) -> list[Reason]:
    """All but what is wrong with its outputs, since those may be kept."""
    assert present.job is not None
    # This spares the hashing of inputs.
    if found := [
        reason for reason in differences(record.job, present.job) if reason.kind in RERUNS
    ]:
        return found
    verdict, outputs = (
        assess(record, present),
        {made.path for made in record.outputs if made.is_declared},
    )
    return [
        reason
        for reason in (*verdict.reasons, *verdict.doubts)
        if reason.subject not in outputs or reason.kind is Kind.DOUBT
        if not (is_trusted and reason.kind is Kind.UNOBSERVED)
    ]


def _has_changed(failed: Record, present: Present) -> bool:
    """If not, that attempt had a reason to run which no record shows, as when it was forced."""
    return any(reason.kind in RERUNS for reason in assess(failed, present).reasons)


def _reuse(
    record: Record, present: Present, circumstances: Circumstances, is_latest: bool
) -> Reuse | list[Reason]:
    store, sources = present.store, {}
    gone = set(map(store.name, circumstances.gone))
    for made in (made for made in record.outputs if made.path not in gone):
        if (source := _source(made, record, present)) is None:
            return [because(f"the bytes of {made.path} that it made then are not kept")]
        sources[made.path] = source
    in_place = {name for name, path in sources.items() if path == Path(store.absolute(name))}
    is_in_place = is_latest and len(in_place) == len(sources)
    if not is_in_place or circumstances.failed:
        if circumstances.is_log_read:
            return [because("another job reads its log, which is that of another run")]
        if not record.is_observed and not any(made.content.size for made in record.outputs):
            return [because("its outputs are empty, and stand for work that was not seen")]
        for written in record.observed.written:
            is_same = present.compare(written, record) is Likeness.SAME
            if written.content.size is not None and written.path not in sources and not is_same:
                return [because(f"{written.path}, which it wrote, has changed since")]
    assumed = {made.path: made.content for made in record.outputs if made.path not in in_place}
    return Reuse(record, sources, assumed, is_in_place)


def _source(made: Made, record: Record, present: Present) -> Path | None:
    """Where an output's recorded bytes lie: in place, or kept."""
    name, digests = made.path, present.digests
    path = digests.store.absolute(name)
    is_same_link = made.link == (os.readlink(path) if os.path.islink(path) else None)
    if is_same_link and present.output(made, record) is Likeness.SAME:
        return Path(path)
    place = kept.location(
        digests.store.workdir, Version(name, Arrival.MADE, 0, made.content, record.id)
    )
    sha256 = digests.resolve(name, made.content)
    is_kept = sha256 and not made.link and not place.is_symlink()
    return place if is_kept and hash_anew(str(place)).sha256 == sha256 else None
