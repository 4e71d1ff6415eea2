"""A workflow that reads the sheet itself, and has only added the module."""

import gzip
import os

import pytest
from harness import jobs_in

SNAKEFILE = """
    import snakemake_filecontract as fc
    OPTIONS = {
        "discovery": {"registry": "s.csv", "rebuild_on": {"condition": "merge"}},
        "publish": {"run_id": "r1", "version": "1", "shared": ["out/all"]},
    }
    module filecontract:
        snakefile: fc.snakefile()
        config: OPTIONS
    use rule * from filecontract as fc_*
    rule merge:
        input: expand("out/{sample}.called", sample=["s1", "s2"])
        output: "out/all"
        shell: "(cat {input}; cut -d, -f3 s.csv) | xargs > {output}"
    rule unpack:
        input: "raw/{sample}.gz"
        output: temp("out/{sample}.reads")
        shell: "zcat {input} > {output}"
    rule call:
        input: "out/{sample}.reads"
        output: "out/{sample}.called"
        params: q=config.get("quality", 20)
        shell: "echo $(cat {input}){params.q} > {output}; test ! -e fail-{wildcards.sample}"
"""


@pytest.fixture
def lab(project):
    project.snakefile(SNAKEFILE)
    project.write("s.csv", "sample,path,condition\ns1,raw/s1.gz,x\ns2,raw/s2.gz,y\n")
    project.write("raw/s1.gz", gzip.compress(b"a")), project.write("raw/s2.gz", gzip.compress(b"b"))
    project.write("c.yaml", "publish: {run_id: r1, version: '1', shared: [out/all, out/s2.called]}")
    return project


def test_an_ordinary_run_sees_a_replaced_source_a_changed_row_and_a_cut_source(lab):
    lab.run(guarded=False)
    os.utime(lab.write("raw/s2.gz", gzip.compress(b"c")), (0, 0))
    before = lab.tree()
    assert jobs_in(lab.run("-n", guarded=False)) == ["call", "merge", "unpack"]
    assert lab.tree() == before
    assert jobs_in(lab.run(guarded=False)) == ["call", "merge", "unpack"]
    lab.write("s.csv", lab.read("s.csv").replace(",y", ",z"))
    assert jobs_in(lab.run(guarded=False)) == ["merge"]
    assert lab.read("out/all") == "a20 c20 condition x z"
    lab.write("raw/s1.gz", gzip.compress(b"d")[:-1])
    printed = lab.fail(guarded=False)
    assert ("FILE_INVALID s.csv:2" in printed, jobs_in(printed)) == (True, [])


def test_other_params_and_the_kept_output_of_a_failed_job_are_not_published(lab):
    lab.run()
    other = "--config", "quality=30"
    printed = lab.fail("fc_publish", "--rerun-triggers", "mtime", *other)
    assert "STALE_RESULT out/s1.called (rule call)" in printed
    assert "param q: 20 -> 30" in printed
    lab.write("fail-s2")
    lab.fail("--keep-going", *other)
    findings = lab.json("publish", "c.yaml", code=1)["findings"]
    assert {finding["code"] for finding in findings} == {"RESULT_PENDING", "STALE_RESULT"}
    assert not (lab / "publish").exists()


def test_an_ordinary_run_makes_the_registry_and_a_withdrawal_known_to_a_release_of_files(lab):
    lab.snakefile(SNAKEFILE.replace('"shared"', '"withdraw": {"s2": "asked"}, "shared"'))
    lab.run()
    assert "WITHDRAWN_SAMPLE_USED" in lab.cli("publish", "--run-id", "p", "out/all", code=1).stderr
    lab.cli("publish", "--run-id", "p", "out/s1.called")


def test_without_records_snakemakes_database_gives_the_rule_and_the_params(lab):
    pytest.importorskip("snakemake.persistence.db")
    database = "--persistence-backend", "db"
    lab.run(*database, guarded=False)
    lab.contract("outputs: [{rule: call, checks: [{command: 'false'}]}]")
    (finding,) = lab.json("publish", "c.yaml", code=1)["findings"]
    assert finding["path"] == "out/s2.called"
    other = "--rerun-triggers", "mtime", "--config", "quality=30"
    assert "other params" in lab.fail("fc_publish", *database, *other, guarded=False)
