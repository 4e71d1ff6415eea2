"""What a mount's type and options say about things that one host cannot try."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

# From nfs(5), mount.lustre(8) and mount.cifs(8).
_LOCAL_LOCKS = {"nolock", "local_lock=all", "local_lock=flock", "localflock", "nobrl"}
# From ext4(5), btrfs(5), mount.cifs(8) and the kernel's page on overlayfs.
_NO_FLUSH = {"nobarrier", "barrier=0", "nostrictsync", "volatile", "fsync=volatile"}
_IN_MEMORY = {"tmpfs", "ramfs"}


@dataclass(frozen=True)
class Mount:
    point: str
    type: str
    options: frozenset[str]

    @classmethod
    def holding(cls, folder: Path) -> Self:
        import psutil

        # Where one mount covers another, the later one counts.
        mounts = {Path(mount.mountpoint): mount for mount in psutil.disk_partitions(all=True)}
        for point in (folder, *folder.parents):
            if mount := mounts.get(point):
                return cls(mount.mountpoint, mount.fstype, frozenset(mount.opts.split(",")))
        return cls("/", "unknown", frozenset())  # In a chroot, the root is not listed.

    @property
    def local_lock_option(self) -> str | None:
        """The option that keeps locks within one host."""
        return max(self.options & _LOCAL_LOCKS, default=None)

    @property
    def why_fsync_is_void(self) -> str | None:
        if self.type in _IN_MEMORY:
            return f"{self.type} keeps files in memory"
        option = max(self.options & _NO_FLUSH, default=None)
        return option and f"it is mounted with {option}"
