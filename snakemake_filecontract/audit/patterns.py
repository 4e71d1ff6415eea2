"""Putting a job's wildcards back into a path, for the line that would declare it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product

# Text and wildcard names by turns, beginning and ending with text.
_Pieces = tuple[str, ...]
_MOST_GUESSES = 64


class Generaliser:
    def __init__(self, jobs: Sequence[tuple[Mapping[str, str], set[str]]]) -> None:
        """`jobs` are those of one rule: the wildcards of each, and the paths that it touched."""
        self._jobs = jobs
        self._holds: dict[_Pieces, bool] = {}

    def pattern(self, path: str, wildcards: Mapping[str, str]) -> str | None:
        """One that names a touched path for every job. None if there is none."""
        for pieces in islice(_guesses(path, wildcards), _MOST_GUESSES):
            if pieces not in self._holds:
                self._holds[pieces] = all(_fill(pieces, w) in paths for w, paths in self._jobs)
            if self._holds[pieces]:
                escaped = tuple(map(literal, pieces))
                return _fill(escaped, {name: f"{{{name}}}" for name in wildcards})
        return None


def literal(path: str) -> str:
    return path.replace("{", "{{").replace("}", "}}")


def _fill(pieces: _Pieces, values: Mapping[str, str]) -> str:
    return "".join(values[piece] if index % 2 else piece for index, piece in enumerate(pieces))


def _guesses(path: str, wildcards: Mapping[str, str]) -> Iterator[_Pieces]:
    """First with the values that stand as whole words, then with any choice of them."""
    names = {value: name for name, value in wildcards.items() if value}
    values = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"

    def split(matches: Sequence[re.Match[str]]) -> _Pieces:
        pieces, end = [], 0
        for match in matches:
            pieces += [path[end : match.start()], names[match[0]]]
            end = match.end()
        return (*pieces, path[end:])

    yield split(list(re.finditer(rf"(?<![^\W_])(?:{values})(?![^\W_])", path)))
    yield (path,)
    anywhere = list(re.finditer(values, path))
    for choice in product((False, True), repeat=len(anywhere)):
        yield split([match for match, chosen in zip(anywhere, choice, strict=True) if chosen])
