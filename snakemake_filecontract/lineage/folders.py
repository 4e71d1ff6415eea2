"""The folders that a job listed, and which of their files are like those that it read."""

import os
import stat
from collections.abc import Collection, Iterable, Iterator

from snakemake_filecontract.lineage.listing import LITTER
from snakemake_filecontract.lineage.record import Listed
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.values import digest

_OF_NO_INTEREST = (*LITTER, ".snakemake", "__pycache__", ".git")


def listed(
    store: Store, folder: str, read: Collection[str], own: Iterable[str], started: float
) -> Listed:
    """`read` are the names of the data files that the job read there; `own`, the paths of its
    outputs and logs."""
    names = names_in(store, folder, "", own) or []
    if not read:
        return Listed(folder, digest_of(names))
    # One that has arrived since the job began, and that it has not read, is a change.
    before = [n for n in names if n in read or _changed(store, path_in(folder, n)) < started]
    pattern = _pattern(read, before)
    return Listed(folder, digest_of(names), "", pattern, list(fitting(before, pattern)))


def searched(store: Store, folder: str) -> Listed:
    """For one that Python listed to find modules: a new one could take another's place."""
    return Listed(folder, digest_of(names_in(store, folder, ".py", ()) or []), ".py")


def _pattern(read: Collection[str], names: list[str]) -> tuple[str, str]:
    """All files with their extension, if the job read all those. Otherwise the closest fit."""
    start = os.path.commonprefix(list(read))  # noqa: RUF071 (of names, by letter)
    end = os.path.commonprefix([name[::-1] for name in read])[::-1]  # noqa: RUF071
    if len(read) == 1:
        start, dot, rest = start.partition(".")
        end = dot + rest
    extension = end[end.index(".") :] if "." in end else ""
    # Numbers and the like differ from file to file, though those that were read may share some.
    stem = start.rstrip("0123456789")
    for pattern in ("", extension), ("", end), (stem, extension), (stem, end):
        if all(name in read for name in fitting(names, pattern)):
            return pattern
    return start, end


def fitting(names: Iterable[str], pattern: tuple[str, str] | None) -> Iterator[str]:
    """As a glob does, it passes over dot files."""
    for name in names if pattern else ():
        if pattern and name.startswith(pattern[0]) and name.endswith(pattern[1]):
            yield from [name] if pattern[0] or name[0] != "." else []


def names_in(store: Store, folder: str, suffix: str, own: Iterable[str]) -> list[str] | None:
    left_out = {os.path.basename(p) for p in own if (os.path.dirname(p) or os.curdir) == folder}
    try:
        names = os.listdir(store.absolute(folder))
    except OSError:
        return None
    return sorted(
        name
        for name in names
        if name.endswith(suffix) and name not in left_out and not name.startswith(_OF_NO_INTEREST)
    )


def digest_of(names: list[str]) -> str:
    return digest(names)[:16]


def path_in(folder: str, name: str) -> str:
    return name if folder == os.curdir else os.path.join(folder, name)


def size_of(path: str) -> int | None:
    """None if nothing is there; 0 for a folder."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size if stat.S_ISREG(status.st_mode) else 0


def _changed(store: Store, name: str) -> float:
    try:
        return os.lstat(store.absolute(name)).st_ctime
    except OSError:
        return 0
