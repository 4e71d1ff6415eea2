"""Tables and a report of version 2, from generated exports. Never remake the archive."""

import tarfile
from pathlib import Path

import pytest

import snakemake_filecontract as fc
from snakemake_filecontract.tables.catalog import Catalog
from snakemake_filecontract.tables.figures.report import verify_report
from snakemake_filecontract.tables.parity.result import verify_result


def test_the_catalog_its_parity_and_each_edition_of_the_report(here):
    with tarfile.open(Path(__file__).with_name("tables-2.tar.gz")) as archive:
        archive.extractall(here.path, filter="data")
    catalog = fc.open_snapshot("publish", "r1").catalog
    text, workbook = catalog.canonical["sales"]["sources"]
    assert (text["left_out"], workbook["spellings"]["Day"], catalog.gate) == (
        [{"line": 5, "kind": "totals"}],
        "DAY",
        ["duckdb", "polars"],
    )
    assert verify_result(Path("artifacts/parity/r1/all.parity.json"))["rows"] == 5
    editions = [verify_report(folder) for folder in Path("reports/r1/editions").iterdir()]
    assert sorted((e["format_version"], len(e["figures"])) for e in editions) == [(2, 1), (2, 5)]
    with pytest.raises(fc.Refusal, match="table catalog format version 9"):
        Catalog.from_json(catalog.to_json() | {"format_version": 9}, "snapshot.json")
