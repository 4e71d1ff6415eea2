"""A project with its manifest, bindings and snapshot in each version. Never remake an archive."""

import tarfile
from pathlib import Path

import pytest

import snakemake_filecontract as fc
from snakemake_filecontract.discovery.bindings import Bindings
from snakemake_filecontract.release.config import Config
from snakemake_filecontract.snapshot.withdrawal_list import WithdrawalDecision, WithdrawalList

MANIFEST, BINDINGS = "artifacts/discovery/manifest.json", Path("artifacts/discovery/bindings.json")


def unpack(here, version):
    with tarfile.open(Path(__file__).with_name(f"release-{version}.tar.gz")) as archive:
        archive.extractall(here.path, filter="data")


@pytest.mark.parametrize("version", [1, 2, 3])
def test_it_verifies_and_publishing_it_again_does_nothing(here, version):
    unpack(here, version)
    before = fc.open_snapshot("publish", "r1")
    again = fc.publish(Config.read(Path("config.yaml")))
    assert (again.is_new, again.snapshot.digest) == (False, before.digest)
    assert ("RUN_ID_TAKEN" in [warning.code for warning in again.warnings]) == (version < 3)


@pytest.mark.parametrize("terms", [{"license": "MIT"}, {"columns": "sample"}, {"config_keys": "a"}])
def test_other_terms_are_refused_for_an_earlier_format_too(here, terms):
    unpack(here, 2)
    data = Config.read(Path("config.yaml")).data
    with pytest.raises(fc.Refusal, match="RUN_ID_TAKEN"):
        fc.publish({**data, "publish": data["publish"] | terms})


def test_what_version_3_has_added_reads_back(here):
    unpack(here, 3)
    description = fc.open_snapshot("publish", "r1").description
    lineage = description.lineage
    job = lineage.jobs[lineage.files["out/a"].job]
    assert (job.params, job.expressions) == ({"least": 1}, {"site": "site_of"})
    assert ([read.path for read in job.reads], lineage.programs_of(job)) == (
        ["make.sh"],
        ["sh 1.0"],
    )
    assert description.terms == {
        "license": "CC0-1.0",
        "authors": [{"name": "A lab"}],
        "config_keys": [],
    }
    assert [warning.code for warning in description.warnings] == ["EXCLUDED_SAMPLE_USED"]
    decisions = WithdrawalList.read(Path("publish"), ()).decisions
    assert decisions == {"c": WithdrawalDecision(True, "no consent", "r1")}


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
