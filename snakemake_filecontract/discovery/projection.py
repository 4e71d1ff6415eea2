"""From accepted records to targets. No combination is formed that no record authorises."""

import itertools
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from snakemake_filecontract.discovery.bindings import Signature, signature
from snakemake_filecontract.discovery.manifest import AcceptedRow, Manifest, Remote
from snakemake_filecontract.findings import Finding, Refusal, quote, refusing_os_errors
from snakemake_filecontract.patterns import fill, wildcards_in
from snakemake_filecontract.reading.settings_file import nearest
from snakemake_filecontract.reading.table import folded


def by_sample(records: Iterable[AcceptedRow]) -> dict[str, list[AcceptedRow]]:
    groups: dict[str, list[AcceptedRow]] = {}
    for record in records:
        groups.setdefault(record.sample, []).append(record)
    return groups


class Accepted:
    """The accepted samples that are not excluded, in the order of the registry."""

    def __init__(self, records: Iterable[AcceptedRow], exclude: Collection[str] = ()) -> None:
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

    def having(self, *columns: str) -> "Accepted":
        """The records with a value in each of these columns, such as those that name a control."""
        return self._chosen(lambda cell: all(map(cell, columns)))

    def where(self, **cells: object) -> "Accepted":
        """The records with these cells, such as the samples of one group."""
        return self._chosen(lambda cell: all(cell(n) == str(value) for n, value in cells.items()))

    def _chosen(self, holds: Callable[[Callable[[str], str]], bool]) -> "Accepted":
        """`holds` is given a function from the name of a column to its cell."""
        records = []
        for record in self.records:
            groups = [g for g in record.groups or ({},) if holds(partial(_cell, record, g))]
            if groups:
                records.append(replace(record, groups=tuple(filter(None, groups))))
        return Accepted(records)

    def files(self, sample: str, unit: str | None = None, column: str | None = None) -> list[str]:
        """A sample's local sources, row by row, each file followed by its mate."""
        records, wanted = self._rows(sample, unit, column)
        return [s.path for record in records for s in record.files if wanted in (None, s.column)]

    def remote(
        self, sample: str, unit: str | None = None, column: str | None = None
    ) -> list[Remote]:
        """A sample's URLs and accessions, in the same order."""
        records, wanted = self._rows(sample, unit, column)
        return [s for record in records for s in record.remote if wanted in (None, s.column)]

    def _rows(
        self, sample: str, unit: str | None, column: str | None
    ) -> tuple[list[AcceptedRow], str | None]:
        records = [r for r in self.of(sample).records if unit in (None, r.unit, self._unit(r))]
        if not records:
            expected, remedy = f"a unit of {quote(sample)}", "Expand targets from the records."
            raise Refusal(Finding("NOT_ACCEPTED", sample, expected, quote(unit), remedy))
        return records, column and column_named(column, tuple(records[0].columns), column)

    def _unit(self, record: AcceptedRow) -> str:
        """A sample's only row is its first run, as it would be if there were a second."""
        return record.unit or ("1" if len(self._by_sample[record.sample]) == 1 else "")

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
                fill(text, {**dict(self._values(record, group, text, more)), **extra})
                for text in texts
                for record in self.records
                for group in record.groups or ({},)
                for extra in extras
            )
        )

    def paths_of(self, record: AcceptedRow, pattern: str) -> list[str]:
        """What one of the records makes of a pattern: a path for each of its groups."""
        values = (self._values(record, group, pattern, ()) for group in record.groups or ({},))
        return list(dict.fromkeys(fill(pattern, dict(pairs)) for pairs in values))

    def _values(
        self, record: AcceptedRow, group: Mapping[str, str], pattern: str, given: Collection[str]
    ) -> Iterator[tuple[str, str]]:
        for name in (name for name in wildcards_in(pattern) if name not in given):
            value = self._unit(record) if name == "unit" else _cell(record, group, name, pattern)
            if value in ("", ".", "..") or "/" in value or not value.isprintable():
                expected = f"for {{{name}}}, a value that can be part of a path"
                found = f"{quote(value)} on line {record.line} of the registry"
                remedy = "Correct that cell."
                if not value:
                    remedy += f' To leave such rows out, use .having("{name}") or `per_group`.'
                raise Refusal(Finding("BAD_ID", pattern, expected, found, remedy))
            yield name, value


def accepted_in(manifest: str | os.PathLike[str], exclude: frozenset[str]) -> Accepted:
    with refusing_os_errors():
        return _read_once(os.path.abspath(manifest), exclude, signature(os.fspath(manifest)))


@lru_cache(maxsize=4)
def _read_once(path: str, exclude: frozenset[str], version: Signature) -> Accepted:
    """Snakemake calls an input function for every job."""
    return Accepted(Manifest.read(Path(path)).accepted, exclude)


def _as_texts(values: Any) -> list[str]:
    is_many = isinstance(values, Iterable) and not isinstance(values, str)
    return list(map(str, values if is_many else [values]))


def _cell(record: AcceptedRow, group: Mapping[str, str], name: str, place: str = "") -> str:
    if name in ("sample", "unit"):
        return record.sample if name == "sample" else record.unit
    column = column_named(name, tuple(record.columns), place or name)
    return group.get(column, record.columns[column])


@lru_cache(maxsize=256)
def column_named(name: str, columns: Sequence[str], place: str) -> str:
    """As the registry spells it."""
    if found := name if name in columns else {folded(c): c for c in columns}.get(folded(name)):
        return found
    valid = list(dict.fromkeys(("sample", "unit", *columns)))
    expected = f"one of the registry's columns: {', '.join(valid)}"
    raise Refusal(Finding("COLUMN_MISSING", place, expected, quote(name), nearest(name, valid)))
