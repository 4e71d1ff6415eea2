"""A project with its manifest, bindings and snapshot in each version. Never remake an archive."""

import tarfile
from pathlib import Path

import pytest

import snakemake_filecontract as fc
from snakemake_filecontract.discovery.bindings import Bindings
from snakemake_filecontract.release.config import Config

MANIFEST, BINDINGS = "artifacts/discovery/manifest.json", Path("artifacts/discovery/bindings.json")


def unpack(here, version):
    with tarfile.open(Path(__file__).with_name(f"release-{version}.tar.gz")) as archive:
        archive.extractall(here.path, filter="data")


@pytest.mark.parametrize("version", [1, 2])
def test_it_verifies_and_publishing_it_again_does_nothing(here, version):
    unpack(here, version)
    before = fc.open_snapshot("publish", "r1")
    again = fc.publish(Config.read(Path("config.yaml")))
    assert (again.is_new, again.snapshot.digest) == (False, before.digest)


def test_what_version_2_has_added_reads_back(here):
    unpack(here, 2)
    accepted = fc.accepted(MANIFEST)
    assert accepted.records[0].files[0].members == 2
    assert accepted.remote("b")[0].location == "SRR0000001"
    assert Bindings.load(BINDINGS).changed_columns("a", 0) == ["site"]
    description = fc.open_snapshot("publish", "r1").description
    lineage = description.lineage
    assert lineage.jobs[lineage.files["out/a"].job].params == {"least": 1}
    assert (description.withdrawn, lineage.files["out/b"].state) == (["c"], "unrecorded")
    assert [row.columns for row in lineage.changed_rows] == [["site"]]


def test_a_version_1_snapshot_can_be_compared_with_a_later_one(here):
    unpack(here, 1)
    here.write("out/a", "corrected")
    here.write("config.yaml", here.read("config.yaml").replace("r1", "r2"))
    fc.publish(Config.read(Path("config.yaml")))
    reasons = fc.diff("publish/r1", "publish/r2").reasons
    assert reasons["out/a"] == ["a snapshot has no lineage for it"]
