"""Which files belong to a pending job, however their paths are spelled.

The scratch folders beside the outputs are the truth; nothing under `.snakemake` is.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from snakemake_filecontract.findings import Finding
from snakemake_filecontract.promotion import recovery
from snakemake_filecontract.promotion.journal import StillRunning
from snakemake_filecontract.promotion.layout import JOURNAL, Layout, folders_of, scratch_name
from snakemake_filecontract.promotion.record import Record, State


class Scratches:
    """Lists each folder once, so that a folder without scratch costs next to nothing."""

    def __init__(self, workdir: Path) -> None:
        self._workdir = workdir
        self._here = f"{os.path.realpath(workdir)}{os.sep}"
        self.look_again()

    def look_again(self) -> None:
        self._loader = recovery.Loader(self._workdir)
        self._folders: dict[str, tuple[dict[str, recovery.Job], set[str]]] = {}

    def job_of(self, path: str) -> recovery.Job | None:
        """The job that had scratch for this output when its folder was first looked at."""
        folder, slash, name = path.rstrip(os.sep).rpartition(os.sep)
        jobs, without_record = self._folders.get(folder + slash) or self._list(folder + slash)
        # A crash can leave the folder without its journal. It is named after the first output.
        if name not in jobs and without_record and scratch_name(path) in without_record:
            outputs = (str(path),)
            return recovery.Job(Layout(self._workdir, outputs), Record("", outputs, State.PENDING))
        return jobs.get(name)

    def _list(self, folder: str) -> tuple[dict[str, recovery.Job], set[str]]:
        jobs: dict[str, recovery.Job] = {}
        without_record = set()
        place = os.path.join(self._workdir, folder)
        for name in recovery.scratch_names(place):
            if found := self._loader.load(Path(place, name)):
                jobs |= dict.fromkeys(found.names_by_folder.get(os.path.realpath(place), ()), found)
            else:
                without_record.add(name)
        self._folders[folder] = jobs, without_record
        return jobs, without_record

    def pending_input(self, inputs: Iterable[str], own: Layout, rule: str) -> Finding | None:
        """The first input that is the kept output of an unfinished job, or lies inside one."""
        for name in inputs:
            real = os.path.realpath(os.path.join(self._here, name)).removeprefix(self._here)
            # Folders far above the data may be slow to list, and hold no outputs.
            near = list(folders_of(real))[: 2 if os.path.isabs(real) else None]
            for path in dict.fromkeys((name, real, *near)):
                found = self.job_of(path)
                if found and found.layout.name != own.name and (state := _state_now(found)):
                    return Finding(
                        "INPUT_PENDING",
                        name,
                        expected="an input whose own job has finished",
                        found=f"its last job is {state}, so this is at best an earlier version",
                        remedy="Make it again first. To use it as it is, run: "
                        f"filecontract accept --kept {path}",
                        rule=rule,
                    )
        return None


def _state_now(found: recovery.Job) -> State | None:
    """None unless it is still pending."""
    now = recovery.load(found.layout.workdir, found.layout.primary)
    if now is None:
        return State.PENDING if found.layout.primary.is_dir() else None
    is_being_committed = now.live and now.record.state is State.PROMOTING
    return None if now.state.has_succeeded or is_being_committed else now.state


class Backlog:
    """What earlier runs have left, for a run that is about to decide which jobs it needs."""

    def __init__(self, workdir: Path, ends: recovery.RecordedEnd, read_only: bool) -> None:
        self._workdir, self._ends, self._read_only = workdir, ends, read_only
        self._scratches = Scratches(workdir)
        self._pending: dict[str, Layout] = {}

    def abandoned(self) -> Iterator[recovery.Job]:
        return (job for job in recovery.known_jobs(self._workdir) if job.is_abandoned)

    def jobs_of(self, outputs: Iterable[str]) -> list[recovery.Job]:
        """Several, if these outputs were those of several rules."""
        jobs = {}
        for output in outputs:
            if found := self._scratches.job_of(output):
                jobs[found.layout.name] = found
                self._pending[output] = found.layout
        return list(jobs.values())

    def settle(self, found: recovery.Job) -> recovery.Job:
        """Roll back a dead attempt, if that is allowed, and say what state the job is in."""
        layout = found.layout
        if found.live:
            return found
        if not self._read_only:
            try:
                return recovery.recover(found, self._ends)
            except StillRunning:
                return replace(found, live=True)
        with suppress(OSError):
            journal = os.stat(layout.primary / JOURNAL)
            if recovery.is_rebuilt(layout, found.record, journal, self._ends):
                return replace(found, record=replace(found.record, state=State.PROMOTED))
        return found

    def replaced(self, outputs: Iterable[str]) -> None:
        """These are current now, whichever rule's attempt had left them pending."""
        earlier = filter(None, [self._pending.pop(output, None) for output in outputs])
        for layout in {layout.name: layout for layout in earlier}.values():
            if self._pending.keys().isdisjoint(layout.outputs):
                with suppress(OSError, StillRunning):  # At worst, the job runs once more.
                    recovery.forget(layout)
