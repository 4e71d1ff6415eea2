"""Telling a living job from a dead one.

A lock that is held proves life. One that can be taken proves death only on the owner's host, since
Lustre's `localflock` and NFS's `nolock` keep locks to one node. Elsewhere the heartbeat decides:
the owner touches its journal every second.
"""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.promotion.journal_line import JournalLine

HEARTBEAT_SECONDS = 1
HEARTBEAT_TIMEOUT = 60
# A job may have written for one more heartbeat after its last one, and a heartbeat may be late.
LAST_WRITE_NS = 1_900_000_000


class _Heart:
    def __init__(self) -> None:
        self._descriptors: set[int] = set()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def add(self, descriptor: int) -> None:
        with self._lock:
            self._descriptors.add(descriptor)
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._beat, daemon=True)
                self._thread.start()

    def discard(self, descriptor: int) -> None:
        """Before it is closed, or its number could come to mean a user's file."""
        with self._lock:
            self._descriptors.discard(descriptor)

    def _beat(self) -> None:
        while True:
            time.sleep(HEARTBEAT_SECONDS)
            with self._lock:
                for descriptor in self._descriptors:
                    with suppress(OSError):
                        os.utime(descriptor)


HEART = _Heart()


def this_process() -> str:
    return f"process {os.getpid()} on {os.uname().nodename}"


def lock_proves_death(line: JournalLine, journal: int, shared: bool = False) -> bool:
    """Given that we hold the journal's lock, `shared` or not. An ended job needs no proof."""
    is_here = line.host == os.uname().nodename
    return not line.state.needs_undo or (is_here and durable.has_locks(journal, shared))


def filesystem_time(scratch: Path) -> float:
    """A file server's clock need not agree with this host's."""
    os.utime(scratch)
    return os.stat(scratch).st_mtime


def silence_of(path: Path, now: float) -> float:
    """The seconds since a file's last heartbeat, with `now` from `filesystem_time`."""
    # An NFS client trusts its cache for `stat`, but asks the server at `open`.
    with open(path, "rb") as file:
        return now - os.fstat(file.fileno()).st_mtime


def last_possible_write(line: JournalLine, journal: os.stat_result) -> int:
    """In nanoseconds: whatever has changed later is not the work of this dead job."""
    heartbeat = journal.st_ctime_ns + LAST_WRITE_NS
    if line.host != os.uname().nodename or heartbeat > time.time_ns():
        return heartbeat
    import psutil

    # A power loss takes the last heartbeats with it.
    return max(heartbeat, int(psutil.boot_time() * 1e9))
