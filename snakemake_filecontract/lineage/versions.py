"""Earlier versions of outputs, kept by renaming them, within a budget of bytes.

    .snakemake/filecontract/kept/PATH-CONTENT-SIZE

The names alone give the total. They have no extension, so that no search for results finds them.
Nothing here is synced: a kept version is hashed before it is used.
"""

import os
import sys
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.lineage.record import Version
from snakemake_filecontract.lineage.store import Store, key_of

FOLDER = ".snakemake/filecontract/kept"


def location(workdir: Path, version: Version) -> Path:
    """Where a version lies if it is kept. Versions with the same bytes share one place."""
    content = version.content.sha256 or key_of(f"{version.job} {version.content.signature}")
    return workdir / FOLDER / f"{key_of(version.path)}-{content}-{version.content.size or 0}"


def sizes(workdir: Path) -> dict[str, int]:
    """The bytes of each kept version, by its name."""
    try:
        names = os.listdir(workdir / FOLDER)
    except OSError:
        return {}
    return {name: int(size) for name in names if (size := name.rpartition("-")[2]).isdecimal()}


def by_path(store: Store, sizes: Mapping[str, int]) -> dict[str, list[int]]:
    """The sizes of each path's kept versions. Those whose record is lost are left out."""
    by_key = defaultdict(list)
    for name, size in sizes.items():
        by_key[name.partition("-")[0]].append(size)
    latest = {key: store.read_by_key(key).latest for key in by_key}
    return {version.path: by_key[key] for key, version in latest.items() if version}


def free(workdir: Path, paths: Iterable[str] | None = None) -> int:
    """Delete the kept versions of these paths, or of all, and count their bytes. Records stay."""
    keys = None if paths is None else set(map(key_of, paths))
    freed = 0
    for name, size in sizes(workdir).items():
        if keys is None or name.partition("-")[0] in keys:
            with suppress(OSError):
                durable.remove(workdir / FOLDER / name)
                freed += size
    return freed


class Keeper:
    """Safe to share between threads. Other processes' additions are noticed a little later."""

    def __init__(self, workdir: Path, budget: int) -> None:
        self._workdir, self._folder = workdir, workdir / FOLDER
        self.budget = budget
        self._sizes: dict[str, int] | None = None
        self._total = self._added = 0
        self._lock = threading.Lock()

    def keep(self, replaced: Mapping[Version, Path], whatever_size: bool = False) -> None:
        """Move what one job has replaced into the store, unless it is too large."""
        needed = sum(version.content.size or 0 for version in replaced)
        if not replaced or not (whatever_size or (self.budget and needed <= self.budget)):
            return
        with self._lock, suppress(OSError):
            durable.make_folders(self._folder)
            if os.lstat(next(iter(replaced.values()))).st_dev != os.stat(self._folder).st_dev:
                return
            # History never takes more of a disk than it leaves free.
            disk = os.statvfs(self._folder)
            room = min(self.budget, disk.f_bavail * disk.f_frsize)
            kept = self._make_room(needed, sys.maxsize if whatever_size else room)
            if kept is None:
                return
            for version, source in replaced.items():
                target = location(self._workdir, version)
                self._remove(target.name)
                durable.rename(source, target)
                kept[target.name] = version.content.size or 0
                self._total += kept[target.name]
                self._added += kept[target.name]

    def discard(self, versions: Iterable[Version]) -> None:
        with self._lock:
            for name in {location(self._workdir, version).name for version in versions}:
                with suppress(OSError):
                    self._remove(name)

    def _remove(self, name: str) -> None:
        if os.path.lexists(self._folder / name):
            durable.remove(self._folder / name)
        self._total -= (self._sizes or {}).pop(name, 0)

    def _make_room(self, needed: int, room: int) -> dict[str, int] | None:
        """Delete the oldest versions. None if even that would leave too little room."""
        if self._sizes is None or self._total + needed > room or self._added > room // 16:
            self._sizes = sizes(self._workdir)
            self._total, self._added = sum(self._sizes.values()), 0
        wanted = needed if needed <= room else 0
        if self._total + wanted > room:
            # A tenth more than is needed, so that the folder is not listed for every job.
            for name in sorted(self._sizes, key=self._kept_at):
                if self._total + wanted <= room * 0.9:
                    break
                self._remove(name)
        return self._sizes if needed <= room else None

    def _kept_at(self, name: str) -> int:
        try:
            return os.lstat(self._folder / name).st_ctime_ns
        except FileNotFoundError:
            return 0
