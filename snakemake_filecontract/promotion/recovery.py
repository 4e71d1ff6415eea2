"""Finding the job folders that jobs have left, and settling them without their process."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.lineage.digests import Digests
from snakemake_filecontract.lineage.store import Store, record_from_json
from snakemake_filecontract.lineage.versions import Previous, Versions
from snakemake_filecontract.promotion import liveness, quarantine, undo, version_2
from snakemake_filecontract.promotion.homes import JOBS
from snakemake_filecontract.promotion.journal import Journal, is_held, is_live, read_line
from snakemake_filecontract.promotion.journal_line import JobState, JournalLine, fingerprint
from snakemake_filecontract.promotion.layout import JOURNAL, SCRATCH_PREFIX, Layout
from snakemake_filecontract.promotion.moves import Move, access_to_outputs, moves

_NEVER_OUTPUT_FOLDERS = {".git", ".snakemake"}

RecordedEnd = Callable[[str], float | None]
"""The modification time that Snakemake recorded for an output when its job last succeeded."""


@dataclass(frozen=True)
class Unfinished:
    """What the disk says about a job that has a journal."""

    layout: Layout
    line: JournalLine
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
        return self.line.state.needs_undo and not self.live

    @property
    def state(self) -> JobState:
        if self.is_abandoned:
            return JobState.INTERRUPTED
        return JobState.RUNNING if self.line.state.needs_undo else self.line.state


def load(workdir: Path, folder: Path) -> Unfinished | None:
    """Read a job folder, which may be another project's. None if it has no line to read."""
    with suppress(PermissionError):  # On SMB, that is so while the job holds its lock.
        if line := JournalLine.read(folder / JOURNAL):
            layout = _layout_of(workdir, folder, line)
            if folder.parent.name == JOBS or layout.name == folder.name:
                line = read_line(layout) or line
                return Unfinished(layout, line, is_live(layout, line))
    return None


def _layout_of(workdir: Path, folder: Path, line: JournalLine) -> Layout:
    if folder.parent.name != JOBS:
        return version_2.SiblingLayout(workdir, line.outputs, folder)
    its_workdir = folder.parent.parent
    if folder.name in map(os.path.basename, line.elsewhere.values()):
        its_workdir = Path(line.workdir)
    is_ours = not its_workdir.is_dir() or its_workdir.samefile(workdir)
    return line.layout(workdir if is_ours else its_workdir)


def job_folders_in(folder: Path | str) -> list[Path]:
    try:
        return [Path(folder, JOBS, name) for name in os.listdir(os.path.join(folder, JOBS))]
    except OSError:
        return []


def scratch_names(folder: Path | str) -> list[str]:
    try:
        return [n for n in os.listdir(folder) if n.startswith(SCRATCH_PREFIX) and n != JOBS]
    except OSError:
        return []


def listed_by_version_2(workdir: Path) -> Iterator[JournalLine]:
    """The latest line of each job that those releases started."""
    latest = {}
    for page in sorted((workdir / version_2.JOB_LIST).glob("[0-9]*")):
        with suppress(OSError):
            lines = (JournalLine.parse(text, page) for text in page.read_bytes().splitlines())
            latest.update({min(line.outputs): line for line in lines if line})
    return iter(latest.values())


def unfinished_jobs(workdir: Path, search: Iterable[Path] = ()) -> list[Unfinished]:
    """Those of this working folder. The folders to `search` may hold journals that it lacks."""
    folders = job_folders_in(workdir)
    for line in listed_by_version_2(workdir):
        folders += Layout(workdir, line.outputs).scratches[:1]
    for root in search:
        for parent, names, _ in os.walk(root):
            folders += (*job_folders_in(parent), *(Path(parent, n) for n in scratch_names(parent)))
            names[:] = (
                n
                for n in names
                if n not in _NEVER_OUTPUT_FOLDERS and not n.startswith(SCRATCH_PREFIX)
            )
    jobs = {}
    for job in filter(None, (load(workdir, folder) for folder in dict.fromkeys(folders))):
        # Relative paths that do not lead to it are those of another working folder.
        has_moved = job.layout.has_moved and not os.path.isabs(job.layout.roots[0])
        if job.layout.workdir == workdir and not has_moved:
            jobs[job.layout.primary] = job
    return sorted(jobs.values(), key=lambda job: (job.line.rule, job.line.outputs))


def without_a_line(layout: Layout) -> Unfinished:
    """For a job folder whose journal is empty, or on SMB cannot be read while its job lives."""
    is_locked = is_held(layout)
    state = JobState.RUNNING if is_locked else JobState.PENDING
    return Unfinished(layout, JournalLine.first(layout, "", state), is_locked)


def is_rebuilt(
    layout: Layout, line: JournalLine, journal: os.stat_result, ends: RecordedEnd
) -> bool:
    """Whether Snakemake has finished the job since, as it does with the plugin off."""
    if line.submission == "detached" or line.state.is_current:
        return False  # For a detached job, the metadata is written before it runs.
    # All these times come from the filesystem's clock.
    since = journal.st_mtime_ns
    if line.state is JobState.PROMOTING:
        # Snakemake finishes the attempt itself before its commit. That is no rebuild.
        since = liveness.last_possible_write(line, journal)
    times = {}
    for name in layout.outputs:
        with suppress(OSError):  # A temp() output is gone again.
            times[name] = durable.modified_ns(layout.final(name))
    # Snakemake records seconds as a float, which holds about a microsecond.
    recorded = {name: ends(name) or 0 for name in layout.outputs}
    return all(end > since / 1e9 for end in recorded.values()) and all(
        abs(time / 1e9 - recorded[name]) < 1e-6 for name, time in times.items()
    )


def recover(
    job: Unfinished, ends: RecordedEnd = lambda output: None, wait: float = 0
) -> Unfinished:
    """Roll back a dead attempt, or finish the clean-up of one that succeeded.

    Raises StillRunning if the job turns out to be alive.
    """
    layout = job.layout
    with closing(Journal.acquire(layout, wait)) as journal:
        # Only what is read under the lock counts: another attempt may have come and gone.
        line = journal.found or replace(job.line, state=JobState.PENDING, entries=())
        if line.outputs != layout.outputs:
            layout = _layout_of(layout.workdir, layout.primary, line)
        if not journal.found and job.line.state is not JobState.PENDING:
            line = _delete(layout, journal, line)  # It has been settled since it was read.
        elif line.state.is_current or is_rebuilt(layout, line, journal.found_as, ends):
            # Whoever put the outputs in place may not have synced them.
            finals = [] if line.state.is_current else list(map(layout.final, layout.roots))
            for final in filter(os.path.lexists, finals):
                durable.sync_tree(final)
            durable.sync_all(filter(Path.is_dir, map(layout.place, layout.folders)))
            line = _delete(layout, journal, line)
        elif line.state.needs_undo:
            line = undo.roll_back_abandoned(layout, journal, line)
            if line.state.is_current:  # It was no job, but a command such as `restore`.
                line = _delete(layout, journal, line)
        elif line.state is JobState.OUTDATED:
            _store_record(layout, line, None)
        elif line.state is not JobState.PENDING:
            undo.tidy(layout, journal, line)
        if isinstance(layout, version_2.SiblingLayout) and not line.state.is_current:
            return _upgrade(layout, journal, line)
    return Unfinished(layout, line)


def upgrade_if_old(layout: Layout, wait: float) -> None:
    if job := load(layout.workdir, layout.scratch(layout.folders[0])):
        recover(job, wait=wait)


def _upgrade(old: version_2.SiblingLayout, old_journal: Journal, line: JournalLine) -> Unfinished:
    """Move a settled job out of its outputs' folders. It is pending all the while."""
    if old.has_moved:
        return Unfinished(old, line)
    layout = Layout(old.workdir, old.outputs)
    line = replace(line, workdir=str(layout.workdir), elsewhere=layout.elsewhere)
    with closing(Journal.acquire(layout)) as journal:
        journal.append(line := journal.found or replace(line, access=access_to_outputs(layout)))
        journal.sync()
        for folder in layout.folders:
            for kind in (quarantine.CANDIDATES, quarantine.PREVIOUS):
                for path in old.quarantine(folder, line.attempt, kind).glob("*"):
                    name = quarantine.real_name(path.name)
                    quarantine.put(path, quarantine.place(layout, folder, name, line.attempt, kind))
        old_journal.delete()
    return Unfinished(layout, line)


def roll_back_if_abandoned(layout: Layout) -> None:
    for folder in (layout.scratches[0], layout.primary):
        if (job := load(layout.workdir, folder)) and job.is_abandoned:
            recover(job)


def roll_back_unsupervised(layout: Layout, findings: Sequence[Finding]) -> JournalLine | None:
    """For a job that has only just ended, though its supervisor and heartbeat did so earlier."""
    if not layout.primary.is_dir():
        return None
    with suppress(OSError, Refusal), closing(Journal.acquire(layout)) as journal:
        if journal.found and journal.found.state.needs_undo:
            return undo.roll_back(layout, journal, journal.found, JobState.INTERRUPTED, findings)
    return None


def forget(layout: Layout, wait: float = 0, versions: Versions | None = None) -> None:
    """End a job's time as pending, and drop its quarantine."""
    if not isinstance(layout, version_2.SiblingLayout):
        upgrade_if_old(layout, wait)
    if any(map(Path.is_dir, (*layout.job_folders, *layout.scratches))):
        with closing(Journal.acquire(layout, wait)) as journal:
            line = journal.found or JournalLine.first(layout, "", JobState.PENDING)
            if line.state.needs_undo:  # Its previous outputs may lie aside.
                line = undo.roll_back_abandoned(layout, journal, line)
            _delete(layout, journal, line, versions)


def _delete(
    layout: Layout, journal: Journal, line: JournalLine, versions: Versions | None = None
) -> JournalLine:
    done = JournalLine.first(layout, line.rule, JobState.PROMOTED)
    done = replace(done, placement=line.placement, reason=line.reason)
    if line.state is not JobState.PROMOTED:
        journal.append(done)
    # The line that says done may be a dead process's, and not yet on disk.
    journal.sync_lines()
    if line.state is JobState.PROMOTED:
        _store_record(layout, line, versions)
    with suppress(PermissionError):  # Another user's candidate stays; the journal says done.
        journal.delete()
        for home in {folder.parent for folder in layout.job_folders if folder.parent.name == JOBS}:
            durable.remove_empty_folder(home)
    return done


def _store_record(layout: Layout, line: JournalLine, versions: Versions | None) -> None:
    """The last step of a commit, which its own process may not have lived to take."""
    if line.record and not layout.has_moved:
        with suppress(Refusal):
            workdir = layout.workdir
            versions = versions or Versions(Digests(Store(workdir)), Contract.find(workdir))
            previous = previous_outputs(moves(layout, line))
            versions.commit(record_from_json(line.record), previous, line.run or None, line.access)


def previous_outputs(promoted: Iterable[Move]) -> dict[str, Previous]:
    """Where the outputs lie that a promotion has replaced. An exchange leaves one in the stage."""
    return {
        move.entry.path: Previous(place, move.entry.is_by_hand)
        for move in promoted
        for place in (move.staged, move.backup)
        if move.entry.old and fingerprint(place) == move.entry.old
    }


def empty_quarantine(job: Unfinished, also_previous: bool = True) -> bool:
    """Delete a settled job's candidates. It stays pending. False if it had none."""
    if job.line.state is JobState.SUPERSEDED:
        forget(job.layout)
    elif before := quarantine.quarantined(job.layout):
        with closing(Journal.acquire(job.layout)):
            quarantine.drop(job.layout)
            if also_previous:
                quarantine.drop(job.layout, quarantine.PREVIOUS)
        return quarantine.quarantined(job.layout) != before
    return False
