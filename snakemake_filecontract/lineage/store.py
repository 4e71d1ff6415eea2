"""Where records lie: one small log for each path, so that no two jobs write to the same file.

    .snakemake/filecontract/lineage/AB/CDEF...     named by the digest of the path

Each line is a JSON object with a checksum, and holds one of: a `version` of the path, the record
of a `job`, an `attempt` to replace it, the digest `seen` under a signature, the signatures before
and after it was `touched`, or the `packages` of an environment. A damaged line counts as absent.
"""

import functools
import hashlib
import json
import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from snakemake_filecontract import durable
from snakemake_filecontract.findings import require_format
from snakemake_filecontract.lineage.record import FORMAT_VERSION, Content, Event, JobRecord, Version

FOLDER = ".snakemake/filecontract/lineage"
REMEMBERED_VERSIONS = 20
_CHECKED_FROM = len(b'{"crc":"00000000",')
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode

Line = tuple[str, Any]


@dataclass
class Log:
    versions: list[Version] = field(default_factory=list)
    """Oldest first."""
    jobs: dict[str, Any] = field(default_factory=dict)
    seen: dict[str, str] = field(default_factory=dict)
    """SHA-256 by signature."""
    touched: dict[str, str] = field(default_factory=dict)
    attempts: list[str] = field(default_factory=list)
    """Those since the latest version, each as the digest of its method and inputs."""
    packages: list[str] = field(default_factory=list)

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
        self._job = functools.lru_cache(maxsize=64)(self._read_job)

    def name(self, path: str | os.PathLike[str]) -> str:
        """One spelling for each file: relative, if it lies in the working folder."""
        path = os.fspath(path)
        name = os.path.normpath(path)
        if not name.startswith("/") and ".." not in path:
            return name
        if ".." not in path and name.startswith(self._inside):
            return name[len(self._inside) :]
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

    def has(self, name: str) -> bool:
        return os.access(self._file(key_of(name)), os.F_OK)

    def read_by_key(self, key: str) -> Log:
        return _read(self._file(key))

    def job(self, version: Version, log: Log | None = None) -> JobRecord | None:
        """The record of the job that made a version. `log` may spare reading it again."""
        if version.job is None:
            return None
        if log and version.job in log.jobs:
            return JobRecord.from_json(log.jobs[version.job])
        with suppress(KeyError):
            return self._job(version.home, version.job)
        return None

    def _read_job(self, home: str, job: str) -> JobRecord:
        return JobRecord.from_json(self.read(home).jobs[job])

    def append(self, name: str, lines: Iterable[Line], sync: bool = False) -> None:
        file = Path(self._file(key_of(name)))
        try:
            descriptor = durable.open_for_append(file)
        except FileNotFoundError:
            durable.make_folders(file.parent.parent)
            durable.make_folder(file.parent)
            descriptor = durable.open_for_append(file)
        try:
            # The first newline ends a line that a crash has torn.
            durable.append(descriptor, b"\n" + _serialized(lines))
            if sync:
                durable.sync_descriptor(descriptor)
        finally:
            os.close(descriptor)

    def shorten(self, name: str, log: Log, versions: list[Version]) -> None:
        """Forget all but these versions."""
        jobs = {version.job for version in versions}
        lines: list[Line] = [("job", job) for id_, job in log.jobs.items() if id_ in jobs]
        lines += [("version", version) for version in versions]
        lines += [("seen", pair) for pair in list(log.seen.items())[-REMEMBERED_VERSIONS:]]
        lines += [("touched", pair) for pair in list(log.touched.items())[-REMEMBERED_VERSIONS:]]
        durable.replace(Path(self._file(key_of(name))), _serialized(lines))

    def _file(self, key: str) -> str:
        return f"{self._folder}/{key[:2]}/{key[2:]}"


def key_of(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:32]


def _serialized(lines: Iterable[Line]) -> bytes:
    texts = (_encode({"format_version": FORMAT_VERSION, kind: data}) for kind, data in lines)
    rests = (text[1:].encode() for text in texts)
    return b"".join(b'{"crc":"%08x",%s\n' % (zlib.crc32(rest), rest) for rest in rests)


def _read(file: str) -> Log:
    log = Log()
    try:
        # Without O_NONBLOCK, a FIFO in a log's place would stop the run.
        with open(os.open(file, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as stream:
            lines = (stream.read() or b"").split(b"\n")
    except OSError:
        return log
    for line in filter(None, lines):
        try:
            data = dict(json.loads(line.decode()))
        except (ValueError, TypeError, RecursionError):
            continue
        require_format(data, FORMAT_VERSION, "lineage", file)
        if data.get("crc") != f"{zlib.crc32(line[_CHECKED_FROM:]):08x}":
            continue
        if "version" in data:
            path, event, at, content, job, home = data["version"]
            version = Version(path, Event(event), at, Content(*content), job, home)
            log.versions.append(version)
            log.attempts.clear()
            if version.content.signature and version.content.sha256:
                log.seen[version.content.signature] = version.content.sha256
        elif "job" in data:
            log.jobs[data["job"]["id"]] = data["job"]
        elif "seen" in data:
            log.seen.update([data["seen"]])
        elif "touched" in data:
            before, after = data["touched"]
            log.touched[before] = after
            if before in log.seen:
                log.seen[after] = log.seen[before]
        elif "attempt" in data:
            log.attempts.append(data["attempt"])
        elif "packages" in data:
            log.packages = data["packages"]
    return log
