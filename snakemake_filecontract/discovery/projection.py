"""From accepted records to targets. No combination is formed that no record authorises."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from snakemake_filecontract.discovery.manifest import Record
from snakemake_filecontract.findings import Finding, Refusal, quote
from snakemake_filecontract.patterns import fill, wildcards_in
from snakemake_filecontract.reading.settings_file import nearest
from snakemake_filecontract.reading.table import folded


def by_sample(records: Iterable[Record]) -> dict[str, list[Record]]:
    groups: dict[str, list[Record]] = {}
    for record in records:
        groups.setdefault(record.sample, []).append(record)
    return groups


class Accepted:
    """The accepted samples that are not excluded, in the order of the registry."""

    def __init__(self, records: Iterable[Record], exclude: Collection[str] = ()) -> None:
        self.records = tuple(record for record in records if record.sample not in exclude)
        self._by_sample = by_sample(self.records)

    @property
    def samples(self) -> list[str]:
        return list(self._by_sample)

    def of(self, sample: str) -> "Accepted":
        """One sample alone, such as to expand a pattern over its lanes."""
        if sample not in self._by_sample:
            remedy = "Register it, and see that it is neither rejected nor excluded."
            raise Refusal(
                Finding("NOT_ACCEPTED", sample, "an accepted sample", quote(sample), remedy)
            )
        return Accepted(self._by_sample[sample])

    def files(self, sample: str, unit: str | None = None, column: str | None = None) -> list[str]:
        """A sample's sources, row by row, each file followed by its mate."""
        records = [record for record in self.of(sample).records if unit in (None, record.unit)]
        if not records:
            expected, remedy = f"a unit of {quote(sample)}", "Expand targets from the records."
            raise Refusal(Finding("NOT_ACCEPTED", sample, expected, quote(unit), remedy))
        wanted = column and _column(column, tuple(records[0].columns), column)
        return [s.path for record in records for s in record.files if wanted in (None, s.column)]

    def expand(self, patterns: str | Path | Iterable[str | Path], **more: object) -> list[str]:
        """Fill {sample}, {unit} and other columns from each record; each path comes once.

        Other wildcards take their values from the keywords, as in Snakemake's `expand`.
        """
        texts = [str(patterns)] if isinstance(patterns, str | Path) else list(map(str, patterns))
        if taken := more.keys() & {"sample", "unit"}:
            remedy = "Use .of(sample) to narrow the records."
            found = f"the keyword {min(taken)}"
            raise Refusal(
                Finding("NOT_ACCEPTED", texts[0], "values from the records", found, remedy)
            )
        choices = [_as_texts(values) for values in more.values()]
        extras = [dict(zip(more, values, strict=True)) for values in itertools.product(*choices)]
        return list(
            dict.fromkeys(
                fill(text, {**dict(_values(record, text, more)), **extra})
                for text in texts
                for record in self.records
                for extra in extras
            )
        )


def _as_texts(values: Any) -> list[str]:
    is_many = isinstance(values, Iterable) and not isinstance(values, str)
    return list(map(str, values if is_many else [values]))


def _values(record: Record, pattern: str, given: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    for name in (name for name in wildcards_in(pattern) if name not in given):
        if name in ("sample", "unit"):
            value = getattr(record, name)
        else:
            value = record.columns[_column(name, tuple(record.columns), pattern)]
        if value in ("", ".", "..") or "/" in value or not value.isprintable():
            expected = f"for {{{name}}}, a value that can be part of a path"
            found = f"{quote(value)} on line {record.line} of the registry"
            raise Refusal(Finding("BAD_ID", pattern, expected, found, "Correct that cell."))
        yield name, value


@lru_cache(maxsize=256)
def _column(name: str, columns: Sequence[str], place: str) -> str:
    if found := name if name in columns else {folded(c): c for c in columns}.get(folded(name)):
        return found
    valid = list(dict.fromkeys(("sample", "unit", *columns)))
    expected = f"one of the registry's columns: {', '.join(valid)}"
    raise Refusal(Finding("COLUMN_MISSING", place, expected, quote(name), nearest(name, valid)))
