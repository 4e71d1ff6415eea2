"""Comparing an implementation's rows with the oracle's, one by one and in constant memory."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from snakemake_filecontract.findings import quote
from snakemake_filecontract.reading.streams import LONGEST_LINE
from snakemake_filecontract.tables.options import ROW, SOURCE
from snakemake_filecontract.tables.parity.implementations import failed

_DECODER = json.JSONDecoder(parse_float=Decimal)


@dataclass(frozen=True)
class Mismatch:
    source: str
    row: int
    column: str | None
    """None if the whole row is missing, or one too many."""
    oracle: str
    implementation: str


def _instant(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


# What makes two spellings of one value equal. A type that is not here has one spelling.
_MEANINGS: dict[str, Callable[[Any], object]] = {
    "integer": Decimal,
    "decimal": Decimal,
    "float": lambda value: repr(float(value)),
    "date": date.fromisoformat,
    "timestamp": _instant,
}


def _same(kind: str, expected: Any, found: Any) -> bool:
    if type(expected) is type(found) and expected == found:
        return True
    if kind not in _MEANINGS or expected is None or found is None or isinstance(found, bool):
        return False
    try:
        return _MEANINGS[kind](expected) == _MEANINGS[kind](found)
    except (ValueError, TypeError, ArithmeticError):
        return False


class _Rows:
    def __init__(self, file: BinaryIO, order: Mapping[str, int]) -> None:
        self._lines = filter(bytes.strip, iter(partial(file.readline, LONGEST_LINE), b""))
        self._order = order
        self.count = 0
        self.advance()

    def advance(self) -> None:
        self.line = next(self._lines, b"")
        self.count += 1

    def parsed(self) -> tuple[tuple[int, int], dict[str, Any]]:
        """The row's place in the order that the protocol asks for, and its cells."""
        if not self.line:
            return (len(self._order), 0), {}
        try:
            row = _DECODER.decode(self.line.decode())
            return (self._order[row[SOURCE]], int(row[ROW])), row
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            expected = f"a JSON object with {ROW}, and with a {SOURCE} that the request names"
            raise failed(expected, quote(self.line.decode(errors="replace")), self.count) from error


def differences(
    oracle: Path, other: Path, sources: Sequence[str], kinds: Mapping[str, str]
) -> Iterator[Mismatch]:
    """`kinds` has the type of each alias. Raises Fault at a line that is no row."""
    order = {name: index for index, name in enumerate(sources)}
    with oracle.open("rb") as first, other.open("rb") as second:
        ours, theirs = _Rows(first, order), _Rows(second, order)
        while ours.line or theirs.line:
            if ours.line != theirs.line:
                (place, expected), (their_place, found) = ours.parsed(), theirs.parsed()
                if place < their_place:
                    yield Mismatch(expected[SOURCE], place[1], None, "this row", "no such row")
                    ours.advance()
                    continue
                if their_place < place:
                    surplus = "one row too many: a duplicate, or out of order"
                    yield Mismatch(found[SOURCE], their_place[1], None, "no more of it", surplus)
                    theirs.advance()
                    continue
                for alias, kind in kinds.items():
                    if alias not in found or not _same(kind, expected[alias], found[alias]):
                        shown = _shown(expected, alias), _shown(found, alias)
                        yield Mismatch(expected[SOURCE], place[1], alias, *shown)
            ours.advance()
            theirs.advance()


def _shown(row: Mapping[str, Any], alias: str) -> str:
    value = row.get(alias)
    if value is None:
        return "null" if alias in row else "no such column"
    return str(value) if isinstance(value, Decimal) else quote(value)
