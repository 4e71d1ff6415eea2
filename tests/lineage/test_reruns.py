"""The jobs that are added, what overrules that, and `plan` and `adopt`, with real Snakemake."""

import json
import os
import shutil

import pytest
from lineage.forked import Forked

import snakemake_filecontract as fc
from snakemake_filecontract.promotion import overview

BY_TIME = ("--max-checksum-file-size", "0")
OF_EVERY_DRY_RUN = ("log", "iocache", "locks")
FLOW = """
    configfile: "config.yaml"
    rule count:
        input: "out/picked"
        output: "out/count"
        shell: "wc -l < {input} > {output}; echo count >> ran"
    rule pick:
        input: "source"
        output: "out/picked"
        shell: "grep -f wanted {input} > {output}; echo {config[note]} pick >> ran"
"""


@pytest.fixture
def flow(forked):
    forked.snakefile(FLOW)
    forked.write("config.yaml", "note: ''")
    forked.write("source", "a\nb\nc\n")
    forked.write("wanted", "a\n")
    return forked


@pytest.fixture
def built(flow):
    flow.run()
    flow.ran()
    return flow


def test_a_hidden_change_is_announced_planned_and_can_be_overruled(built):
    built.write("wanted", "a\nb\n")
    reason = "wanted changed, which this job read without declaring it"
    before = built.tree(hide=OF_EVERY_DRY_RUN)
    jobs = built.json("plan")["jobs"]
    assert [(j["rule"], j["action"]) for j in jobs] == [("pick", "run"), ("count", "maybe")]
    assert jobs[0]["reasons"] == [reason] and jobs[0]["seconds"] is not None
    printed = built.run("-n")
    assert f"reason: {reason}" in printed and "1 will run" in printed.splitlines()[-1]
    assert built.tree(hide=OF_EVERY_DRY_RUN) == before
    assert built.is_up_to_date("--rerun-triggers", "mtime", "code")
    assert built.is_up_to_date("--storage-filecontract-rerun", "snakemake")
    built.run("--touch")
    assert built.is_up_to_date() and fc.why("out/count").state == "outdated"
    built.write("wanted", "b\nc\n")
    assert "adding 1 job that Snakemake would leave" in built.run()
    assert (built.ran(), built.read("out/count")) == (["count", "pick"], "2")


def test_a_job_that_cannot_run_is_only_reported(built):
    built.write("wanted", "b\n")
    os.chmod("out/count", 0o444)
    assert "out/count, which is made from it, is protected" in built.run()
    assert built.ran() == []


def test_after_an_edit_of_the_workflow_nothing_is_called_current_until_a_run(built):
    built.snakefile(FLOW + "    # A comment.\n")
    assert fc.why("out/count").current
    built.write("config.yaml", "note: ''\nunread: 1")
    assert fc.why("out/count").state == "uncertain"
    built.run()
    assert (built.ran(), fc.why("out/count").current) == ([], True)


def test_another_shell_is_other_code(built):
    built.snakefile(
        FLOW.replace('shell: "grep', 'resources: shell_exec="dash"\n        shell: "grep')
    )
    built.run()
    assert built.ran() == ["pick"]


def test_a_job_runs_after_the_one_whose_output_it_read_undeclared(flow):
    flow.snakefile("""
        rule all:
            input: "out/reader", "out/made"
        rule reader:
            output: "out/reader"
            shell: "cat out/made > {output}"
        rule maker:
            input: "source"
            output: "out/made"
            shell: "sleep 0.2; cat {input} > {output}"
    """)
    flow.run("--", "out/made")
    assert "HIDDEN_INPUT out/made" in flow.run()
    flow.write("source", "new")
    flow.run()
    assert flow.read("out/reader") == "new"


def test_a_change_behind_a_deleted_checkpoint_is_found_and_can_be_overruled(flow):
    flow.snakefile("""
        def parts(wildcards):
            return expand("m/{s}", s=os.listdir(checkpoints.split.get().output[0] + "/parts"))
        rule sum:
            input: parts
            output: "sum"
            shell: "cat {input} > {output}"
        checkpoint split:
            output: directory("split")
            shell: "mkdir -p {output}/parts; touch {output}/parts/x"
        rule middle:
            input: "split/parts/{s}"
            output: "m/{s}"
            shell: "cat {input} wanted > {output}"
    """)
    flow.run()
    shutil.rmtree(flow / "split")
    flow.write("wanted", "waived")
    flow.run("--touch")
    assert flow.is_up_to_date()
    flow.write("wanted", "new")
    assert "in a job of rule middle, wanted changed" in flow.run()
    assert flow.read("sum") == "new"


def test_an_outdated_output_that_was_edited_is_left_and_named(built):
    built.write("out/picked", "mine\n")
    built.write("wanted", "b\n")
    assert "It is left as it is, since it was edited" in built.run()
    assert (built.read("out/picked"), built.ran()) == ("mine", ["count"])


def test_keys_that_a_helper_names_or_a_wildcard_spells_rerun_a_script_in_r(flow):
    flow.snakefile("""
        configfile: "config.yaml"
        rule r:
            output: "out/{s}"
            script: "main.R"
    """)
    flow.write("helper.R", "cut <- function() snakemake@config$cut")
    flow.write(
        "main.R",
        'source("helper.R"); own <- snakemake@config[[snakemake@wildcards$s]]\n'
        "cat(cut(), own, file=snakemake@output[[1]])",
    )
    for cut, own in (1, 1), (2, 1), (2, 3):
        flow.write("config.yaml", f"{{cut: {cut}, x: {own}}}")
        flow.run("--", "out/x")
        assert flow.read("out/x") == f"{cut} {own}"
    flow.write("config.yaml", "{cut: 2, x: 3, other: 4}")
    assert "Nothing to be done" in flow.run("--", "out/x")
    assert "config may have changed" in " ".join(fc.why("out/x").unknown)


def test_a_link_comes_back_with_its_target_and_an_index_stays_the_newer(flow):
    flow.snakefile("""
        rule latest:
            input: "out/a"
            output: "latest"
            shell: "ln -sr {input} {output}"
        rule a:
            input: "source"
            output: "out/a"
            shell: "cat {input} > {output}; md5sum < {output} > {output}.md5"
    """)

    def is_index_newer():
        return os.stat("out/a.md5").st_mtime >= os.stat("out/a").st_mtime

    flow.run()
    flow.write("source", "other")
    flow.run()
    flow.write("source", "a\nb\nc\n")
    assert len(flow.json("restore", "--last-run")["jobs"]) == 2
    assert flow.read("latest") == "a\nb\nc" and is_index_newer()
    os.utime("source")
    assert "skipped the job of out/a" in flow.run(*BY_TIME) and is_index_newer()


def test_an_adopted_job_is_skipped_only_while_nothing_else_has_changed(flow, tmp_path):
    flow.snakefile(FLOW.replace('output: "out/picked"', 'output: temp("out/picked")'))
    flow.run(guarded=False)
    flow.ran()
    assert [job["rule"] for job in flow.json("adopt")["jobs"]] == ["pick", "count"]
    assert (fc.why("out/count").current, fc.why("out/count").observed) == (True, False)
    copy = Forked(shutil.copytree(flow.path, tmp_path / "copy", copy_function=shutil.copy))
    for wanted, ran in (("a\n", []), ("b\n", ["count", "pick"])):
        copy.write("wanted", wanted)
        os.utime(copy / "source")
        planned = json.loads(copy.call(["filecontract", "plan", "--json", "--", *BY_TIME]).stdout)
        assert planned["jobs"][0]["action"] == ("run" if ran else "skip")
        copy.run(*BY_TIME)
        assert copy.ran() == ran


def test_a_workflow_that_cannot_be_read_is_named(flow, cli):
    flow.snakefile("rule broken")
    assert "WORKFLOW_UNREADABLE" in cli("plan", code=1)


def test_among_many_jobs_only_the_outdated_one_is_added(built):
    """Then the supervisor sorts out the others."""
    many = "rule all:\n input: 'out/count', expand('n/{n}', n=range(600))\n"
    many += "rule n:\n output: 'n/{n}'\n shell: 'touch {output}'\n"
    built.write("Snakefile", many + built.read("Snakefile"))
    for number in range(600):
        built.write(f"n/{number}")
    assert "Nothing to be done" in built.run()
    built.write("wanted", "b\n")
    built.run()
    assert built.ran() == ["count", "pick"]


def test_status_is_the_same_when_processes_share_the_records(built, monkeypatch):
    built.write("wanted", "b\n")
    alone = overview.overview(built.path, [], None)
    monkeypatch.setattr(overview, "_WORTH_PROCESSES", 0)
    assert overview.overview(built.path, [], None) == alone
    assert [(row.rule, row.state) for row in alone] == [("count", "outdated"), ("pick", "outdated")]
