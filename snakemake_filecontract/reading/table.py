"""The one reader of tables: for the `table` check, for registries and for exports.

It finds the separator and the header by looking for the columns that its caller expects.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, Self

from snakemake_filecontract.findings import counted, quote
from snakemake_filecontract.reading import rows, streams
from snakemake_filecontract.reading.cells import FaultyCell, Notation
from snakemake_filecontract.reading.fault import Fault, other_format
from snakemake_filecontract.reading.hidden import HiddenParts
from snakemake_filecontract.reading.options import InvalidOption
from snakemake_filecontract.reading.rows import Row

SEPARATORS = (",", "\t", ";", "|")
HEADER_WITHIN = 1000
_TOP_CHARACTERS = 2 << 20
OPTIONS: dict[str, dict[str, Any]] = {
    "separator": {"description": "found by itself if left out", "enum": [*SEPARATORS, "\\t"]},
    "encoding": {"description": "for text that is not Unicode, such as cp1252", "type": "string"},
    "quoted": {"description": "false if quotes are ordinary text", "type": "boolean"},
    "sheet": {"description": "the sheet of a workbook", "type": "string"},
}
_ZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# Some programs save these under the name .xls, since Excel opens them.
_MARKUP = re.compile(r"\s*<(?:\?xml|!doctype html|html|head|meta|table)[\s>]", re.IGNORECASE)
_SAM_HEADER = ("@HD", "@SQ", "@RG", "@PG", "@CO")  # GATK starts its tables with one.


@dataclass(frozen=True)
class Dialect:
    separator: str | None = None
    encoding: str | None = None
    quoted: bool = True
    sheet: str | None = None
    notation: Notation = field(default_factory=Notation)
    """A workbook's numbers are spelled in it, so that they read back as they are."""

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        try:
            "".encode(options.get("encoding", "utf-8"))
        except (LookupError, ValueError) as error:
            expected, found = "an encoding, such as cp1252", quote(options["encoding"])
            raise InvalidOption(expected, found, "Correct the name.", "encoding") from error
        given: dict[str, Any] = {name: options[name] for name in OPTIONS if name in options}
        # Only in double quotes does YAML read this as a tab.
        if given.get("separator") == "\\t":
            given["separator"] = "\t"
        return cls(**given, notation=Notation.from_options(options))


def folded(name: str) -> str:
    """A column's name without what people vary: case, padding, `_` for a space, a leading `#`."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold().lstrip("#"))


@dataclass(frozen=True)
class Table:
    header: tuple[str, ...]
    header_line: int
    rows: Iterator[Row]
    """Those below the header that hold anything, their cells stripped of padding."""
    separator: str | None
    """None for a workbook."""
    above: Sequence[Row] = ()
    notation: Notation = field(default_factory=Notation)
    hidden: HiddenParts = field(default_factory=HiddenParts)
    """Of the whole workbook."""
    hidden_lines: Sequence[int] = ()
    """Those of `rows` that its sheet does not show."""

    def position(self, name: str) -> int | None:
        same = [i for i, cell in enumerate(self.header) if cell == name]
        same = same or [i for i, cell in enumerate(self.header) if folded(cell) == folded(name)]
        if len(same) > 1:
            found = f"columns {' and '.join(str(i + 1) for i in same)}"
            expected = f"one column named {quote(name)}"
            raise Fault("DUPLICATE_COLUMN", expected, found, "Rename one.", self.header_line)
        return same[0] if same else None

    def missing(self, name: str) -> Fault:
        from snakemake_filecontract.reading.settings_file import nearest

        hint = nearest(name, self.header[:1000])
        remedy = hint if hint.endswith("?") else "Add the column, or correct the name."
        found = f"the columns {quote(', '.join(self.header))}" if self.header else "no header"
        line = self.header_line or None
        return Fault("COLUMN_MISSING", f"a column named {quote(name)}", found, remedy, line)

    def ragged(self, line: int, cells: Sequence[str], pad: bool = False) -> Fault | None:
        """A workbook stores no trailing empty cells, and with `pad` neither need a text file."""
        width = len(self.header)
        if any(cells[width:]):
            remedy = "Quote any cell that holds the separator, and give every column a name."
        elif len(cells) < width and self.separator and not pad:
            remedy = "Check whether the row was cut short, or is a note below the table."
        else:
            return None
        expected = f"{counted(width, 'cell')}, as in the header"
        found = f"{len(cells):,}: {quote((self.separator or ',').join(cells))}"
        return Fault("ROW_RAGGED", expected, found, remedy, line)

    def faulty_cell(self, line: int, cells: Sequence[str]) -> Fault | None:
        """Of a workbook, such as #REF!."""
        for name, cell in zip(() if self.separator else self.header, cells, strict=False):
            if isinstance(cell, FaultyCell):
                return cell.fault(line, name)
        return None


@contextmanager
def open_table(
    path: Path,
    expected: Collection[str] = (),
    dialect: Dialect | None = None,
    header: Sequence[str] | None = None,
) -> Iterator[Table]:
    """`header` names the columns of a file that has none."""
    dialect = dialect or Dialect()
    wanted = set(map(folded, expected)) - {""}
    if found := streams.kind_unless_file(path.stat().st_mode):
        remedy = "Save the table as a file, and name that."
        raise Fault("TABLE_UNREADABLE", "a regular file", found, remedy)
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == _OLD_WORKBOOK:
        raise other_format("Excel's old format, .xls, or a workbook with a password")
    with ExitStack() as stack:
        separator, sheet, hidden = None, "", HiddenParts()
        body: Iterable[Row]
        if magic == _ZIP:
            sheet, body, hidden = _sheet(path, wanted, dialect)
            top = list(islice(body, HEADER_WITHIN))
        else:
            lines = rows.text_lines(stack.enter_context(rows.open_text(path, dialect.encoding)))
            first_lines = _first_lines(lines)
            if _MARKUP.match("".join(first_lines[:10])):
                raise other_format("HTML or XML")
            separator, top = _separator(first_lines, wanted, dialect, path.name)
            body = rows.delimited_rows(chain(first_lines, lines), separator, dialect.quoted)
        line, names = (0, list(header)) if header else _header(top, wanted)[1]
        while names and not names[-1]:
            names.pop()
        if separator == "\t" and not header and _has_row_names(top, line, len(names)):
            names.insert(0, "")
        above = [row for row in top if row[0] < line]
        below = dropwhile(lambda row: row[0] <= line, body)
        unseen = [number for number in hidden.rows.get(sheet, ()) if number > line]
        yield Table(tuple(names), line, below, separator, above, dialect.notation, hidden, unseen)


def _has_row_names(top: Sequence[Row], line: int, width: int) -> bool:
    """R's write.table gives the first column no cell in the header."""
    below = [cells for number, cells in top if number > line]
    return bool(below) and all(
        len(cells) == width + 1 and cells[0] and cells[-1] for cells in below
    )


def _first_lines(lines: Iterator[str]) -> list[str]:
    first: list[str] = []
    size = 0
    while len(first) < HEADER_WITHIN and size < _TOP_CHARACTERS and (line := next(lines, "")):
        first.append(line)
        size += len(line)
    return first


def _separator(
    lines: Sequence[str], wanted: set[str], dialect: Dialect, name: str
) -> tuple[str, list[Row]]:
    """The separator under which the best header appears, and the first rows under it."""
    tabs_first = streams.content_suffix(name) != ".csv"
    choices = sorted(SEPARATORS, key=lambda choice: (choice == "\t") != tabs_first)
    readings: dict[str, list[Row]] = {}
    for separator in [dialect.separator] if dialect.separator else choices:
        readings[separator] = []
        with suppress(Fault):  # Reported when the rows are read, if this reading is chosen.
            readings[separator].extend(rows.delimited_rows(lines, separator, dialect.quoted, False))
    return max(readings.items(), key=lambda reading: _header(reading[1], wanted)[0])


def _header(top: Sequence[Row], wanted: set[str]) -> tuple[tuple[int, ...], Row]:
    """The likeliest header among the first rows, after a score to compare it by."""
    filled = [row for row in top if not _names_the_separator(row)]
    if not filled:
        return (), (0, [])
    width, regular = Counter(len(cells) for _, cells in filled).most_common(1)[0]

    def score(row: Row) -> tuple[int, ...]:
        cells = row[1]
        matches = len(wanted.intersection(map(folded, cells))) if wanted else 0
        # A title fills its first cell only, and a comment lacks the shape of the rows below.
        is_title = width > 1 and not any(cells[1:])
        is_comment = (cells[0][:1] == "#" and len(cells) != width) or cells[0] in _SAM_HEADER
        return matches, not (is_title or is_comment)

    best = filled[0]
    for row in filled:
        if score(row) > score(best):
            best = row
        if score(best) == (len(wanted), True):
            break
    matches = score(best)[0]
    return (matches, width > 1 and regular * 2 > len(filled), len(best[1]) > 1), (
        best[0],
        [*best[1]],
    )


def _names_the_separator(row: Row) -> bool:
    """Excel's `sep=;` on the first line."""
    return row[0] == 1 and bool(re.fullmatch(r"sep=.?", "".join(row[1]), re.IGNORECASE))


def _sheet(path: Path, wanted: set[str], dialect: Dialect) -> tuple[str, list[Row], HiddenParts]:
    """The name and the rows of the one that is meant, and what the workbook hides."""
    from snakemake_filecontract.reading.workbook import Worksheet, read_sheets

    sheets, hidden = read_sheets(path, dialect.notation)
    name = dialect.sheet
    scores = {title: _header(s.rows[:HEADER_WITHIN], wanted)[0][:1] for title, s in sheets.items()}
    best = [title for title, score in scores.items() if score and score == max(scores.values())]
    if name in sheets or (name is None and (len(best) < 2 or scores[best[0]] == (0,))):
        name = name or next(iter(best), "")
        sheet = sheets.get(name, Worksheet([], None))
        if sheet.fault:
            raise sheet.fault
        return name, sheet.rows, hidden
    expected = (
        f"a visible sheet named {quote(name)}" if name else "one sheet with the expected columns"
    )
    found = f"the sheets {quote(', '.join(sheets if name else best))}"
    raise Fault("TABLE_UNREADABLE", expected, found, "Name the right one with `sheet`.")
