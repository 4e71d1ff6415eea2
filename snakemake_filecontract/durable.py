"""Every change to outputs, snapshots and their records, and every fsync.

Nothing here syncs unless its name or docstring says so: the callers own the order of steps.
Keeping the layer narrow lets tests stop, or fail, at each operation.
"""

import errno
import fcntl
import functools
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

# How filesystems say "I do not do that", as opposed to "that failed".
_UNSUPPORTED = {errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP}
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2
_MANY_FILES = 500
_THREADS = 8


def sync_descriptor(descriptor: int) -> None:
    if sys.platform == "darwin":
        # There, fsync leaves the data in the drive's cache.
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
    os.fsync(descriptor)


def sync(path: Path) -> None:
    """Make a file's bytes, or a folder's entries, survive a power loss."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except PermissionError:
        if os.access(path, os.R_OK):
            raise
        os.sync()  # Unreadable, such as a drop box; the only way left to flush it.
        return
    try:
        sync_descriptor(descriptor)
    except OSError as error:
        # Some network filesystems cannot sync a folder, and commit its changes at once.
        if error.errno not in _UNSUPPORTED or not path.is_dir():
            raise
    finally:
        os.close(descriptor)


def sync_all(paths: Iterable[Path]) -> None:
    for path in dict.fromkeys(paths):
        sync(path)


def sync_tree(path: Path) -> None:
    """Sync a file, or a folder with all that it holds. Links are not followed."""
    members = (m for m, s in walk(path) if stat.S_ISREG(s.st_mode) or stat.S_ISDIR(s.st_mode))
    first = list(islice(members, _MANY_FILES + 1))
    if len(first) <= _MANY_FILES or not sync_filesystem(path):
        sync_all(chain(first, members))


def sync_filesystem(folder: Path) -> bool:
    """Sync all files at once, and so others' too. False where there is no such call."""
    import ctypes

    if (syncfs := _from_libc("syncfs")) is None:
        return False
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(folder))
    finally:
        os.close(descriptor)
    return True


def walk(root: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Yield a path and all below it, parents first, in a stable order, following no link."""
    return ((root / name[1:] if name else root, status) for name, status in statuses(root))


def statuses(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """As `walk`, with what each path adds to the root's. That is far quicker for many files."""
    top, waiting = os.fspath(root), [""]
    while waiting:
        name = waiting.pop()
        status = os.lstat(top + name)
        yield name, status
        if stat.S_ISDIR(status.st_mode):
            members = sorted(os.listdir(top + name), reverse=True)
            waiting.extend(f"{name}/{member}" for member in members)


def links_in(root: Path) -> Iterator[Path]:
    """The symbolic links at or below a path. The listings tell them, with no call for each file."""
    if root.is_symlink():
        yield root
        return
    waiting: list[str | Path] = [root]
    while waiting:
        with suppress(NotADirectoryError, PermissionError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if entry.is_symlink():
                    yield Path(entry.path)
                elif entry.is_dir():
                    waiting.append(entry.path)


def size_of(root: Path) -> int:
    """The bytes of a file, or of the files in a folder."""
    return sum(status.st_size for _, status in statuses(root) if stat.S_ISREG(status.st_mode))


def modified_ns(path: Path) -> int:
    """When an output was made, as Snakemake reckons: it stamps a folder with a file inside."""
    stamp = path / ".snakemake_timestamp"
    return (stamp if stamp.exists() and not path.is_symlink() else path).lstat().st_mtime_ns


def is_folder(path: Path) -> bool:
    """A real folder, as opposed to a link to one."""
    return os.path.isdir(path) and not os.path.islink(path)


def make_folder(path: Path) -> bool:
    """Create one folder, and say whether it is new."""
    try:
        os.mkdir(path)
    except FileExistsError:
        if not path.is_dir():
            raise
        return False
    return True


def make_folders(path: Path) -> None:
    """Create a folder and its parents, and sync each new name."""
    if not path.is_dir():
        make_folders(path.parent)
        make_folder(path)
        sync(path.parent)


def set_mode(path: Path, mode: int) -> None:
    os.chmod(path, stat.S_IMODE(mode))


def rename(source: Path, target: Path) -> None:
    try:
        os.rename(source, target)
    except PermissionError:
        if not is_folder(source) or os.access(source, os.W_OK):
            raise
        # Moving a folder rewrites its ".." entry, which needs write permission on it.
        mode = os.lstat(source).st_mode
        set_mode(source, mode | stat.S_IWUSR)
        os.rename(source, target)
        set_mode(target, mode)


def move(source: Path, target: Path) -> None:
    """Rename, or copy where that is refused: across project quotas, or out of an overlay's base."""
    try:
        rename(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        # The target appears whole or not at all, and only then does the source go.
        partial = target.with_name(f".filecontract-{os.urandom(6).hex()}.tmp")
        try:
            copy(source, partial)
            sync_tree(partial)
            rename(partial, target)
        finally:
            remove(partial)
        sync(target.parent)
        remove(source)


def exchange(first: Path, second: Path) -> bool:
    """Swap two paths in one step. False where the system cannot, as on NFS and Lustre."""
    import ctypes

    renameat2 = _from_libc("renameat2")
    if renameat2 is None:
        return False
    if renameat2(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0:
        return True
    code = ctypes.get_errno()
    # A read-only folder, or one in a lower layer of overlayfs, can still be moved aside.
    if code in _UNSUPPORTED or code in (errno.EACCES, errno.EPERM, errno.EXDEV):
        return False
    raise OSError(code, os.strerror(code), str(second))


@functools.cache
def _from_libc(name: str) -> Callable[..., Any] | None:
    import ctypes

    return getattr(ctypes.CDLL(None, use_errno=True), name, None)


def link(source: Path, target: Path) -> bool:
    """Give a file a second name. False where hard links are not to be had."""
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError as error:
        if error.errno in _UNSUPPORTED or error.errno in (errno.EPERM, errno.EMLINK, errno.EXDEV):
            return False
        raise
    return True


def symlink(target: str, path: Path) -> None:
    os.symlink(target, path)


def copy(source: Path, target: Path) -> None:
    """Copy a file or a folder with its modes and times."""
    if is_folder(source):
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy2(source, target, follow_symlinks=False)


def link_or_copy(source: Path, target: Path) -> None:
    """A second name for a file, or for each file in a folder. The source stays as it is."""
    if not is_folder(source):
        if not link(source, target):
            copy(source, target)
        return
    make_folder(target)
    for name in os.listdir(source):
        link_or_copy(source / name, target / name)
    set_mode(target, os.lstat(source).st_mode)


def copy_content(source: Path, target: Path) -> None:
    """A file of its own, never a link: an edit of the source must not reach it."""
    shutil.copyfile(source, target)


def remove(root: Path) -> None:
    """Delete a file, a link or a folder, read-only or not. Absent is fine."""
    for remove_at_once in (os.unlink, os.rmdir):
        try:
            return remove_at_once(root)
        except FileNotFoundError:
            return None
        except OSError:
            if not is_folder(root):
                raise
    return _remove_tree(root)


def _remove_tree(root: Path) -> None:
    folders, files = [], []
    for name, status in statuses(root):
        if stat.S_ISDIR(status.st_mode):
            folders.append(folder := root / name[1:])
            if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
                set_mode(folder, status.st_mode | stat.S_IRWXU)
        else:
            files.append(f"{root}{name}")
    if len(files) <= _MANY_FILES:
        _unlink_all(files)
    else:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(_THREADS) as pool:  # Each of them mostly waits for the disk.
            list(pool.map(_unlink_all, (files[start::_THREADS] for start in range(_THREADS))))
    for folder in reversed(folders):
        os.rmdir(folder)


def _unlink_all(files: Iterable[str]) -> None:
    for file in files:
        with suppress(FileNotFoundError):
            os.unlink(file)


def remove_empty_folder(path: Path) -> bool:
    """Delete a folder unless someone else has put something in it. Say whether it is gone."""
    try:
        os.rmdir(path)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTEMPTY, errno.EEXIST):
            raise
        return error.errno == errno.ENOENT
    return True


def open_for_append(path: Path) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666)


def append(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def write(path: Path, data: bytes) -> None:
    """Write a file that nobody reads yet, or whose loss costs nothing."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
    try:
        append(descriptor, data)
    finally:
        os.close(descriptor)


def replace(path: Path, data: bytes, restrict: Callable[[Path], None] | None = None) -> None:
    """Put new content at a path in one step, synced. `restrict` gets the file while it is empty."""
    make_folders(path.parent)
    scratch = path.with_name(f".filecontract-{os.urandom(6).hex()}.tmp")
    try:
        if restrict:
            write(scratch, b"")
            restrict(scratch)
        write(scratch, data)
        sync(scratch)
        rename(scratch, path)
    finally:
        remove(scratch)
    sync(path.parent)


def is_locked(path: Path) -> bool:
    """Whether a living process holds a file's lock. Changes nothing on disk."""
    try:
        with open(path, "rb") as file:
            return not try_lock(file.fileno(), shared=True)
    except FileNotFoundError:
        return False


def try_lock(descriptor: int, shared: bool = False) -> bool:
    """Take a lock that ends with its process. False if a living process holds it."""
    return _lock(descriptor, shared) is not False


def has_locks(descriptor: int, shared: bool) -> bool:
    """Whether the filesystem offers locks at all. It takes one to find out."""
    return _lock(descriptor, shared) is not None


def _lock(descriptor: int, shared: bool) -> bool | None:
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):  # The second is how SMB says it.
        return False
    except OSError as error:
        if error.errno not in _UNSUPPORTED and error.errno != errno.ENOLCK:
            raise
        return None
    return True
