"""A chain of three rules, run with `top=3` and then `top=1`. Never remake the archive."""

import tarfile
from pathlib import Path

import pytest

import snakemake_filecontract as fc
from snakemake_filecontract.cli.main import main


@pytest.fixture
def stored(here):
    with tarfile.open(Path(__file__).with_name("lineage-1.tar.gz")) as archive:
        archive.extractall(here.path, filter="data")
    return here


def test_records_and_kept_versions_open(stored):
    why = fc.why("out/counts/lines.txt")
    assert (why.current, [job.rule for job in why.jobs]) == (True, ["count", "top", "sort"])
    assert fc.history("out/top.txt").versions[0].changed == ["param top: 3 -> 1"]
    assert main(["restore", "out/counts", "out/top.txt"]) == 0
    assert (stored.read("out/top.txt"), stored.read("out/counts/lines.txt")) == ("a\nb\nc", "3")
    assert fc.why("out/counts").current


def test_a_newer_format_is_refused_by_name(stored):
    for path in stored.path.glob(".snakemake/filecontract/lineage/*/*"):
        path.write_text(path.read_text().replace('"format_version":1', '"format_version":9'))
    with pytest.raises(fc.Refusal, match=r"(?s)FORMAT_TOO_NEW.*format version 9"):
        fc.why("out/top.txt")
