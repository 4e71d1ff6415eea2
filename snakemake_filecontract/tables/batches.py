"""The cells of an export, as columns of text.

The shared reader defines what a file says. Arrow reads faster, and is used for as long as the
text is so regular that the two cannot differ.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import TextIO, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from snakemake_filecontract.reading import rows
from snakemake_filecontract.reading.table import Dialect, Table

Item = TypeVar("Item")
Batch = list[pa.Array]

CHUNK_CHARACTERS = rows.LONGEST_ROW
_BATCH_ROWS = 20_000
# All that `str.strip` removes.
_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001))))
_ASCII_PADDING = "".join(filter(str.isascii, _PADDING))


class _Irregular(Exception):
    """The shared reader must take over, and will name the fault if there is one."""


def text_batches(
    path: Path, table: Table, dialect: Dialect, left_out: Sequence[int] = ()
) -> Iterator[Batch]:
    """None is empty. `left_out` has the indices of rows, in order. Raises Fault."""
    done = 0
    if table.separator and len(table.header) > 1:
        with suppress(_Irregular, UnicodeError, pa.ArrowInvalid):
            for batch in _one_ahead(_regular_batches(path, table, dialect)):
                start, done = done, done + len(batch[0])
                if here := left_out[bisect_left(left_out, start) : bisect_left(left_out, done)]:
                    indices = sorted(set(range(done - start)) - {index - start for index in here})
                    batch = [column.take(pa.array(indices, pa.int64())) for column in batch]
                if len(batch[0]):
                    yield batch
            return
    yield from _any_batches(table, without(table.rows, left_out, done))


def without(all_rows: Iterable[Item], left_out: Iterable[int], start: int = 0) -> Iterator[Item]:
    skipped = set(left_out)
    return (row for index, row in enumerate(all_rows) if index >= start and index not in skipped)


def _any_batches(table: Table, remaining: Iterable[rows.Row]) -> Iterator[Batch]:
    width, size = len(table.header), 0
    held: list[list[str]] = []
    for line, cells in remaining:
        if fault := table.faulty_cell(line, cells):
            raise fault
        if len(cells) != width:
            if fault := table.ragged(line, cells):
                raise fault
            cells = (cells + [""] * width)[:width]
        held.append(cells)
        size += sum(map(len, cells)) + width
        if len(held) == _BATCH_ROWS or size > CHUNK_CHARACTERS:
            yield [pa.array(column, pa.string()) for column in zip(*held, strict=True)]
            held, size = [], 0
    if held:
        yield [pa.array(column, pa.string()) for column in zip(*held, strict=True)]


def _regular_batches(path: Path, table: Table, dialect: Dialect) -> Iterator[Batch]:
    assert table.separator
    with rows.open_text(path, dialect.encoding) as text:
        top = rows.delimited_rows(iter(text.readline, ""), table.separator, dialect.quoted, False)
        next(row for row in top if row[0] >= table.header_line)
        for chunk in _chunks(text, dialect.quoted):
            batch = _parse(chunk, table.separator, dialect.quoted, len(table.header))
            if not len(batch[0]):
                raise _Irregular  # Empty rows have a limit.
            yield batch


def _chunks(text: TextIO, quoted: bool) -> Iterator[bytes]:
    """Each ends with a row."""
    while chunk := text.read(CHUNK_CHARACTERS):
        pieces, size = [chunk, text.readline(rows.LONGEST_ROW)], 0
        quotes = sum(piece.count('"') for piece in pieces if '"' in piece) if quoted else 0
        while quotes % 2 and size < rows.LONGEST_ROW and (line := text.readline(rows.LONGEST_ROW)):
            pieces.append(line)
            quotes, size = quotes + line.count('"'), size + len(line)
        if quotes % 2 or max(size, len(pieces[1])) >= rows.LONGEST_ROW or chunk[0] == "\ufeff":
            raise _Irregular
        yield "".join(pieces).encode()


def _parse(chunk: bytes, separator: str, quoted: bool, width: int) -> Batch:
    if quoted and b'"' in chunk:
        # Arrow lets text follow a closing quote, and takes a quote after a space for text.
        mark = re.escape(separator)
        cell = rf'(?:"(?:[^"]|"")*"|[^"{mark}\r\n]*)'
        grammar = rf"\A{cell}(?:[{mark}\r\n]{cell})*\z"
        if not pc.match_substring_regex(pa.scalar(chunk), grammar).as_py():
            raise _Irregular
    # One more, for the tools that end each row with a separator.
    names = [f"f{index}" for index in range(width + 1)]
    parsed = pyarrow.csv.read_csv(
        pa.py_buffer(chunk),
        pyarrow.csv.ReadOptions(
            use_threads=False, block_size=len(chunk) + 1, autogenerate_column_names=True
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator, quote_char=quoted and '"', newlines_in_values=quoted
        ),
        pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, "string")),
    )
    if not width <= parsed.num_columns <= width + 1:
        raise _Irregular
    trim, padding = (pc.ascii_trim, _ASCII_PADDING) if chunk.isascii() else (pc.utf8_trim, _PADDING)
    batch = [trim(column, padding).chunk(0) for column in parsed.combine_chunks().columns]
    if any(pc.max(pc.binary_length(column)).as_py() for column in batch[width:]):
        raise _Irregular
    batch = batch[:width]
    if not pc.min(pc.binary_length(batch[0])).as_py():
        filled = reduce(pc.or_, (pc.not_equal(column, "") for column in batch))
        batch = [column.filter(filled) for column in batch]
    return batch


def _one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Make the next item on another core while this one is used."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
