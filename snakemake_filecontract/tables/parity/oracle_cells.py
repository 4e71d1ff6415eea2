"""The oracle's own way from a cell's text to its value, as the JSON that the protocol asks for."""

import re
from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta
from fractions import Fraction
from functools import lru_cache
from json.encoder import encode_basestring
from math import isfinite
from typing import Any

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(r"(?:t|,? +)(\d+):(\d+)(?::(\d+)(?:[.,](\d+))?)?\s?([ap]m)? ?(.*)")


def converter(column: Mapping[str, Any], options: Mapping[str, Any]) -> Callable[[str], str]:
    """It raises ValueError if the cell is not of the column's type."""
    if column["type"] == "string":
        return encode_basestring
    gaps = {"", *listed(options, "no_value")}
    convert: Callable[[str], str] = getattr(_Cells(column, options), f"to_{column['type']}")

    @lru_cache(maxsize=1 << 16)
    def to_json(text: str) -> str:
        return "null" if text in gaps else convert(text)

    return to_json


def listed(options: Mapping[str, Any], name: str) -> list[str]:
    value = options.get(name, [])
    return [item.strip() for item in ([value] if isinstance(value, str) else value)]


def spelled(number: Fraction, least_scale: int) -> str:
    scale = least_scale
    while (units := number * 10**scale).denominator != 1:
        scale += 1
    digits = str(abs(units.numerator)).zfill(scale + 1)
    return "-" * (number < 0) + (f"{digits[:-scale]}.{digits[-scale:]}" if scale else digits)


def decimal_point(options: Mapping[str, Any]) -> str:
    return str(options.get("decimal_mark", "," if options.get("thousands_mark") == "." else "."))


class _Cells:
    def __init__(self, column: Mapping[str, Any], options: Mapping[str, Any]) -> None:
        self._scale: int = column.get("scale", 0)
        self._order = options.get("date_order")
        thousands = options.get("thousands_mark", "")
        point = decimal_point(options)
        dropped = " \xa0\u202f" if thousands == " " else thousands
        self._plain = str.maketrans(f"{point}\u2212", ".-", dropped)
        self._signs = sorted(listed(options, "currency"), key=len, reverse=True)
        self._percent = options.get("percent")
        self._earliest_year = options.get("earliest_year", 1930)

    def _bare(self, text: str) -> str:
        """As Python spells numbers."""
        if not (self._signs or self._percent):
            return text.translate(self._plain)
        for sign in self._signs:
            text = text.replace(sign, "")
        bare = "".join(text.translate(self._plain).replace("(", "-").split()).replace(")", "")
        if "%" in bare and self._percent == "fraction":
            digits, _, power = bare.replace("%", "").lower().partition("e")
            return f"{digits}e{int(power or 0) - 2}"
        return bare.replace("%", "") if self._percent else bare

    def to_integer(self, text: str) -> str:
        if text.isdecimal():
            return str(int(text))
        number = Fraction(self._bare(text))
        if number.denominator != 1:
            raise ValueError(text)
        return str(number.numerator)

    def to_decimal(self, text: str) -> str:
        # If the canonical table has lost digits, they are spelled here, and so differ.
        return f'"{spelled(Fraction(self._bare(text)), self._scale)}"'

    def to_float(self, text: str) -> str:
        number = float(self._bare(text))
        return repr(number) if isfinite(number) else f'"{number}"'

    def to_boolean(self, text: str) -> str:
        if text[0] not in "tTyY1fFnN0":
            raise ValueError(text)
        return "true" if text[0] in "tTyY1" else "false"

    def to_date(self, text: str) -> str:
        return f'"{self._moment(text).date()}"'

    def to_timestamp(self, text: str) -> str:
        return f'"{self._moment(text).isoformat(timespec="microseconds")}"'

    def _moment(self, text: str) -> datetime:
        text = text.lower()
        clock = _CLOCK.search(text)
        day = self._day(text[: clock.start()] if clock else text)
        moment = datetime(day.year, day.month, day.day)
        if not clock:
            return moment
        hour, minute, second, fraction, half, zone = clock.groups("")
        moment += timedelta(
            hours=int(hour) % 12 + (12 if half == "pm" else 0) if half else int(hour),
            minutes=int(minute),
            seconds=int(second or 0),
            microseconds=int(fraction.ljust(6, "0")[:6]),
        )
        if zone[:1] in ("+", "-"):
            offset = timedelta(hours=int(zone[1:3]), minutes=int(zone[3:].lstrip(":") or 0))
            moment += -offset if zone[0] == "+" else offset
        return moment

    def _day(self, text: str) -> date:
        parts = (
            [text[:4], text[4:6], text[6:]] if text.isdigit() else re.findall(r"\d+|[a-z]+", text)
        )
        numbers = [part for part in parts if part.isdigit()]
        is_short = len(numbers[-1]) < 4 and parts[0].isdigit()
        if len(numbers[0]) == 4 or (self._order == "ymd" and is_short):
            year, *others = numbers
            others.reverse()
        else:
            *others, year = numbers
            if self._order == "mdy" or (not self._order and int(others[-1]) > 12):
                others.reverse()
        months = [_MONTHS.index(part[:3]) + 1 for part in parts if part.isalpha()]
        day, month = *map(int, others), *months
        century = 0
        while len(year) < 4 and century + int(year) < self._earliest_year:
            century += 100
        return date(century + int(year), month, day)
