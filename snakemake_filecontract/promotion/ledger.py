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
from snakemake_filecontract.promotion.record import Record

HOME = Path(".snakemake", "filecontract")
_MOST_PAGES = 20


def records(workdir: Path) -> list[Record]:
    """The latest line of each job."""
    return _latest(sorted((workdir / HOME).glob("jobs/[0-9]*")))


def _latest(pages: Iterable[Path]) -> list[Record]:
    latest = {}
    for page in pages:
        with suppress(FileNotFoundError):
            for line in page.read_bytes().splitlines():
                if record := Record.parse(line, page):
                    latest[min(record.outputs)] = record
    return list(latest.values())


class Ledger:
    """Each process writes a page of its own, since appends over NFS can mix."""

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
                durable.try_lock(self._page)
            durable.append(self._page, replace(record, entries=(), lineage=None).to_line())

    def close(self, compact: bool) -> None:
        if self._page is not None:
            os.close(self._page)
            self._page = None
            if compact:
                with suppress(OSError):
                    self._compact()

    def _compact(self) -> None:
        pages = sorted(self._home.glob("jobs/[0-9]*"))
        if len(pages) > _MOST_PAGES and (closed := list(takewhile(_is_closed, pages))):
            durable.replace(closed[-1], b"".join(record.to_line() for record in _latest(closed)))
            for page in closed[:-1]:
                durable.remove(page)


def _is_closed(page: Path) -> bool:
    return not durable.is_locked(page)
