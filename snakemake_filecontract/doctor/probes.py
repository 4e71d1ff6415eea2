"""Each probe gets an empty folder, and returns what it saw or raises what is lacking."""

import os
import stat
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.audit.trace.recording import require_tracing
from snakemake_filecontract.doctor.mount import Mount
from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.host import seams
from snakemake_filecontract.host.installed import can_be_guarded
from snakemake_filecontract.observation import library, reader
from snakemake_filecontract.observation.log import start_log
from snakemake_filecontract.observation.seen import Expected
from snakemake_filecontract.promotion.layout import SCRATCH_PREFIX

# The coarsest file times in use, those of FAT, have steps of two seconds.
_TOLERATED_SKEW_SECONDS = 2


@dataclass(frozen=True)
class Result:
    name: str
    ok: bool
    found: str


class _Lacking(Exception):
    pass


def try_all(workdir: Path) -> list[Result]:
    scratch = workdir / f"{SCRATCH_PREFIX}doctor-{os.urandom(6).hex()}"
    durable.make_folder(scratch)
    try:
        return [_try(name, probe, scratch / name) for name, probe in _PROBES.items()]
    finally:
        durable.remove(scratch)


def _try(name: str, probe: Callable[[Path], str], folder: Path) -> Result:
    try:
        durable.make_folder(folder)
        return Result(name, True, probe(folder))
    except _Lacking as lack:
        return Result(name, False, str(lack))
    except Refusal as refusal:
        return Result(name, False, f"{refusal.findings[0].found}. {refusal.findings[0].remedy}")
    except OSError as error:
        return Result(name, False, error.strerror or str(error))


def _file(path: Path) -> Path:
    durable.write(path, path.name.encode())
    return path


def _folder(path: Path) -> Path:
    durable.make_folder(path)
    _file(path / path.name)
    return path


def _rename(folder: Path) -> str:
    durable.rename(_file(folder / "new"), _file(folder / "old"))
    durable.rename(_folder(folder / "here"), folder / "there")
    if sorted(os.listdir(folder)) != ["old", "there"] or (folder / "old").read_text() != "new":
        raise _Lacking("a rename reported success, but its result is not there")
    return "a file replaces another, and a folder moves"


def _exchange(folder: Path) -> str:
    first, second = _folder(folder / "first"), _folder(folder / "second")
    if not durable.exchange(first, second) or not (first / "second").exists():
        raise _Lacking("two folders cannot swap places in one step")
    return "two folders swap places in one step"


def _hard_links(folder: Path) -> str:
    if not durable.link(_file(folder / "first"), folder / "second"):
        raise _Lacking("a file cannot have two names")
    return "a file can have two names"


def _symbolic_links(folder: Path) -> str:
    (folder / "link").symlink_to(_file(folder / "target").name)
    return f"a link leads to its {(folder / 'link').read_text()}"


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = durable.open_for_append(path)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _locks(folder: Path) -> str:
    with _opened(folder / "lock") as descriptor:
        durable.try_lock(descriptor)
        if not durable.is_locked(folder / "lock"):
            raise _Lacking("a lock excludes nobody")
    if option := Mount.holding(folder).local_lock_option:
        raise _Lacking(f"it is mounted with {option}, so other hosts do not see a lock")
    return "a lock excludes others on this host; other hosts were not tried"


def _fsync(folder: Path) -> str:
    durable.sync_all([_file(folder / "file"), folder])
    if reason := Mount.holding(folder).why_fsync_is_void:
        raise _Lacking(f"it is accepted, but {reason}")
    return "it is accepted; whether the drive obeys cannot be tried"


def _clock(folder: Path) -> str:
    before = time.time()
    stamped = _file(folder / "file").stat().st_mtime
    skew = stamped - min(max(stamped, before), time.time())
    if abs(skew) > _TOLERATED_SKEW_SECONDS:
        side = "ahead of" if skew > 0 else "behind"
        raise _Lacking(f"file times are {abs(skew):,.0f} s {side} this host's clock")
    return f"file times are within {_TOLERATED_SKEW_SECONDS} s of this host's clock"


def _group(folder: Path) -> str:
    shared, made = folder.parent.parent.stat(), _file(folder / "file").stat()
    if not shared.st_mode & stat.S_IWGRP:
        raise _Lacking("the group may not write to this folder")
    if made.st_gid != shared.st_gid or not shared.st_mode & stat.S_ISGID:
        raise _Lacking("the folder does not pass its group on; see chmod g+s")
    if not made.st_mode & stat.S_IWGRP:
        raise _Lacking("the group may not write to new files; see umask 002")
    return "new files belong to this folder's group, which may write to them"


def _snakemake(folder: Path) -> str:
    if not can_be_guarded():
        raise _Lacking(f"{version('snakemake')} lacks internals of {seams.SUPPORTED}")
    return f"{version('snakemake')} has the internals that the plugin uses in {seams.SUPPORTED}"


def _observation(folder: Path) -> str:
    if not library.library():
        raise _Lacking("the observing library is not built for this platform, or does not load")
    log, file = folder / "log", _file(folder / "file")
    start_log(log)
    environment = library.observed_environment(os.environ, log)
    subprocess.run(["/bin/sh", "-c", ': < "$0"', file], env=environment, capture_output=True)
    seen = reader.read(log, Expected(str(folder)))
    if [read.path for read in seen.reads] != [str(file)]:
        raise _Lacking(" ".join(("a read by /bin/sh was not seen.", *seen.unknown)))
    return "the preloaded library sees what a shell reads"


def _tracing(folder: Path) -> str:
    require_tracing(_folder(folder / "work"), _folder(folder / "changes"))
    return "strace runs, and a disposable view can be mounted"


_PROBES = {
    "snakemake": _snakemake,
    "rename": _rename,
    "exchange": _exchange,
    "hard_links": _hard_links,
    "symbolic_links": _symbolic_links,
    "locks": _locks,
    "fsync": _fsync,
    "clock": _clock,
    "group": _group,
    "observation": _observation,
    "tracing": _tracing,
}
