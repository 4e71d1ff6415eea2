"""Full disks: whether a job has met one, and whether its old and new outputs fit together."""

import errno
import os
import stat
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from snakemake_filecontract import durable
from snakemake_filecontract.findings import Finding, sized
from snakemake_filecontract.lineage import kept
from snakemake_filecontract.promotion.layout import Layout

_PROBE = 1 << 16
_SECTOR = 512
_ROOM_FOR_OTHERS = 256 << 20
_REPLACE = "--storage-filecontract-no-room replace"


class Shortage(NamedTuple):
    folder: Path
    """The job folder on that filesystem."""
    needed: int
    free: int


def free_bytes(folder: Path) -> int | None:
    """None on a filesystem that does not say."""
    disk = os.statvfs(folder)
    blocks = disk.f_bfree if os.geteuid() == 0 else disk.f_bavail
    return blocks * disk.f_frsize if disk.f_blocks else None


def sizes_of_outputs(layout: Layout) -> Counter[Path]:
    """By job folder: what a second copy of the outputs would take. A hard link takes nothing."""
    sizes = Counter[Path]()
    for root in layout.roots:
        with suppress(FileNotFoundError, NotADirectoryError):
            files = (s for _, s in durable.statuses(layout.final(root)) if stat.S_ISREG(s.st_mode))
            size = sum(min(s.st_size, s.st_blocks * _SECTOR) for s in files if s.st_nlink == 1)
            sizes[layout.job_folder(layout.slot(root)[0])] += size
    return sizes


def shortages(layout: Layout) -> list[Shortage]:
    """Where new outputs of the previous ones' size would not fit beside those."""
    found = ((f, size, free_bytes(_existing(f))) for f, size in sizes_of_outputs(layout).items())
    return [Shortage(f, size, free) for f, size, free in found if free is not None and free < size]


def _existing(folder: Path) -> Path:
    return next(place for place in (folder, *folder.parents) if place.is_dir())


def is_exhausted(written: Iterable[Path]) -> bool:
    """Whether a job that has just written these paths has left no room beside them."""
    for path in filter(os.path.lexists, written):
        status, free = os.lstat(path), free_bytes(path.parent)
        # A write that finds no room ends with a block. A quota shows only in one that fails.
        may_be_cut = status.st_size % _SECTOR == 0 or status.st_size > _PROBE
        if (may_be_cut or (free is not None and free < _PROBE)) and not _takes_a_probe(path.parent):
            return True
    return False


def _takes_a_probe(folder: Path) -> bool:
    probe = folder / f".filecontract-{os.urandom(6).hex()}.tmp"
    try:
        durable.write(probe, bytes(_PROBE))
    except OSError as error:
        return error.errno not in (errno.ENOSPC, errno.EDQUOT)
    finally:
        with suppress(OSError):
            durable.remove(probe)
    return True


def free_history(workdir: Path, folder: Path) -> bool:
    """Delete the kept versions, if that makes room in this folder. True if there were any."""
    with suppress(OSError):
        if os.stat(workdir / kept.FOLDER).st_dev == os.stat(_existing(folder)).st_dev:
            return bool(kept.free(workdir, also_by_hand=False))
    return False


def may_stay(workdir: Path, stage: Path, size: int, is_finished: bool) -> bool:
    """Whether a candidate may go to quarantine. Kept versions of outputs give way first.

    A partial one must leave room for the next attempt. A finished one may yet be accepted, and
    only has to leave some room for other jobs.
    """
    needed = min(size, _ROOM_FOR_OTHERS) if is_finished else size

    def fits() -> bool:
        free = free_bytes(stage)
        return (free is None or free >= needed) and (needed < _PROBE or _takes_a_probe(stage))

    return fits() or (free_history(workdir, stage) and fits())


def foreseen(output: str, rule: str, shortage: Shortage) -> Finding:
    found = (
        f"the previous outputs take {sized(shortage.needed)}, and {sized(shortage.free)} are free; "
        "nothing that the job uses has changed, so it was not started"
    )
    return _no_room_for_both(output, rule, found)


def ran_out(output: str, rule: str, previous: int, written: int) -> Finding:
    """The sizes are those of the previous outputs, and of what the job wrote."""
    found = f"a full disk or quota, after it had written {sized(written)}"
    if previous:
        return _no_room_for_both(
            output, rule, f"{found}; the previous outputs take {sized(previous)}"
        )
    expected, remedy = "room for all that the job writes", "Free some space, then run again."
    return Finding("NO_SPACE", output, expected, found, remedy, rule=rule)


def _no_room_for_both(output: str, rule: str, found: str) -> Finding:
    expected = "room for the new outputs beside the previous ones"
    remedy = f"Free some space or, to delete the previous outputs first, add {_REPLACE}"
    return Finding("NO_ROOM_FOR_BOTH", output, expected, found, remedy, rule=rule)
