"""What lies beside a job's outputs: observing it in place, and showing it to a staged job."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from snakemake_filecontract.patterns import Pattern
from snakemake_filecontract.promotion.layout import (
    LITTER,
    SCRATCH_PREFIX,
    Layout,
    folders_of,
    normal,
)

_NOT_DATA = (SCRATCH_PREFIX, ".snakemake", ".git", *LITTER)
_MANY = 100
MOST_LINKS = 2000

Versions = dict[str, tuple[int, int, int]]
"""By path: size, modification time and inode."""


@dataclass(frozen=True)
class Declared:
    """What the rules declare."""

    products: Collection[str] = ()
    """The outputs, logs and benchmarks of the jobs that this process knows."""
    inputs: Collection[str] = ()
    patterns: Collection[str] = ()
    """Those of all rules' products."""
    knows_all_jobs: bool = True
    """A cluster job knows only itself, and has to go by the patterns."""

    def normalised(self, workdir: Path) -> "Declared":
        products, inputs, patterns = (
            {normal(path, workdir) for path in paths}
            for paths in (self.products, self.inputs, self.patterns)
        )
        return Declared(products, inputs, patterns, self.knows_all_jobs)

    @cached_property
    def folders(self) -> set[str]:
        """Those on the way to a product."""
        return _with_folders(set(map(os.path.dirname, self.products)))

    @cached_property
    def _patterns(self) -> list[Pattern]:
        parsed = []
        for text in _with_folders(self.patterns):
            with suppress(ValueError):
                parsed.append(Pattern.parse(text))
        return parsed

    def fits_a_pattern(self, path: str) -> bool:
        return any(pattern.match(path) is not None for pattern in self._patterns)


def _with_folders(paths: Iterable[str]) -> set[str]:
    return {name for path in paths for name in (path, *folders_of(path))}


class Neighbours:
    def __init__(self, layout: Layout, inputs: Iterable[str], declared: Declared) -> None:
        self._layout = layout
        self._declared = declared
        self._inputs = _with_folders(map(layout.normal, inputs))
        self._outputs = _with_folders(map(layout.normal, layout.outputs))

    def _entries(self, folder: str) -> Iterator[tuple[str, str]]:
        """The name and the path of all that is neither the job's output nor another's."""
        folder = self._layout.normal(folder)
        prefix = "" if folder == os.curdir else folder + os.sep
        with suppress(OSError):
            for name in os.listdir(self._layout.workdir / folder):
                path = prefix + name
                is_product = path in self._declared.products and path not in self._inputs
                if not is_product and path not in self._outputs and not name.startswith(_NOT_DATA):
                    yield name, path

    def undeclared(self, folders: Iterable[str] = ()) -> Versions:
        """The files that no rule makes, in these folders or else beside the outputs."""
        declared, found = self._declared, {}
        for folder in folders or self._layout.folders:
            for _, path in self._entries(folder):
                if path in declared.folders or path in declared.products:
                    continue
                if declared.knows_all_jobs or not declared.fits_a_pattern(path):
                    with suppress(OSError):
                        status = os.lstat(self._layout.workdir / path)
                        if not _is_the_runs_log(status):
                            found[path] = status.st_size, status.st_mtime_ns, status.st_ino
        return found

    def maybe_left_by_the_job(self, undeclared: Iterable[str]) -> bool:
        """The working folder holds all sorts of files; there, only an output's namesakes count."""
        stems = tuple(os.path.basename(name).split(".")[0] for name in self._layout.roots)
        return any(
            path not in self._declared.inputs and (os.sep in path or path.startswith(stems))
            for path in undeclared
        )

    def to_link(self) -> Iterator[tuple[str, str]]:
        """What a staged job is to find: each as an output's folder, and a path from there."""
        for folder in self._layout.folders:
            for level in range(self._layout.mirrored_levels(folder) + 1):
                up = f"{os.pardir}{os.sep}" * level
                entries = dict(self._entries(os.path.join(folder, up)))
                if level or len(entries) > _MANY:
                    entries = {n: p for n, p in entries.items() if not self._is_of_other_jobs(p)}
                if level and len(entries) > _MANY:
                    entries = {name: path for name, path in entries.items() if path in self._inputs}
                yield from ((folder, up + name) for name in entries)

    def _is_of_other_jobs(self, path: str) -> bool:
        declared = self._declared
        return path not in self._inputs and (
            path in declared.folders or declared.fits_a_pattern(path)
        )


def _is_the_runs_log(status: os.stat_result) -> bool:
    """As with `snakemake 2> run.log`, or a cluster's log of the job."""
    with suppress(OSError):
        return any(os.path.samestat(status, os.fstat(descriptor)) for descriptor in (1, 2))
    return False
