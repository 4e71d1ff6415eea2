"""What is decided about a job's outputs as a whole."""

import pytest

from snakemake_filecontract.lineage.job import Output

BOTH = ("o/a.txt", "o/b.fastq.gz")


def verdict(result):
    return result.ending.state, [(f.code, f.severity) for f in result.findings]


def test_an_empty_side_output_is_promoted_with_a_warning(jobs, placed):
    jobs.run("echo a > @; echo | gzip > @2", "o/a.txt", "o/b.gz")
    result = jobs.run("echo a > @; : > @2", "o/a.txt", "o/b.gz", options=placed)
    assert verdict(result) == ("promoted", [("EMPTY_FILE", "warning")])
    assert "allow_empty: true" in result.findings[0].remedy


def test_the_remedy_covers_all_samples_of_the_rule(jobs, project):
    (finding,) = jobs.run(": > @", Output("o/a.txt", pattern="o/{sample}.txt")).findings
    project.contract(finding.remedy.partition("\n")[2])
    assert jobs.run(": > @", "o/b.txt").findings == []


def test_only_empty_outputs_do_not_replace_results(jobs, project, placed):
    assert jobs.run(": > @; : > @2", *BOTH, options=placed).ending.state == "promoted"
    jobs.run("echo a > @; : > @2", *BOTH)
    result = jobs.run(": > @; : > @2", *BOTH, options=placed)
    assert verdict(result) == ("refused", [("EMPTY_FILE", "error"), ("EMPTY_FILE", "warning")])
    assert project.read("o/a.txt") == "a"


def test_allow_empty_overrules_both_ways(jobs, project):
    project.write("o/a.txt", "results")
    project.contract("outputs: [{rule: r, allow_empty: true}]")
    assert verdict(jobs.run(": > @")) == ("promoted", [])
    project.contract("outputs: [{rule: r, allow_empty: false}]")
    assert verdict(jobs.run("echo a > @; : > @2", *BOTH)) == ("refused", [("EMPTY_FILE", "error")])


def test_checks_that_warn_excuse_no_missing_output(jobs):
    warn = {"checks": "warn"}
    result = jobs.run("seq 99 | gzip | head -c 20 > @", "o/a.gz", options=warn)
    assert verdict(result) == ("promoted", [("TRUNCATED", "warning")])
    result = jobs.run("false || true > /dev/null; test ! -e @", "o/b.gz", options=warn)
    assert verdict(result) == ("refused", [("OUTPUT_MISSING", "error")])


@pytest.mark.parametrize(
    ("command", "output"),
    [("mkdir @", Output("o/a")), ("echo > @", Output("o/a", is_directory=True))],
)
def test_an_output_of_the_other_kind_is_refused(jobs, command, output):
    assert jobs.run(command, output).codes == ["OUTPUT_WRONG_KIND"]


def test_an_input_that_changes_under_its_job_leaves_it_pending(jobs, project, placed):
    result = jobs.run("cat data/in.txt > @; echo later >> data/in.txt", options=placed)
    assert verdict(result) == ("outdated", [("INPUT_CHANGED", "warning")])
    assert project.read("o/a.txt") == "input"
    assert not jobs.found().state.is_current
    jobs.run("cat data/in.txt > @")
    assert not project.scratches()
