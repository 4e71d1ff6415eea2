"""Who can reach a file, so that what is stored about it elsewhere is no easier to reach."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from snakemake_filecontract import durable

_ACL = "system.posix_acl_access"


class Access(NamedTuple):
    """The most that anyone but the owner may be allowed."""

    others: bool = True
    group: bool = True
    group_id: int | None = None
    """The one group that may be let in, unless others may."""

    def __and__(self, other: "Access") -> "Access":
        groups = {self.group_id, other.group_id} - {None}
        group = self.group and other.group and len(groups) <= 1
        return Access(self.others and other.others, group, groups.pop() if groups else None)

    def restrict(self, path: Path) -> None:
        """Only ever takes rights away."""
        if self == OPEN:
            return
        status = os.stat(path)
        lets_group_in = self.group
        if lets_group_in and self.group_id not in (None, status.st_gid):
            try:
                os.chown(path, -1, self.group_id or 0)
            except OSError:
                lets_group_in = False
        mode = status.st_mode & ~stat.S_IRWXO & ~(0 if lets_group_in else stat.S_IRWXG)
        if mode != status.st_mode:
            with suppress(PermissionError):  # Not ours, so its owner has done this.
                durable.set_mode(path, mode)


OPEN = Access()


def access_to(path: str | Path, base: Path) -> Access:
    """What keeps people from `path` who can reach the folder `base`."""
    here, real_base = os.path.realpath(path), os.path.realpath(base)
    access = OPEN
    while not f"{real_base}/".startswith(os.path.join(here, "")):
        with suppress(OSError):
            access &= _own_access(here, real_base)
        here = os.path.dirname(here)
    return access


def _own_access(path: str, base: str) -> Access:
    status = os.stat(path)
    is_folder = stat.S_ISDIR(status.st_mode)
    # A folder that can be entered but not listed keeps its names secret.
    needed = 0o5 if is_folder else 0o4
    others, group = (status.st_mode >> shift & needed == needed for shift in (0, 3))
    if others and group:
        return OPEN
    # With a list of named users, the group's bits no longer say who is let in.
    if (acl := _acl(path)) and not (acl == _acl(base) if is_folder else _acl(base)):
        group = False
    return Access(False, group, status.st_gid if group else None)


def _acl(path: str) -> bytes | None:
    with suppress(OSError, AttributeError):
        return os.getxattr(path, _ACL)
    return None
