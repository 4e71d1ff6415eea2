"""Finding the scratch that jobs have left, and settling it without their process."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.lineage.record import JobRecord
from snakemake_filecontract.lineage.recording import Recorder
from snakemake_filecontract.promotion import ledger, liveness, quarantine, undo
from snakemake_filecontract.promotion.journal import Journal, is_held, is_live, read_record
from snakemake_filecontract.promotion.layout import JOURNAL, SCRATCH_PREFIX, Layout
from snakemake_filecontract.promotion.moves import Move, moves
from snakemake_filecontract.promotion.record import Record, State, fingerprint

_NEVER_OUTPUT_FOLDERS = {".git", ".snakemake"}

RecordedEnd = Callable[[str], float | None]
"""The modification time that Snakemake recorded for an output when its job last succeeded."""


@dataclass(frozen=True)
class Job:
    """What the disk says about one guarded job."""

    layout: Layout
    record: Record
    live: bool = False

    @cached_property
    def names_by_folder(self) -> dict[str, list[str]]:
        """Its outputs, under the real path of each folder."""
        names: dict[str, list[str]] = {}
        for final in map(self.layout.final, self.layout.roots):
            names.setdefault(os.path.realpath(final.parent), []).append(final.name)
        return names

    @property
    def is_abandoned(self) -> bool:
        return self.record.state.needs_undo and not self.live

    @property
    def state(self) -> State:
        if self.is_abandoned:
            return State.INTERRUPTED
        return State.RUNNING if self.record.state.needs_undo else self.record.state


def scratch_names(folder: Path | str) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if name.startswith(SCRATCH_PREFIX)]
    except OSError:
        return []


def load(workdir: Path, scratch: Path) -> Job | None:
    """Read a scratch folder. None if it has no record that can be read."""
    with suppress(PermissionError):  # On SMB, that is so while the job holds its lock.
        if record := Record.read(scratch / JOURNAL):
            layout = Layout.found_at(workdir, record.outputs, scratch)
            if layout.name == scratch.name:
                record = read_record(layout) or record
                return Job(layout, record, is_live(layout, record))
    return None


class Loader:
    """Reads each job once, though it may have scratch in hundreds of folders."""

    def __init__(self, workdir: Path) -> None:
        self._workdir = workdir
        self._loaded: dict[str, Job] = {}

    def load(self, scratch: Path) -> Job | None:
        job = self._loaded.get(os.path.realpath(scratch))
        if job is None and (job := load(self._workdir, scratch)):
            self._loaded |= dict.fromkeys(map(os.path.realpath, job.layout.scratches), job)
        return job


def known_jobs(workdir: Path) -> Iterator[Job]:
    """The jobs in the ledger, each in its present state."""
    for listed in ledger.records(workdir):
        layout = Layout(workdir, listed.outputs)
        scratches = list(filter(Path.is_dir, layout.scratches))
        found = next(filter(None, (load(workdir, scratch) for scratch in scratches)), None)
        state = State.PENDING if layout.primary in scratches else State.PROMOTED
        # On SMB, the journal of a living job cannot be read.
        is_locked = not found and state is State.PENDING and is_held(layout)
        state = State.RUNNING if is_locked else state
        record = Record(listed.rule, listed.outputs, state, listed.placement, listed.reason)
        yield found or Job(layout, record, is_locked)


def all_jobs(workdir: Path, also: Iterable[Path] = ()) -> list[Job]:
    """The ledger's jobs, and those that only a search finds, as after `rm -r .snakemake`."""
    jobs = {job.layout.name: job for job in known_jobs(workdir)}
    loader = Loader(workdir)
    for root in (workdir, *also):
        for parent, folders, _ in os.walk(root):
            for name in folders:
                job = loader.load(Path(parent, name)) if name.startswith(SCRATCH_PREFIX) else None
                # Relative paths that do not lead to it are those of another working folder.
                if job and (not job.layout.has_moved or os.path.isabs(job.layout.roots[0])):
                    jobs[job.layout.name] = job
            folders[:] = (
                name
                for name in folders
                if name not in _NEVER_OUTPUT_FOLDERS and not name.startswith(SCRATCH_PREFIX)
            )
    return sorted(jobs.values(), key=lambda job: (job.record.rule, job.record.outputs))


def is_rebuilt(layout: Layout, record: Record, journal: os.stat_result, ends: RecordedEnd) -> bool:
    """Whether Snakemake has finished the job since, as it does with the plugin off."""
    if record.submission == "detached" or record.state.is_current:
        return False  # For a detached job, the metadata is written before it runs.
    # All these times come from the filesystem's clock.
    since = journal.st_mtime_ns
    if record.state is State.PROMOTING:
        # Snakemake finishes the attempt itself before its commit. That is no rebuild.
        since = liveness.last_possible_write(record, journal)
    times = {}
    for name in layout.outputs:
        with suppress(OSError):  # A temp() output is gone again.
            times[name] = durable.modified_ns(layout.final(name))
    # Snakemake records seconds as a float, which holds about a microsecond.
    recorded = {name: ends(name) or 0 for name in layout.outputs}
    return all(end > since / 1e9 for end in recorded.values()) and all(
        abs(time / 1e9 - recorded[name]) < 1e-6 for name, time in times.items()
    )


def recover(job: Job, ends: RecordedEnd = lambda output: None, wait: float = 0) -> Job:
    """Roll back a dead attempt, or finish the clean-up of one that succeeded.

    Raises StillRunning if the job turns out to be alive.
    """
    layout = job.layout
    with closing(Journal.acquire(layout, wait)) as journal:
        # Only what is read under the lock counts: another attempt may have come and gone.
        record = journal.found or replace(job.record, state=State.PENDING, entries=())
        if record.outputs != layout.outputs:
            layout = Layout.found_at(layout.workdir, record.outputs, layout.primary)
        if not journal.found and job.record.state is not State.PENDING:
            record = _delete(layout, journal, record)  # It has been settled since it was read.
        elif record.state.is_current or is_rebuilt(layout, record, journal.found_as, ends):
            # Whoever put the outputs in place may not have synced them.
            finals = [] if record.state.is_current else list(map(layout.final, layout.roots))
            for final in filter(os.path.lexists, finals):
                durable.sync_tree(final)
            durable.sync_all(scratch.parent for scratch in layout.scratches if scratch.is_dir())
            record = _delete(layout, journal, record)
        elif record.state.needs_undo:
            record = undo.roll_back_abandoned(layout, journal, record)
        elif record.state is State.OUTDATED:
            _store_lineage(layout, record, None)
        elif record.state is not State.PENDING:
            undo.tidy(layout, journal, record)
    return Job(layout, record)


def roll_back_if_abandoned(layout: Layout) -> None:
    if (job := load(layout.workdir, layout.primary)) and job.is_abandoned:
        recover(job)


def roll_back_unsupervised(layout: Layout, findings: Sequence[Finding]) -> Record | None:
    """For a job that has only just ended, though its supervisor and heartbeat did so earlier."""
    if not layout.primary.is_dir():
        return None
    with suppress(OSError, Refusal), closing(Journal.acquire(layout)) as journal:
        if journal.found and journal.found.state.needs_undo:
            return undo.roll_back(layout, journal, journal.found, State.INTERRUPTED, findings)
    return None


def forget(layout: Layout, wait: float = 0, recorder: Recorder | None = None) -> None:
    """End a job's time as pending, and drop its quarantine."""
    if any(map(Path.is_dir, layout.scratches)):
        with closing(Journal.acquire(layout, wait)) as journal:
            record = journal.found or Record("", layout.outputs, State.PENDING)
            if record.state.needs_undo:  # Its previous outputs may lie aside.
                record = undo.roll_back_abandoned(layout, journal, record)
            _delete(layout, journal, record, recorder)


def _delete(
    layout: Layout, journal: Journal, record: Record, recorder: Recorder | None = None
) -> Record:
    done = Record(record.rule, record.outputs, State.PROMOTED, record.placement, record.reason)
    if record.state is not State.PROMOTED:
        journal.append(done)
    # The line that says done may be a dead process's, and not yet on disk.
    journal.sync_lines()
    if record.state is State.PROMOTED:
        _store_lineage(layout, record, recorder)
    with suppress(PermissionError):  # Another user's candidate stays; the record says done.
        journal.delete()
    return done


def _store_lineage(layout: Layout, record: Record, recorder: Recorder | None) -> None:
    """The last step of a commit, which its own process may not have lived to take."""
    if record.lineage and not layout.has_moved:
        with suppress(Refusal):
            recorder = recorder or Recorder(layout.workdir, Contract.find(layout.workdir))
            previous = previous_outputs(moves(layout, record)[: len(layout.roots)])
            recorder.commit(JobRecord.from_json(record.lineage), previous)


def previous_outputs(promoted: Iterable[Move]) -> dict[str, Path]:
    """Where the outputs lie that a promotion has replaced. An exchange leaves one in the stage."""
    return {
        move.entry.path: place
        for move in promoted
        for place in (move.staged, move.backup)
        if move.entry.old and fingerprint(place) == move.entry.old
    }


def empty_quarantine(job: Job) -> None:
    """Delete a settled job's candidates. It stays pending."""
    if job.record.state is State.SUPERSEDED:
        forget(job.layout)
    elif quarantine.quarantined(job.layout):
        with closing(Journal.acquire(job.layout)):
            quarantine.drop(job.layout)
            quarantine.drop(job.layout, quarantine.PREVIOUS)
