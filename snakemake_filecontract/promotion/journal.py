"""A job's journal: its lines on disk, and the exclusive right to change its outputs."""

import os
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from snakemake_filecontract import durable
from snakemake_filecontract.access import OPEN
from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.promotion import liveness
from snakemake_filecontract.promotion.journal_line import JobState, JournalLine
from snakemake_filecontract.promotion.layout import JOURNAL, LITTER, Layout

_POLL_SECONDS = 0.05
_POLLS_FOR_LITTER = 100


class StillRunning(Refusal):
    """The job's owner is alive, or may be."""


def read_line(layout: Layout) -> JournalLine | None:
    """The first job folder decides; the others hold copies, in case it is deleted."""
    lines = (JournalLine.read(folder / JOURNAL) for folder in layout.job_folders)
    try:
        return next(filter(None, lines), None)
    except PermissionError:
        # On SMB, only the holder of a lock can read the file.
        if is_held(layout):
            return JournalLine("", layout.outputs, JobState.RUNNING, owner="its journal is locked")
        return JournalLine.read(layout.primary / JOURNAL)


def is_held(layout: Layout) -> bool:
    with suppress(OSError):
        return durable.is_locked(layout.primary / JOURNAL)
    return False


def is_live(layout: Layout, line: JournalLine) -> bool:
    """Changes nothing on disk, and so has to go by this host's clock."""
    # An NFS client trusts its cache for `stat`, but asks the server at `open`.
    with suppress(FileNotFoundError), open(layout.primary / JOURNAL, "rb") as file:
        if not durable.try_lock(file.fileno(), shared=True):
            return True
        if not liveness.lock_proves_death(line, file.fileno(), shared=True):
            return time.time() - os.fstat(file.fileno()).st_mtime < liveness.HEARTBEAT_TIMEOUT
    return False


def make_shared_folder(folder: Path) -> None:
    try:
        is_new = durable.make_folder(folder)
    except FileNotFoundError:
        durable.make_folders(folder.parent)
        is_new = durable.make_folder(folder)
    if is_new:
        _share_like_parent(folder, 0o7777)


def make_job_folder(folder: Path) -> None:
    while True:
        # Another process removes their home when it finds that empty.
        with suppress(FileNotFoundError):
            if durable.make_folder(folder):
                _share_like_parent(folder, 0o7777)
            return
        make_shared_folder(folder.parent)


def _share_like_parent(path: Path, bits: int) -> None:
    """Whoever may replace the outputs must be able to recover them, whatever our umask."""
    mode = os.stat(path.parent).st_mode
    if mode & (stat.S_IWGRP | stat.S_IWOTH):
        with suppress(PermissionError):  # Not ours, so its owner has done this.
            durable.set_mode(path, (mode | stat.S_IRWXU) & bits)


def _open(folder: Path) -> int:
    make_job_folder(folder)
    descriptor = durable.open_for_append(folder / JOURNAL)
    _share_like_parent(folder / JOURNAL, 0o666)
    return descriptor


class Journal:
    """Held until it is closed, or its process dies."""

    def __init__(self, layout: Layout, descriptor: int, status: os.stat_result) -> None:
        self._layout = layout
        self._descriptors = [descriptor]
        self._access = OPEN
        self._size: int | None = status.st_size
        self.found_as = status
        """Its times tell when its last holder was last alive."""
        # Through the descriptor, since a lock on SMB shuts out every other reader.
        content = os.pread(descriptor, status.st_size, 0) if status.st_size else b""
        copies = (JournalLine.read(folder / JOURNAL) for folder in layout.job_folders[1:])
        own = JournalLine.last_of(content, layout.primary / JOURNAL)
        self.found = own or next(filter(None, copies), None)
        """What its last holder left."""

    @classmethod
    def acquire(
        cls, layout: Layout, wait: float = 0, silence: float = liveness.HEARTBEAT_TIMEOUT
    ) -> Self:
        """Whoever waits at all also waits out the `silence` of an owner on another host."""
        began = time.monotonic()
        while True:
            descriptor, journal, patience = _open(layout.primary), None, wait
            try:
                # The last holder may have deleted the file between our open and our lock.
                if durable.try_lock(descriptor) and (status := os.fstat(descriptor)).st_nlink:
                    journal = cls(layout, descriptor, status)
                    if not journal._owner_may_be_alive(silence):
                        return journal
                    patience = wait and max(wait, silence + 2 * liveness.HEARTBEAT_SECONDS)
            except BaseException:
                os.close(descriptor)
                raise
            os.close(descriptor)
            if time.monotonic() - began >= patience:
                raise StillRunning(still_running(layout))
            time.sleep(_POLL_SECONDS)

    def _owner_may_be_alive(self, silence: float) -> bool:
        if self.found is None or liveness.lock_proves_death(self.found, self._descriptors[0]):
            return False
        return liveness.filesystem_time(self._layout.primary) - self.found_as.st_mtime < silence

    def append(self, line: JournalLine) -> None:
        for folder in self._layout.job_folders[len(self._descriptors) :]:
            self._descriptors.append(_open(folder))
        for folder in self._layout.job_folders if line.access != self._access else ():
            line.access.restrict(folder)
        data, size, self._size, self._access = line.to_bytes(), self._size, None, line.access
        for descriptor in self._descriptors:
            durable.append(descriptor, data)
        self._size = None if size is None else size + len(data)
        if line.state.needs_undo:
            liveness.HEART.add(self._descriptors[0])

    def touch(self) -> None:
        """What is done to the outputs from now on is ours."""
        os.utime(self._descriptors[0])
        liveness.HEART.add(self._descriptors[0])

    def is_ours(self) -> bool:
        """False once another process has taken a job that was suspended for a dead one."""
        try:
            status = os.fstat(self._descriptors[0])
        except OSError:  # NFS calls a file that was deleted elsewhere stale.
            return False
        return bool(status.st_nlink) and self._size in (None, status.st_size)

    def replace_deleted(self) -> bool:
        """Open empty files for those that are gone, as after `git clean`.

        False if none is, or if another process has the job now.
        """
        folders, descriptors = self._layout.job_folders, self._descriptors
        try:
            deleted = [
                index
                for index, descriptor in enumerate(descriptors)
                if not (os.fstat(descriptor).st_nlink and (folders[index] / JOURNAL).exists())
            ]
            if not deleted:
                return False
            os.utime(descriptors[0])  # So that NFS asks its server for the size.
            if self._size not in (None, os.fstat(descriptors[0]).st_size):
                return False
        except OSError:
            return False
        for index in deleted:
            new = _open(folders[index])
            self._access = OPEN
            if index == 0:
                if not durable.try_lock(new) or os.fstat(new).st_size:
                    os.close(new)
                    return False
                self._size = 0
            old, descriptors[index] = descriptors[index], new
            liveness.HEART.discard(old)
            os.close(old)
        return True

    def sync_lines(self) -> None:
        for descriptor in self._descriptors:
            durable.sync_descriptor(descriptor)

    def sync(self) -> None:
        """Make the lines durable, with every name on the way to them."""
        self.sync_lines()
        durable.sync_all(
            p for f in self._layout.job_folders for p in (f, f.parent, f.parent.parent)
        )

    def empty(self, *spared: str) -> None:
        """Remove the scratch folders, and all in the job folders but the journal."""
        for scratch in set(self._layout.scratches).difference(self._layout.job_folders):
            durable.remove(scratch)
        for folder in self._layout.job_folders:
            with suppress(FileNotFoundError):
                for name in os.listdir(folder):
                    if name != JOURNAL and name not in spared and not name.startswith(LITTER[1:]):
                        durable.remove(folder / name)

    def delete(self) -> None:
        """Remove every job folder, which ends the job's time as pending."""
        self.empty()
        # Closed first: NFS and FUSE keep a deleted file that is open, and SMB refuses.
        while len(self._descriptors) > 1:
            os.close(self._descriptors.pop())
        for folder in filter(Path.is_dir, self._layout.job_folders[1:]):
            _remove_job_folder(folder)
            # Or a power loss could bring back an outdated copy after the original is gone.
            durable.sync(folder.parent)
        self.close()
        _remove_job_folder(self._layout.primary)

    def close(self) -> None:
        while self._descriptors:
            liveness.HEART.discard(self._descriptors[-1])
            os.close(self._descriptors.pop())


def _remove_job_folder(folder: Path) -> None:
    durable.remove(folder / JOURNAL)
    for _ in range(_POLLS_FOR_LITTER):
        # FUSE hears of a close only later, and someone may be reading the journal.
        if durable.remove_empty_folder(folder) or (folder / JOURNAL).exists():
            return
        time.sleep(_POLL_SECONDS)


def still_running(layout: Layout) -> Finding:
    line = None
    with suppress(OSError):
        line = read_line(layout)
    found = f"an earlier attempt is still running ({line.owner if line else 'just begun'})"
    remedy = "Wait for it or cancel it, then run again."
    if line and not is_held(layout):
        found = f"an earlier attempt may still be running ({line.owner}), and was left alone"
        remedy = (
            f"If it is dead, try again: it counts as such after {liveness.HEARTBEAT_TIMEOUT} "
            "seconds without a heartbeat."
        )
    expected, rule = "no other attempt at this job", (line.rule if line else None) or None
    return Finding("JOB_STILL_RUNNING", layout.outputs[0], expected, found, remedy, rule=rule)
