"""A range for a count, as several checks take it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from snakemake_filecontract.checks.base import FILE_NAME, Candidate
from snakemake_filecontract.findings import Finding, counted, quote
from snakemake_filecontract.reading.options import InvalidOption


def count_options(suffix: str = "") -> dict[str, dict[str, Any]]:
    count = {"description": "a count of 0 or more", "type": "integer", "minimum": 0}
    return {f"min{suffix}": count, f"max{suffix}": count}


def size_in_bytes(size: object, option: str) -> int:
    from humanfriendly import InvalidSize, parse_size

    try:
        # The library would read "5 bananas" as 5 bytes.
        if not re.fullmatch(r"[\d.]+ ?(?:[kmgtp]i?b?|b|bytes?)?", str(size), re.IGNORECASE):
            raise InvalidSize
        return int(parse_size(str(size)))
    except (InvalidSize, ValueError):
        expected = "a size, such as 500, 10 kB or 1.5 GiB"
        raise InvalidOption(expected, quote(size), "Correct the value.", option) from None


@dataclass(frozen=True)
class Bounds:
    least: int = 0
    most: int | None = None
    suffix: str = ""
    """What follows `min` and `max` in the names of its options."""

    @classmethod
    def from_options(cls, options: Mapping[str, Any] | None, suffix: str = "") -> Self:
        least, most = ((options or {}).get(f"{end}{suffix}") for end in ("min", "max"))
        if most is not None and (least or 0) > most:
            expected = f"`min{suffix}` no larger than `max{suffix}`"
            raise InvalidOption(expected, f"{least:,} and {most:,}", "Swap them.", f"min{suffix}")
        return cls(int(least or 0), most and int(most), suffix)

    def check(self, candidate: Candidate, code: str, count: int, noun: str) -> Iterator[Finding]:
        if count < self.least:
            end, limit = "min", f"at least {counted(self.least, noun)}"
        elif self.most is not None and count > self.most:
            end, limit = "max", f"at most {counted(self.most, noun)}"
        else:
            return
        if self.least == self.most:
            limit = counted(self.least, noun)
        option = f"{end}{self.suffix}: {count}"
        if noun == "line" and self.least == self.most:
            option = f"lines: {count}"
        remedy = f"Check the job's input and log. If it is right, write `{option}` in {FILE_NAME}."
        yield candidate.finding(code, limit, counted(count, noun), remedy)
