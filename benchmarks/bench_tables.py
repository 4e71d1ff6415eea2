"""The canonical layer against a bare DuckDB copy, and the memory of parity."""

import argparse
import compileall
import sys
import tempfile
from functools import partial
from pathlib import Path

from measure import compare, run

import snakemake_filecontract

CONFIG = """
discovery: {registry: exports.csv}
publish: {run_id: r1, version: one}
tables:
  rankings:
    columns: {Keyword: string, Position: integer, Volume: integer, CPC: decimal, Date: date}
    key: [Keyword]
"""
PROJECTION = """
projections:
  seo: {table: rankings, aliases: {keyword: Keyword, rank: Position, cpc: CPC, day: Date}}
"""
GENERATE = """COPY (
    SELECT 'keyword ' || hash(i) % 1000 || ' ' || i AS Keyword, hash(i, 1) % 100 + 1 AS Position,
        hash(i, 2) % 100000 AS Volume, (hash(i, 3) % 5000 / 100)::DECIMAL(9, 2) AS CPC,
        DATE '2026-01-01' + (i % 28)::INTEGER AS Date,
        'https://north.example/page/' || hash(i, 4) % 50000 AS URL
    FROM range({rows}) AS numbers(i)
) TO 'export.csv'"""
CANONICAL = """
from pathlib import Path
from snakemake_filecontract.release.config import Config
from snakemake_filecontract.release.tables import build_tables
from snakemake_filecontract.tables import extra
extra.tune_own_process()  # As the rule and the command do.
build_tables(Config.read(Path("config.yaml")), Path("tables"))
"""


def duckdb(sql: str) -> list[str]:
    return [sys.executable, "-c", "import duckdb, sys; duckdb.sql(sys.argv[1])", sql]


def measure(rows: int, rounds: int, folder: Path) -> None:
    run(duckdb(GENERATE.format(rows=rows)), folder)
    print(f"{rows:,} generated rows, {(folder / 'export.csv').stat().st_size / 1e6:,.0f} MB")
    (folder / "exports.csv").write_text("sample,path\nnorth,export.csv\n")
    (folder / "config.yaml").write_text(CONFIG)
    manifest = "artifacts/discovery/manifest.json"
    run(["filecontract", "discover", "exports.csv", "--output", manifest], folder)
    peers = {
        "bare DuckDB copy": duckdb("COPY (FROM 'export.csv') TO 'bare.parquet'"),
        "canonical layer": [sys.executable, "-c", CANONICAL],
    }
    compare({name: partial(run, command, folder) for name, command in peers.items()}, rounds)
    (folder / "config.yaml").write_text(CONFIG + PROJECTION)
    run(["filecontract", "publish", "config.yaml"], folder)
    cost = run(["filecontract", "parity", "publish/r1", "--projection", "seo"], folder)
    print(f"  {'parity':<44}{cost.seconds:8.2f} s{'':10}{cost.megabytes:8.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[1000, 1_000_000, 10_000_000])
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    # As pip does for the libraries. In a checkout, each start might compile the package again.
    compileall.compile_dir(snakemake_filecontract.__path__[0], quiet=1)
    for count in arguments.rows:
        with tempfile.TemporaryDirectory() as name:
            measure(count, arguments.rounds, Path(name))
