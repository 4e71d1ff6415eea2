"""Jobs that clear their output's folder, or insist on an empty one."""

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
    assert (again.placements, again.codes) == (["in_place"], [])
    assert [path.name for path in (project / "o").iterdir()] == ["a.txt"]
    assert project.read("o/a.txt") == "new"


@pytest.mark.parametrize("wipe", [*WIPES, "rm -r o"])
def test_a_failed_job_finds_its_old_outputs_back_and_stays_pending(jobs, project, wipe):
    project.write("o/deep/a.txt", "old")
    project.write("p/b.txt", "old too")
    command = f"{wipe}; mkdir -p o/deep; echo half | tee @ @2; false"
    result = jobs.run(command, "o/deep/a.txt", "p/b.txt")
    assert (result.codes, result.ending.previous) == ([], ["o/deep/a.txt", "p/b.txt"])
    assert (project.read("o/deep/a.txt"), project.read("p/b.txt")) == ("old", "old too")
    assert project.quarantined("a.txt").read_text() == "half\n"
    assert jobs.found("o/deep/a.txt", "p/b.txt").state is JobState.FAILED


def test_a_folder_that_is_made_again_is_as_private_as_it_was(jobs, project):
    project.write("o/a.txt", "old").parent.chmod(0o700)
    jobs.run("rm -r o; mkdir o; echo half > @; false")
    assert (project.read("o/a.txt"), (project / "o").stat().st_mode & 0o77) == ("old", 0)


@pytest.mark.parametrize("earlier", ["true", "false"])
def test_a_job_in_place_finds_its_folder_empty(jobs, project, earlier):
    jobs.run("echo old > @")
    jobs.run(f"echo other > @; {earlier}")
    result = jobs.run('test -z "$(ls -A o)"; rmdir o; mkdir o; echo new > @')
    assert (result.placements, project.read("o/a.txt")) == (["in_place"], "new")


def test_a_job_that_deletes_the_job_folders_is_told_what_went_with_them(jobs, project):
    project.write("o/a.txt", "old")
    result = jobs.run("rm -r .filecontract-*; echo half > @; false", options={"mode": "in_place"})
    assert (result.codes, result.ending.previous) == (["PREVIOUS_OUTPUT_LOST"], [])
    assert not (project / "o/a.txt").exists()
    assert jobs.found().state is JobState.FAILED


def test_a_staged_program_that_clears_the_folder_and_fails_loses_nothing(jobs, project):
    project.write("tool.sh", 'echo old > "$1"')
    jobs.run("bash tool.sh @")
    project.write("tool.sh", "rm -r o; false")
    assert jobs.run("bash tool.sh @").placements[0] == "staged"
    assert project.read("o/a.txt") == "old"


@pytest.mark.usefixtures("observed_or_not")
def test_a_program_that_clears_the_folder_unseen_is_never_staged(jobs, project):
    project.write("tool.sh", 'rm -r o; mkdir o; echo new > "$1"')
    assert [jobs.run("bash tool.sh @").placements for _ in range(2)] == [["in_place"]] * 2


def test_a_staged_job_whose_scratch_is_deleted_loses_no_file_beside_it(jobs, project):
    project.write("o/a.txt", "old")
    project.write("o/notes", "mine")
    project.write("tool.sh", 'rm -r o/.filecontract-*; mkdir -p "${1%/*}"; echo new > "$1"')
    jobs.observes = False
    result = jobs.run("bash tool.sh @", options={"mode": "staged"})
    assert (result.placements, result.codes) == (["staged"], [])
    assert (project.read("o/a.txt"), project.read("o/notes")) == ("new", "mine")


def test_an_attempt_that_has_begun_there_since_is_left_alone(jobs, project):
    job = jobs.describe("rm -r o .filecontract-jobs; mkdir o; echo half > @")
    attempt = Attempt(jobs.supervisor()._run, job)
    jobs.execute(job, attempt.start())
    later = Transaction.open(attempt.layout, "r")
    before = project.tree()
    assert not attempt.fail(JobState.FAILED).is_settled
    assert project.tree() == before
    later.close()
