"""The sibling scratch in which a snapshot is built, and the one rename that publishes it."""

import errno
import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.promotion import liveness

_PREFIX = ".filecontract-publish-"
_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


@contextmanager
def workspace(root: Path) -> Iterator[Path]:
    """A new folder in `root`. Whatever is still at that path afterwards is removed."""
    durable.make_folders(root)
    folder = root / f"{_PREFIX}{os.urandom(6).hex()}@{_this_host()}"
    lock = folder.with_suffix(".lock")
    descriptor = durable.open_for_append(lock)
    try:
        durable.try_lock(descriptor)
        liveness.HEART.add(descriptor)
        durable.make_folder(folder)
        yield folder
    finally:
        liveness.HEART.discard(descriptor)
        os.close(descriptor)
        with suppress(OSError):  # The next publisher sweeps it.
            _discard(folder)


def sweep(root: Path) -> None:
    """Remove what killed publishers have left."""
    for folder in {path.with_suffix("") for path in root.glob(f"{_PREFIX}*")}:
        with suppress(OSError):
            if _is_abandoned(folder.with_suffix(".lock")):
                _discard(folder)


def _is_abandoned(lock: Path) -> bool:
    """A lock that can be taken proves death only on its owner's host."""
    if durable.is_locked(lock):
        return False
    if lock.stem.partition("@")[2] in ("", _this_host()) or not lock.exists():
        return True
    now = liveness.filesystem_time(lock.parent)
    return liveness.silence_of(lock, now) >= liveness.HEARTBEAT_TIMEOUT


def _this_host() -> str:
    """Fit for a file name, whatever the host is called."""
    return hashlib.sha256(os.fsencode(os.uname().nodename)).hexdigest()[:8]


def _discard(folder: Path) -> None:
    # Renamed first: its owner may only be suspended, or cut off from the file server,
    # and must then fail, rather than publish a folder that is being emptied.
    trash = folder.with_suffix(".trash")
    durable.remove(trash)
    with suppress(FileNotFoundError):
        durable.rename(folder, trash)
    durable.remove(trash)
    durable.remove(folder.with_suffix(".lock"))


def install(folder: Path, final: Path) -> bool:
    """Make a folder read-only, and put it in place. False if another was there first."""
    for path, status in durable.walk(folder):
        durable.set_mode(path, status.st_mode & ~_WRITE_BITS)
    # Every byte and name must be on disk before the name that calls them published.
    durable.sync_tree(folder)
    try:
        durable.rename(folder, final)
    except OSError as error:
        if error.errno in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
            return False
        raise
    sync_name(final)
    return True


def sync_name(final: Path) -> None:
    """Or a power loss could take back a snapshot that the job's output already names.

    A publisher that was killed may have made any folder on the way to it.
    """
    durable.sync_all(takewhile(lambda folder: os.access(folder, os.W_OK), final.absolute().parents))
