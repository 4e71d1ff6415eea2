"""What can be told of a file or a folder without reading it."""

import os
import stat
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from snakemake_filecontract.observation.seen import signature_of
from snakemake_filecontract.values import digest

# Snakemake, file managers, NFS and promotion leave these in a folder without changing a result.
LITTER = (".snakemake_timestamp", ".DS_Store", ".nfs", ".filecontract-")
_CHUNK = 1 << 16


class Listing(NamedTuple):
    """A file or a folder as a job would find it: links are followed."""

    status: os.stat_result
    files: Mapping[str, os.stat_result] | None = None
    """For a folder, the regular files in it, by their paths within."""
    others: tuple[str, ...] = ()
    """Its folders, with a slash at the end, and whatever has no bytes to read."""

    def without(self, names: Collection[str]) -> "Listing":
        if not names or self.files is None:
            return self
        dropped = set(names)
        files = {name: status for name, status in self.files.items() if name not in dropped}
        return Listing(self.status, files, tuple(n for n in self.others if n not in dropped))

    @property
    def size(self) -> int:
        if self.files is None:
            return self.status.st_size
        return sum(status.st_size for status in self.files.values())

    @property
    def signature(self) -> str:
        if self.files is None:
            return signature_of(self.status)
        files = [(name, signature_of(status)) for name, status in self.files.items()]
        return digest((files or signature_of(self.status), self.others))[:32]

    @property
    def changed_ns(self) -> int:
        statuses = self.files.values() if self.files else [self.status]
        return max(status.st_ctime_ns for status in statuses)


def read_small(path: str) -> bytes:
    """In half the time that a file object takes. A FIFO in its place holds nothing up."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        chunks = [os.read(descriptor, _CHUNK)]
        while len(chunks[-1]) == _CHUNK:
            chunks.append(os.read(descriptor, _CHUNK))
        return b"".join(chunks)
    finally:
        os.close(descriptor)


def listing_of(path: str) -> Listing | None:
    """None unless it is a regular file, or a folder that can be listed."""
    try:
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):
            return Listing(status)
        if not stat.S_ISDIR(status.st_mode):
            return None
        members = sorted(_members(path, status), key=lambda member: member[0])
    except (OSError, ValueError):
        return None
    files = {name: member for name, member in members if member}
    return Listing(status, files, tuple(name for name, member in members if not member))


def _members(root: str, top: os.stat_result) -> Iterator[tuple[str, os.stat_result | None]]:
    entered = {(top.st_dev, top.st_ino): ""}
    waiting = [""]
    while waiting:
        folder = waiting.pop()
        for base in sorted(os.listdir(f"{root}/{folder}")):
            if base.startswith(LITTER):
                continue
            name = folder + base
            try:
                status = os.stat(f"{root}/{name}")
            except OSError:
                if os.path.islink(f"{root}/{name}"):
                    yield f"{name} -> {os.readlink(f'{root}/{name}')}", None
                continue
            if not stat.S_ISDIR(status.st_mode):
                yield name, status if stat.S_ISREG(status.st_mode) else None
            elif (first := entered.setdefault((status.st_dev, status.st_ino), name)) != name:
                yield f"{name} -> {first}/", None
            else:
                yield f"{name}/", None
                waiting.append(f"{name}/")
