"""The sibling scratch in which a snapshot is built, and the one rename that publishes it."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from snakemake_filecontract import durable

_PREFIX = ".filecontract-publish-"
_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


@contextmanager
def workspace(root: Path) -> Iterator[Path]:
    """A new folder in `root`. Whatever is still at that path afterwards is removed."""
    durable.make_folders(root)
    folder = root / f"{_PREFIX}{os.urandom(6).hex()}"
    lock = folder.with_suffix(".lock")
    descriptor = durable.open_for_append(lock)
    try:
        durable.try_lock(descriptor)
        durable.make_folder(folder)
        yield folder
    finally:
        os.close(descriptor)
        with suppress(OSError):  # The next publisher sweeps it.
            _discard(folder)


def sweep(root: Path) -> None:
    """Remove what killed publishers have left."""
    for folder in {path.with_suffix("") for path in root.glob(f"{_PREFIX}*")}:
        with suppress(OSError):
            if not durable.is_locked(folder.with_suffix(".lock")):
                _discard(folder)


def _discard(folder: Path) -> None:
    # Renamed first: where locks do not reach across hosts its owner may be alive after all,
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
    # Or a power loss could take back a snapshot that the job's output already names.
    durable.sync(final.parent)
    return True
