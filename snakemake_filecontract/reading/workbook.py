"""The sheets of an .xlsx file, with every cell as the text that a spreadsheet shows."""

import errno
import io
import re
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries
from openpyxl.xml.constants import SHARED_STRINGS
from openpyxl.xml.functions import iterparse

from snakemake_filecontract.findings import quote
from snakemake_filecontract.reading.cells import FaultyCell, Notation
from snakemake_filecontract.reading.fault import Fault, other_format
from snakemake_filecontract.reading.hidden import HiddenParts
from snakemake_filecontract.reading.rows import Row

LARGEST = 100 << 20
MOST_CELLS = 10_000_000
# ECMA-376, part 1, 22.9.2.19: how text holds a character that XML cannot.
_ESCAPE = re.compile("_x(?![Dd][89A-Fa-f])([0-9A-Fa-f]{4})_")
_FORMULA = re.compile(
    rb"<(?:\w+:)?c ([^<>]*)>\s*<(?:\w+:)?f(?:[^<>]*/>|[^<>]*>[^<]*</[^<>]*>)\s*"
    rb"(?:<(?:\w+:)?v[^<>]*>([^<]*))?"
)
# A library that computes no formula asks the next spreadsheet to do it.
_NOT_CALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"|calcOnSave="(?:0|false)"')
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="(\w+:\w+)"')
_CONTENT = re.compile(rb"<(?:\w+:)?(?:v|is|f|drawing|legacyDrawing)[\s>]")
_OTHER_FORMATS = {
    "content.xml": "an OpenDocument file, such as .ods",
    "xl/workbook.bin": "a binary workbook, .xlsb",
    "Index/Document.iwa": "a file of Apple's Numbers",
}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')


@dataclass(frozen=True)
class Worksheet:
    rows: list[Row]
    fault: Fault | None
    """Why it cannot be used, which matters only if it is the one that is wanted."""


def read_sheets(path: Path, notation: Notation) -> tuple[dict[str, Worksheet], HiddenParts]:
    """The visible ones. Numbers are spelled in this notation, so that they read back."""
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            workbook = _Workbook(file, notation)
            return dict(workbook.sheets()), workbook.hidden
    except Fault:
        raise
    except Exception as error:  # openpyxl raises whatever its parts happen to raise.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise other_format(f"a damaged one, or another kind of zip file ({error})") from error


class _Workbook(ExcelReader):
    def __init__(self, file: Any, notation: Notation) -> None:
        super().__init__(file, read_only=True, data_only=True)
        self._notation, self._cells = notation, 0
        self.hidden = HiddenParts()

    def read_strings(self) -> None:
        """openpyxl's own undoes one escape, after which the others cannot be told from text."""
        package: Any = self.package
        if part := package.find(SHARED_STRINGS):
            with self.archive.open(part.PartName[1:]) as file:
                for _, node in iterparse(file):
                    if node.tag.endswith("}si"):
                        text: Any = Text.from_tree(node)
                        self.shared_strings.append(text.content)
                        node.clear()

    def sheets(self) -> Iterator[tuple[str, Worksheet]]:
        if (size := sum(member.file_size for member in self.archive.infolist())) > LARGEST:
            expected = f"a workbook of at most {LARGEST >> 20} MiB unpacked"
            raise Fault("TOO_LARGE", expected, f"{size >> 20} MiB", "Save the table as CSV.")
        for part in self.valid_files:
            if part in _OTHER_FORMATS:
                raise other_format(_OTHER_FORMATS[part])
        self.read()
        parts = {tab.name: link.target for tab, link in self.parser.find_sheets()}
        book = self.archive.read(self.parser.workbook_part_name)
        for tab, link in self.parser.find_sheets():
            if tab.state != "visible" and _CONTENT.search(self.archive.read(link.target)):
                self.hidden.sheets.append(tab.name)
        for sheet in (sheet for sheet in self.wb.worksheets if sheet.sheet_state == "visible"):
            xml = self.archive.read(parts[sheet.title])
            rows = self._rows(sheet)
            self.hidden.add(sheet.title, io.BytesIO(xml), rows)
            for cells in _MERGED.findall(xml):
                self._fill_down(rows, cells.decode())
            fault = _uncomputed(xml, zero_is_dummy=bool(_NOT_CALCULATED.search(book)))
            yield sheet.title, Worksheet(rows, fault)

    def _rows(self, sheet: Any) -> list[Row]:
        sheet.reset_dimensions()  # Some writers declare a wrong size.
        rows = []
        for number, cells in enumerate(sheet.iter_rows(), 1):
            self._count(len(cells) + 1)
            if any(shown := list(map(self._shown, cells))):
                rows.append((number, shown))
        return rows

    def _count(self, cells: int) -> None:
        self._cells += cells
        if self._cells > MOST_CELLS:
            expected = f"a workbook of at most {MOST_CELLS:,} cells"
            raise Fault("TOO_LARGE", expected, "more", "Save the table as CSV.")

    def _fill_down(self, rows: list[Row], merged: str) -> None:
        """A merged cell stands beside each of its rows, but only the first holds its value."""
        bounds: Any = range_boundaries(merged)
        column, top, _, bottom = bounds
        start = bisect_left(rows, top, key=lambda row: row[0])
        covered = rows[start : bisect_right(rows, bottom, key=lambda row: row[0])]
        if len(covered) < 2 or covered[0][0] != top or len(covered[0][1]) < column:
            return
        value = covered[0][1][column - 1]
        if column > 1 and self._notation.amount(value) is not None:
            found = f"{quote(value)}, merged over {merged}, which may be theirs each or together"
            remedy = "Unmerge the cells, and give each row its own number."
            value = FaultyCell(value, "a number for each row", found, remedy)
        for _, cells in covered[1:]:
            self._count(max(1, column - len(cells)))
            cells += [""] * (column - len(cells))
            cells[column - 1] = value

    def _shown(self, cell: Any) -> str:
        value = cell.value
        if value is None or (cell.data_type == "e" and value in self._notation.no_value):
            return ""
        if cell.data_type == "e":
            found = f"the error {value} in cell {cell.coordinate}"
            remedy = f'Correct the formula, or read it as empty with `no_value: ["{value}"]`.'
            return FaultyCell(value, "a value", found, remedy)
        if isinstance(value, datetime):
            return str(value.date() if value.time() == time() else value)
        if isinstance(value, int | float) and not isinstance(value, bool):
            return self._number(value, cell.number_format or "")
        return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), str(value)).strip()

    def _number(self, value: float, style: str) -> str:
        # The file has 17 digits, of which the last two are the noise of binary arithmetic.
        number = Decimal(f"{value:.15g}")
        if self._notation.percent and "%" in _LITERAL.sub("", style):
            text = f"{number.scaleb(2):f}%"
        elif number == number.to_integral_value() and abs(number) < 10**21:
            # An id typed as 001 is stored as the number 1, with a format that pads it.
            text = f"{int(number):0{len(style) if set(style) == {'0'} else 1}}"
        else:
            text = repr(float(number))
        return text.replace(".", self._notation.decimal_mark)


def _uncomputed(xml: bytes, zero_is_dummy: bool) -> Fault | None:
    """For a formula's result, openpyxl stores nothing, and XlsxWriter stores 0."""
    for attributes, result in (found.groups(b"") for found in _FORMULA.finditer(xml)):
        is_dummy = zero_is_dummy and result == b"0"
        if is_dummy or (not result.strip() and b't="str"' not in attributes):
            name = re.search(rb'\br="(\w+)"', attributes)
            cell = f"cell {name[1].decode()}" if name else "a cell"
            found = f"0 in {cell}, in a workbook that was saved without calculating"
            return Fault(
                "TABLE_UNREADABLE",
                "a computed result for each formula",
                found if is_dummy else f"none in {cell}",
                "Open it in a spreadsheet, recalculate all formulas, and save it.",
            )
    return None
