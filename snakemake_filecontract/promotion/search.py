"""Searching what a job wrote for traces of where it wrote, in the pass that checks and hashes."""

import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.lineage.digests import BackgroundHash
from snakemake_filecontract.promotion.layout import Layout, is_inside

_OVERLAP = 1024
_MOST_NAMES = 64
_SHORTEST_IN_BINARY = 6
_LARGEST_LOG = 64 << 20
_END_OF_A_LOG = 1 << 20
_SEPARATORS = (b"/", b"\\/", b"%2F")  # As JSON and URLs may spell it, too.
_WAY_OUT = re.compile(rb"\.\./((?:\.\./)*)([\w@+%-][\w.@+%-]*)")

Search = Callable[[bytes, Path], str | None]
"""Takes a piece of a file and where the file lies, and says what trace it holds."""


class Reader:
    """Watches one file for `validate`: hashes it, and searches it up to the first trace."""

    def __init__(self, path: Path, hashes: bool, search: Search | None, decodes: bool) -> None:
        self.path = path
        self.digest = BackgroundHash() if hashes else None
        self.trace: str | None = None
        self.is_searchable = True
        self.wants_decoded = decodes and search is not None
        self._search = search
        self._tails = [b"", b""]

    def raw(self, chunk: bytes) -> None:
        if self.digest:
            self.digest.update(chunk)
        self._look_at(chunk, 0)

    def decoded(self, chunk: bytes) -> None:
        self._look_at(chunk, 1)

    def undecodable(self) -> None:
        self.is_searchable = False

    def _look_at(self, chunk: bytes, stream: int) -> None:
        if self._search and not self.trace:
            chunk = self._tails[stream] + chunk
            self._tails[stream] = chunk[-_OVERLAP:]
            self.trace = self._search(chunk, self.path)
            self.wants_decoded &= not self.trace


def for_scratch_path(layout: Layout, attempt: str, ways_out: bool) -> Search:
    """In the output of a staged job. `ways_out` is for a program that was given the path."""
    stage_name = layout.stage("", attempt).name
    needle, listing = os.fsencode(stage_name), functools.cache(_names_in)

    def search(chunk: bytes, path: Path) -> str | None:
        if needle in chunk:
            return "its scratch path"
        # A way that stays in the stage is the one that the job would have written in place.
        exits = _ways_out(chunk, path, listing) if ways_out else ()
        if any(stage_name not in target for target in exits):
            return "a relative path out of its scratch folder"
        return None

    return search


def for_own_path(layout: Layout, inputs: Sequence[str]) -> Search:
    """In an output at its final path: whatever would have come out differently in a stage."""
    outputs = list(map(layout.normal, layout.roots))
    others = list(map(layout.normal, inputs))
    by_folder: dict[str, list[str]] = {}
    for folder, name in map(os.path.split, outputs):
        by_folder.setdefault(folder, []).append(name)
    searches = [
        _InFolder(folder, names, layout.workdir, (*others, *outputs))
        for folder, names in by_folder.items()
    ]
    finals = [os.path.normpath(layout.workdir / output) for output in outputs]
    listing = functools.cache(_names_in)

    def search(chunk: bytes, path: Path) -> str | None:
        if trace := next(filter(None, (in_folder.find(chunk) for in_folder in searches)), None):
            return trace
        for target in _ways_out(chunk, path, listing):
            if not any(is_inside(target, final) for final in finals):
                return "a relative path out of its folder"
        return None

    return search


class _InFolder:
    """The spellings by which a program could refer to one folder, and to its outputs in it."""

    def __init__(self, folder: str, names: list[str], workdir: Path, paths: Iterable[str]) -> None:
        self._names = tuple(map(os.fsencode, names))
        self._folder = os.fsencode(folder or workdir)
        self._is_top = not folder
        below = [p.removeprefix(f"{folder}/") for p in paths if is_inside(p, folder or os.curdir)]
        self._below = [os.fsencode(p) for p in set(below).difference(names)][:_MOST_NAMES]
        self._prefixes = {
            name[: cut.start()] for name in self._names for cut in re.finditer(rb"[._-]", name)
        }.difference(self._below)

    def find(self, chunk: bytes) -> str | None:
        shortest = _SHORTEST_IN_BINARY if b"\0" in chunk else 1
        if self._is_top:
            stems = {os.path.splitext(name)[0] for name in self._names}
            if len(self._names) > _MOST_NAMES or any(name in chunk for name in self._names):
                return "its own path"
            if any(_has_word(chunk, stem, max(shortest, 4)) for stem in stems):
                return "the start of its own path"
        if self._folder.rpartition(b"/")[2] in chunk:
            for separator in _SEPARATORS:
                start = re.escape((self._folder + b"/").replace(b"/", separator))
                for name in set(re.findall(start + rb"(?=([^\0/\n\"'<>]{1,255}))", chunk)):
                    word = re.split(rb"[^\w.-]", name)[0].rstrip(b"._-")
                    is_long = len(start) + len(word) >= shortest
                    if name.startswith(self._names) or (word in self._prefixes and is_long):
                        return "its own path"
            if _has_word(chunk, self._folder, shortest):
                return "the path of its folder"
        if any(_has_word(chunk, path, shortest, after=b"/") for path in self._below):
            return "a path that may be relative to its folder"
        return None


def _has_word(chunk: bytes, word: bytes, shortest: int, after: bytes = b"") -> bool:
    """`after` holds further characters that must not precede it."""
    if len(word) < shortest or word not in chunk:
        return False
    text = re.escape(word)
    return bool(re.search(rb"%b(?<![\w.%b-]%b)/?(?![\w/-]|\.\w)" % (text, after, text), chunk))


def _names_in(folder: str) -> set[bytes]:
    try:
        return set(os.listdir(os.fsencode(folder)))
    except OSError:
        return set()


def _ways_out(chunk: bytes, path: Path, listing: Callable[[str], set[bytes]]) -> Iterator[str]:
    """Only those that lead somewhere count: quality strings are full of `../`."""
    for more, name in set(_WAY_OUT.findall(chunk)) if b"../" in chunk else ():
        folder = os.path.normpath(f"{os.path.dirname(path)}/../{more.decode()}")
        if name in listing(folder):
            yield os.path.join(folder, os.fsdecode(name))


def in_end_of(path: Path, search: Search) -> str | None:
    """For a link, or a file that a program may have appended to, unless it is Snakemake's log."""
    with suppress(OSError):
        if path.is_symlink():
            return search(os.fsencode(os.readlink(path)), path)
        if path.is_file():
            with path.open("rb") as file:
                file.seek(max(0, path.stat().st_size - _END_OF_A_LOG))
                end = file.read(_END_OF_A_LOG)
            return None if b"    jobid: " in end else search(end, path)
    return None


def links_that_depend_on_their_place(root: Path, scratch: str = "") -> Iterator[Path]:
    """The links in an output that are relative to its folder, or name that or `scratch`."""
    for path in durable.links_in(root):
        target = os.readlink(path)
        if not os.path.isabs(target):
            reached = os.path.normpath(path.parent / target)
            if not is_inside(reached, str(root)) and not (scratch and _stays(reached, root)):
                yield path
        elif (scratch and scratch in target) or is_inside(target, str(root)):
            yield path


def _stays(reached: str, root: Path) -> bool:
    """A link to a name beside a staged output means the same beside the final one."""
    return os.path.dirname(reached) == os.path.normpath(root.parent)


def restore_paths_in_logs(logs: Iterable[Path], infixes: Iterable[str]) -> None:
    """Make text logs name the final paths, as they would without staging."""
    # A folder's own path lacks the last separator.
    needles = [os.fsencode(n) for infix in infixes for n in (infix, f"/{infix[:-1]}")]
    for log in logs:
        with suppress(OSError):
            if log.is_file() and log.stat().st_size <= _LARGEST_LOG:
                text = restored = log.read_bytes()
                for needle in needles:
                    restored = restored.replace(needle, b"")
                if restored != text and b"\0" not in text:
                    durable.write(log, restored)
