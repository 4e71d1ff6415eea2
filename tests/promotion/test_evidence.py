"""Programs whose code cannot be read: what their jobs show, and what staging must not change."""

import os
import shutil
import subprocess

import pytest
from harness import Project

TOOL = "bash tool @"
CARES = {
    "names itself": "echo made $1 > $1",
    "names itself deep in gzip": "(seq 200000; echo $1; seq 200000) | gzip -n > $1",
    "names its folder": "echo in $(dirname $1)/ > $1",
    "points at its input": "realpath --relative-to $(dirname $1) data/in.txt > $1",
    "links to its input": "ln -sr data/in.txt $1",
    "appends to an index": "echo a > $1; echo one >> $(dirname $1)/index.tsv",
    "registers itself in the working folder": "echo a > $1; echo $1 >> register",
    "links to itself from the working folder": "echo a > $1; ln -sf $1 latest",
    "writes an index": "echo a > $1; echo i > $1.idx",
}
INDIFFERENT = {
    "writes": "seq 3 > $1",
    "reads settings beside it": "cat $(dirname $1)/settings.ini > $1",
    "reads settings above it": "cat $(dirname $1)/../data/in.txt > $1",
    "uses its folder's name": "echo sample_$(basename $(dirname $1)) > $1",
    "counts its calls in the working folder": "echo a > $1; echo one >> calls",
    "uses a temporary file": "seq 3 > $1.part; mv $1.part $1",
}


def as_plain_snakemake(project, *outputs):
    for output in outputs:
        (project / output).unlink(missing_ok=True)
        subprocess.run(["bash", "tool", output], cwd=project.path, check=True)


@pytest.mark.usefixtures("observed_or_not")
@pytest.mark.parametrize("name", CARES | INDIFFERENT)
def test_a_program_runs_once_with_plain_results_and_is_staged_if_it_behaves(jobs, project, name):
    project.write("tool", f"{(CARES | INDIFFERENT)[name]}; echo >> logs/runs")
    project.write("o/settings.ini", "strict")
    project.write("logs/runs")
    plain = Project(shutil.copytree(project.path, project.path.with_name("plain")))
    outputs = ("o/a.txt", "o/b.txt", "o/a.txt")
    as_plain_snakemake(plain, *outputs)
    placements = [jobs.run(TOOL, output).placements for output in outputs]
    later = "in_place" if name in CARES else "staged"
    assert placements == [["in_place"], [later], [later]]
    assert project.tree() == plain.tree()


@pytest.mark.parametrize(
    ("old", "beside", "placement"),
    [("data", None, "staged"), ("made o/a.txt", None, "in_place"), ("data", "a.idx", "in_place")],
)
def test_an_output_of_plain_snakemake_is_evidence_too(jobs, project, old, beside, placement):
    project.write("tool", "echo data > $1")
    project.write("o/a.txt", old)
    project.write(f"o/{beside}" if beside else "elsewhere")
    assert jobs.run(TOOL).placements == [placement]


def test_evidence_ends_when_the_rule_changes(jobs, project):
    project.write("tool", "echo data > $1")
    jobs.run(TOOL)
    assert jobs.run(f"{TOOL} --stamp").placements == ["in_place"]


@pytest.fixture
def trusted(jobs, project):
    """A program that has behaved once, and is then replaced."""
    project.write("tool", "echo old > $1")
    jobs.run(TOOL, logs=["r.log"])
    return lambda code: project.write("tool", code)


@pytest.mark.parametrize(
    ("tool", "code", "content"),
    [
        ("echo $1 > $1", "SCRATCH_PATH_IN_OUTPUT", "o/a.txt"),
        ("ln -sr data/in.txt $1", "LINK_FROM_SCRATCH", "input"),
        ("echo a > $1; echo > $(dirname $1)/../../up", "WRITTEN_ABOVE_SCRATCH", "a"),
        ("rm -f o/a.txt; echo direct > o/a.txt; touch $1", "FINAL_WRITTEN_DIRECTLY", "direct"),
    ],
)
def test_evidence_that_proves_wrong_costs_one_second_run(jobs, trusted, tool, code, content):
    trusted(tool)
    result = jobs.run(TOOL)
    assert (result.placements, result.codes) == (["staged", "in_place"], [code])
    assert "mode: in_place" in result.findings[0].remedy
    assert jobs.project.read("o/a.txt") == content
    assert jobs.run(TOOL).placements == ["in_place"]
    assert not jobs.project.scratches()


@pytest.mark.parametrize("built_before", [True, False])
def test_a_program_that_reads_its_output_by_the_final_path_gets_the_new_file(
    jobs, project, trusted, built_before
):
    if not built_before:
        (project / "o/a.txt").unlink()
    trusted('echo new > $1; echo "$(cat o/a.txt) again" >> $1; test -e o/a.txt')
    result = jobs.run(TOOL)
    assert (result.placements, result.codes) == (["staged", "in_place"], ["FINAL_PATH_REACHED"])
    assert project.read("o/a.txt").split() == ["new", "new", "again"]


def test_a_sign_in_the_text_counts_only_until_a_job_has_been_observed(jobs, project):
    command = "ls > /dev/null; seq 3 > @"
    assert [jobs.run(command).placements for _ in range(2)] == [["in_place"], ["staged"]]


def test_a_copy_of_a_relative_link_is_promoted(jobs, project):
    (project / "data/link").symlink_to("../data/in.txt")
    for _ in range(2):
        assert jobs.run("cp -a data/link @", inputs=["data/link"]).codes == []
    assert os.readlink(project / "o/a.txt") == "../data/in.txt"


def test_a_job_in_place_that_fails_leaves_the_old_index_and_checksum(jobs, project):
    command = "for end in '' .bai .md5; do echo {0} > @$end; done; {1}"
    jobs.run(command.format("old", "true"), options={"mode": "in_place"})
    jobs.run(command.format("new", "false"), options={"mode": "in_place"})
    assert [project.read(f"o/a.txt{end}") for end in ("", ".bai", ".md5")] == ["old"] * 3


def test_a_scratch_path_is_only_named_where_the_user_chose_staging(jobs, trusted):
    trusted("echo $1 > $1")
    result = jobs.run(TOOL, options={"mode": "staged"})
    assert (result.placements, result.codes) == (["staged"], ["SCRATCH_PATH_IN_OUTPUT"])


def test_what_a_staged_job_does_beside_its_output_is_done_there(jobs, project, trusted):
    trusted(
        "d=$(dirname $1); echo a > $1; echo i > $1.idx; rm $1.stale; echo more >> $d/index\n"
        "mkdir $d/new; echo n > $d/new/n; echo up > $d/../up.txt; echo wrote $1 > r.log"
    )
    for name in ("o/a.txt.stale", "o/index", "o/bystander"):
        project.write(name, "before\n")
    assert jobs.run(TOOL, logs=["r.log"]).placements == ["staged"]
    assert sorted(os.listdir(project / "o")) == ["a.txt", "a.txt.idx", "bystander", "index", "new"]
    assert (project.read("o/index").split(), project.read("up.txt")) == (["before", "more"], "up")
    assert (project.read("o/new/n"), project.read("r.log")) == ("n", "wrote o/a.txt")
    assert jobs.run(TOOL).placements == ["in_place"]


def test_a_staged_program_that_fails_leaves_the_old_index(jobs, project, trusted):
    index = project.write("o/a.txt.idx", "old")
    trusted("echo new > $1; echo new > $1.idx; false")
    assert jobs.run(TOOL).placements == ["staged"]
    assert index.read_text() == "old"
    before = index.stat()
    trusted("cat $1.idx > $1")
    assert jobs.run(TOOL).placements == ["staged"]
    assert project.read("o/a.txt") == "old"
    assert os.path.samestat(before, index.stat())


def test_a_file_beside_the_output_does_not_replace_a_folder(jobs, project):
    project.write("o/a.txt.idx/mine", "kept")
    assert jobs.run("echo a > @; echo i > @.idx").codes == ["SIDECAR_CONFLICT"]
    assert project.read("o/a.txt.idx/mine") == "kept"


def test_a_staged_program_finds_the_checkpoint_of_its_failed_attempt(jobs, project, trusted):
    trusted("echo step >> $1.ckp; test -e enough && cp $1.ckp $1")
    assert jobs.run(TOOL).placements == ["staged"]
    project.write("enough")
    jobs.run(TOOL)
    assert project.read("o/a.txt").split() == ["step", "step"]
