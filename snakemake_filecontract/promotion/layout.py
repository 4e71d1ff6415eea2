"""Where a job's files lie while it is pending. Every name follows from its outputs and the attempt.

    .filecontract-jobs/KEY/            its job folder: one on each filesystem, see `homes.py`
        journal                        how to undo the attempt
        old-ATTEMPT-0                  the previous output
        .snakemake/                    a name that tools such as MultiQC do not search
            old-ATTEMPT-1/             the previous output, if it is a folder
            quarantine-ATTEMPT-0/      the candidates of the last attempt that failed
            previous-ATTEMPT-0/        previous outputs whose path another file has taken
    results/.filecontract-KEY/         its scratch folder: only while it runs staged
        new-ATTEMPT/a.txt              the candidate; for a program, new-ATTEMPT/results/a.txt

The attempt is part of each name, so that a writer which outlives its job cannot reach the
files of the next attempt.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from snakemake_filecontract.promotion.homes import JOBS, home_of

SCRATCH_PREFIX = ".filecontract-"
JOURNAL = "journal"
HIDDEN = ".snakemake"
# File managers leave these, as do NFS and FUSE for a deleted file that is still open.
LITTER = (".DS_Store", ".nfs", ".fuse_hidden")


def scratch_name(output: str) -> str:
    """The scratch name of the job whose first output, in sorted order, this is."""
    return SCRATCH_PREFIX + job_key(output)


def job_key(output: str) -> str:
    return hashlib.sha256(os.fsencode(output)).hexdigest()[:12]


def is_stray(name: str) -> bool:
    """Whether a name in a scratch folder is none of ours."""
    return not name.startswith(("new-", *LITTER))


def is_inside(path: str, folder: str) -> bool:
    path, folder = os.path.normpath(path), os.path.normpath(folder)
    if folder == os.curdir:
        return not os.path.isabs(path) and not path.startswith(os.pardir)
    return path.startswith(folder + os.sep)


def folders_of(path: str) -> Iterator[str]:
    """From the nearest upwards, without the root or the working folder."""
    while (path := os.path.dirname(path)).strip(os.sep):
        yield path


def normal(path: str, workdir: Path | str) -> str:
    """One spelling for a path: relative, if it lies in the working folder."""
    return os.path.normpath(f"{os.path.normpath(path)}/".removeprefix(f"{workdir}/"))


class Layout:
    has_moved = False
    """Its files lie elsewhere than the outputs' names say."""

    def __init__(
        self,
        workdir: Path,
        outputs: Iterable[str],
        *,
        written_in: Path | None = None,
        elsewhere: Mapping[str, str] | None = None,
    ) -> None:
        """The keywords come from a journal: the working folder at that time, with which absolute
        outputs have moved, and the job folders that were not in it."""
        self.workdir = workdir
        self.outputs = tuple(outputs)
        self.written_in, self._elsewhere = written_in or workdir, elsewhere
        self._slots = self._assign_slots()
        # An output inside a directory output moves with that directory.
        self.roots = tuple(o for o, (_, name) in self._slots.items() if os.sep not in name)
        self.folders = tuple(dict.fromkeys(self._slots[root][0] for root in self.roots))
        self.name = scratch_name(self.roots[0])
        self._places = {folder: self._place(folder) for folder in self.folders}

    def _place(self, folder: str) -> Path:
        if self.written_in != self.workdir and os.path.isabs(folder):
            return self.workdir / normal(folder, self.written_in)
        return self.workdir / folder

    @cached_property
    def _in_workdir(self) -> Path:
        return self.workdir / JOBS / job_key(normal(self.roots[0], self.written_in))

    @cached_property
    def _job_folders(self) -> dict[str, Path]:
        if self._elsewhere is not None:
            return {f: Path(self._elsewhere.get(f) or self._in_workdir) for f in self.folders}
        by_home, found = {self._in_workdir.parent: self._in_workdir}, {}
        for root in self.roots:
            if (folder := self._slots[root][0]) not in found:
                home = home_of(self.place(folder), self.workdir)
                if home not in by_home:  # Other projects may share it.
                    real = os.path.realpath(self.place(folder))
                    by_home[home] = home / job_key(os.path.join(real, self._slots[root][1]))
                found[folder] = by_home[home]
        return found

    @cached_property
    def job_folders(self) -> tuple[Path, ...]:
        """Each has a copy of the journal."""
        is_there = self._in_workdir.is_dir() or os.access(self.workdir, os.W_OK)
        return tuple(dict.fromkeys([self._in_workdir] * is_there + [*self._job_folders.values()]))

    @property
    def primary(self) -> Path:
        """The job folder whose journal decides, and is locked."""
        return self.job_folders[0]

    @property
    def elsewhere(self) -> dict[str, str]:
        return {f: str(path) for f, path in self._job_folders.items() if path != self._in_workdir}

    def job_folder(self, folder: str) -> Path:
        return self._job_folders[folder]

    @property
    def scratches(self) -> list[Path]:
        return list(map(self.scratch, self.folders))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {folder: number for number, folder in enumerate(self.folders)}

    def withdrawn(self, folder: str, attempt: str) -> Path:
        """Where a rollback first moves what a job in place has written."""
        return self.job_folder(folder) / f"new-{attempt}-{self._numbers[folder]}"

    def quarantine(self, folder: str, attempt: str, kind: str) -> Path:
        return self.job_folder(folder) / HIDDEN / f"{kind}-{attempt}-{self._numbers[folder]}"

    def _assign_slots(self) -> dict[str, tuple[str, str]]:
        if len(self.outputs) == 1:
            return {self.outputs[0]: os.path.split(self.outputs[0])}
        slots: dict[str, tuple[str, str]] = {}
        by_path: dict[Path, str] = {}
        spelling: dict[str, str] = {}
        for output in sorted(self.outputs, key=os.path.normpath):
            path = Path(os.path.normpath(output))
            if outer := next((by_path[p] for p in path.parents if p in by_path), None):
                folder, name = slots[outer]
                slots[output] = folder, os.path.join(name, os.path.relpath(output, outer))
                continue
            by_path[path] = output
            folder, name = os.path.split(output)
            # Two spellings of one folder must share one scratch.
            folder = spelling.setdefault(os.path.realpath(self.workdir / folder), folder)
            slots[output] = folder, name
        return slots

    def slot(self, output: str) -> tuple[str, str]:
        """The folder that holds an output's scratch, and the output's path from there."""
        return self._slots[output]

    def place(self, folder: str) -> Path:
        return self._places.get(folder) or self.workdir / folder

    def final(self, output: str) -> Path:
        folder, name = self._slots[output]
        return self.place(folder) / name

    def relative(self, path: Path) -> str:
        """A path as the workflow would spell it."""
        return str(path).removeprefix(f"{self.workdir}{os.sep}")

    def normal(self, path: str) -> str:
        return normal(path, self.workdir)

    def scratch(self, folder: str) -> Path:
        return self.place(folder) / self.name

    def mirrored_levels(self, folder: str) -> int:
        """How many folders above this one the mirror holds: all up to the working folder."""
        path = self.normal(folder)
        return 0 if path == os.curdir or not is_inside(path, os.curdir) else path.count(os.sep) + 1

    def mirrors(self) -> dict[str, str]:
        """For each folder, what a stage repeats of its path, so that a program finds its name."""
        return {
            folder: self.normal(folder)
            if self.mirrored_levels(folder)
            else os.path.basename(os.path.normpath(self.workdir / folder))
            for folder in self.folders
        }

    def infix(self, attempt: str, mirror: str) -> str:
        """What a staged path has, between folder and base name, and the final path has not."""
        return os.path.join(self.name, f"new-{attempt}", mirror, "")

    def staged_paths(self, attempt: str, mirrors: dict[str, str]) -> dict[str, str]:
        """The path that a staged job is shown for each output, relative if the output is."""
        return {
            output: os.path.join(folder, self.infix(attempt, mirrors.get(folder, "")) + name)
            for output, (folder, name) in self._slots.items()
        }

    def stage(self, folder: str, attempt: str) -> Path:
        return self.scratch(folder) / f"new-{attempt}"
