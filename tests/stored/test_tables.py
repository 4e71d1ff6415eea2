"""Tables and reports of versions 2 and 3, from generated exports. Never remake an archive."""

import tarfile
from pathlib import Path

import pytest

import snakemake_filecontract as fc
from snakemake_filecontract.tables.catalog import Catalog
from snakemake_filecontract.tables.figures.report import verify_report
from snakemake_filecontract.tables.parity.result import verify_result


def unpack(here, version):
    with tarfile.open(Path(__file__).with_name(f"tables-{version}.tar.gz")) as archive:
        archive.extractall(here.path, filter="data")


def test_what_version_3_has_added_reads_back(here):
    unpack(here, 3)
    snapshot = fc.open_snapshot("publish", "r1")
    _, south = snapshot.catalog.canonical["sales"]["sources"]
    assert south["options"]["encoding"] == "cp1252"
    assert '"\'=boots",30.00' in snapshot.file("csv/sales.csv").read_text()
    assert snapshot.description.parity["compared"] == ["sales", "staff"]
    assert verify_result(Path("artifacts/parity/r1/staff.parity.json"))["rows"] == 2
    (here / "staff.xlsx").unlink()
    report = verify_report(Path("reports/r1"))
    assert (report["format_version"], report["withheld"], report["hidden_rows"]) == (
        3,
        ["staff"],
        1,
    )
    assert [warning["code"] for warning in report["warnings"]] == ["NO_FINAL_NEWLINE", "TOTALS_ROW"]


def test_the_catalog_its_parity_and_each_edition_of_the_report(here):
    unpack(here, 2)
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
