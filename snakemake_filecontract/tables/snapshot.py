"""A verified snapshot with the ways to open its tables: what `fc.open_snapshot` gives."""

from pathlib import Path
from typing import Any

from snakemake_filecontract.findings import Finding, Refusal, listed, quote
from snakemake_filecontract.reading.settings_file import nearest
from snakemake_filecontract.snapshot import bag, reader
from snakemake_filecontract.tables import extra
from snakemake_filecontract.tables.catalog import Catalog


class Snapshot(reader.VerifiedSnapshot):
    @property
    def catalog(self) -> Catalog:
        return Catalog.from_json(self.description.tables, self.path / bag.DESCRIPTION)

    @property
    def tables(self) -> dict[str, Path]:
        """The Parquet file of each canonical table, projection and derived table."""
        return {name: self.file(file) for name, file in self.catalog.files.items()}

    def table(self, name: str) -> Path:
        tables = self.tables
        if name not in tables:
            expected, remedy = f"one of its tables: {listed(list(tables))}", nearest(name, tables)
            raise Refusal(Finding("FILE_MISSING", str(self.path), expected, quote(name), remedy))
        return tables[name]

    def duckdb(self) -> Any:
        """A connection with a view of each table."""
        extra.require("duckdb")
        import duckdb

        from snakemake_filecontract.tables.sql import add_view

        connection = duckdb.connect()
        for name, path in self.tables.items():
            add_view(connection, name, path)
        return connection

    def polars(self, name: str) -> Any:
        extra.require("polars")
        import polars

        return polars.read_parquet(self.table(name), glob=False, hive_partitioning=False)

    def arrow(self, name: str) -> Any:
        import pyarrow.parquet

        return pyarrow.parquet.ParquetFile(self.table(name)).read()

    def pandas(self, name: str) -> Any:
        """With Arrow's types, since NumPy's would turn integers with a gap into floats."""
        extra.require("pandas")
        import pandas

        return self.arrow(name).to_pandas(types_mapper=pandas.ArrowDtype)
