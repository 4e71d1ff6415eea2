"""`audit --records`, on the records of real runs."""

import pytest
from audit.workflows import found, lay_out_honest_workflow, plant_faults

INDEXED = """
    configfile: "config.yaml"
    rule all:
        input: "out/a.txt", "out/b.txt"
    rule count:
        input: "data/{s}.bam", #MORE
        output: "out/{s}.txt"
        params: config["least"]
        shell: "cat data/{wildcards.s}.bam.bai {input} > {output}; sh then {wildcards.s}"
"""
HIDDEN = [("HIDDEN_INPUT", "count", f"data/{sample}.bam.bai") for sample in "ab"]
EDITED = [("TRACE_INCOMPLETE", "count", f"out/{sample}.txt") for sample in "ab"]


def audit(project, code):
    return project.json("audit", "--records", code=code)


@pytest.fixture
def indexed(project):
    project.snakefile(INDEXED)
    project.write("config.yaml", "least: 1")
    project.write("then", "#!/bin/sh\n")
    for name in ("a.bam", "a.bam.bai", "b.bam", "b.bam.bai"):
        project.write(f"data/{name}", "text")
    return project


def test_the_planted_faults_are_those_that_a_trace_finds(project):
    faults = plant_faults(project)
    project.run("--forceall", "--cores", "1")
    before = project.tree()
    report = audit(project, code=1)
    assert found(report) == faults
    assert project.tree() == before
    by_path = {(finding["rule"], finding["path"]): finding for finding in report["findings"]}
    assert by_path["index_beside", "data/b.bam.bai"]["line_to_add"] == 'input: "data/{s}.bam.bai"'
    assert by_path["spills", "out/extra.txt"]["line_to_add"] == 'output: "out/extra.txt"'
    assert by_path["spills", "data/deleted.txt"]["found"] == "the job deletes it"
    assert by_path["race", "out/cd.txt"]["produced_by"] == "after_cd"
    assert "in `params`" in by_path["through_params", "data/policy.txt"]["found"]
    (rule,) = (rule for rule in report["rules"] if rule["rule"] == "index_beside")
    assert [i["declared"] for i in rule["inputs"]] == [True, True, False, False]


def test_an_honest_workflow_is_clean(project):
    lay_out_honest_workflow(project)
    (project / "out/tidy.txt").unlink()
    project.run("--forceall", "--no-hooks", "--config", "linger=0")
    report = audit(project, code=0)
    assert found(report) == [("NOT_TRACEABLE", "sink", "out/piped.txt")]
    assert "The job that writes to out/pipe has no record" in report["findings"][0]["found"]


def test_a_record_from_before_an_edit_is_never_passed_as_current(indexed):
    indexed.run()
    assert found(audit(indexed, code=1)) == HIDDEN
    indexed.contract('audit: {accept: [{path: "{any}.bai", reason: it follows its file}]}')
    printed = indexed.cli("audit", "--records").stdout
    assert "Accepted: HIDDEN_INPUT data/{s}.bam.bai (rule count): it follows its file" in printed

    for name, text in ("config.yaml", "least: 2"), ("then", "#!/bin/sh\ntrue"):
        before = (indexed / name).read_bytes()
        indexed.write(name, text)
        report = audit(indexed, code=1)
        assert found(report) == EDITED and name in report["findings"][0]["found"]
        indexed.write(name, before)

    indexed.contract("version: 1")
    indexed.snakefile(INDEXED.replace("#MORE", '"data/{s}.bam.bai"'))
    report = audit(indexed, code=1)
    assert found(report) == HIDDEN + EDITED
    assert "before an edit" in report["findings"][0]["found"]
    # This run compares both jobs with their rule, and runs neither.
    indexed.run("--touch", "--forceall")
    assert found(audit(indexed, code=1)) == HIDDEN + EDITED
    indexed.run("--forcerun", "count", "--", "out/a.txt")
    assert found(audit(indexed, code=1)) == [HIDDEN[1], EDITED[1]]

    (indexed / "out/b.txt").unlink()
    indexed.snakefile(INDEXED.replace("#MORE", '"data/{s}.bam.bai"').replace(', "out/b.txt"', ""))
    indexed.run()
    assert audit(indexed, code=0)["jobs"] == 1


def test_jobs_that_were_not_observed_are_named_and_alone_are_no_clean_result(indexed):
    assert found(audit(indexed, code=1)) == [("TRACE_INCOMPLETE", None, ".")]
    indexed.run("--storage-filecontract-observe", "off")
    unobserved = [("NOT_TRACEABLE", "count", f"out/{sample}.txt") for sample in "ab"]
    assert found(audit(indexed, code=1)) == [*unobserved, ("TRACE_INCOMPLETE", None, ".")]
    indexed.run("--force", "out/a.txt")
    report = audit(indexed, code=1)
    assert found(report) == [HIDDEN[0], unobserved[1]]
    assert report["findings"][0]["remedy"] == 'Add to rule count:  input: "data/{s}.bam.bai"'
    assert "Not fully observed: 1 job." in indexed.cli("audit", "--records", code=1).stdout


def test_the_modules_own_jobs_are_not_audited(example):
    project = example("wrappers/discover/test")
    project.run()
    assert "Not audited: 1 job of the module" in project.cli("audit", "--records").stdout


@pytest.mark.parametrize("more", [["--trace"], ["--bundle=x"], ["--", "target"]])
def test_options_of_another_audit_are_refused(project, more):
    refusal = project.cli("audit", "--records", *more, code=2).stderr
    assert more[-1].partition("=")[0] in refusal.splitlines()[-1]
