"""The oracle's own way from a workbook's bytes to rows of text."""

import re
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from fractions import Fraction
from pathlib import Path, PurePosixPath
from typing import IO, Any
from xml.etree import ElementTree

from snakemake_filecontract.tables.parity.oracle_cells import decimal_point, listed, spelled
from snakemake_filecontract.tables.parity.oracle_rows import Row

_BUILT_IN_DATE_FORMATS = {*range(14, 23), 45, 47}
_EPOCH_1900 = datetime(1899, 12, 30)
_ELAPSED = re.compile(r"\[(?:hh?|mm?|ss?)]", re.IGNORECASE)


def workbook_rows(
    path: Path, options: Mapping[str, Any], is_version_1: bool
) -> Iterator[tuple[str, list[Row], set[int]]]:
    """Each visible sheet's name, its rows, and the numbers of those that are hidden."""
    with zipfile.ZipFile(path) as archive:

        def part(name: str) -> ElementTree.Element:
            exists = name in archive.namelist()
            return ElementTree.fromstring(archive.read(name) if exists else "<none/>")

        book, styles = part("xl/workbook.xml"), part("xl/styles.xml")
        targets = {r.get("Id"): r.get("Target", "") for r in part("xl/_rels/workbook.xml.rels")}
        strings = [_text(item) for item in part("xl/sharedStrings.xml")]
        codes = dict.fromkeys(map(str, _BUILT_IN_DATE_FORMATS), "d") | {
            "1": "0",
            "9": "%",
            "10": "%",
            "46": "[h]",
        }
        codes |= {
            f.get("numFmtId", ""): f.get("formatCode", "") for f in styles.iterfind("*/{*}numFmt")
        }
        formats = [codes.get(x.get("numFmtId", ""), "") for x in styles.iterfind("{*}cellXfs/*")]
        is_1904 = any(p.get("date1904") in ("1", "true") for p in book.iterfind("{*}workbookPr"))
        epoch = datetime(1904, 1, 1) if is_1904 else _EPOCH_1900
        reader = _Sheets(strings, formats, epoch, options, is_version_1)
        for sheet in book.iterfind("{*}sheets/*"):
            if sheet.get("state", "visible") == "visible":
                (link,) = (value for key, value in sheet.items() if key.endswith("}id"))
                with archive.open(str(PurePosixPath("/xl", targets[link]))[1:]) as file:
                    yield sheet.get("name", ""), *reader.rows(file)


@dataclass(frozen=True)
class _Sheets:
    strings: list[str]
    formats: list[str]
    epoch: datetime
    options: Mapping[str, Any]
    is_version_1: bool
    """Then escapes and errors were text, merged cells blank, and numbers had all their digits."""

    def rows(self, file: IO[bytes]) -> tuple[list[Row], set[int]]:
        rows: dict[int, list[str]] = {}
        number, hidden = 0, set()
        for _, node in ElementTree.iterparse(file):
            if node.tag.endswith("}row"):
                number = int(node.get("r", number + 1))
                if node.get("hidden") in ("1", "true") or not float(node.get("ht", "15")):
                    hidden.add(number)
                cells = rows[number] = []
                for cell in node:
                    cells += [""] * (_column(cell.get("r", "")) - 1 - len(cells))
                    cells.append(self._cell(cell).strip())
                node.clear()
            elif node.tag.endswith("}mergeCell") and not self.is_version_1:
                _spread(rows, number, node.get("ref", ""))
        return list(rows.items()), hidden

    def _cell(self, cell: ElementTree.Element) -> str:
        kind, value = cell.get("t", "n"), cell.findtext("{*}v", "")
        if kind == "inlineStr":
            return self._unescaped("".join(map(_text, cell.iterfind("{*}is"))))
        if kind == "e" and not self.is_version_1 and value in listed(self.options, "no_value"):
            return ""
        if value and kind == "d":
            return _from_iso(value)
        if not value or kind in ("str", "e"):
            return self._unescaped(value)
        if kind in ("s", "b"):
            return self._unescaped(self.strings[int(value)]) if kind == "s" else str(value == "1")
        code = self.formats[int(cell.get("s", 0))] if self.formats else ""
        style = re.sub(r'"[^"]*"|\[[^]]*]|[\\_*].', "", code)
        number = int(value) if value.lstrip("-").isdigit() else float(value)
        # Later sections of a format are for negative numbers, for zero and for text.
        if _ELAPSED.search(code.partition(";")[0]):
            return str(timedelta(milliseconds=round(number * 86_400_000)))
        if re.search("[dmyhs]", style.partition(";")[0], re.IGNORECASE):
            return self._moment(number)
        exact = Fraction(number if self.is_version_1 else f"{number:.14e}")
        if "%" in style and "percent" in self.options:
            text = spelled(exact * 100, 0) + "%"
        elif exact.denominator == 1 and abs(exact) < 10 ** (15 if self.is_version_1 else 21):
            text = str(exact).zfill(len(code) if set(code) == {"0"} else 1)
        else:
            text = repr(number if self.is_version_1 else float(exact))
        return decimal_point(self.options).join(text.split("."))

    def _moment(self, days: float) -> str:
        span = timedelta(milliseconds=round(days * 86_400_000))
        if days >= 0 and not span.days:
            return str((self.epoch + span).time())
        # The count of days includes a 29 February 1900, which there never was.
        if self.epoch == _EPOCH_1900 and 0 < days < 60:
            span += timedelta(days=1)
        return str(self.epoch + span).removesuffix(" 00:00:00")

    def _unescaped(self, text: str) -> str:
        if self.is_version_1 or "_x" not in text:
            return text
        pieces = re.split(r"_x((?:[\dA-Ca-cEFef][\dA-Fa-f]|[Dd][0-7])[\dA-Fa-f]{2})_", text)
        pieces[1::2] = (bytes.fromhex(code).decode("utf-16-be") for code in pieces[1::2])
        return "".join(pieces)


def _from_iso(text: str) -> str:
    """A cell that holds its date, time or duration as text, as in a strict workbook."""
    if text.startswith("PT"):
        seconds = {"H": 3600, "M": 60, "S": 1}
        parts = re.findall(r"([\d.]+)([HMS])", text)
        return str(timedelta(seconds=sum(float(count) * seconds[unit] for count, unit in parts)))
    text = re.sub(r"(\.\d{3})\d+", r"\1", text).removesuffix("Z")
    if "-" not in text:
        return str(time.fromisoformat(text))
    return str(datetime.fromisoformat(text)).removesuffix(" 00:00:00")


def _spread(rows: Mapping[int, list[str]], last_row: int, merged: str) -> None:
    """Down the first column of a merged range, into the rows that hold anything."""
    numbers, at = [int(number) for number in re.findall(r"\d+", merged)], _column(merged) - 1
    first = rows.get(numbers[0], [])
    for number in range(numbers[0] + 1, min(numbers[-1], last_row) + 1):
        if any(first) and len(first) > at and any(cells := rows.get(number, [])):
            cells += [""] * (at + 1 - len(cells))
            cells[at] = first[at]


def _column(reference: str) -> int:
    column = 0
    for letter in reference.partition(":")[0].rstrip("0123456789"):
        column = column * 26 + ord(letter) - ord("A") + 1
    return column


def _text(item: ElementTree.Element) -> str:
    runs = (*item.iterfind("{*}t"), *item.iterfind("{*}r/{*}t"))
    return "".join(run.text or "" for run in runs)
