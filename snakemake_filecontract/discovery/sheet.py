"""Reading one sample sheet, within its limits. Every cell stays text."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from snakemake_filecontract.findings import Finding, Refusal, listed, quote
from snakemake_filecontract.reading.asides import find_asides
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.layout import TableLayout
from snakemake_filecontract.reading.rows import Row, require_not_utf_8
from snakemake_filecontract.reading.table import Dialect, Table, open_table

MOST_ROWS = 500_000
MOST_COLUMNS = 1000
MOST_BYTES = 128 << 20
_SECTION = re.compile(r"\[\w+\]")


@dataclass(frozen=True)
class Line:
    number: int
    cells: Mapping[str, str]
    fault: Finding | None


@dataclass(frozen=True)
class SampleSheet:
    path: Path
    names: list[str]
    _table: Table

    @classmethod
    @contextmanager
    def open(cls, path: Path, expected: Collection[str], dialect: Dialect) -> Iterator[Self]:
        """A fault inside the block becomes a refusal that names this sheet."""
        try:
            if path.stat().st_size > MOST_BYTES:
                raise _too_large(f"{MOST_BYTES >> 20} MiB")
            with open_table(path, expected, dialect) as table:
                if table.separator:
                    remedy = "Save every sheet as UTF-8, and remove `encoding`."
                    require_not_utf_8(path, dialect.encoding, remedy)
                yield cls(path, _column_names(table), table)
        except Fault as fault:
            raise Refusal(fault.finding(path)) from fault

    @property
    def has_sections(self) -> bool:
        """As Illumina's sheets do."""
        return any(map(_is_section, self._table.above))

    def column(self, *choices: str) -> str | None:
        """The first of these that the sheet has, as the sheet spells it."""
        positions = map(self._table.position, choices)
        return next((self.names[at] for at in positions if at is not None), None)

    def required(self, option: str, *choices: str) -> str:
        if found := self.column(*choices):
            return found
        fault = self._table.missing(choices[0])
        fault.expected = f"a column named {' or '.join(map(quote, choices))}"
        fault.remedy += f" The option `{option}` names another column."
        raise fault

    def lines(self, id_column: str, remarks: list[Finding]) -> Iterator[Line]:
        """The rows that describe samples. What is passed over is told in `remarks`."""
        rows = list(self._rows(id_column, remarks))
        left_out = set(self._left_out(rows, remarks))
        for number, cells in (row for row in rows if row[0] not in left_out):
            fault = self._table.faulty_cell(number, cells) or self._table.ragged(
                number, cells, True
            )
            named = dict(zip(self.names, [*cells, *[""] * len(self.names)], strict=False))
            yield Line(number, named, fault.finding(self.path) if fault else None)

    def ids(self, id_column: str) -> Iterator[str]:
        """What stands for an id in any row, even in one that is commented out."""
        id_at = self.names.index(id_column)
        for _, cells in self._table.rows:
            yield from (cell.lstrip("# ") for cell in cells[id_at : id_at + 1])

    def _left_out(self, rows: list[Row], remarks: list[Finding]) -> Iterator[int]:
        """The lines of totals, notes and repeated headers. A sample may be called Total."""
        layout = TableLayout(self._table, rows)
        has_text_columns = len(self.names) > len(layout.numeric) + 1
        for aside in (aside for aside in find_asides(layout, rows) if aside.kind != "doubtful"):
            texts = [
                cell for at, cell in enumerate(aside.cells) if cell and at not in layout.numeric
            ]
            is_bare = len(texts) <= 1 and (has_text_columns or aside.kind != "unequal totals")
            if aside.kind == "header" or is_bare:
                remedy = "It was passed over. If it is a sample, give it another name."
                yield aside.line
            elif len(texts) <= 1:
                remedy = "It was read as a sample. Remove it if it is none."
            else:
                continue
            about = str(self.path), "a sample in each row", str(aside), remedy, aside.line
            remarks.append(Finding("TOTALS_ROW", *about, severity="warning"))

    def _rows(self, id_column: str, remarks: list[Finding]) -> Iterator[Row]:
        size = 0
        comments, id_at = [], self.names.index(id_column)
        has_sections = self.has_sections
        for count, (number, cells) in enumerate(self._table.rows, 1):
            size += sum(map(len, cells)) + max(len(cells), len(self.names))
            if count > MOST_ROWS or size > MOST_BYTES:
                raise _too_large(f"{MOST_ROWS:,} rows and {MOST_BYTES >> 20} MiB")
            if has_sections and _is_section((number, cells)):
                found = f"{cells[0]} and all below it were not read"
                place = str(self.path), "one section with samples", found, "None is needed.", number
                remarks.append(Finding("SECTION_IGNORED", *place, severity="note"))
                break
            # In another first column than the id, `#1` may well be a number.
            if cells[0].startswith("#") and "".join(cells[id_at : id_at + 1]) in (cells[0], ""):
                comments.append(str(number))
            else:
                yield number, cells
        if comments:
            found = f"a comment on line {listed(comments, 20)}"
            remedy = "If that is a sample, remove the # before it."
            about = str(self.path), "a sample in each row", found, remedy
            remarks.append(Finding("COMMENT_IGNORED", *about, severity="note"))


def _column_names(table: Table) -> list[str]:
    if len(table.header) > MOST_COLUMNS:
        raise _too_large(f"{MOST_COLUMNS:,} columns")
    names = [name or f"column {index}" for index, name in enumerate(table.header, 1)]
    for name, count in Counter(names).items():
        if count > 1:
            table.position(name)  # Raises the fault that names both columns.
    return names


def _is_section(row: Row) -> bool:
    cells = row[1]
    return bool(_SECTION.fullmatch(cells[0])) and not any(cells[1:])


def _too_large(limit: str) -> Fault:
    remedy = "Check that this is the registry. If it is, split the study."
    return Fault("TOO_LARGE", f"a registry of at most {limit}", "more", remedy)
