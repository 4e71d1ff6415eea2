"""From the text that a registry gives for a source to the place that it means."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from snakemake_filecontract.discovery import globs

_URL = re.compile(r"[a-zA-Z][\w+.-]+://\S.*|ftp\.sra\.ebi\.ac\.uk/\S+")
# Of the INSDC archives and GEO: a run, an experiment or a sample.
ACCESSION = re.compile(r"(?:[SED]R[RXS]|GSM|SAM[NED][AG]?)\d+")
_NOTHING = {"na", "n/a", "nan", "none", "null", "-"}


@dataclass(frozen=True)
class SourcePlace:
    path: str
    """As the workflow spells it; a URL or an accession as the registry does."""
    is_remote: bool = False
    others: tuple[str, ...] = ()
    """Further files that its `*` or `?` matches."""
    rival: str | None = None
    """Another file that the same text means from the working folder."""


def locate(texts: Iterable[str], folder: Path, bound: Collection[str]) -> Mapping[str, SourcePlace]:
    """Paths are read from the registry's folder, or else from the working folder.

    `bound` are paths that count as present though they are gone. A text that stands for an
    empty cell has no place.
    """
    places, unresolved = {}, {}
    for text in dict.fromkeys(filter(None, texts)):
        local = unquote(urlsplit(text).path) if text.startswith("file:///") else text
        if _URL.fullmatch(local):
            places[text] = SourcePlace(text, is_remote=True)
            continue
        paths = list(dict.fromkeys(_from(base, local) for base in (folder, Path())))
        if found := [p for p in paths if os.path.lexists(p)] or [p for p in paths if p in bound]:
            places[text] = _place([[path] for path in found])
        elif ACCESSION.fullmatch(text):
            places[text] = SourcePlace(text, is_remote=True)
        elif text.casefold() not in _NOTHING:
            places[text] = SourcePlace(paths[0])
            if globs.is_glob(local) and "\0" not in local:
                unresolved[text] = paths
    patterns = {path for paths in unresolved.values() for path in paths}
    present = globs.on_disk(patterns)
    gone = globs.among([pattern for pattern in patterns if not present[pattern]], bound)
    for text, paths in unresolved.items():
        matches = [present[p] for p in paths if present[p]] or [gone[p] for p in paths if gone[p]]
        if matches:
            places[text] = _place(matches)
    return places


def _place(matches: list[list[str]]) -> SourcePlace:
    """From what the text matches under each base that has anything."""
    (path, *others), last = matches[0], matches[-1][0]
    is_same = last == path or os.path.realpath(last) == os.path.realpath(path)
    return SourcePlace(path, others=tuple(others), rival=None if is_same else last)


def _from(base: Path, text: str) -> str:
    if "\0" in text:
        return text
    path = os.path.join(base, os.path.expanduser(text))
    if "\\" in path and not os.path.lexists(path):
        path = path.replace("\\", "/")
    short = os.path.normpath(path)
    # Behind a linked folder, `..` does not lead where the text suggests.
    return short if ".." not in path or os.path.realpath(short) == os.path.realpath(path) else path
