"""The `table` check on Parquet, where the file states its own types. A row's number is its line."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from snakemake_filecontract.checks.base import Candidate
from snakemake_filecontract.checks.table_rules import TableRules
from snakemake_filecontract.findings import Finding
from snakemake_filecontract.reading.fault import corrupt
from snakemake_filecontract.reading.table import Table

_BATCH_ROWS = 8192
_FITS = {
    "string": ("string", "large_string", "string_view"),
    "integer": ("integer",),
    "decimal": ("decimal", "integer"),
    "float": ("floating", "decimal", "integer"),
    "boolean": ("boolean",),
    "date": ("date",),
    "timestamp": ("timestamp",),
}


def count_rows(path: Path) -> int:
    with path.open("rb") as file:
        return int(pq.ParquetFile(file).metadata.num_rows)


def check_parquet(rules: TableRules, candidate: Candidate) -> Iterator[Finding]:
    try:
        with candidate.path.open("rb") as file:
            yield from _check(rules, candidate, pq.ParquetFile(file, buffer_size=1 << 20))
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise corrupt("Parquet that can be read", str(error).strip()) from error


def _check(rules: TableRules, candidate: Candidate, file: Any) -> Iterator[Finding]:
    schema = file.schema_arrow
    header = Table(tuple(schema.names), 0, iter(()), None)
    stored = {}
    for name, kind in rules.columns.items():
        if (position := header.position(name)) is None:
            yield header.missing(name).finding(candidate.name)
            continue
        stored[name] = schema.names[position]
        actual = schema.types[position]
        actual = actual.value_type if pa.types.is_dictionary(actual) else actual
        if kind and not any(getattr(pa.types, f"is_{f}")(actual) for f in ("null", *_FITS[kind])):
            remedy = "Cast the column before writing it, or change its type in filecontract.yaml."
            yield candidate.finding("COLUMN_TYPE", kind, str(actual), remedy, column=name)
    if needed := {name: stored[name] for name in stored if name in rules.required}:
        yield from rules.check_values(candidate, _rows(file, needed))
    else:
        yield from rules.rows.check(candidate, "ROW_COUNT", file.metadata.num_rows, "row")


def _rows(file: Any, stored: Mapping[str, str]) -> Iterator[tuple[int, dict[str, Any]]]:
    done = 0
    for batch in file.iter_batches(_BATCH_ROWS, columns=list(set(stored.values()))):
        columns = [_values(batch.column(name)) for name in stored.values()]
        for number, values in enumerate(zip(*columns, strict=True), done + 1):
            yield number, dict(zip(stored, values, strict=True))
        done += batch.num_rows


def _values(column: Any) -> Any:
    # Python's datetime holds neither nanoseconds nor every year.
    is_time = pa.types.is_temporal(column.type)
    return (column.cast(pa.string()) if is_time else column).to_pylist()
