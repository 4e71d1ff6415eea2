"""Where a job's scratch lies. Every name follows from the job's outputs and the attempt.

    results/.filecontract-KEY/         exists for as long as the job is pending
        journal                        the undo record
        new-ATTEMPT/a.txt              the candidate; for a program, new-ATTEMPT/results/a.txt
        old-ATTEMPT-0                  the previous output
        .snakemake/                    a name that tools such as MultiQC do not search
            old-ATTEMPT-1/             the previous output, if it is a folder
            quarantine-ATTEMPT/        the candidates of the last attempt that failed
            previous-ATTEMPT/          previous outputs whose path another file has taken

The attempt is part of each name, so that a writer which outlives its job cannot reach the
files of the next attempt.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Self

SCRATCH_PREFIX = ".filecontract-"
JOURNAL = "journal"
HIDDEN = ".snakemake"
# File managers leave these, as do NFS and FUSE for a deleted file that is still open.
LITTER = (".DS_Store", ".nfs", ".fuse_hidden")


def scratch_name(output: str) -> str:
    """The scratch name of the job whose first output, in sorted order, this is."""
    return SCRATCH_PREFIX + hashlib.sha256(os.fsencode(output)).hexdigest()[:12]


def is_stray(name: str) -> bool:
    """Whether a name in a scratch folder is none of ours."""
    return name not in (JOURNAL, HIDDEN, "findings.json") and not name.startswith(
        ("new-", "old-", "quarantine-", *LITTER)
    )


def is_inside(path: str, folder: str) -> bool:
    path, folder = os.path.normpath(path), os.path.normpath(folder)
    if folder == os.curdir:
        return not os.path.isabs(path) and not path.startswith(os.pardir)
    return path.startswith(folder + os.sep)


def folders_of(path: str) -> Iterator[str]:
    """From the nearest upwards, without the root or the working folder."""
    while (path := os.path.dirname(path)).strip(os.sep):
        yield path


def normal(path: str, workdir: Path) -> str:
    """One spelling for a path: relative, if it lies in the working folder."""
    return os.path.normpath(f"{os.path.normpath(path)}/".removeprefix(f"{workdir}/"))


class Layout:
    """The scratch folders of one job: one in each folder that it has outputs in."""

    has_moved = False

    def __init__(self, workdir: Path, outputs: Iterable[str]) -> None:
        self.workdir = workdir
        self.outputs = tuple(outputs)
        self._slots = self._assign_slots()
        # An output inside a directory output moves with that directory.
        self.roots = tuple(o for o, (_, name) in self._slots.items() if os.sep not in name)
        self.folders = tuple(dict.fromkeys(self._slots[root][0] for root in self.roots))
        self.name = scratch_name(self.roots[0])
        self._place({folder: workdir / folder for folder in self.folders})

    @classmethod
    def found_at(cls, workdir: Path, outputs: Iterable[str], scratch: Path) -> Self:
        """For a journal that lies elsewhere than its paths say, as after a move of the project."""
        layout = cls(workdir, outputs)
        actual = Path(os.path.realpath(scratch.parent))
        if str(actual) in (os.path.realpath(s.parent) for s in layout.scratches):
            return layout

        def shared_end(folder: str) -> int:
            pairs = zip(reversed(Path(folder).parts), reversed(actual.parts), strict=False)
            return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))

        own = workdir / max(layout.folders, key=lambda folder: (shared_end(folder), not folder))
        places = {f: actual / os.path.relpath(workdir / f, own) for f in layout.folders}
        layout._place({folder: Path(os.path.normpath(place)) for folder, place in places.items()})
        layout.has_moved = True
        return layout

    def _place(self, places: dict[str, Path]) -> None:
        self._places = places
        self._scratches = {folder: place / self.name for folder, place in places.items()}
        self.scratches = tuple(self._scratches.values())
        self.primary = self.scratches[0]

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
        return self._scratches.get(folder) or self.place(folder) / self.name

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
