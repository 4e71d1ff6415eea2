"""Earlier versions of outputs, kept by renaming them, within a budget of bytes.

    .snakemake/filecontract/kept/PATH/CONTENT-SIZE[-by-hand]

The names alone give the total. They have no extension, so that no search for results finds them.
Each path's folder is as private as the path was. Nothing here is synced: a kept version is hashed
before it is used.
"""

import os
import sys
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.access import Access
from snakemake_filecontract.lineage.record import Version
from snakemake_filecontract.lineage.store import HOME, Store, key_of

FOLDER = HOME / "kept"
_BY_HAND = "-by-hand"


def location(workdir: Path, version: Version) -> Path:
    """Where a version lies if it is kept. Versions with the same bytes share one place."""
    content = version.content.sha256 or key_of(f"{version.job} {version.content.signature}")
    name = f"{content}-{version.content.size or 0}{_BY_HAND * version.is_by_hand}"
    return workdir / FOLDER / key_of(version.path) / name


def sizes(workdir: Path, paths: Iterable[str] | None = None) -> dict[Path, int]:
    """The bytes of each kept version of these paths, or of all."""
    keys = set(_names_in(workdir / FOLDER))
    if keys and paths is not None:
        keys.intersection_update(map(key_of, paths))
    folders = [workdir / FOLDER / key for key in keys]
    return {
        folder / name: int(size)
        for folder in folders
        for name in _names_in(folder)
        if (size := name.removesuffix(_BY_HAND).rpartition("-")[2]).isdecimal()
    }


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def by_path(store: Store, sizes: Mapping[Path, int]) -> dict[str, list[int]]:
    """The sizes of each path's kept versions. Those whose record is lost are left out."""
    by_key = defaultdict(list)
    for place, size in sizes.items():
        by_key[place.parent.name].append(size)
    latest = {key: store.read_by_key(key).latest for key in by_key}
    return {version.path: by_key[key] for key, version in latest.items() if version}


def free(workdir: Path, paths: Iterable[str] | None = None, also_by_hand: bool = True) -> int:
    """Delete the kept versions of these paths, or of all, and count their bytes. Records stay."""
    freed = 0
    for place, size in sizes(workdir, paths).items():
        if also_by_hand or not place.name.endswith(_BY_HAND):
            with suppress(OSError):
                _remove(place)
                freed += size
    return freed


def free_with_indexes(workdir: Path, outputs: Iterable[str]) -> None:
    """For outputs that were deleted on purpose. An index may tell as much as its file."""
    store = Store(workdir)
    names = list(map(store.name, outputs))
    for name in list(names) if sizes(workdir, names) else ():
        log = store.read(name)
        records = filter(None, (store.record(version, log) for version in log.versions))
        names += [
            made.path for record in records for made in record.outputs if not made.is_declared
        ]
    free(workdir, names)


def _remove(place: Path) -> None:
    if os.path.lexists(place):
        durable.remove(place)
        durable.remove_empty_folder(place.parent)


def put(source: Path, place: Path, access: Access) -> None:
    durable.make_folders(place.parent.parent)
    durable.make_folder(place.parent)
    access.restrict(place.parent)
    durable.remove(place)
    durable.move(source, place)


class Keeper:
    """Safe to share between threads. Other processes' additions are noticed a little later."""

    def __init__(self, workdir: Path, budget: int) -> None:
        self._workdir, self._folder = workdir, workdir / FOLDER
        self.budget = budget
        self._sizes: dict[Path, int] | None = None
        self._total = self._added = 0
        self._lock = threading.Lock()

    def keep(self, replaced: Mapping[Version, Path], access: Access, any_size: bool) -> bool:
        """Move what one job has replaced into the store, all or none. False if it is too large."""
        needed = sum(version.content.size or 0 for version in replaced)
        if not replaced or not (any_size or (self.budget and needed <= self.budget)):
            return False
        with self._lock, suppress(OSError):
            durable.make_folders(self._folder)
            if os.lstat(next(iter(replaced.values()))).st_dev != os.stat(self._folder).st_dev:
                return False
            # History never takes more of a disk than it leaves free.
            disk = os.statvfs(self._folder)
            room = min(self.budget, disk.f_bavail * disk.f_frsize)
            if (kept := self._make_room(needed, sys.maxsize if any_size else room)) is None:
                return False
            for version, source in replaced.items():
                put(source, place := location(self._workdir, version), access)
                self._total += (size := version.content.size or 0) - kept.get(place, 0)
                self._added += size
                kept[place] = size
            return True
        return False

    def discard(self, versions: Iterable[Version]) -> None:
        with self._lock:
            for place in {location(self._workdir, version) for version in versions}:
                with suppress(OSError):
                    self._remove(place)

    def _remove(self, place: Path) -> None:
        _remove(place)
        self._total -= (self._sizes or {}).pop(place, 0)

    def _make_room(self, needed: int, room: int) -> dict[Path, int] | None:
        """Delete the oldest versions. None if even that would leave too little room."""
        if self._sizes is None or self._total + needed > room or self._added > room // 16:
            found = sizes(self._workdir).items()
            self._sizes = {p: size for p, size in found if not p.name.endswith(_BY_HAND)}
            self._total, self._added = sum(self._sizes.values()), 0
        wanted = needed if needed <= room else 0
        if self._total + wanted > room:
            # A tenth more than is needed, so that the folder is not listed for every job.
            for place in sorted(self._sizes, key=_kept_at):
                if self._total + wanted <= room * 0.9:
                    break
                self._remove(place)
        return self._sizes if needed <= room else None


def _kept_at(place: Path) -> int:
    try:
        return os.lstat(place).st_ctime_ns
    except FileNotFoundError:
        return 0
