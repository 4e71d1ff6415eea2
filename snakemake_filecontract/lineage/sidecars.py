"""Files beside a job's outputs that no rule declares, and that the job seems to have written.

No record holds their bytes, so they speak against a skip. They are known by name and time alone.
"""

import os
import stat
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from snakemake_filecontract.lineage.record import JobRecord
from snakemake_filecontract.lineage.store import Store

_CLOCK_TICK = 0.02
_SMALL_FOLDER = 200


class Sidecars:
    """It lists each folder once, so use one for each question."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._folders: dict[str, dict[str, list[str]]] = {}

    def named_after(self, output: str, job: JobRecord) -> list[str]:
        """Those with this output's stem, written since its job started."""
        names = self._by_stem(os.path.dirname(output)).get(_stem(output), [])
        return list(self._undeclared(names, job, job.started - _CLOCK_TICK, float("inf")))

    def of(self, job: JobRecord) -> list[str]:
        """Also others that were written while it ran, in a folder that is not shared by many."""
        folders = map(self._by_stem, {os.path.dirname(o.path) for o in job.outputs} - {""})
        small = [folder for folder in folders if len(folder) <= _SMALL_FOLDER]
        names = [name for folder in small for own in folder.values() for name in own]
        during = self._undeclared(names, job, job.started - _CLOCK_TICK, job.finished + _CLOCK_TICK)
        by_stem = {(os.path.dirname(o.path), _stem(o.path)): o.path for o in job.outputs}
        return sorted(set(during).union(*(self.named_after(o, job) for o in by_stem.values())))

    def _undeclared(
        self, names: list[str], job: JobRecord, since: float, until: float
    ) -> Iterator[str]:
        store = self._store
        for name in names:
            with suppress(OSError):
                status = os.lstat(store.absolute(name))
                is_written = since <= status.st_mtime <= until and not stat.S_ISDIR(status.st_mode)
                if is_written and not store.read(name).versions:
                    declared = (*map(store.name, job.logs), *(read.path for read in job.inputs))
                    yield from [name] if name not in declared else []

    def _by_stem(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._folders:
            self._folders[folder] = defaultdict(list)
            with suppress(OSError):
                for name in os.listdir(self._store.absolute(folder)):
                    if not name.startswith(".") and not name.endswith(".log"):
                        self._folders[folder][_stem(name)].append(os.path.join(folder, name))
        return self._folders[folder]


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]
