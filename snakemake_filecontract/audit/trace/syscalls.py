"""What to ask of strace, and how to read a line of its answer."""

import os
import re
from dataclasses import dataclass
from typing import Self

CLONES = ("clone", "clone3", "fork", "vfork")
OPENS = ("open", "openat", "openat2", "creat")
RENAMES = ("rename", "renameat", "renameat2")
LINKS = ("link", "linkat")
SYMLINKS = ("symlink", "symlinkat")
REMOVALS = ("unlink", "unlinkat", "rmdir")
MKDIRS = ("mkdir", "mkdirat")
CHDIRS = ("chdir", "fchdir")
NEW_ROOTS = ("chroot", "pivot_root")
_OTHERS = ("execve", "truncate", "getdents64", "io_uring_setup", *NEW_ROOTS)
_TRACED = CLONES + OPENS + RENAMES + LINKS + SYMLINKS + REMOVALS + MKDIRS + CHDIRS + _OTHERS

OPTIONS = (
    "--follow-forks",
    "--seccomp-bpf",
    "--pidns-translation",
    "-q",
    "-y",
    "--string-limit=1024",
    "--signal=none",
    # Not every processor has every call.
    "--trace=" + ",".join(f"?{name}" for name in _TRACED),
)

_STRING = r'"((?:[^"\\]|\\.)*)"'
_TOKEN = re.compile(rf"{_STRING}|\w<([^>]*)>")
_CALL = re.compile(r"(\w+)\((.*)\) += (-?\d+)(?:<([^>]*)>| (E[A-Z]+)| /\* (\d+) in strace)?[^=]*")


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str
    result: int
    """A new process has the number by which strace knows it, not that of its own namespace."""
    opened: str | None
    """The file behind the descriptor that it returned, with every link resolved."""
    error: str | None

    @classmethod
    def parse(cls, text: str) -> Self | None:
        found = _CALL.fullmatch(text)
        if not found:
            return None
        name, arguments, result, opened, error, outside = found.groups()
        return cls(name, arguments, int(outside or result), opened and _unescape(opened), error)

    @property
    def flags(self) -> set[str]:
        return set(re.findall(r"[A-Z][A-Z_]+", _TOKEN.sub("", self.arguments)))

    @property
    def strings(self) -> list[str]:
        return [_unescape(t[1]) for t in _TOKEN.finditer(self.arguments) if t[1] is not None]

    def paths(self, cwd: str) -> list[str]:
        """Each string as a path from the descriptor before it; or a lone descriptor."""
        paths, folder = [], None
        for token in _TOKEN.finditer(self.arguments):
            if token[1] is None:
                folder = _unescape(token[2])
            else:
                paths.append(os.path.normpath(os.path.join(folder or cwd, _unescape(token[1]))))
                folder = None
        return paths or [folder or cwd]


def _unescape(text: str) -> str:
    if "\\" not in text:
        return text
    return os.fsdecode(text.encode().decode("unicode_escape").encode("latin-1"))
