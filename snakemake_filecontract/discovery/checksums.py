"""The checksums that a registry states for its sources, each kept as `md5:0cc1...`."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from snakemake_filecontract.reading import streams
from snakemake_filecontract.reading.table import folded

_ALGORITHMS = {32: "md5", 40: "sha1", 64: "sha256", 128: "sha512"}
_COLUMN = re.compile(r"(.*?)(?:(?:md5|sha1|sha256|sha512)(?:sum)?|checksum)(.*)")
_VALUE = re.compile(r"(?:(?:md5|sha-?\d+)[:=])?([0-9a-f]+)")


def columns_of(names: Iterable[str]) -> dict[str, str]:
    """Each column of checksums, by the rest of its name: `1` for `md5_1`, `fq1` for `fq1_md5`."""
    found = ((_COLUMN.fullmatch(folded(name)), name) for name in names)
    return {match[1] + match[2]: name for match, name in found if match}


def stated(
    sources: Sequence[str], columns: Mapping[str, str], cells: Mapping[str, str]
) -> dict[str, tuple[str, str]]:
    """For each source of a row that has one, the column and the text of its checksum."""
    found = {}
    if (bare := columns.get("")) and len(texts := cells[bare].split(";")) == len(sources):
        found = {source: (bare, text) for source, text in zip(sources, texts, strict=True)}
    for source in sources:
        name = folded(source)
        for key in (name[-1], f"r{name[-1]}", name) if name[-1:].isdigit() else (name,):
            if (column := columns.get(key)) and cells[column]:
                found[source] = column, cells[column]
    return {source: pair for source, pair in found.items() if pair[1]}


def parse(text: str) -> str | None:
    found = _VALUE.fullmatch(text.strip().lower())
    algorithm = found and _ALGORITHMS.get(len(found[1]))
    return f"{algorithm}:{found[1]}" if found and algorithm else None


def of_file(path: str, like: str, sha256: str) -> str:
    """A file's checksum by the algorithm of another. Its SHA-256 is known, and not made again."""
    algorithm = like.partition(":")[0]
    if algorithm == "sha256":
        return f"sha256:{sha256}"
    with streams.open_raw(Path(path)) as file:
        digest = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False))
    return f"{algorithm}:{digest.hexdigest()}"
