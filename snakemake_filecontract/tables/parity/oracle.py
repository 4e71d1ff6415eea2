"""The oracle: a projection's rows, from the bound sources, in plain Python.

Of the writer's work it takes only the separator, the header's line and the lines that were left
out. It checks the first two against the configured columns, and a header that was left out against
the first. Which rows are hidden it finds out itself. Whether a row is totals is a question of
meaning, which parity does not settle.
"""

import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any, TextIO

from snakemake_filecontract.tables.parity.oracle_cells import converter
from snakemake_filecontract.tables.parity.oracle_rows import Row, text_rows
from snakemake_filecontract.tables.parity.oracle_sheets import workbook_rows


class SourceRows:
    """Raises ValueError where the source is not as the snapshot describes it."""

    def __init__(self, path: Path, source: Mapping[str, Any], options: Mapping[str, Any]) -> None:
        options = source.get("options", options)
        self.options, self._line = options, source["header_line"]
        # A catalog of version 1 lists none, and its workbooks were read by earlier rules.
        self._left_out = {
            row["line"]: row["kind"]
            for row in source.get("left_out", ())
            if row["kind"] != "hidden"
        }
        self._is_version_1 = "left_out" not in source
        if separator := source["separator"]:
            quoted, encoding = options.get("quoted", True), options.get("encoding")
            self._start(text_rows(path, separator, quoted, encoding))
        else:
            for name, rows, hidden in workbook_rows(path, options, self._is_version_1):
                dropped = hidden - {self._line} if options.get("hidden_rows") == "drop" else ()
                self._start(iter([row for row in rows if row[0] not in dropped]))
                if name == options.get("sheet", name) and not self._lacking():
                    break
        if lacking := self._lacking():
            raise ValueError(f"no column {lacking[0]} on line {self._line}")

    def _start(self, rows: Iterator[Row]) -> None:
        rows = dropwhile(lambda row: row[0] < self._line, rows)
        self.header = next(rows, (0, []))[1]
        while self.header and not self.header[-1]:
            self.header.pop()
        filled = (
            row for row in rows if any(row[1]) and (len(row[1]) > 1 or row[1][0][:3] != "```")
        )
        first = list(islice(filled, 1))
        # R writes no name above its row names.
        if first and any(first[0][1][len(self.header) :]):
            self.header.insert(0, "")
        self._rows = chain(first, filled)
        names: dict[str, str] = {}
        for number, cell in enumerate(self.header, 1):
            name = cell if cell and cell.casefold() not in names else f"column_{number}"
            names[name.casefold()] = name
        places = list(enumerate(names.values()))
        self._spellings = [{same(name): i for i, name in reversed(places)} for same in _LIKENESSES]

    def _lacking(self) -> list[str]:
        return [name for name in self.options["columns"] if self.position(name, True) is None]

    def position(self, name: str, configured: bool) -> int | None:
        for spellings, same in zip(self._spellings, _LIKENESSES[: 2 + configured], strict=False):
            if same(name) in spellings:
                return spellings[same(name)]
        return None

    def __iter__(self) -> Iterator[Row]:
        if self._is_version_1 and self.options.get("totals_row") == "drop":
            return self._without_last_totals()
        return self._without_left_out() if self._left_out else self._rows

    def _without_left_out(self) -> Iterator[Row]:
        for line, cells in self._rows:
            if line not in self._left_out:
                yield line, cells
            elif self._left_out[line] == "header":
                names = [_squeezed(cell.strip('\ufeff"')) for cell in cells if cell]
                if any(cells[1:]) and names != [_squeezed(cell) for cell in self.header if cell]:
                    raise ValueError(f"line {line} was left out, but is not the header")
            elif self.options.get("totals_row") != "drop":
                raise ValueError(f"line {line} was left out without `totals_row: drop`")

    def _without_last_totals(self) -> Iterator[Row]:
        totals: list[Row] = []
        for row in self._rows:
            totals.append(row)
            label = next(filter(None, row[1])).lower().removeprefix("grand ").removeprefix("sub")
            if not re.fullmatch(r"(total|totals|sum)(\W*|\s*:.*)", label):
                yield from totals
                totals.clear()


def _squeezed(name: str) -> str:
    letters = unicodedata.normalize("NFKC", name).casefold().lstrip("#")
    return "".join(char for char in letters if not char.isspace() and char not in "_-")


_LIKENESSES: tuple[Callable[[str], str], ...] = (str, str.casefold, _squeezed)


def configured_columns(options: Mapping[str, Any]) -> set[str]:
    extras = (options.get(key, []) for key in ("key", "required"))
    return {*options["columns"], *chain(*([e] if isinstance(e, str) else e for e in extras))}


def write_rows(
    paths: Mapping[str, Path], table: Mapping[str, Any], aliases: Mapping[str, str], to: TextIO
) -> int:
    """One line of JSON for each row of each source. Returns how many."""
    count, options = 0, table["options"]
    configured = configured_columns(options)
    for source in table["sources"]:
        rows = SourceRows(paths[source["name"]], source, options)
        constants = {
            "_sample": source["sample"],
            "_unit": source["unit"],
            "_source": source["name"],
        }
        pieces = [f'"_source":{_literal(source["name"])}', '"_row":{0}']
        readers: list[tuple[int, Callable[[str], str]]] = []
        for alias, name in aliases.items():
            position = rows.position(name, name in configured)
            if name in table["columns"] and position is not None:
                readers.append((position, converter(table["columns"][name], rows.options)))
                value = f"{{{len(readers)}}}"
            else:
                value = "{0}" if name == "_row" else _literal(constants.get(name))
            pieces.append(f"{_literal(alias)}:{value}")
        line_of, width, number = ("{{" + ",".join(pieces) + "}}\n").format, len(rows.header), 0
        for number, (line, cells) in enumerate(rows, 1):
            if len(cells) < width:
                cells += [""] * width
            try:
                to.write(line_of(number, *[convert(cells[index]) for index, convert in readers]))
            except (ValueError, OverflowError) as error:
                raise ValueError(f"{source['name']}:{line}: {error}") from error
        count += number
    return count


def _literal(value: str | None) -> str:
    return json.dumps(value, ensure_ascii=False).replace("{", "{{").replace("}", "}}")


def locate(
    path: Path, table: Mapping[str, Any], source: Mapping[str, Any], numbers: Sequence[int]
) -> dict[int, tuple[int, dict[str, str]]]:
    """The line and the key of some rows, for a message."""
    rows = SourceRows(path, source, table["options"])
    key = {name: rows.position(name, True) or 0 for name in table["key"]}
    return {
        number: (line, {name: "".join(cells[i : i + 1]) for name, i in key.items()})
        for number, (line, cells) in enumerate(islice(rows, max(0, *numbers)), 1)
        if number in numbers
    }
