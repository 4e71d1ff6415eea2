"""The types of a table's cells. Nothing is rounded, and what is ambiguous is refused."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cached_property
from typing import Any, Self

from snakemake_filecontract.findings import quote
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.options import InvalidOption, as_list

TYPES = ("string", "integer", "decimal", "float", "boolean", "date", "timestamp")
MOST_DIGITS = 38
OPTIONS: dict[str, dict[str, Any]] = {
    "decimal_mark": {"description": "the mark before a fraction", "enum": [".", ","]},
    "thousands_mark": {"description": "the mark between thousands", "enum": [",", ".", " ", "'"]},
    "date_order": {"description": "the order in dates such as 01/02/2024", "enum": ["dmy", "mdy"]},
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
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_NOT_FINITE = re.compile(r"[+-]?(?:nan|inf|infinity)", re.IGNORECASE)
_MARKERS = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "--", ".", "?", "\\n"}
_DATE = re.compile(
    r"""(?P<y>\d{4})(?P<mark>[-/.]|(?=\d{4}$))(?P<m>\d\d?)(?P=mark)(?P<d>\d\d?)
    | (?P<first>\d\d?)(?P<between>[-/.])(?P<second>\d\d?)(?P=between)(?P<year>\d{4})
    | (?P<day>\d\d?)\.?[ -](?P<name>[a-z]{3,9})\.?[ ,-]+(?P<year2>\d{4})
    | (?P<name2>[a-z]{3,9})\.?\ (?P<day2>\d\d?),?\ (?P<year3>\d{4})""",
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)
_TIME = re.compile(
    r"(?:T|,? +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,6})0*)?)?[ \u202f]?([AP]M)? ?"
    r"(Z|UTC|[+-]\d\d(?::?\d\d)?)?",
    re.ASCII | re.IGNORECASE,
)


@dataclass(frozen=True)
class Notation:
    """How one table spells its numbers, dates and gaps."""

    decimal_mark: str = "."
    thousands_mark: str = ""
    date_order: str = ""
    no_value: frozenset[str] = frozenset()

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        thousands = options.get("thousands_mark", "")
        decimal = options.get("decimal_mark", "," if thousands == "." else ".")
        if thousands == decimal:
            found, remedy = f"{decimal!r} for both", "Set `decimal_mark` to the other."
            raise InvalidOption("two different marks", found, remedy, "thousands_mark")
        markers = frozenset(marker.strip() for marker in as_list(options.get("no_value")))
        return cls(decimal, thousands, options.get("date_order", ""), markers)

    def parser(self, kind: str) -> Callable[[str], Any]:
        """It takes a cell without its padding, gives None for no value, and may raise Fault."""
        parse = getattr(self, f"_{kind}")
        gaps = set() if kind == "string" else {"", *self.no_value}
        return lambda text: None if text in gaps else parse(text)

    @cached_property
    def _number_pattern(self) -> re.Pattern[str]:
        mark = "[ \xa0\u202f]" if self.thousands_mark == " " else re.escape(self.thousands_mark)
        grouped = rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}})+|" if self.thousands_mark else ""
        point = re.escape(self.decimal_mark)
        return re.compile(
            rf"([+\u2212-]?)(?={point}?\d)({grouped}\d*)(?:{point}(\d*))?([eE][+-]?\d{{1,4}})?",
            re.ASCII,
        )

    def _number(self, text: str, expected: str) -> Decimal:
        found = self._number_pattern.fullmatch(text)
        if not found:
            raise self._misfit(expected, text, _number_remedy(text))
        sign, whole, fraction, exponent = found.groups("")
        whole = re.sub(r"\D", "", whole) if self.thousands_mark else whole
        return Decimal(f"{'' if sign in '+' else '-'}{whole}.{fraction}{exponent}")

    def _string(self, text: str) -> str:
        return text

    def _integer(self, text: str) -> int:
        if len(text) < 19 and text.isascii() and text.isdigit():
            return int(text)
        number = self._number(text, "an integer")
        if not self.thousands_mark and re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", text):
            remedy = f'If it is grouped in thousands, set `thousands_mark: "{text[-4]}"`.'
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
        day = _DATE.match(text)
        clock = day and _TIME.fullmatch(text, day.end())
        try:
            if day and (clock or day.end() == len(text)):
                return datetime.combine(self._day(day, text), _clock(clock) if clock else time())
        except ValueError:
            raise self._misfit(expected, text, "Correct it, or check `date_order`.") from None
        serial = "It looks like a spreadsheet's day count: format the column as dates and save."
        raise self._misfit(expected, text, serial if re.fullmatch(r"\d{5}([.,]\d+)?", text) else "")

    def _day(self, found: re.Match[str], text: str) -> date:
        if found["y"]:
            return date(int(found["y"]), int(found["m"]), int(found["d"]))
        year = int(found["year"] or found["year2"] or found["year3"])
        if name := found["name"] or found["name2"]:
            month = [month.startswith(name.lower()) for month in _MONTHS].index(True) + 1
            return date(year, month, int(found["day"] or found["day2"]))
        first, second = int(found["first"]), int(found["second"])
        order = self.date_order or ("dmy" if first > 12 or first == second else "")
        order = order or ("mdy" if second > 12 else "")
        if not order:
            remedy = "Set `date_order: dmy` or `date_order: mdy`."
            raise self._misfit("a date that can be read in one way", text, remedy)
        return date(year, second, first) if order == "dmy" else date(year, first, second)

    @staticmethod
    def _misfit(expected: str, text: str, remedy: str = "") -> Fault:
        if text.lower() in _MARKERS:
            remedy = f'If that stands for no value, set `no_value: ["{text}"]`.'
        remedy = remedy or "Correct the cell, or the type of its column."
        return Fault("BAD_CELL", expected, quote(text), remedy)


def scale_of(number: Decimal) -> int:
    """The digits after the point, as written."""
    return max(0, -int(number.as_tuple().exponent))


def _clock(found: re.Match[str]) -> time:
    hour, minute, second, fraction, half, zone = found.groups("")
    if half:
        if not 1 <= int(hour) <= 12:
            raise ValueError(hour)
        hour = str(int(hour) % 12 + 12 * (half.upper() == "PM"))
    zone = "Z" if zone.isalpha() else zone
    return time.fromisoformat(f"{hour:0>2}:{minute}:{second or '00'}.{fraction:0<6}{zone}")


def _number_remedy(text: str) -> str:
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
