"""Jobs that clear their output's folder, and so delete the scratch folder in it."""

import pytest

from snakemake_filecontract.promotion.journal_line import JobState
from snakemake_filecontract.promotion.lifecycle import Attempt
from snakemake_filecontract.promotion.transaction import Transaction

WIPES = ["rm -r o; mkdir o", "find o -type f -delete", "mv o elsewhere; mkdir o"]


@pytest.mark.parametrize("wipe", WIPES)
def test_the_job_runs_once_and_is_promoted(jobs, project, wipe):
    first = jobs.run(f"{wipe}; echo old > @")
    assert (first.placements, first.codes) == (["in_place"], [])
    project.call(["rm", "-rf", "elsewhere"])
    again = jobs.run(f"{wipe}; echo new > @")
    assert (again.placements, again.codes) == (["in_place"], ["PREVIOUS_OUTPUT_LOST"])
    assert [path.name for path in (project / "o").iterdir()] == ["a.txt"]
    assert project.read("o/a.txt") == "new"


@pytest.mark.parametrize("wipe", WIPES)
def test_a_failed_job_leaves_no_partial_file_and_stays_pending(jobs, project, wipe):
    project.write("o/a.txt", "old")
    result = jobs.run(f"{wipe}; echo half > @; false")
    assert (result.codes, result.ending.kept) == (["PREVIOUS_OUTPUT_LOST"], [])
    assert not (project / "o/a.txt").exists()
    assert project.quarantined("a.txt").read_text() == "half\n"
    assert jobs.found().state is JobState.FAILED


@pytest.mark.parametrize(("wiped", "other"), [("o/a.txt", "p/b.txt"), ("p/b.txt", "o/a.txt")])
def test_the_output_in_another_folder_is_kept(jobs, project, wiped, other):
    project.write(wiped, "old")
    project.write(other, "old")
    command = f"rm -r {wiped[0]}; mkdir {wiped[0]}; echo half | tee @ @2; false"
    result = jobs.run(command, "o/a.txt", "p/b.txt")
    assert [(f.code, f.path) for f in result.findings] == [("PREVIOUS_OUTPUT_LOST", wiped)]
    assert (result.ending.kept, project.read(other)) == ([other], "old")


def test_a_program_that_clears_the_folder_unseen_is_never_staged(jobs, project):
    project.write("tool.sh", 'rm -r o; mkdir o; echo new > "$1"')
    assert [jobs.run("bash tool.sh @").placements for _ in range(2)] == [["in_place"]] * 2


def test_a_staged_job_whose_scratch_is_deleted_loses_no_file_beside_it(jobs, project):
    project.write("o/a.txt", "old")
    project.write("o/notes", "mine")
    project.write("tool.sh", 'rm -r o/.filecontract-*; mkdir -p "${1%/*}"; echo new > "$1"')
    result = jobs.run("bash tool.sh @", options={"mode": "staged"})
    assert (result.placements, result.codes) == (["staged"], [])
    assert (project.read("o/a.txt"), project.read("o/notes")) == ("new", "mine")


def test_an_attempt_that_has_begun_there_since_is_left_alone(jobs, project):
    job = jobs.describe("rm -r o; mkdir o; echo half > @")
    attempt = Attempt(jobs.supervisor()._run, job)
    jobs.execute(job, attempt.start())
    later = Transaction.open(attempt.layout, "r")
    before = project.tree()
    assert not attempt.fail(JobState.FAILED).is_settled
    assert project.tree() == before
    later.close()
