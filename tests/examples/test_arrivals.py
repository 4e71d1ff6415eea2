"""The route that docs/discovery.md and docs/snapshots.md follow, and the module's other duties."""

import json
import os
import shutil

import pytest
from harness import jobs_in
from tampering import unlock

import snakemake_filecontract as fc

BETA = "beta\tincoming/beta.fastq\tsouth\n"


@pytest.fixture
def arrivals(example):
    return example("examples/arrivals")


def edit(project, name, old, new):
    project.write(name, (project / name).read_text().replace(old, new))


def register(project, row):
    with (project / "arrivals.tsv").open("a") as registry:
        registry.write(row)


def samples(project, run_id):
    return fc.open_snapshot(project / "publish", run_id).samples


def test_the_whole_route(arrivals):
    run = arrivals.run
    assert jobs_in(run()) == ["all", "count_reads", "fc_discover", "summary"]
    assert jobs_in(run("fc_publish")) == ["fc_publish"]
    assert samples(arrivals, "r1") == ["alpha"]
    arrivals.write("incoming/delta.fastq")
    assert jobs_in(run("fc_verify")) == ["fc_verify"]

    register(arrivals, BETA)
    printed = run("fc_publish", code=1)
    assert jobs_in(printed) == ["count_reads", "fc_discover", "fc_publish", "summary"]
    assert "RUN_ID_TAKEN" in printed
    assert "Traceback" not in printed
    edit(arrivals, "config.yaml", "r1", "r2")
    run("fc_publish")
    assert arrivals.read("publish/r2/data/results/summary.tsv") == "alpha\t2\nbeta\t3"
    assert "added    sample  beta" in arrivals.cli("diff", "publish/r1", "publish/r2").stdout

    edit(arrivals, "arrivals.tsv", "alpha\tincoming/alpha.fastq\tnorth\n", "")
    edit(arrivals, "config.yaml", "r2", "r3")
    run("fc_publish", "--rerun-triggers", "mtime")
    assert arrivals.read("publish/r3/data/results/summary.tsv") == "beta\t3"
    assert [samples(arrivals, f"r{n}") for n in (1, 2, 3)] == [
        ["alpha"],
        ["alpha", "beta"],
        ["beta"],
    ]
    assert not (arrivals / "results/gamma.count").exists()


def test_a_late_or_repaired_file_is_picked_up_without_force(arrivals):
    whole = (arrivals / "incoming/beta.fastq").read_bytes()
    (arrivals / "incoming/beta.fastq").unlink()
    register(arrivals, BETA)
    assert "FILE_MISSING arrivals.tsv:3" in arrivals.fail()
    kept = json.loads(arrivals.read("artifacts/discovery/findings.json"))["findings"]
    assert [finding["line"] for finding in kept] == [3]
    edit(arrivals, "config.yaml", "arrivals.tsv", "arrivals.tsv\n    on_reject: record")
    for content, summary in ((whole[:-3], "alpha\t2"), (whole, "alpha\t2\nbeta\t3")):
        os.utime(arrivals.write("incoming/beta.fastq", content), (1e9, 1e9))
        arrivals.run()
        assert arrivals.read("results/summary.tsv") == summary


def test_changed_bytes_under_an_old_time_rebuild_their_results_alone(arrivals):
    register(arrivals, BETA)
    edit(
        arrivals,
        "Snakefile",
        '        "results/{sample}.count",',
        '        temp("results/{sample}.count"),',
    )
    edit(arrivals, "config.yaml", '["results/{sample}.count"]', "[]")
    arrivals.run(guarded=False)
    os.utime(arrivals.write("incoming/beta.fastq", "@b\nA\n+\nI\n"), (1e9, 1e9))
    shutil.rmtree(arrivals / ".snakemake")
    arrivals.run("fc_publish", "--rerun-triggers", "mtime", guarded=False)
    assert arrivals.read("publish/r1/data/results/summary.tsv") == "alpha\t2\nbeta\t1"
    assert arrivals.is_up_to_date("fc_publish", guarded=False)


def test_an_exclusion_reaches_the_aggregate_and_secrets_stay_out(arrivals):
    register(arrivals, BETA)
    edit(
        arrivals,
        "config.yaml",
        "    run_id",
        "    exclude: {beta: failed QC}\n    config_keys: all\n    run_id",
    )
    arrivals.env["UNRELATED"] = "hunter2"
    arrivals.run("fc_publish", "--config", "api_token=hunter2", "threshold=7")
    assert arrivals.read("publish/r1/data/results/summary.tsv") == "alpha\t2"
    description = arrivals.read("publish/r1/snapshot.json")
    assert "hunter2" not in description
    assert json.loads(description)["provenance"]["config"]["threshold"] == 7


def test_snakemake_cannot_change_a_snapshot_and_notices_damage_or_loss(arrivals):
    arrivals.run("fc_verify", guarded=False)
    digest = fc.verify(arrivals / "publish/r1").digest
    arrivals.run("fc_publish", "--delete-all-output", guarded=False)
    arrivals.run("fc_verify", "-F", guarded=False)
    assert fc.verify(arrivals / "publish/r1", digest).ok
    (unlock(arrivals / "publish/r1") / "data/results/alpha.count").write_text("forged")
    assert "DIGEST_MISMATCH" in arrivals.fail("fc_verify", guarded=False)
    shutil.rmtree(arrivals / "publish")
    assert jobs_in(arrivals.run("fc_publish", guarded=False)) == ["fc_publish"]
    assert samples(arrivals, "r1") == ["alpha"]


def test_a_mistake_in_the_configuration_is_named_with_its_line(arrivals):
    edit(arrivals, "config.yaml", "registry:", "regsitry:")
    edit(arrivals, "config.yaml", '"1.0"', "1.10")
    printed = arrivals.fail()
    assert "config.yaml:3" in printed
    assert "Did you mean `registry`?" in printed
    assert "config.yaml:6" in printed
    assert "Put the value in quotes" in printed
    assert "Traceback" not in printed
