"""Projections: a canonical table's columns under other names."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from snakemake_filecontract.findings import Finding, Refusal, listed, quote
from snakemake_filecontract.reading.settings_file import nearest
from snakemake_filecontract.reading.table import folded
from snakemake_filecontract.tables.options import RESERVED, Projection
from snakemake_filecontract.tables.parquet import write_batches

_ROW_GROUP = 100_000


def resolve(name: str, projection: Projection, tables: Mapping[str, Any]) -> dict[str, Any]:
    """Its entry in the catalog, with each column spelled as its table spells it."""
    columns = [*tables[projection.table]["columns"], *RESERVED]
    aliases = {}
    for alias, column in projection.aliases.items():
        same = (
            [column] if column in columns else [c for c in columns if folded(c) == folded(column)]
        )
        if len(same) != 1:
            expected = f"one of the columns {listed(columns)}"
            remedy = f"{nearest(column, columns)} A computed column belongs under `derived`."
            place = f"projections.{name}.aliases.{alias}"
            raise Refusal(Finding("COLUMN_MISSING", place, expected, quote(column), remedy))
        aliases[alias] = same[0]
    return {"table": projection.table, "aliases": aliases}


def write_projection(
    canonical: Path, aliases: Mapping[str, str], path: Path, metadata: Mapping[str, str]
) -> None:
    with pq.ParquetFile(canonical) as table:
        fields = (table.schema_arrow.field(c).with_name(alias) for alias, c in aliases.items())
        schema = pa.schema(fields)

        def renamed() -> Iterator[pa.RecordBatch]:
            for batch in table.iter_batches(_ROW_GROUP, columns=sorted(set(aliases.values()))):
                yield pa.record_batch([batch[name] for name in aliases.values()], schema=schema)

        write_batches(path, metadata, schema, renamed())
