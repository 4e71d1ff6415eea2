"""Dates and times as people and spreadsheets spell them."""

import re
from datetime import date, datetime, time

from snakemake_filecontract.findings import quote
from snakemake_filecontract.reading.fault import Fault

ORDERS = ("dmy", "mdy", "ymd")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_DATE = re.compile(
    r"""(?P<y>\d{4})(?P<mark>[-/.]|(?=\d{4}$))(?P<m>\d\d?)(?P=mark)(?P<d>\d\d?)
    | (?P<first>\d\d?)(?P<between>[-/.])(?P<second>\d\d?)(?P=between)(?P<year>\d\d(\d\d)?)
    | (?P<day>\d\d?)\.?[ -](?P<name>[a-z]{3,9})\.?[ ,-]+(?P<year2>\d\d(\d\d)?)
    | (?P<name2>[a-z]{3,9})\.?\ (?P<day2>\d\d?),?\ (?P<year3>\d\d(\d\d)?)""",
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)
_TIME = re.compile(
    r"(?:T|,? +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,6})0*)?)?[ \u202f]?([AP]M)? ?"
    r"(Z|UTC|[+-]\d\d(?::?\d\d)?)?",
    re.ASCII | re.IGNORECASE,
)
# Excel puts these in the last century and POSIX in this one. On the others they agree.
_DISPUTED_YEARS = range(30, 69)


class DateColumn:
    """The dates of one column, which has one order of day and month."""

    def __init__(self, order: str, earliest_year: int | None) -> None:
        self._order, self._earliest_year = order, earliest_year
        self._examples: dict[str, str] = {}

    def read(self, text: str) -> datetime | None:
        """None if it is not spelled like a date. Raises ValueError if there is no such day."""
        day = _DATE.match(text)
        clock = day and _TIME.fullmatch(text, day.end())
        if not day or not (clock or day.end() == len(text)):
            return None
        return datetime.combine(self._day(day, text), _clock(clock) if clock else time())

    def _day(self, found: re.Match[str], text: str) -> date:
        if found["y"]:
            return date(int(found["y"]), int(found["m"]), int(found["d"]))
        first = found["first"] or found["day"] or found["day2"]
        last = found["year"] or found["year2"] or found["year3"]
        if self._order == "ymd" and len(last) == 2 and not found["name2"]:
            first, last = last, first
        elif found["first"] and not self._order and len(last) == 2:
            remedy = "Set `date_order: dmy`, `date_order: mdy` or `date_order: ymd`."
            raise _ambiguous(text, remedy)
        year = self._year(last, text)
        if name := found["name"] or found["name2"]:
            month = [month.startswith(name.lower()) for month in _MONTHS].index(True) + 1
            return date(year, month, int(first))
        one, two = int(first), int(found["second"])
        if self._order == "ymd" and len(last) == 4:
            raise ValueError(text)
        if self._order or one == two:
            return date(year, one, two) if self._order == "mdy" else date(year, two, one)
        if max(one, two) <= 12:
            raise _ambiguous(text, "Set `date_order: dmy` or `date_order: mdy`.")
        day = date(year, min(one, two), max(one, two))
        self._require_one_order("day" if one > two else "month", text)
        return day

    def _require_one_order(self, leading: str, text: str) -> None:
        earlier, example = next(iter(self._examples.items()), (leading, text))
        if leading != earlier:
            expected = f"the {earlier} first, as in {quote(example)} in the same column"
            remedy = "A spreadsheet may have turned some dates round. Export the column again."
            raise Fault("BAD_CELL", expected, quote(text), remedy)
        self._examples[earlier] = example

    def _year(self, digits: str, text: str) -> int:
        if len(digits) == 4:
            return int(digits)
        if self._earliest_year is None and int(digits) in _DISPUTED_YEARS:
            remedy = f"For 19{digits} set `earliest_year: 1930`; for 20{digits}, 1970."
            raise _ambiguous(text, remedy)
        earliest = self._earliest_year or 1930
        return earliest + (int(digits) - earliest) % 100


def _ambiguous(text: str, remedy: str) -> Fault:
    return Fault("BAD_CELL", "a date that can be read in one way", quote(text), remedy)


def _clock(found: re.Match[str]) -> time:
    hour, minute, second, fraction, half, zone = found.groups("")
    if half:
        if not 1 <= int(hour) <= 12:
            raise ValueError(hour)
        hour = str(int(hour) % 12 + 12 * (half.upper() == "PM"))
    zone = "Z" if zone.isalpha() else zone
    return time.fromisoformat(f"{hour:0>2}:{minute}:{second or '00'}.{fraction:0<6}{zone}")
