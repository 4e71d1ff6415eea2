"""A job's journal: its records on disk, and the exclusive right to change its outputs."""

import os
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from snakemake_filecontract import durable
from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.promotion import liveness
from snakemake_filecontract.promotion.layout import JOURNAL, LITTER, Layout
from snakemake_filecontract.promotion.record import Record, State

_POLL_SECONDS = 0.05
_POLLS_FOR_LITTER = 100


class StillRunning(Refusal):
    """The job's owner is alive, or may be."""


def read_record(layout: Layout) -> Record | None:
    """The first scratch folder decides; the others hold copies, in case it is deleted."""
    records = (Record.read(scratch / JOURNAL) for scratch in layout.scratches)
    try:
        return next(filter(None, records), None)
    except PermissionError:
        # On SMB, only the holder of a lock can read the file.
        if is_held(layout):
            return Record("", layout.outputs, State.RUNNING, owner="its journal is locked")
        return Record.read(layout.primary / JOURNAL)


def is_held(layout: Layout) -> bool:
    with suppress(OSError):
        return durable.is_locked(layout.primary / JOURNAL)
    return False


def is_live(layout: Layout, record: Record) -> bool:
    """Changes nothing on disk, and so has to go by this host's clock."""
    # An NFS client trusts its cache for `stat`, but asks the server at `open`.
    with suppress(FileNotFoundError), open(layout.primary / JOURNAL, "rb") as file:
        if not durable.try_lock(file.fileno(), shared=True):
            return True
        if not liveness.lock_proves_death(record, file.fileno(), shared=True):
            return time.time() - os.fstat(file.fileno()).st_mtime < liveness.SILENCE_OF_THE_DEAD
    return False


def make_scratch(scratch: Path) -> None:
    try:
        is_new = durable.make_folder(scratch)
    except FileNotFoundError:
        durable.make_folders(scratch.parent)
        is_new = durable.make_folder(scratch)
    if is_new:
        _share_like_parent(scratch, 0o7777)


def _share_like_parent(path: Path, bits: int) -> None:
    """Whoever may replace the outputs must be able to recover them, whatever our umask."""
    mode = os.stat(path.parent).st_mode
    if mode & (stat.S_IWGRP | stat.S_IWOTH):
        with suppress(PermissionError):  # Not ours, so its owner has done this.
            durable.set_mode(path, (mode | stat.S_IRWXU) & bits)


def _open(scratch: Path) -> int:
    make_scratch(scratch)
    descriptor = durable.open_for_append(scratch / JOURNAL)
    _share_like_parent(scratch / JOURNAL, 0o666)
    return descriptor


class Journal:
    """Held until it is closed, or its process dies."""

    def __init__(self, layout: Layout, descriptor: int, status: os.stat_result) -> None:
        self._layout = layout
        self._descriptors = [descriptor]
        self._size: int | None = status.st_size
        self.found_as = status
        """Its times tell when its last holder was last alive."""
        # Through the descriptor, since a lock on SMB shuts out every other reader.
        content = os.pread(descriptor, status.st_size, 0) if status.st_size else b""
        copies = (Record.read(scratch / JOURNAL) for scratch in layout.scratches[1:])
        own = Record.last_of(content, layout.primary / JOURNAL)
        self.found = own or next(filter(None, copies), None)
        """What its last holder left."""

    @classmethod
    def acquire(
        cls, layout: Layout, wait: float = 0, silence: float = liveness.SILENCE_OF_THE_DEAD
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

    def append(self, record: Record) -> None:
        for scratch in self._layout.scratches[len(self._descriptors) :]:
            self._descriptors.append(_open(scratch))
        line, size, self._size = record.to_line(), self._size, None
        for descriptor in self._descriptors:
            durable.append(descriptor, line)
        self._size = None if size is None else size + len(line)
        if record.state.needs_undo:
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
        """Open empty files for those that are gone, as after `rm -r` of an output's folder.

        False if none is, or if another process has the job now.
        """
        scratches, descriptors = self._layout.scratches, self._descriptors
        try:
            deleted = [
                index
                for index, descriptor in enumerate(descriptors)
                if not (os.fstat(descriptor).st_nlink and (scratches[index] / JOURNAL).exists())
            ]
            if not deleted:
                return False
            os.utime(descriptors[0])  # So that NFS asks its server for the size.
            if self._size not in (None, os.fstat(descriptors[0]).st_size):
                return False
        except OSError:
            return False
        for index in deleted:
            new = _open(scratches[index])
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
        """Make the records durable, with every name on the way to them."""
        self.sync_lines()
        durable.sync_all(p for scratch in self._layout.scratches for p in (scratch, scratch.parent))

    def empty_scratches(self, *keep: str) -> None:
        for scratch in self._layout.scratches:
            with suppress(FileNotFoundError):
                for name in os.listdir(scratch):
                    if name != JOURNAL and name not in keep and not name.startswith(LITTER[1:]):
                        durable.remove(scratch / name)

    def delete(self) -> None:
        """Remove every scratch folder, which ends the job's time as pending."""
        self.empty_scratches()
        # Closed first: NFS and FUSE keep a deleted file that is open, and SMB refuses.
        while len(self._descriptors) > 1:
            os.close(self._descriptors.pop())
        for scratch in filter(Path.is_dir, self._layout.scratches[1:]):
            _remove_scratch(scratch)
            # Or a power loss could bring back an outdated copy after the original is gone.
            durable.sync(scratch.parent)
        self.close()
        _remove_scratch(self._layout.primary)

    def close(self) -> None:
        while self._descriptors:
            liveness.HEART.discard(self._descriptors[-1])
            os.close(self._descriptors.pop())


def _remove_scratch(scratch: Path) -> None:
    durable.remove(scratch / JOURNAL)
    for _ in range(_POLLS_FOR_LITTER):
        # FUSE hears of a close only later, and someone may be reading the journal.
        if durable.remove_empty_folder(scratch) or (scratch / JOURNAL).exists():
            return
        time.sleep(_POLL_SECONDS)


def still_running(layout: Layout) -> Finding:
    record = None
    with suppress(OSError):
        record = read_record(layout)
    found = f"an earlier attempt is still running ({record.owner if record else 'just begun'})"
    remedy = "Wait for it or cancel it, then run again."
    if record and not is_held(layout):
        found = f"an earlier attempt may still be running ({record.owner}), and was left alone"
        remedy = (
            f"If it is dead, try again: it counts as such after {liveness.SILENCE_OF_THE_DEAD} "
            "seconds without a heartbeat."
        )
    expected, rule = "no other attempt at this job", (record.rule if record else None) or None
    return Finding("JOB_STILL_RUNNING", layout.outputs[0], expected, found, remedy, rule=rule)
