"""Where the candidates of a failed job lie: under names that no search for results matches."""

import errno
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.lineage import versions
from snakemake_filecontract.promotion.journal import make_scratch
from snakemake_filecontract.promotion.layout import HIDDEN, Layout

CANDIDATES = "quarantine"
PREVIOUS = "previous"
_PROBE = 1 << 18
_ROOM_FOR_OTHERS = 256 << 20


def disguised(name: str) -> str:
    """`a.txt` becomes `%a%2Etxt%`, which has neither its start nor its extension."""
    if name.startswith("%") and name.endswith("%"):
        return name
    return f"%{name.replace('%', '%25').replace('.', '%2E')}%"


def real_name(name: str) -> str:
    if not (name.startswith("%") and name.endswith("%")):
        return name
    return name[1:-1].replace("%2E", ".").replace("%25", "%")


def place(scratch: Path, attempt: str, name: str, kind: str = CANDIDATES) -> Path:
    folder = scratch / HIDDEN / f"{kind}-{attempt}"
    # A name that has no room for the disguise stays as it is.
    return folder / (disguised(name) if len(os.fsencode(disguised(name))) <= 255 else name)


def put(source: Path, target: Path) -> None:
    """Safe to repeat. A folder's members are disguised later, by `disguise_members`."""
    make_scratch(target.parent.parent)
    make_scratch(target.parent)
    durable.remove(target)
    durable.rename(source, target)


def take(source: Path, target: Path) -> None:
    durable.rename(source, target)
    _rename_members(target, real_name)


def disguise_members(layout: Layout) -> None:
    for path in quarantined(layout):
        _rename_members(path, disguised)


def _rename_members(root: Path, new_name: Callable[[str], str]) -> None:
    for folder, folders, files in os.walk(root, topdown=False) if durable.is_folder(root) else ():
        for name in (*files, *folders):
            if new_name(name) != name:
                with suppress(OSError):  # Too long for its disguise, or in a read-only folder.
                    durable.rename(Path(folder, name), Path(folder, new_name(name)))


def _folders(layout: Layout, kind: str) -> list[Path]:
    # Version 1 kept them in the scratch folder itself.
    homes = (home for scratch in layout.scratches for home in (scratch / HIDDEN, scratch))
    return [folder for home in homes for folder in home.glob(f"{kind}-*")]


def quarantined(layout: Layout) -> list[Path]:
    """The candidates that lie in a job's quarantine, and previous outputs that were displaced."""
    folders = (*_folders(layout, CANDIDATES), *_folders(layout, PREVIOUS))
    return sorted(path for folder in folders for path in folder.glob("*"))


def drop(layout: Layout, kind: str = CANDIDATES, but: str | None = None) -> None:
    """`but` names an attempt to spare."""
    for folder in _folders(layout, kind):
        if folder.name != f"{kind}-{but}":
            durable.remove(folder)


def has_room(layout: Layout, scratch: Path, size: int, is_finished: bool) -> bool:
    """Whether a candidate may stay. Kept versions of outputs give way first.

    A partial one must leave room for the next attempt. A finished one may yet be accepted, and
    only has to leave some room for other jobs.
    """
    needed = min(size, _ROOM_FOR_OTHERS) if is_finished else size
    return _can_write(scratch, needed) or (
        bool(versions.free(layout.workdir)) and _can_write(scratch, needed)
    )


def _can_write(scratch: Path, size: int) -> bool:
    disk = os.statvfs(scratch)
    if disk.f_blocks and disk.f_bavail * disk.f_frsize < size:
        return False
    if size < _PROBE:
        return True
    # A quota shows only in a write that fails.
    probe = scratch / "new-probe"
    try:
        durable.write(probe, bytes(_PROBE))
    except OSError as error:
        return error.errno not in (errno.ENOSPC, errno.EDQUOT)
    finally:
        durable.remove(probe)
    return True
