"""The rows in which two versions of a text file, a table or a folder differ."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.lineage.digests import hash_file
from snakemake_filecontract.lineage.listing import listing_of
from snakemake_filecontract.reading import streams
from snakemake_filecontract.reading.fault import Fault

MOST_BYTES = 100 << 20
"""Of rows that wait for their match."""
_BYTES_PER_ROW = 200
_REMEDY = "Copy one out with `filecontract restore PATH --to FILE`, and use a tool for its format."


@dataclass(frozen=True)
class Rows:
    """Each row with its number. One that has only moved is in neither list."""

    removed: list[tuple[int, str]]
    added: list[tuple[int, str]]
    header: str | None
    """The first row, if both have it."""


def differing_rows(old: Path, new: Path, shown_as: str) -> Rows:
    """Both are read in step, so that memory follows the differences and not the size."""
    waiting: tuple[dict[bytes, list[int]], ...] = {}, {}
    held, header = 0, None
    try:
        for number, pair in enumerate(zip_longest(_rows(old), _rows(new)), 1):
            if pair[0] == pair[1]:
                header = pair[0] if number == 1 else header
                continue
            for row, own, other in zip(pair, waiting, waiting[::-1], strict=True):
                if row in other:
                    other[row].pop()
                    held -= len(row) + _BYTES_PER_ROW
                    if not other[row]:
                        del other[row]
                elif row is not None:
                    own.setdefault(row, []).append(number)
                    held += len(row) + _BYTES_PER_ROW
            if held > MOST_BYTES:
                expected = f"at most {MOST_BYTES >> 20} MiB of differing rows"
                raise Refusal(Finding("TOO_LARGE", shown_as, expected, "more", _REMEDY))
    except (Fault, ValueError) as error:
        expected = "text, a Parquet table or a folder"
        raise Refusal(Finding("NOT_TEXT", shown_as, expected, "other content", _REMEDY)) from error
    removed, added = (
        sorted((number, _text(row)) for row, numbers in side.items() for number in numbers)
        for side in waiting
    )
    return Rows(removed, added, None if header is None else _text(header))


def _text(row: bytes) -> str:
    return row.decode(errors="backslashreplace")


def _rows(path: Path) -> Iterator[Any]:
    if (listing := listing_of(str(path))) and listing.files is not None:
        for member in listing.files:
            row = f"{member}  {hash_file(f'{path}/{member}')[:12]}"
            yield row.encode(errors="backslashreplace")
        return
    with streams.open_content(path) as content:
        start = content.peek(4096)[:4096]
        if start.startswith(b"PAR1") and b"\0" in start:
            from pyarrow import parquet

            for batch in parquet.ParquetFile(path).iter_batches():
                yield from (json.dumps(row, default=str).encode() for row in batch.to_pylist())
        elif b"\0" in start:
            raise ValueError("not text")
        else:
            yield from (line for _, line in streams.lines(content))
