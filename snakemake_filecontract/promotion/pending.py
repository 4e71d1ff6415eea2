"""Which files belong to a pending job, however their paths are spelled.

The job folders are the truth; nothing under `.snakemake` is.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from snakemake_filecontract.findings import Finding
from snakemake_filecontract.lineage.present import Present
from snakemake_filecontract.promotion import recovery
from snakemake_filecontract.promotion.journal import StillRunning
from snakemake_filecontract.promotion.journal_line import JobState
from snakemake_filecontract.promotion.layout import (
    JOURNAL,
    Layout,
    folders_of,
    job_key,
    normal,
    scratch_name,
)


class UnfinishedJobs:
    """Looks into each folder once, so that an output without a journal costs next to nothing."""

    def __init__(self, workdir: Path) -> None:
        self._workdir = workdir
        self._here = f"{os.path.realpath(workdir)}{os.sep}"
        self.look_again()

    def look_again(self) -> None:
        self._searched: set[str] = set()
        self._real: dict[str, str] = {}
        self._jobs: dict[tuple[str, str], recovery.Unfinished] = {}
        """By the real path of an output's folder, and its name."""
        self._read: set[Path] = set()
        self._without_line: dict[str, Path] = {}

    def job_of(self, path: str) -> recovery.Unfinished | None:
        """The job that had a journal for this output when its folder was first looked at."""
        folder, slash, name = path.rstrip(os.sep).rpartition(os.sep)
        real = self._real.get(folder + slash) or self._search(folder + slash)
        if (found := self._jobs.get((real, name))) or not self._without_line:
            return found
        # A crash can leave a job folder without its journal. It is named after the first output.
        for key in (job_key(normal(path, self._workdir)), scratch_name(path)):
            if key in self._without_line and self._without_line[key].is_dir():
                return recovery.without_a_line(Layout(self._workdir, [str(path)]))
        return None

    def state_of(self, name: str) -> str | None:
        """Of an output's job, unless that has succeeded."""
        job = self.job_of(name)
        return str(job.state) if job and not job.state.is_current else None

    def _search(self, folder: str) -> str:
        real = os.path.realpath(os.path.join(self._workdir, folder))
        # The journal of another project's job, or of one on another filesystem, lies above it.
        above = (f for f in (real, *folders_of(real)) if not self._here.startswith(f"{f}/"))
        for place in (str(self._workdir), *above):
            if place not in self._searched:
                self._searched.add(place)
                self._add(recovery.job_folders_in(place))
        self._add(Path(real, name) for name in recovery.scratch_names(real))
        self._real[folder] = real
        return real

    def _add(self, job_folders: Iterable[Path]) -> None:
        for folder in (folder for folder in job_folders if folder not in self._read):
            if job := recovery.load(self._workdir, folder):
                self._read.update(job.layout.job_folders)
                for real, names in job.names_by_folder.items():
                    for name in names:
                        self._jobs.setdefault((real, name), job)
            else:
                self._without_line[folder.name] = folder

    def pending_input(self, inputs: Iterable[str], own: Layout, rule: str) -> Finding | None:
        """The first input that is the kept output of an unfinished job, or lies inside one."""
        for name in inputs:
            real = os.path.realpath(os.path.join(self._here, name)).removeprefix(self._here)
            # Folders far above the data may be slow to list, and hold no outputs.
            near = list(folders_of(real))[: 2 if os.path.isabs(real) else None]
            for path in dict.fromkeys((name, real, *near)):
                found = self.job_of(path)
                if found and found.layout.primary != own.primary and (state := _state_now(found)):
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


def present_at(workdir: Path) -> Present:
    """For a command, which has no Snakefile, and has to know which jobs are pending."""
    return Present.at(workdir, UnfinishedJobs(workdir).state_of)


def _state_now(found: recovery.Unfinished) -> JobState | None:
    """None unless it is still pending."""
    now = recovery.load(found.layout.workdir, found.layout.primary)
    if now is None:
        return JobState.PENDING if found.layout.primary.is_dir() else None
    is_being_committed = now.live and now.line.state is JobState.PROMOTING
    return None if now.state.has_succeeded or is_being_committed else now.state


class Backlog:
    """What earlier runs have left, for a run that is about to decide which jobs it needs."""

    def __init__(self, workdir: Path, ends: recovery.RecordedEnd, read_only: bool) -> None:
        self._workdir, self._ends, self._read_only = workdir, ends, read_only
        self._jobs = UnfinishedJobs(workdir)
        self._pending: dict[str, Layout] = {}

    def abandoned(self) -> Iterator[recovery.Unfinished]:
        return (job for job in recovery.unfinished_jobs(self._workdir) if job.is_abandoned)

    def jobs_of(self, outputs: Iterable[str]) -> list[recovery.Unfinished]:
        """Several, if these outputs were those of several rules."""
        jobs = {}
        for output in outputs:
            if found := self._jobs.job_of(output):
                jobs[found.layout.primary] = found
                self._pending[output] = found.layout
        return list(jobs.values())

    def settle(self, found: recovery.Unfinished) -> recovery.Unfinished:
        """Roll back a dead attempt, if that is allowed, and say what state the job is in."""
        layout = found.layout
        if found.live:
            return found
        if not self._read_only:
            try:
                settled = recovery.recover(found, self._ends)
                # That of an earlier release has been moved.
                self._pending |= {o: settled.layout for o in layout.outputs if o in self._pending}
                return settled
            except StillRunning:
                return replace(found, live=True)
        with suppress(OSError):
            journal = os.stat(layout.primary / JOURNAL)
            if recovery.is_rebuilt(layout, found.line, journal, self._ends):
                return replace(found, line=replace(found.line, state=JobState.PROMOTED))
        return found

    def replaced(self, outputs: Iterable[str]) -> None:
        """These are current now, whichever rule's attempt had left them pending."""
        earlier = filter(None, [self._pending.pop(output, None) for output in outputs])
        for layout in {layout.primary: layout for layout in earlier}.values():
            if self._pending.keys().isdisjoint(layout.outputs):
                with suppress(OSError, StillRunning):  # At worst, the job runs once more.
                    recovery.forget(layout)
