"""The list of guarded jobs under `.snakemake`, which spares a search for their scratch.

Safety never rests on it, so a line that cannot be written is skipped.
"""

import os
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.promotion import liveness
from snakemake_filecontract.promotion.record import Record

HOME = Path(".snakemake", "filecontract")
_MOST_PAGES = 20


def records(workdir: Path) -> list[Record]:
    """The latest line of each job."""
    return _latest(sorted((workdir / HOME).glob("jobs/[0-9]*")))


def _latest(pages: Iterable[Path]) -> list[Record]:
    latest = {}
    for page in pages:
        with suppress(OSError):  # It may have been merged into another just now.
            for line in page.read_bytes().splitlines():
                if record := Record.parse(line, page):
                    latest[min(record.outputs)] = record
    return list(latest.values())


class Ledger:
    """Each process writes a page of its own, since appends over NFS can mix.

    A heartbeat shows that a page is open. A lock would not reach every host, and on SMB it would
    keep others from reading.
    """

    def __init__(self, workdir: Path) -> None:
        self._home = workdir / HOME
        self._page: int | None = None
        self._lock = threading.Lock()

    def add(self, record: Record) -> None:
        with suppress(OSError), self._lock:
            if self._page is None:
                durable.make_folders(self._home / "jobs")
                name = f"{time.time_ns():020}-{os.urandom(4).hex()}"
                self._page = durable.open_for_append(self._home / "jobs" / name)
                liveness.HEART.add(self._page)
            durable.append(self._page, replace(record, entries=(), lineage=None).to_line())

    def close(self, compact: bool) -> None:
        if self._page is not None:
            liveness.HEART.discard(self._page)
            with suppress(OSError):
                os.utime(self._page, (0, 0))  # Others need not wait for its silence.
            os.close(self._page)
            self._page = None
            if compact:
                with suppress(OSError):
                    self._compact()

    def _compact(self) -> None:
        pages = sorted(self._home.glob("jobs/[0-9]*"))
        if len(pages) <= _MOST_PAGES:
            return
        now = liveness.filesystem_time(self._home / "jobs")
        dead = liveness.SILENCE_OF_THE_DEAD
        if closed := list(takewhile(lambda page: liveness.silence_of(page, now) >= dead, pages)):
            durable.replace(closed[-1], b"".join(record.to_line() for record in _latest(closed)))
            os.utime(closed[-1], (0, 0))
            for page in closed[:-1]:
                durable.remove(page)
