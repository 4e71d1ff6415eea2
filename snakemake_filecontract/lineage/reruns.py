"""Which jobs run although Snakemake would leave them."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from snakemake_filecontract import durable
from snakemake_filecontract.lineage.assess import assess, differences_from_rule
from snakemake_filecontract.lineage.folders import fitting
from snakemake_filecontract.lineage.job import Job, Role
from snakemake_filecontract.lineage.present import Present
from snakemake_filecontract.lineage.record import Listed, Record, Review, reads_from_json
from snakemake_filecontract.lineage.store import without_collection
from snakemake_filecontract.lineage.verdict import RERUNS, Kind, Reason, State

# Snakemake records seconds as a float.
_SLACK = 1e-3


class Left(NamedTuple):
    """A job that Snakemake would leave. Its functions are slow, and seldom called."""

    ancient: Collection[str]
    describe: Callable[[], Job | None]
    setting: Callable[[str], str | None]
    finished_at: Callable[[], float | None]
    """By Snakemake's metadata. None without any, as after `--cleanup-metadata`."""


class Outdated(NamedTuple):
    record: Record
    reasons: list[Reason]
    """Those that rerun it."""
    obstacle: str | None
    """Why it cannot be expected to run."""


class HiddenInputs(NamedTuple):
    """What a job read, looked for or listed without declaring it, and another job may make."""

    names: list[str]
    listed: list[Listed]

    def among(self, by_folder: Mapping[str, Mapping[str, Any]]) -> Iterator[Any]:
        """`by_folder` has something for each output, by its folder and its name."""
        for folder, name in map(os.path.split, self.names):
            if name in (outputs := by_folder.get(folder or os.curdir, {})):
                yield outputs[name]
            while folder:  # It may lie in a folder output.
                folder, name = os.path.split(folder.rstrip(os.sep))
                if name in (outputs := by_folder.get(folder or os.curdir, {})):
                    yield outputs[name]
        for listed in self.listed:
            outputs = by_folder.get(listed.path, {})
            yield from (outputs[name] for name in fitting(outputs, listed.pattern))


def hidden_inputs(output: str, present: Present) -> HiddenInputs | None:
    """By a job's latest record."""
    if not (record := present.origins.latest_record(output)):
        return None
    observed, rule = record.observed, record.job.rule
    names = [read.path for read in observed.reads] + list(observed.probed)
    if present.contract.accepted:
        names = [name for name in names if not present.contract.accepts_hidden_input(name, rule)]
    listed = [folder for folder in observed.listed if folder.pattern]
    return HiddenInputs(names, listed) if names or listed else None


def review(record: Record, left: Left, present: Present, may_write: bool) -> Review:
    """Compare a job with its rule, unless that was done since the workflow last changed."""
    last = present.review(record)
    if last.workflow == present.workflow or (job := left.describe()) is None:
        return last
    found = differences_from_rule(record, present.with_job(job, left.setting))
    lasting = [
        r for r in found if r.kind in RERUNS or r.subject in record.observed.possible_settings
    ]
    new = last._replace(workflow=present.workflow, reasons=lasting)
    _store(record, new, present, may_write)
    return new


@without_collection()
def certainly_current(outputs: Iterable[str], present: Present) -> set[str]:
    """Those for which `outdated` would find nothing. This needs no Snakefile, so another process
    can work it out meanwhile."""
    present, found = present.with_ancient(()), set()
    for output in outputs:
        record = record_in_place(output, present)
        is_reviewed = record and present.review(record).workflow == present.workflow
        if record and is_reviewed and not assess(record, present).reasons:
            found.add(output)
    return found


def record_in_place(output: str, present: Present) -> Record | None:
    if versions := present.origins.log(present.store.name(output)).versions:
        return present.origins.record(present.origins.version_in_place(versions))
    return None


def outdated(
    record: Record, left: Left, present: Present, triggers: Collection[str], may_write: bool
) -> Outdated | None:
    last = review(record, left, present, may_write)
    verdict = assess(record, present.with_ancient(left.ancient))
    reasons = [r for r in verdict.reasons if r.kind in triggers and r.key not in last.waived]
    if not reasons:
        return None
    finished_at, of_the_rule = left.finished_at(), {subject for _, subject, *_ in last.reasons}
    if finished_at is None or record.job.workflow is None:
        reasons = [reason for reason in reasons if reason.subject not in of_the_rule]
    if finished_at and finished_at > _last_touched(record, last, present) + _SLACK:
        # Snakemake has made or touched it since without the guard, and so with these changes.
        earlier = [r for r in reasons if _changed_at(r, of_the_rule, present) <= finished_at]
        reasons = [reason for reason in reasons if reason not in earlier]
        waived = [*last.waived, *(reason.key for reason in earlier)]
        seen = last._replace(waived=waived, modified_ns=round(finished_at * 1e9))
        _store(record, seen, present, may_write)
    # With other code or settings, it may need other files.
    is_same_job = all(reason.kind is Kind.INPUT for reason in reasons)
    obstacle = _obstacle(record, present) if is_same_job else None
    if verdict.state is State.MODIFIED:
        obstacle = f"it was edited, or made without the plugin; -R {record.job.rule} replaces it"
    return Outdated(record, reasons, obstacle) if reasons else None


def with_upstream(record: Record, present: Present) -> list[Record]:
    origins = (origin for _, origin in present.origins.ancestors(record.outputs[0].path))
    return list({r.id: r for r in (record, *(o.record for o in origins if o))}.values())


def outdated_upstream(
    record: Record, present: Present, triggers: Collection[str]
) -> Outdated | None:
    """For a job behind a checkpoint whose output is gone. Only records know the jobs between."""
    if assess(record, present).state is State.MODIFIED:
        return None
    records = with_upstream(record, present)
    reasons = [
        reason._replace(text=f"in a job of rule {one.job.rule}, {reason.text}")
        for one in records
        for reason in assess(one, present).reasons
        if reason.kind in triggers and reason.key not in present.review(one).waived
    ]
    names = (made.path for one in records for made in one.outputs)
    protected = (f"{n} is protected" for n in names if is_protected(present.store.absolute(n)))
    return Outdated(record, reasons, next(protected, None)) if reasons else None


def is_protected(path: str) -> bool:
    """Also for root, whom no mode keeps from writing."""
    is_file = os.path.exists(path) and not os.path.islink(path)
    return is_file and not (os.access(path, os.W_OK) and os.stat(path).st_mode & 0o222)


def _obstacle(record: Record, present: Present) -> str | None:
    """Data that is gone has been archived, unless the job takes whatever its folder holds."""
    for read in record.observed.reads:
        is_gone = read.role is Role.DATA and present.size(read.path) is None
        if is_gone and read.content.size is not None and not present.origins.origin(read.path):
            folders = {listed.path for listed in record.observed.listed}
            if (os.path.dirname(read.path) or os.curdir) not in folders:
                return f"{read.path}, which it read, is gone"
    return None


def _last_touched(record: Record, last: Review, present: Present) -> float:
    versions = (v for made in record.outputs for v in present.origins.log(made.path).versions)
    times = [version.modified_ns or 0 for version in versions if version.job == record.id]
    return max(last.modified_ns or 0, *times, 0) / 1e9


def _changed_at(reason: Reason, of_the_rule: Collection[str], present: Present) -> float:
    names = [reason.subject]
    if reason.subject in of_the_rule:
        files = present.store.shared(present.workflow or "") or ()
        names = [read.path for read in reads_from_json(files)]
    listings = filter(None, map(present.digests.listing, names))
    return max((listing.changed_ns / 1e9 for listing in listings), default=float("inf"))


def confirm(record: Record, present: Present, waives: bool = False) -> None:
    """After Snakemake has touched a job's outputs under the guard, without running it here.

    It has just run elsewhere or been skipped, and so fits its rule. But with `waives`, for
    `--touch`, it may not, and whatever is wrong with it now reruns it no more.
    """
    last = present.review(record) if waives else Review(present.workflow)
    if waives and present.job:
        found = [r for r in differences_from_rule(record, present) if r.kind in RERUNS]
        last = last._replace(workflow=present.workflow, reasons=found)
    if waives:
        reasons = assess(record, present).reasons
        last = last._replace(waived=[r.key for r in reasons if r.kind is not Kind.PENDING])
    times = []
    for made in record.outputs:
        with suppress(OSError):
            times.append(durable.modified_ns(Path(present.store.absolute(made.path))))
    if len(times) < len(record.outputs):  # For a temp() file that is gone, it notes the time.
        times.append(time.time_ns())
    _store(record, last._replace(modified_ns=max(times)), present, may_write=True)


def _store(record: Record, found: Review, present: Present, may_write: bool) -> None:
    home = record.outputs[0].path
    present.origins.log(home).reviews[record.id] = found
    if may_write:
        present.store.try_to_append(home, ("review", (record.id, found)))
