"""A range for a count, as several checks take it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from snakemake_filecontract.checks.base import Candidate
from snakemake_filecontract.findings import Finding, counted
from snakemake_filecontract.reading.options import InvalidOption


def count_options(suffix: str = "") -> dict[str, dict[str, Any]]:
    count = {"description": "a count of 0 or more", "type": "integer", "minimum": 0}
    return {f"min{suffix}": count, f"max{suffix}": count}


@dataclass(frozen=True)
class Bounds:
    least: int = 0
    most: int | None = None

    @classmethod
    def from_options(cls, options: Mapping[str, Any] | None, suffix: str = "") -> Self:
        least, most = ((options or {}).get(f"{end}{suffix}") for end in ("min", "max"))
        if most is not None and (least or 0) > most:
            expected = f"`min{suffix}` no larger than `max{suffix}`"
            raise InvalidOption(expected, f"{least:,} and {most:,}", "Swap them.", f"min{suffix}")
        return cls(int(least or 0), most and int(most))

    def check(self, candidate: Candidate, code: str, count: int, noun: str) -> Iterator[Finding]:
        if count < self.least:
            limit = f"at least {counted(self.least, noun)}"
        elif self.most is not None and count > self.most:
            limit = f"at most {counted(self.most, noun)}"
        else:
            return
        if self.least == self.most:
            limit = counted(self.least, noun)
        remedy = "Check the job's input and log. If the result is right, widen the range."
        yield candidate.finding(code, limit, counted(count, noun), remedy)
