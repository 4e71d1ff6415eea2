"""The types of a table's cells. Nothing is rounded, and what is ambiguous is refused."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cached_property, lru_cache
from math import isfinite
from typing import Any, Self

from snakemake_filecontract.findings import quote
from snakemake_filecontract.reading.dates import ORDERS, DateColumn
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.options import InvalidOption, as_list

TYPES = ("string", "integer", "decimal", "float", "boolean", "date", "timestamp")
MOST_DIGITS = 38
_SIGN = r"^[^\d\s%()+,.-][^\d%()+,-]*$"
OPTIONS: dict[str, dict[str, Any]] = {
    "decimal_mark": {"description": "the mark before a fraction", "enum": [".", ","]},
    "thousands_mark": {"description": "the mark between thousands", "enum": [",", ".", " ", "'"]},
    "date_order": {"description": "the order in dates such as 01/02/2024", "enum": [*ORDERS]},
    "earliest_year": {
        "description": "the first of the hundred years that two digits stand for",
        "type": "integer",
        "minimum": 1000,
        "maximum": 9900,
    },
    "percent": {"description": "12.5% as 0.125, or as 12.5", "enum": ["fraction", "number"]},
    "currency": {
        "description": "signs or codes beside amounts, such as $",
        "type": ["array", "string"],
        "items": {"type": "string", "pattern": _SIGN},
        "pattern": _SIGN,
    },
    "no_value": {
        "description": "markers for no value, such as NA",
        "type": ["array", "string"],
        "items": {"type": "string"},
    },
}

BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0"), False),
}
_NOT_FINITE = re.compile(r"[+-]?(?:nan|inf|infinity)", re.IGNORECASE)
_MARKERS = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "--", ".", "?", "\\n"}
_CURRENCY = re.compile(r"[A-Z]{0,2}[$£¥€₹₩₽₺₪]|(?<![A-Za-z])[A-Z]{3}(?![A-Za-z])")
_AROUND_A_NUMBER = "$£¥€₹₩₽₺₪% \xa0\u202f"


Units = dict[str, tuple[object, str]]
"""What a column's first numbers had by way of a unit, each with its cell."""


class FaultyCell(str):
    """A cell of a workbook that shows this text, and yet holds no value of its own."""

    reason: tuple[str, str, str]

    def __new__(cls, text: str, expected: str, found: str, remedy: str) -> Self:
        cell = super().__new__(cls, text)
        cell.reason = expected, found, remedy
        return cell

    def fault(self, line: int | None = None, column: str | None = None) -> Fault:
        return Fault("BAD_CELL", *self.reason, line, column)


@dataclass(frozen=True)
class Notation:
    """How one table spells its numbers, dates and gaps."""

    decimal_mark: str = "."
    thousands_mark: str = ""
    date_order: str = ""
    no_value: frozenset[str] = frozenset()
    earliest_year: int | None = None
    percent: str = ""
    currency: tuple[str, ...] = ()

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        thousands = options.get("thousands_mark", "")
        decimal = options.get("decimal_mark", "," if thousands == "." else ".")
        if thousands == decimal:
            found, remedy = f"{decimal!r} for both", "Set `decimal_mark` to the other."
            raise InvalidOption("two different marks", found, remedy, "thousands_mark")
        markers = frozenset(marker.strip() for marker in as_list(options.get("no_value")))
        return cls(
            decimal,
            thousands,
            options.get("date_order", ""),
            markers,
            options.get("earliest_year"),
            options.get("percent", ""),
            tuple(sorted(map(str.strip, as_list(options.get("currency"))), key=len, reverse=True)),
        )

    def parser(self, kind: str, units: Units | None = None) -> Callable[[str], Any]:
        """For one column, whose cells must agree on their order of dates and on their unit.

        It takes a cell without its padding, gives None for no value, and may raise Fault.
        `units` is shared by the parsers of a column that is spelled in several notations.
        """
        convert = getattr(_Column(self, {} if units is None else units), f"_{kind}")
        gaps = set() if kind == "string" else {"", *self.no_value}

        def parse(text: str) -> Any:
            if type(text) is FaultyCell:
                raise text.fault()
            return None if text in gaps else convert(text)

        return parse

    @cached_property
    def amount(self) -> Callable[[str], float | None]:
        """Roughly the number in a cell, whatever its unit: enough to tell whether rows add up."""
        marks = {ord(mark): None for mark in ",.' \xa0\u202f"}
        plain = marks | {ord(self.decimal_mark): ".", ord("\u2212"): "-", ord("("): "-"}
        plain |= dict.fromkeys(map(ord, _AROUND_A_NUMBER + ")"))
        shape = re.compile(rf"(?:[^.,]|[{self.decimal_mark}]|[.,](?=\d\d\d(?!\d)))*")

        @lru_cache(maxsize=1 << 16)
        def amount(text: str) -> float | None:
            if len(text) > 60 or "_" in text or text in self.no_value:
                return None
            for sign in self.currency:
                text = text.replace(sign, "")
            try:
                number = float(text.translate(plain))
            except ValueError:
                return None
            return number if isfinite(number) and shape.fullmatch(text) else None

        return amount

    @cached_property
    def number_pattern(self) -> re.Pattern[str]:
        mark = "[ \xa0\u202f]" if self.thousands_mark == " " else re.escape(self.thousands_mark)
        grouped = rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}})+|" if self.thousands_mark else ""
        point = re.escape(self.decimal_mark)
        return re.compile(
            rf"([+\u2212-]?)(?={point}?\d)({grouped}\d*)(?:{point}(\d*))?([eE][+-]?\d{{1,4}})?",
            re.ASCII,
        )


class _Column:
    def __init__(self, notation: Notation, units: Units) -> None:
        self._notation = notation
        self._dates = DateColumn(notation.date_order, notation.earliest_year)
        self._first = units

    def _number(self, text: str, expected: str) -> Decimal:
        notation = self._notation
        bare, unit = (
            self._without_unit(text) if notation.percent or notation.currency else (text, "")
        )
        found = notation.number_pattern.fullmatch(bare)
        if not found:
            raise self._misfit(expected, text, _number_remedy(bare, notation))
        sign, whole, fraction, exponent = found.groups("")
        whole = re.sub(r"\D", "", whole) if notation.thousands_mark else whole
        power = int(exponent[1:] or 0) - 2 * (unit == "%" and notation.percent == "fraction")
        number = Decimal(f"{'' if sign in '+' else '-'}{whole}.{fraction}e{power}")
        # Beside 12.5%, a bare 0.5 may be a half or half a per cent.
        if notation.percent and number:
            self._require_alike("percent sign", unit == "%", text)
        if unit not in ("", "%"):
            self._require_alike("currency", unit, text)
        return number

    def _without_unit(self, text: str) -> tuple[str, str]:
        sign, bare = "", text
        if text[0] == "(" and text[-1] == ")":  # As accountants write a negative amount.
            sign, bare = "-", text[1:-1]
        elif text[0] in "+-\u2212":
            sign, bare = text[0], text[1:]
        for unit in (*self._notation.currency, *["%"] * bool(self._notation.percent)):
            if bare.endswith(unit):
                return sign + bare.removesuffix(unit).strip(), unit
            if bare.startswith(unit):
                rest = bare.removeprefix(unit).strip()
                return sign + re.sub(r"^\((.*)\)$", r"-\1", rest), unit
        return sign + bare, ""

    def _require_alike(self, trait: str, value: object, text: str) -> None:
        first, example = self._first.setdefault(trait, (value, text))
        if value != first:
            expected = f"a number in the unit of {quote(example)}, in the same column"
            raise self._misfit(expected, text, f"Give the whole column one {trait}, or none.")

    def _string(self, text: str) -> str:
        return text

    def _integer(self, text: str) -> int:
        if len(text) < 19 and text.isascii() and text.isdigit() and not self._notation.percent:
            return int(text)
        number = self._number(text, "an integer")
        grouped = re.fullmatch(r"[^\d.,]*[1-9]\d{0,2}([.,])\d{3}\D*", text)
        if grouped and not self._notation.thousands_mark:
            remedy = f'If it is grouped in thousands, set `thousands_mark: "{grouped[1]}"`.'
            raise self._misfit("an integer", text, remedy)
        if number != number.to_integral_value():
            raise self._misfit("an integer", text, "Correct it, or make the column a `decimal`.")
        if not -(2**63) <= number < 2**63:
            raise self._misfit("an integer of 64 bits", text, "Make the column a `decimal`.")
        return int(number)

    def _decimal(self, text: str) -> Decimal:
        number = self._number(text, "a decimal number")
        if max(number.adjusted() + 1, 0) + scale_of(number) > MOST_DIGITS:
            raise self._misfit(f"at most {MOST_DIGITS} digits", text, "Make the column a `float`.")
        return number

    def _float(self, text: str) -> float:
        if _NOT_FINITE.fullmatch(text):
            return float(text)
        value = float(self._number(text, "a number"))
        if abs(value) == float("inf"):
            raise self._misfit("a number that fits 64 bits", text, "Make the column a `string`.")
        return value

    def _boolean(self, text: str) -> bool:
        if (value := BOOLEANS.get(text.lower())) is None:
            raise self._misfit("true or false, yes or no, 1 or 0", text)
        return value

    def _date(self, text: str) -> date:
        value = self._moment(text, "a date, such as 2024-01-31")
        if value.timetz() != time():
            raise self._misfit("a date with no time", text, "Make the column a `timestamp`.")
        return value.date()

    def _timestamp(self, text: str) -> datetime:
        """With an offset, it is given in UTC; without one, as it stands."""
        expected = "a timestamp, such as 2024-01-31 14:30:00, to at most microseconds"
        value = self._moment(text, expected)
        try:
            return value.astimezone(UTC) if value.tzinfo else value
        except OverflowError:
            raise self._misfit(expected, text) from None

    def _moment(self, text: str, expected: str) -> datetime:
        try:
            if moment := self._dates.read(text):
                return moment
        except ValueError:
            raise self._misfit(expected, text, "Correct it, or check `date_order`.") from None
        serial = "It looks like a spreadsheet's day count: format the column as dates and save."
        raise self._misfit(expected, text, serial if re.fullmatch(r"\d{5}([.,]\d+)?", text) else "")

    @staticmethod
    def _misfit(expected: str, text: str, remedy: str = "") -> Fault:
        if re.fullmatch(r"#[A-Z/0]+[!?]", text):
            remedy = f'That is a spreadsheet\'s error. Correct it, or set `no_value: ["{text}"]`.'
        elif text.lower() in _MARKERS:
            remedy = f'If that stands for no value, set `no_value: ["{text}"]`.'
        remedy = remedy or "Correct the cell, or the type of its column."
        return Fault("BAD_CELL", expected, quote(text), remedy)


def scale_of(number: Decimal) -> int:
    """The digits after the point, as written."""
    return max(0, -int(number.as_tuple().exponent))


def _number_remedy(text: str, notation: Notation) -> str:
    unit = re.search("%", text) or _CURRENCY.search(text)
    bare = text.replace(unit[0], "", 1).strip("() \xa0\u202f") if unit else ""
    if unit and re.fullmatch(r"[+\u2212-]?[\d.,' \xa0\u202f]*\d", bare):
        option = f'`currency: "{unit[0]}"`'
        if unit[0] == "%":
            option = "`percent: fraction` to read 50% as 0.5, or `percent: number` to read it as 50"
        more = "" if notation.number_pattern.fullmatch(bare) else _number_remedy(bare, notation)
        return f"Set {option}. {more}".strip()
    digits = text.lstrip("+-\u2212")
    for pattern, remedy in (
        (r"0([.,])\d+", 'If that is a fraction, set `decimal_mark: "{0}"`.'),
        (r"[1-9]\d{0,2}([.,])\d{3}", 'Set `thousands_mark: "{0}"` or `decimal_mark: "{0}"`.'),
        (r"\d{1,3}([.,' \xa0\u202f])\d{3}(?:\1\d{3})*(?:[.,]\d+)?", 'Set `thousands_mark: "{0}"`.'),
        (r"\d*([.,])\d+(?:[eE][+-]?\d+)?", 'If that is a fraction, set `decimal_mark: "{0}"`.'),
        (r"(\([\d.,]+\)|[\d.,]+-)", "Write a negative number with a minus sign before it."),
    ):
        if found := re.fullmatch(pattern, digits, re.ASCII):
            return remedy.format(found[1].strip() or " ")
    if any(char.isdigit() and not char.isascii() for char in text):
        return "Write it with the digits 0 to 9."
    return ""
