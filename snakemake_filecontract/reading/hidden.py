"""What a workbook holds without showing it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import IO
from xml.parsers import expat

from snakemake_filecontract.reading.rows import Row

_TRUE = ("1", "true")


@dataclass(frozen=True)
class HiddenParts:
    """Only those that hold something. Rows and columns count from 1, under their sheet's name."""

    sheets: list[str] = field(default_factory=list)
    rows: dict[str, list[int]] = field(default_factory=dict)
    columns: dict[str, list[int]] = field(default_factory=dict)

    def add(self, sheet: str, xml: IO[bytes], rows: Collection[Row]) -> None:
        """Those of a visible sheet, which has these filled rows."""
        hidden_rows, spans = _hidden_in(xml)
        if lines := [line for line, _ in rows if line in hidden_rows]:
            self.rows[sheet] = lines
        filled = _filled_columns(rows) if spans else ()
        if columns := [at for at in filled if any(at in span for span in spans)]:
            self.columns[sheet] = columns


def _filled_columns(rows: Iterable[Row]) -> list[int]:
    return sorted({at for _, cells in rows for at, cell in enumerate(cells, 1) if cell})


def _hidden_in(xml: IO[bytes]) -> tuple[set[int], list[range]]:
    """A filter and a collapsed group mark their rows as hidden too (ECMA-376, part 1, 18.3.1).

    openpyxl tells none of this of a sheet that it reads row by row.
    """
    rows: set[int] = set()
    columns: list[range] = []
    line = 0

    def start(tag: str, attributes: Mapping[str, str]) -> None:
        nonlocal line
        name = tag.rpartition(":")[2]
        if name == "row":
            line = int(float(attributes.get("r", line + 1)))
            if _is_hidden(attributes, "ht"):
                rows.add(line)
        elif name == "col" and _is_hidden(attributes, "width"):
            columns.append(range(int(attributes["min"]), int(attributes["max"]) + 1))

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.ParseFile(xml)
    return rows, columns


def _is_hidden(attributes: Mapping[str, str], size: str) -> bool:
    return attributes.get("hidden") in _TRUE or float(attributes.get(size, 1)) == 0
