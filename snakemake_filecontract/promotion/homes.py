"""The one folder on each filesystem where jobs keep their journals and previous outputs.

It lies as far above the outputs as it can, since tools clear their output's folder or insist on an
empty one. It is not under `.snakemake`, which people delete.
"""

import functools
import os
import re
import stat
from contextlib import suppress
from pathlib import Path

JOBS = ".filecontract-jobs"


def home_of(folder: Path, workdir: Path) -> Path:
    """For outputs in `folder`. The answer is the same before and after that is created."""
    real = os.path.realpath(folder)
    mount = _mount_of(real)
    if mount == _mount_of(os.path.realpath(workdir)) and os.access(workdir, os.W_OK):
        return workdir / JOBS
    here = real
    while (above := os.path.dirname(here)) != os.sep and _mount_of(above) == mount:
        if os.path.exists(above) and not _may_climb(here, above, is_first_step=here == real):
            break
        here = above
    return Path(here, JOBS)


def _may_climb(here: str, above: str, is_first_step: bool) -> bool:
    """Not out of a group's folder, and only if need be into one that all users share."""
    mode = os.stat(above).st_mode
    is_in_group_folder = os.path.exists(here) and os.stat(here).st_mode & stat.S_ISGID
    if not os.access(above, os.W_OK) or (is_in_group_folder and not mode & stat.S_ISGID):
        return False
    return is_first_step or not mode & stat.S_IWOTH


def _mount_of(path: str) -> tuple[int, str]:
    """No rename leads from one to another, not even between two mounts of one device."""
    while not os.path.exists(path):
        path = os.path.dirname(path)
    device = os.stat(path).st_dev
    points = _mount_points(device)
    while path not in points and path != os.sep:
        path = os.path.dirname(path)
    return device, path


@functools.cache
def _mount_points(device: int) -> frozenset[str]:
    """Read again for each new device, which an automounter may have brought."""
    with suppress(OSError), open("/proc/self/mounts", "rb") as table:
        points = (row.split()[1] for row in table)
        unescaped = (re.sub(rb"\\(\d{3})", lambda m: bytes([int(m[1], 8)]), p) for p in points)
        return frozenset(map(os.fsdecode, unescaped))
    return frozenset()
