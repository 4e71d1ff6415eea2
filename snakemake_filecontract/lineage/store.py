"""Where records lie: one small log for each path, so that no two jobs write to the same file.

    .snakemake/filecontract/lineage/AB/CDEF...     named by the digest of the path

Each line is a JSON object with a checksum, and fills one field of `Log`. A damaged line counts as
absent. What belongs to no path has a name that starts with NUL, which no path holds.
"""

import functools
import gc
import glob
import hashlib
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from snakemake_filecontract import durable, values
from snakemake_filecontract.access import Access, access_to
from snakemake_filecontract.findings import Refusal, require_format
from snakemake_filecontract.lineage.listing import read_small
from snakemake_filecontract.lineage.record import (
    FORMAT_VERSION,
    Arrival,
    Content,
    Record,
    Review,
    Version,
)
from snakemake_filecontract.lineage.version_1 import record_of_today

HOME = Path(".snakemake", "filecontract")
FOLDER = f"{HOME}/lineage"
REMEMBERED_VERSIONS = 20
_CHECKED_FROM = len(b'{"crc":"00000000",')
_ARRIVALS = {arrival.value: arrival for arrival in Arrival}
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_decode = json.JSONDecoder().raw_decode

Fact = tuple[str, Any]


class Log:
    def __init__(self) -> None:
        self.versions: list[Version] = []
        """Oldest first."""
        self.jobs: dict[str, Any] = {}
        """The JSON of records, by their ids."""
        self.reviews: dict[str, Review] = {}
        self.seen: dict[str, str] = {}
        """SHA-256 by signature."""
        self.touched: dict[str, str] = {}
        self.essences: dict[str, Any] = {}
        """Of a script, by its SHA-256."""
        self.is_written = False
        """A job has written this path without declaring it as an output."""
        self.gained: list[str] = []
        """What jobs have added to this folder since its latest version."""
        self.notes: list[Any] = []
        """Under a name that is no path."""

    def add(self, kind: str, data: Any) -> None:
        if kind == "version":
            path, event, at, content, *rest = data
            version = Version(path, _ARRIVALS[event], at, Content(*content), *rest)
            self.versions.append(version)
            self.reviews.pop(version.job or "", None)
            self.is_written, self.gained = False, []
            if version.content.signature and version.content.sha256:
                self.seen[version.content.signature] = version.content.sha256
        elif kind == "job":
            self.jobs[data["id"]] = data
        elif kind == "review":
            self.reviews[data[0]] = Review(*data[1])
        elif kind == "seen":
            self.seen.update([data])
        elif kind == "touched":
            before, after = data
            self.touched[before] = after
            if before in self.seen:
                self.seen[after] = self.seen[before]
        elif kind == "essence":
            self.essences.update([data])
        elif kind == "written":
            self.is_written = True
        elif kind == "gained":
            self.gained += data
        elif kind in ("note", "packages"):
            self.notes.append(data)

    def facts(self, versions: list[Version]) -> Iterator[Fact]:
        """What it takes to write it anew, with only these versions."""
        jobs = {version.job for version in versions}
        yield from (("job", job) for id_, job in self.jobs.items() if id_ in jobs)
        yield from (("version", version) for version in versions)
        yield from (("review", pair) for pair in self.reviews.items() if pair[0] in jobs)
        for kind, found in (
            ("seen", self.seen),
            ("touched", self.touched),
            ("essence", self.essences),
        ):
            yield from ((kind, pair) for pair in list(found.items())[-REMEMBERED_VERSIONS:])
        yield from [("written", True)] * self.is_written
        yield from [("gained", self.gained)] * bool(self.gained)

    def signatures(self, signature: str | None) -> list[str]:
        """A signature, and those that Snakemake's own touches have made of it."""
        found: dict[str, None] = {}
        while signature and signature not in found:
            found[signature] = None
            signature = self.touched.get(signature)
        return list(found)

    @property
    def latest(self) -> Version | None:
        return self.versions[-1] if self.versions else None


class Store:
    def __init__(self, workdir: Path) -> None:
        self.workdir = workdir
        self._inside = os.path.join(workdir, "")
        self._folder = os.path.join(workdir, FOLDER)
        # A record never changes, and each of a job's outputs asks for it.
        self._record = functools.lru_cache(maxsize=64)(self._read_record)
        self._shared: dict[str, Any] = {}

    def name(self, path: str | os.PathLike[str]) -> str:
        """One spelling for each file: relative, if it lies in the working folder."""
        path = os.fspath(path)
        name = os.path.normpath(path)
        if ".." not in path and (not name.startswith("/") or name.startswith(self._inside)):
            return name.removeprefix(self._inside)
        # What `..` means depends on the links before it.
        folder, base = os.path.split(self.absolute(path).rstrip("/"))
        real = os.path.normpath(os.path.join(os.path.realpath(folder), base))
        relative = os.path.relpath(real, os.path.realpath(self.workdir))
        if relative != ".." and not relative.startswith("../"):
            return relative
        is_direct = os.path.realpath(self.absolute(name)) == os.path.realpath(real)
        return name.removeprefix(self._inside) if is_direct else real

    def absolute(self, name: str) -> str:
        return name if name.startswith("/") else self._inside + name

    def read(self, name: str) -> Log:
        """Raises Refusal only for a log that a later release wrote."""
        return _read(self._file(key_of(name)))

    def read_by_key(self, key: str) -> Log:
        return _read(self._file(key))

    def has(self, name: str) -> bool:
        return os.access(self._file(key_of(name)), os.F_OK)

    def shards(self) -> list[str]:
        """The folders among which the logs are spread evenly."""
        return glob.glob(f"{glob.escape(self._folder)}/*/")

    def logs(self, shards: Iterable[str] | None = None) -> Iterator[Log]:
        for shard in self.shards() if shards is None else shards:
            yield from (_read(shard + name) for name in glob.iglob("*", root_dir=shard))

    def record(self, version: Version, log: Log | None = None) -> Record | None:
        """Of the job that made a version. `log` may spare reading it again."""
        if version.job is None:
            return None
        if log and version.job in log.jobs:
            return record_from_json(log.jobs[version.job])
        with suppress(KeyError):
            return self._record(version.home, version.job)
        return None

    def _read_record(self, home: str, job: str) -> Record:
        return record_from_json(self.read(home).jobs[job])

    def access(self, name: str) -> Access:
        return access_to(self.absolute(name), self.workdir)

    def append(
        self, name: str, facts: Iterable[Fact], sync: bool = False, access: Access | None = None
    ) -> None:
        """The log becomes no easier to read than `access` allows, or else than the path is."""
        file = Path(self._file(key_of(name)))
        descriptor = _open(file)
        try:
            if name[0] != "\0":
                (access or self.access(name)).restrict(file)
            # The first newline ends a line that a crash has torn.
            durable.append(descriptor, b"\n" + _serialized(facts))
            if sync:
                durable.sync_descriptor(descriptor)
        finally:
            os.close(descriptor)

    def try_to_append(self, name: str, *facts: Fact) -> None:
        """For what only spares work, or only speaks against a skip."""
        with suppress(OSError):
            self.append(name, facts)

    def shorten(self, name: str, log: Log, versions: list[Version], access: Access) -> None:
        """Forget all but these versions."""
        file = Path(self._file(key_of(name)))
        durable.replace(file, _serialized(log.facts(versions)), access.restrict)

    def restrict(self, name: str, access: Access) -> None:
        access.restrict(Path(self._file(key_of(name))))

    def share(self, value: Any, key: str | None = None) -> str:
        """Store once what many records refer to, and give its key."""
        key = key or values.digest(value)[:32]
        if self.shared(key) is None:
            self.try_to_append(f"\0{key}", ("note", value))
            self._shared.pop(key, None)  # Another thread may have shared it too.
        return key

    def shared(self, key: str) -> Any:
        """None if it is lost."""
        if key not in self._shared:
            notes = []
            with suppress(Refusal):
                notes = self.read(f"\0{key}").notes
            self._shared[key] = notes[0] if notes else None
        return self._shared.get(key)

    def _file(self, key: str) -> str:
        return f"{self._folder}/{key[:2]}/{key[2:]}"


@contextmanager
def without_collection() -> Iterator[None]:
    """For reading many records. They hold no cycles, and the search for some takes a third."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def key_of(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:32]


def record_from_json(data: Any) -> Record:
    return Record.from_json(record_of_today(data))


def _open(file: Path) -> int:
    try:
        return durable.open_for_append(file)
    except FileNotFoundError:
        durable.make_folders(file.parent.parent)
        durable.make_folder(file.parent)
    except PermissionError:
        if os.access(file, os.R_OK):
            raise
        durable.remove(file)  # A colleague's, about a private file that is ours now.
    return durable.open_for_append(file)


def _serialized(facts: Iterable[Fact]) -> bytes:
    texts = (_encode({"format_version": FORMAT_VERSION, kind: data}) for kind, data in facts)
    rests = (text[1:].encode() for text in texts)
    return b"".join(b'{"crc":"%08x",%s\n' % (zlib.crc32(rest), rest) for rest in rests)


def _read(file: str) -> Log:
    log = Log()
    try:
        lines = read_small(file).split(b"\n")
    except OSError:
        return log
    for line in filter(None, lines):
        try:
            data, _ = _decode(line.decode())
            if data["format_version"] > FORMAT_VERSION:
                require_format(data, FORMAT_VERSION, "lineage", file)
        except (ValueError, TypeError, KeyError, RecursionError):
            continue
        if data.get("crc") == f"{zlib.crc32(line[_CHECKED_FROM:]):08x}":
            log.add(*data.popitem())
    return log
