"""Matching many patterns with `*` and `?` at once.

`glob.glob` for each row would read a folder of N files N times. Here each folder is listed once,
and a path is tried only against the patterns whose rarest piece of literal text it holds.
"""

import glob
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

_WILD = re.compile(r"[*?]+")


def is_glob(text: str) -> bool:
    return bool(_WILD.search(text))


def on_disk(patterns: Collection[str]) -> dict[str, list[str]]:
    """As in a shell, hidden files do not match."""
    listings = set(map(_listing, patterns))
    return among(patterns, {path for listing in listings for path in glob.iglob(listing)})


def _listing(pattern: str) -> str:
    """One that many patterns share: all that lies as deep under their common folder."""
    folder = os.path.dirname(_WILD.split(pattern)[0])
    depth = pattern[len(folder) :].strip("/").count("/") + 1
    return os.path.join(glob.escape(folder), *"*" * depth)


def among(patterns: Collection[str], paths: Iterable[str]) -> dict[str, list[str]]:
    uses = Counter(piece for pattern in patterns for piece in set(_WILD.split(pattern)))
    by_piece = defaultdict(list)
    for pattern in patterns:
        rarest = min(_WILD.split(pattern), key=lambda piece: (uses[piece], -len(piece)))
        by_piece[rarest].append(pattern)
    lengths = set(map(len, by_piece))
    matches: dict[str, list[str]] = {pattern: [] for pattern in patterns}
    for path in sorted(paths) if patterns else ():
        held = {path[at : at + n] for n in lengths for at in range(len(path) - n + 1)}
        for pattern in (pattern for piece in held for pattern in by_piece.get(piece, ())):
            is_as_deep = pattern.count("/") == path.count("/")
            if is_as_deep and fnmatchcase(path, pattern.replace("[", "[[]")):
                matches[pattern].append(path)
    return matches
