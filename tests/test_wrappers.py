import json

import pytest
import yaml
from harness import ROOT
from tampering import unlock

import snakemake_filecontract as fc


@pytest.mark.parametrize(
    "folder", sorted((ROOT / "wrappers").iterdir()), ids=lambda path: path.name
)
def test_each_wrapper_is_described(folder):
    assert {"name", "description", "output"} <= yaml.safe_load(
        (folder / "meta.yaml").read_text()
    ).keys()
    assert fc.wrapper(folder.name) == f"file:{folder}"


def test_discover_ignores_a_stray_file_and_picks_up_a_late_one(example):
    project = example("wrappers/discover/test")
    project.write("arrivals.tsv", project.read("arrivals.tsv") + "\nlate\treads/late.txt\n")
    project.run(guarded=False)
    assert [path.name for path in project.path.glob("results/*")] == ["alpha.count"]
    project.write("reads/late.txt", "AC")
    project.run()
    assert project.read("results/late.count") == "2"


def test_publish(example):
    project = example("wrappers/publish/test")
    project.run()
    digest = json.loads(project.read("published.json"))["digest"]
    assert fc.open_snapshot(project / "publish", "r1", digest).samples == ["alpha"]


def test_verify_fails_closed_each_time(example):
    project = example("wrappers/verify/test")
    project.run("--notemp", guarded=False)
    assert json.loads(project.read("verified.json"))["run_id"] == "r1"
    (project / "verified.json").unlink()
    (unlock(project / "publish/r1") / "COMPLETE").unlink()
    project.fail(guarded=False)
    assert json.loads(project.read("findings.json"))["findings"][0]["code"] == "NO_COMPLETE_MARKER"
