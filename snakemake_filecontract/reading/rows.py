"""The rows of a delimited text file, each with the line on which it starts."""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from snakemake_filecontract.findings import quote
from snakemake_filecontract.reading import streams
from snakemake_filecontract.reading.fault import Fault

Row = tuple[int, list[str]]

LONGEST_ROW = 4 << 20
# Beyond as many as are filled. A spreadsheet may save all the 1,048,576 rows of a sheet.
MOST_EMPTY_ROWS = 1_100_000
MOST_EMPTY_CHARACTERS = 32 << 20
_BEYOND_ASCII = re.compile(r"[^\0-\x7f]")
_UNDECODED = re.compile("[\udc80-\udcff]")

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))


def open_text(
    path: Path, encoding: str | None, newline: str | None = "", errors: str = "surrogateescape"
) -> io.TextIOWrapper:
    """UTF-8, unless a byte order mark or `encoding` says otherwise."""
    content = streams.open_content(path)
    marked = json.detect_encoding(content.peek(4)[:4])
    encoding = encoding if encoding and marked == "utf-8" else marked
    # Bad bytes are kept, so that the line which holds them can be named.
    return io.TextIOWrapper(content, encoding, errors, newline)


def require_not_utf_8(path: Path, encoding: str | None, remedy: str) -> None:
    """An old encoding takes any bytes, so it would garble UTF-8 without an error."""
    if not encoding or codecs.lookup(encoding).name.startswith("utf"):
        return
    example = None
    with open_text(path, None, errors="strict") as text, suppress(UnicodeError):
        # A byte order mark overrules the option.
        while text.encoding == "utf-8" and (chunk := text.read(1 << 20)):
            example = example or _BEYOND_ASCII.search(chunk)
        if example:
            garbled = example[0].encode().decode(encoding, "replace")
            found = f"UTF-8, whose {quote(example[0])} would be read as {quote(garbled)}"
            raise Fault("BAD_ENCODING", f"text in {encoding}, as `encoding` says", found, remedy)


def ends_within_a_cell(path: Path) -> bool:
    """Whether neither a line end nor a closing quote is last in a text file."""
    tail = b""
    with streams.open_content(path) as content:
        while chunk := content.read(1 << 20):
            tail = (tail + chunk[-4:])[-4:]
    # In UTF-16 and UTF-32, zeros may follow the character's own byte.
    return not tail.rstrip(b"\0").endswith((b"\n", b"\r", b'"'))


def text_lines(text: io.TextIOWrapper) -> Iterator[str]:
    number = 0
    try:
        for number, line in enumerate(iter(partial(text.readline, LONGEST_ROW + 1), ""), 1):
            if len(line) > LONGEST_ROW:
                raise streams.line_too_long(number, LONGEST_ROW)
            if not line.isascii() and (bad := _UNDECODED.search(line)):
                raise _not_text(text, f"the byte {ord(bad[0]) - 0xDC00:#x}", number)
            yield line
    except UnicodeError as error:
        raise _not_text(text, str(error), number + 1) from error


def _not_text(text: io.TextIOWrapper, found: str, line: int) -> Fault:
    remedy = "Save the file as UTF-8, or name its encoding, such as `encoding: cp1252`."
    return Fault("BAD_ENCODING", f"text in {text.encoding.upper()}", found, remedy, line)


def delimited_rows(
    lines: Iterable[str], separator: str, quoted: bool = True, strict: bool = True
) -> Iterator[Row]:
    """Those that hold anything, their cells stripped of padding."""
    size, spare_rows, spare_characters = 0, MOST_EMPTY_ROWS, MOST_EMPTY_CHARACTERS

    def bounded() -> Iterator[str]:
        nonlocal size
        for line in lines:
            if (size := size + len(line)) > LONGEST_ROW:
                raise csv.Error(f"the row goes on for more than {LONGEST_ROW >> 20} MiB")
            yield line

    reader = csv.reader(
        bounded(),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )
    start = 1
    try:
        for cells in reader:
            cells = cells and list(map(str.strip, cells))
            # A table that was copied from Markdown has a fence around it.
            if any(cells) and not (len(cells) == 1 and cells[0].startswith("```")):
                spare_rows, spare_characters = spare_rows + 1, spare_characters + size
                yield start, cells
            else:
                spare_rows, spare_characters = spare_rows - 1, spare_characters - size
                if spare_rows < 0 or spare_characters < 0:
                    most = f"{MOST_EMPTY_ROWS:,} and {MOST_EMPTY_CHARACTERS >> 20} MiB"
                    expected = f"empty rows that exceed the filled ones by at most {most}"
                    raise Fault("TOO_LARGE", expected, "more", "Remove the empty rows.", start)
            start, size = reader.line_num + 1, 0
    except csv.Error as error:
        expected = "each quote closed, and followed by a separator"
        remedy = (
            "Correct the quotes. If quotes are ordinary text in this file, set `quoted: false`."
        )
        raise Fault("BAD_QUOTING", expected, str(error), remedy, start) from error
