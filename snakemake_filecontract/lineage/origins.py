"""Which job made the bytes at a path, all the way up to the raw files."""

import functools
import hashlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from snakemake_filecontract.lineage.digests import SMALL, Digests, clock_tick
from snakemake_filecontract.lineage.listing import read_small
from snakemake_filecontract.lineage.record import Arrival, Content, Made, Read, Record, Version
from snakemake_filecontract.lineage.store import Log, Store
from snakemake_filecontract.lineage.upgrade import upgrade
from snakemake_filecontract.observation.seen import signature_of

_REMEMBERED = 4096


class Origin(NamedTuple):
    """The version that some bytes at a path belong to. For a file in a folder, the folder's."""

    version: Version
    record: Record
    content: Content


class Origins:
    """It remembers what it has lately read, so use one for each question."""

    def __init__(self, digests: Digests) -> None:
        self.digests, self.store = digests, digests.store
        self._logs: dict[str, Log] = {}
        self.content = functools.lru_cache(_REMEMBERED)(self._content)
        """What is at a path now. A large file is hashed only when a comparison needs it."""
        self._hash_of_small = functools.lru_cache(_REMEMBERED)(self._hash)
        self._records: dict[str | None, Record | None] = {}
        self._outputs: dict[str, dict[str, Made]] = {}

    @classmethod
    def at(cls, workdir: Path) -> "Origins":
        upgrade(workdir)
        return cls(Digests(Store(workdir)))

    def log(self, name: str) -> Log:
        return self._logs.get(name) or self.remember(name, self.store.read(name))

    def remember(self, name: str, log: Log) -> Log:
        if len(self._logs) > _REMEMBERED:
            self._logs = {}
        self._logs[name] = log
        return log

    def _content(self, name: str) -> Content:
        return self.digests.content(name, defer=True)

    def _hash(self, name: str) -> str | None:
        try:
            return hashlib.sha256(read_small(self.store.absolute(name))).hexdigest()
        except OSError:
            return None

    def record(self, version: Version) -> Record | None:
        if version.job not in self._records:
            if len(self._records) > _REMEMBERED:
                self._records, self._outputs = {}, {}
            self._records[version.job] = self.store.record(version, self.log(version.path))
        return self._records[version.job]

    def latest_record(self, path: str) -> Record | None:
        latest = self.log(self.store.name(path)).latest
        return self.record(latest) if latest else None

    def has_content(self, name: str, recorded: Content, as_of: float = 0) -> bool | None:
        """None if that cannot be told. `as_of` is when its signature was taken."""
        if recorded.size is None and recorded.sha256:  # A member of a folder.
            sha256 = self.digests.resolve(name, self.content(name))
            return sha256 == recorded.sha256 if sha256 else None
        try:
            status = os.stat(self.store.absolute(name))
        except OSError:
            return None
        if stat.S_ISREG(status.st_mode) and signature_of(status) == recorded.signature:
            # An edit within the same tick would have left the signature as it was.
            settled = status.st_ctime_ns + clock_tick(status.st_ctime_ns)
            if status.st_size > SMALL or settled < as_of * 1e9:
                return True
            if recorded.sha256 and self._hash_of_small(name) == recorded.sha256:
                return True
        return self.digests.is_same(name, recorded, self.content(name))

    def locate(self, path: str | os.PathLike[str]) -> str:
        """The name under which a path is recorded, though a link or `..` may lead to it."""
        name = self.store.name(path)
        if self.origin(name) or self.log(name).versions:
            return name
        absolute = os.path.normpath(self.store.absolute(name))
        real = os.path.join(os.path.realpath(os.path.dirname(absolute)), os.path.basename(name))
        others = self.store.name(real), absolute, os.path.relpath(absolute, self.store.workdir)
        return next((other for other in others if self.origin(other)), name)

    def origin(self, name: str, content: Content | None = None) -> Origin | None:
        """The version that is at a path, or the latest with this content. None if unrecorded."""
        holder = name
        while not (versions := self.log(holder).versions):
            if (holder := os.path.dirname(holder)) in ("", "/"):
                return None
        for version in reversed(versions) if content else [self.version_in_place(versions)]:
            record, made = self.record(version), None
            if record and holder == name:
                made = version.content
            elif record and (members := self.output(record, holder).members):
                member = name[len(holder) + 1 :]
                made = Content(members[member]) if member in members else None
            if record and made and (content is None or self._is_same(name, made, content)):
                return Origin(version, record, made)
        return None

    def version_in_place(self, versions: list[Version]) -> Version:
        """The latest, unless the path has the bytes of an earlier one, as after `git checkout`."""
        latest = versions[-1]
        if len(versions) > 1 and self.has_content(latest.path, latest.content, latest.at) is False:
            for version in reversed(versions):
                is_made = version.event is not Arrival.FOUND
                if is_made and self.has_content(version.path, version.content):
                    return version
        return latest

    def output(self, record: Record, name: str) -> Made:
        if record.id not in self._outputs:
            self._outputs[record.id] = {output.path: output for output in record.outputs}
        return self._outputs[record.id][name]

    def _is_same(self, name: str, recorded: Content, other: Content) -> bool | None:
        if recorded.size is None and recorded.sha256:
            return self.digests.resolve(name, other) == recorded.sha256
        return self.digests.is_same(name, recorded, other)

    def ancestors(self, name: str) -> Iterator[tuple[Read, Origin | None]]:
        """Each declared input that went into a file, at any distance, once, with its origin."""
        origin = self.origin(name)
        records = [origin.record] if origin else []
        seen: set[object] = set()
        for record in records:
            for read in record.inputs:
                if (key := (read.path, read.content.sha256 or read.content)) not in seen:
                    seen.add(key)
                    yield read, (source := self.origin(read.path, read.content))
                    if source and source.record.id not in seen:
                        seen.add(source.record.id)
                        records.append(source.record)

    def leads_to(self, record: Record, name: str) -> bool:
        """Whether a job's outputs went into a file, declared or not."""
        own = {output.path for output in record.outputs}
        waiting, seen = [name], {name}
        for path in waiting:
            if origin := self.origin(path):
                if origin.version.path in own:
                    return True
                reads = (*origin.record.inputs, *origin.record.observed.reads)
                waiting += (new := {read.path for read in reads} - seen)
                seen |= new
        return False
