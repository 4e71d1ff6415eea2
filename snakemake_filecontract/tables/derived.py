"""Derived tables: queries over the canonical tables and their projections."""

from collections.abc import Mapping
from pathlib import Path

from snakemake_filecontract.findings import Refusal, listed
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.tables import sql
from snakemake_filecontract.tables.catalog import Catalog
from snakemake_filecontract.tables.parquet import write_batches


def write_derived(catalog: Catalog, folder: Path, metadata: Mapping[str, str]) -> None:
    """Each may read those before it."""
    tables = {
        name: folder / catalog.files[name] for name in (*catalog.canonical, *catalog.projections)
    }
    for name, entry in catalog.derived.items():
        path = folder / catalog.files[name]
        try:
            with sql.sandbox(tables) as sandbox, sandbox.query(entry["sql"]) as (batches, _):
                _require_distinct(batches.schema.names)
                write_batches(path, metadata, batches.schema, batches)
        except Fault as fault:
            raise Refusal(fault.finding(f"derived.{name}")) from fault
        tables[name] = path


def _require_distinct(names: list[str]) -> None:
    if len({name.casefold() for name in names}) < len(names):
        raise Fault("DUPLICATE_COLUMN", "distinct names", listed(names), "Name each with AS.")
