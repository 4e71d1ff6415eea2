"""The state of every guarded job: that of its journal, or else the verdict on its record."""

import os
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from snakemake_filecontract import durable
from snakemake_filecontract.lineage.origins import Origins
from snakemake_filecontract.lineage.record import Record, timestamp
from snakemake_filecontract.lineage.store import FOLDER, Store, record_from_json, without_collection
from snakemake_filecontract.lineage.verdict import UNCERTAIN, State
from snakemake_filecontract.lineage.verdicts import Assessed, Verdicts
from snakemake_filecontract.promotion import recovery
from snakemake_filecontract.promotion.journal_line import JobState, JournalLine
from snakemake_filecontract.promotion.pending import UnfinishedJobs, present_at
from snakemake_filecontract.promotion.quarantine import quarantined
from snakemake_filecontract.promotion.supplying import spelled_outputs

_WORTH_PROCESSES = 5000
"""Logs."""
_MOST_PROCESSES = 4


class JobRow(NamedTuple):
    rule: str
    outputs: Sequence[str]
    state: str
    placement: str | None
    placement_reason: str
    at: float | None = None
    logs: Sequence[str] = ()
    reasons: Sequence[str] = ()
    is_recorded: bool = False
    unfinished: dict[str, Any] | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "rule": self.rule,
            "outputs": list(self.outputs),
            "state": self.state,
            "pending": False,
            "needs_recovery": False,
            "placement": self.placement,
            "reason": self.placement_reason,
            "findings": [],
            "quarantine": [],
            **(self.unfinished or {}),
            "recorded": self.is_recorded,
            "at": self.at and timestamp(self.at),
            "reasons": list(self.reasons),
            "logs": list(self.logs),
        }


def unfinished_to_json(job: recovery.Unfinished) -> dict[str, Any]:
    return {
        "rule": job.line.rule,
        "outputs": list(job.line.outputs),
        "state": job.state,
        "pending": not job.state.is_current,
        "needs_recovery": job.is_abandoned,
        "placement": job.line.placement,
        "reason": job.line.reason,
        "findings": [finding.to_json() for finding in job.line.findings],
        "quarantine": [
            {"path": job.layout.relative(path), "bytes": durable.size_of(path)}
            for path in quarantined(job.layout)
        ],
    }


@without_collection()
def overview(workdir: Path, paths: Sequence[Path], rules: Collection[str] | None) -> list[JobRow]:
    """Of the jobs with an output at or in one of the `paths`, and of these `rules`, if given."""
    verdicts = Verdicts(present_at(workdir))
    origins, store = verdicts.origins, verdicts.origins.store
    names = [origins.locate(path) for path in paths]
    starts = [_with_slash(name, store) for name in names]

    def is_chosen(rule: str, outputs: Sequence[str]) -> bool:
        """Also a folder output that holds one of the paths."""
        own = (_with_slash(store.name(output), store) for output in outputs)
        is_near = not starts or any(o.startswith(s) or s.startswith(o) for o in own for s in starts)
        return is_near and (not rules or rule in rules)

    rows: dict[str, JobRow] = {}
    ids: dict[str, str] = {}
    found = [origins.origin(name) for name in names]
    is_direct = bool(names) and all(found)
    if starts or rules:
        for record in [o.record for o in found if o] if is_direct else latest_records(origins):
            if is_chosen(record.job.rule, [made.path for made in record.outputs] if starts else ()):
                verdicts.add(record)
                rows[home := record.outputs[0].path], ids[home] = _row(record, store), record.id
    else:
        for id_, assessed, row in _every_job(store):
            verdicts.add_assessed(id_, assessed)
            rows[home := assessed.outputs[0]], ids[home] = row, id_
    for name, id_ in ids.items():
        rows[name] = _with_verdict(rows[name], verdicts, id_)
    if not is_direct or not all(row.placement for row in rows.values()):
        for line in recovery.listed_by_version_2(workdir):
            if is_chosen(line.rule, line.outputs):
                _add_listed(rows, line, origins)
    for job in _unfinished(workdir, paths, names if is_direct else None):
        if is_chosen(job.line.rule, job.line.outputs):
            _add_unfinished(rows, job, store)
    return sorted(rows.values(), key=lambda row: (row.rule, row.outputs))


def _every_job(store: Store) -> Iterator[tuple[str, Assessed, JobRow]]:
    shards = store.shards()
    is_large = shards and len(os.listdir(shards[0])) * len(shards) > _WORTH_PROCESSES
    if not is_large:
        yield from _jobs_in(store.workdir, shards)
        return
    from concurrent.futures import ProcessPoolExecutor

    count = min(os.cpu_count() or 1, _MOST_PROCESSES)
    shares = (shards[start :: 4 * count] for start in range(4 * count))
    with ProcessPoolExecutor(count) as pool:
        yield from chain.from_iterable(pool.map(partial(_jobs_in, store.workdir), shares))


@without_collection()
def _jobs_in(workdir: Path, shards: Sequence[str]) -> list[tuple[str, Assessed, JobRow]]:
    present = present_at(workdir)
    records = latest_records(present.origins, shards)
    return [(r.id, Assessed.of(r, present), _row(r, present.store)) for r in records]


def latest_records(origins: Origins, shards: Sequence[str] | None = None) -> Iterator[Record]:
    """Each job whose first output no other job has made since."""
    for log in origins.store.logs(shards):
        if (latest := log.latest) and log.jobs:
            origins.remember(latest.path, log)
            version = origins.version_in_place(log.versions)
            if version.job in log.jobs:
                yield record_from_json(log.jobs[version.job or ""])


def _row(record: Record, store: Store) -> JobRow:
    outputs = tuple(spelled_outputs(record, store).values())
    # Interned, since a hundred thousand jobs share a few of each.
    rule, reason = sys.intern(record.job.rule), sys.intern(record.placement_reason)
    placement, logs = record.placement and sys.intern(record.placement), record.job.logs
    return JobRow(
        rule, outputs, JobState.PROMOTED, placement, reason, record.finished, logs, (), True
    )


def _with_verdict(row: JobRow, verdicts: Verdicts, job: str) -> JobRow:
    verdict = verdicts.of_job(job)
    if verdict.state is State.CURRENT:
        return row
    shown = verdict.reasons or [doubt for doubt in verdict.doubts if doubt.kind in UNCERTAIN]
    return row._replace(state=verdict.state, reasons=[reason.text for reason in shown])


def _add_listed(rows: dict[str, JobRow], line: JournalLine, origins: Origins) -> None:
    """Earlier releases kept the placement in their list of jobs, and the first made no records."""
    names = list(map(origins.store.name, line.outputs))
    if row := rows.get(names[0]):
        if not row.placement:
            rows[names[0]] = row._replace(placement=line.placement, placement_reason=line.reason)
    elif not any(origins.log(name).versions for name in names):
        gone = [f"{name} has been deleted" for name in names if not os.path.lexists(name)]
        state = State.DELETED if gone else JobState.PROMOTED
        rows[names[0]] = JobRow(
            line.rule, line.outputs, state, line.placement, line.reason, reasons=gone
        )


def _unfinished(
    workdir: Path, paths: Sequence[Path], names: Sequence[str] | None
) -> list[recovery.Unfinished]:
    if names is not None:
        finder = UnfinishedJobs(workdir)
        holders = (holder for name in names for holder in (name, *map(str, Path(name).parents)))
        return list(filter(None, map(finder.job_of, holders)))
    # Without `.snakemake`, only a search finds the journals of earlier releases.
    search = [*filter(Path.is_dir, paths), *([] if (workdir / FOLDER).is_dir() else [workdir])]
    return recovery.unfinished_jobs(workdir, search)


def _add_unfinished(rows: dict[str, JobRow], job: recovery.Unfinished, store: Store) -> None:
    line, names = job.line, list(map(store.name, job.line.outputs))
    earlier = next((rows[name] for name in names if name in rows), None)
    if job.state is JobState.PROMOTED and earlier:
        return  # Its journal has only yet to be cleared away.
    at = None
    with suppress(OSError):
        at = job.layout.primary.stat().st_mtime
    for name in names:
        rows.pop(name, None)
    logs = line.logs or (earlier.logs if earlier else ())
    facts = line.rule, line.outputs, job.state, line.placement, line.reason, at, logs
    rows[names[0]] = JobRow(
        *facts, (), bool(earlier and earlier.is_recorded), unfinished_to_json(job)
    )


def _with_slash(name: str, store: Store) -> str:
    return os.path.join(os.path.normpath(store.absolute(name)), "")


def rules_of_outputs(workdir: Path) -> dict[str, str]:
    """The rule that last made, or tried to make, each output."""
    lines = [*recovery.listed_by_version_2(workdir)]
    lines += (job.line for job in recovery.unfinished_jobs(workdir))
    records = latest_records(Origins.at(workdir))
    rules = {name: line.rule for line in lines for name in line.outputs}
    return rules | {output.path: r.job.rule for r in records for output in r.job.outputs}
