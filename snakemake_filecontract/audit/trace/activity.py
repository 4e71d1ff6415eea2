"""What the processes of one job did to files, call by call."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from snakemake_filecontract.audit.trace import syscalls
from snakemake_filecontract.audit.trace.syscalls import Call

# Each with the options after which it takes no script from a file, so that operands are data.
_INTERPRETERS = {
    r"(python|pypy)[\d.]*": r"-[a-zA-Z]*?[cm].*",
    r"(perl|ruby)[\d.]*": r"-(?![MImx])[\w.]*?[eE].*",
    r"(ba|da|z|k)?sh": r"-[a-z]*[cs][a-z]*",
    r"(node|julia|Rscript|php|lua|tclsh)[\d.]*": r"-[eEpr].*|--(eval|print).*",
}
_TAKES_SCRIPT_BY_OPTION = re.compile(r"[gmn]?awk|sed|jq|R|make")
# Read-only, or of an owner whom the view cannot map.
_REFUSED_BY_THE_VIEW = ("EROFS", "EOVERFLOW")


@dataclass
class Activity:
    read: dict[str, set[str]] = field(default_factory=dict)
    """Files that it had not made itself, each with the paths by which it reached them."""
    written: dict[str, str | None] = field(default_factory=dict)
    """What it wrote and left, each with the scratch file that was moved there, if any."""
    maybe_written: set[str] = field(default_factory=set)
    """Opened for reading and writing, as databases are even by those who only query them."""
    removed: set[str] = field(default_factory=set)
    scratch: set[str] = field(default_factory=set)
    """What it wrote, and then moved or removed."""
    linked: dict[str, str] = field(default_factory=dict)
    """The target of each symbolic link that it made."""
    second_names: dict[str, str] = field(default_factory=dict)
    """Hard links that it made to others' files: a write to one changes the original."""
    moved_folders: set[str] = field(default_factory=set)
    missing: set[str] = field(default_factory=set)
    blocked: set[str] = field(default_factory=set)
    listed: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)
    """Those that it made."""
    programs: set[str] = field(default_factory=set)
    """What it executed, or gave to an interpreter as its script."""
    copied_from: dict[str, str] = field(default_factory=dict)
    """Renames that crossed two overlays, after which a tool such as mv copies."""
    uses_io_uring: bool = False
    changes_root: bool = False

    def record(self, call: Call, cwd: str) -> None:
        paths = call.paths(cwd)
        if call.error:
            self._failed(call, paths)
        elif call.name in syscalls.OPENS:
            self._open(call, paths[0])
        elif call.name in syscalls.RENAMES:
            self._move(paths[0], paths[1])
        elif call.name in syscalls.LINKS:
            self._read(paths[0], paths[0])
            if paths[0] not in self.written:
                self.second_names[paths[1]] = paths[0]
            self.written[paths[1]] = paths[0]
        elif call.name in syscalls.SYMLINKS:
            target = os.path.join(os.path.dirname(paths[1]), call.strings[0])
            self.linked[paths[1]] = os.path.normpath(target)
            self.written[paths[1]] = paths[1]
        elif call.name in syscalls.REMOVALS:
            if call.name != "rmdir" and "AT_REMOVEDIR" not in call.flags:
                self._remove(paths[0])
        elif call.name in syscalls.MKDIRS:
            self.folders.add(paths[0])
        elif call.name == "execve":
            scripts = (os.path.join(cwd, script) for script in _scripts(call.strings))
            self.programs |= {paths[0], *map(os.path.normpath, scripts)}
        elif call.name == "truncate":
            self._write(paths[0])
        elif call.name == "getdents64":
            self.listed.add(paths[0])
        elif call.name == "io_uring_setup":
            self.uses_io_uring = True
        elif call.name in syscalls.NEW_ROOTS:
            self.changes_root = True

    def _failed(self, call: Call, paths: list[str]) -> None:
        if call.error in _REFUSED_BY_THE_VIEW and call.name != "execve":
            self.blocked.add(paths[-1])
        elif call.error == "EXDEV" and call.name in syscalls.RENAMES:
            self.copied_from[paths[1]] = paths[0]
        elif call.error == "ENOENT" and call.name in syscalls.OPENS:
            self.missing.add(paths[0])

    def _open(self, call: Call, spelled: str) -> None:
        flags, path = call.flags, call.opened or ""
        # A pipe or a socket has no path.
        if not path.startswith("/") or flags & {"O_PATH", "O_DIRECTORY", "O_TMPFILE"}:
            return
        if call.name == "creat" or flags & {"O_WRONLY", "O_TRUNC", "O_EXCL"}:
            self._write(path)
        elif "O_RDWR" in flags and path in self.second_names:
            self.maybe_written.add(self.second_names[path])
        elif "O_RDWR" in flags and path not in self.written:
            self.maybe_written.add(path)
            self._read(path, spelled)
        else:
            self._read(path, spelled)

    def _write(self, path: str) -> None:
        self.written[path] = self.copied_from.get(path)
        if path in self.second_names:
            self.written[self.second_names[path]] = None

    def _read(self, path: str, spelled: str) -> None:
        if path not in self.written:
            self.read.setdefault(path, set()).add(spelled)

    def _move(self, source: str, target: str) -> None:
        moves = {source: target}
        if source in self.folders:
            self.moved_folders.add(target)
            inside = (p for p in (*self.written, *self.folders) if p.startswith(f"{source}/"))
            moves |= {path: target + path.removeprefix(source) for path in inside}
        for old, new in moves.items():
            if old in self.folders:
                self.folders.add(new)
                continue
            if old in self.linked:
                self.linked[new] = self.linked[old]
            self._read(old, old)
            self._remove(old)
            self.second_names.pop(new, None)
            self.written[new] = old

    def _remove(self, path: str) -> None:
        (self.scratch if path in self.written else self.removed).add(path)
        self.written.pop(path, None)
        self.linked.pop(path, None)
        self.second_names.pop(path, None)


def _scripts(strings: list[str]) -> Iterator[str]:
    """`strings` are those of an execve: the program, its name again, and its arguments."""
    program, arguments = os.path.basename(strings[0]), strings[2:]
    inline = next((o for name, o in _INTERPRETERS.items() if re.fullmatch(name, program)), None)
    if inline:
        for word in arguments:
            if word == "-" or re.fullmatch(inline, word, re.DOTALL):
                break
            if not word.startswith("-"):
                yield word
                break
    elif _TAKES_SCRIPT_BY_OPTION.fullmatch(program):
        for before, word in zip(["", *arguments], arguments, strict=False):
            if before == "-f" or word.startswith("--file="):
                yield word.removeprefix("--file=")
