"""The canonical table: the sources' own columns, one row for each of their rows."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from snakemake_filecontract.findings import Finding, Refusal, refuses
from snakemake_filecontract.tables.columns import Column
from snakemake_filecontract.tables.export import ExportReader
from snakemake_filecontract.tables.options import ROW, SAMPLE, SOURCE, UNIT, TableOptions
from snakemake_filecontract.tables.parquet import ParquetFile
from snakemake_filecontract.tables.sources import Export


def write_canonical(
    options: TableOptions, exports: Sequence[Export], path: Path, metadata: Mapping[str, str]
) -> tuple[dict[str, Any], list[Finding]]:
    """Its entry in the catalog, and warnings. Raises Refusal with the faults of every export."""
    readers = [ExportReader(export, options) for export in exports]
    names: dict[str, str] = {}
    for name in (*options.columns, *(name for reader in readers for name in reader.positions)):
        names.setdefault(name.casefold(), name)

    def new_columns() -> dict[str, Column]:
        notation = options.common.dialect.notation
        return {name: Column(kind, notation) for name, kind in options.columns.items()}

    # All is written again if a later cell needs a larger scale than the first batch had,
    # or if rows turn out to be no data, which only the end of an export can show.
    columns, is_done = new_columns(), False
    while not is_done:
        with ParquetFile(path, metadata) as file:
            is_done = True
            for batch in _batches(readers, columns, names):
                is_done &= file.schema is None or batch.schema == file.schema
                if is_done:
                    file.write(batch)
        if sum(reader.look_for_asides() for reader in readers):
            columns, is_done = new_columns(), False
        elif refuses(findings := [finding for reader in readers for finding in reader.findings]):
            raise Refusal(*findings)
    return {
        "options": options.common.as_written,
        "columns": {name: _describe(columns.get(name)) for name in names.values()},
        "key": list(options.key),
        "rows": sum(reader.rows for reader in readers),
        "sources": [reader.describe() for reader in readers],
    }, findings


def _batches(
    readers: Sequence[ExportReader], columns: Mapping[str, Column], names: Mapping[str, str]
) -> Iterator[pa.RecordBatch]:
    for reader in readers:
        for batch in () if reader.header_findings else reader.batches(columns):
            yield _with_identity(batch, names, reader)
    if not any(reader.rows for reader in readers):
        empty = {name: pa.array([], column.type) for name, column in columns.items()}
        yield _with_identity(empty, names, readers[0])


def _with_identity(
    batch: Mapping[str, pa.Array], names: Mapping[str, str], reader: ExportReader
) -> pa.RecordBatch:
    count = len(next(iter(batch.values())))
    present = {name.casefold(): column for name, column in batch.items()}
    arrays = {
        name: present[key] if key in present else pa.nulls(count, pa.string())
        for key, name in names.items()
    }
    export, zeros = reader.export, pa.repeat(pa.scalar(0, pa.int32()), count)
    for name, value in ((SAMPLE, export.sample), (UNIT, export.unit), (SOURCE, export.name)):
        arrays[name] = pa.DictionaryArray.from_arrays(zeros, pa.array([value]))
    arrays[ROW] = pc.cumulative_sum(pa.repeat(1, count), reader.rows)
    return pa.record_batch(arrays)


def _describe(column: Column | None) -> dict[str, Any]:
    if column is None:
        return {"type": "string"}
    details: dict[str, Any] = {
        "decimal": {"scale": column.scale},
        "timestamp": {"utc": bool(column.has_zone)},
    }
    return {"type": column.kind, **details.get(column.kind, {})}
