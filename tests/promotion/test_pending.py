"""What a failed or killed job leaves, and what may happen to its paths afterwards."""

import os
import shutil
import time
from unittest import mock

import pytest

from snakemake_filecontract.lineage.job import Output
from snakemake_filecontract.promotion import liveness, quarantine, recovery
from snakemake_filecontract.promotion.forced import ForcedRuns
from snakemake_filecontract.promotion.pending import Backlog

FOLDER = Output("o/d", is_directory=True)


@pytest.mark.parametrize(
    "spelling", ["o/a.txt", "./o/../o/a.txt", "{}/o/a.txt", "via/a.txt", "link"]
)
def test_no_job_starts_on_the_kept_output_of_a_failed_one(jobs, project, spelling):
    jobs.run("echo old > @")
    jobs.run("echo new > @; false")
    (project / "via").symlink_to("o")
    (project / "link").symlink_to("o/a.txt")
    consumer = {"inputs": [spelling.format(project.path)], "rule": "b"}
    result = jobs.run("echo ran > @", "p/b.txt", **consumer)
    assert (result.placements, result.codes) == ([], ["INPUT_PENDING"])
    jobs.run("echo new > @")
    assert jobs.run("echo ran > @", "p/b.txt", **consumer).ending.state == "promoted"


def test_a_file_in_a_kept_folder_is_pending_after_the_project_has_moved(jobs, project):
    absolute = Output(str(project / "o/d"), is_directory=True)
    jobs.run("mkdir @; echo old > @/x", absolute)
    jobs.run("mkdir @; false", absolute)
    jobs.path = project.path.rename(project.path.with_name("moved"))
    assert jobs.run("echo > @", "p/b", inputs=["o/d/x"], rule="b").codes == ["INPUT_PENDING"]


def test_no_search_for_results_finds_what_failed_jobs_wrote(jobs, project, placed):
    jobs.run(
        "echo half > @; mkdir -p @2/sub; echo half > @2/sub/b.txt; false",
        "o/a.txt",
        FOLDER,
        options=placed,
    )
    found = [path for path in project.path.rglob("*") if path.is_file()]
    halves = [path.name for path in found if path.read_bytes() == b"half\n"]
    assert sorted(halves) == ["%a%2Etxt%", "%b%2Etxt%"]


def test_a_file_put_there_by_hand_after_a_failure_is_kept_whatever_the_budget(jobs, project):
    project.contract("history: {max_bytes: 0}")
    jobs.run("echo half > @; false")
    project.write("o/a.txt", "by hand")
    assert jobs.run("echo new > @").ending.committed.by_hand == ["o/a.txt"]
    jobs.run("echo newer > @")
    (copy,) = project.path.glob(".snakemake/filecontract/kept/*/*")
    assert copy.read_text() == "by hand"


def test_a_folder_made_by_hand_is_kept_whatever_the_budget(jobs, project, placed):
    project.contract("history: {max_bytes: 1}")
    project.write("o/d/notes", "by hand")
    assert jobs.run("mkdir @; echo a > @/x", FOLDER, options=placed).ending.committed.by_hand
    (copy,) = project.path.glob(".snakemake/filecontract/kept/*/*/*")
    assert copy.read_text() == "by hand"


def test_a_pending_job_and_its_old_output_outlast_the_snakemake_folder(jobs, project, placed):
    jobs.run("echo old > @")
    jobs.kill("echo half > @", **placed)
    shutil.rmtree(project / ".snakemake")
    (found,) = Backlog(project.path, lambda output: None, False).jobs_of(["o/a.txt"])
    assert (recovery.recover(found).state, project.read("o/a.txt")) == ("interrupted", "old")


def test_recovery_leaves_a_file_put_there_by_hand_after_a_kill(jobs, project, placed):
    project.write("o/a.txt", "old")
    killed = jobs.kill("echo half > @", **placed)
    time.sleep(0.03)
    os.replace(project.write("fix", "by hand"), project / "o/a.txt")
    with mock.patch.object(liveness, "LAST_WRITE_NS", 0):
        (finding,) = recovery.recover(killed).line.findings
    assert (finding.code, project.read("o/a.txt")) == ("OUTPUT_NOT_RESTORED", "by hand")
    assert "old" in [path.read_text() for path in quarantine.quarantined(killed.layout)]


def test_recovery_goes_by_the_journal_as_it_is_under_the_lock(jobs, project):
    project.write("o/a.txt", "old")
    seen_earlier = jobs.kill("echo half > @", mode="in_place")
    jobs.run("echo good > @")
    jobs.kill("echo half > @", mode="in_place")
    recovery.recover(seen_earlier)
    assert project.read("o/a.txt") == "good"


def test_a_job_that_was_rebuilt_without_the_plugin_is_forgotten(jobs, project, placed):
    project.write("o/a.txt", "old")
    killed = jobs.kill("echo half > @; echo half > @2", "o/a.txt", "o/temp", **placed)
    (project / "o/temp").unlink(missing_ok=True)
    later = time.time() + 5
    os.utime(project.write("o/a.txt", "plain"), (later, later))
    assert Backlog(project.path, lambda output: later, False).settle(killed).state.is_current
    assert (project.read("o/a.txt"), project.scratches()) == ("plain", [])


@pytest.mark.parametrize("keep_incomplete", [False, True])
def test_an_update_output_resumes_under_keep_incomplete(jobs, project, placed, keep_incomplete):
    updated, options = Output("o/a.txt", is_updated=True), {"keep_incomplete": keep_incomplete}
    jobs.run("echo part >> @; false", updated, options=placed | options)
    jobs.run("echo part >> @", updated, options=placed | options)
    assert project.read("o/a.txt").split() == ["part"] * (1 + keep_incomplete)


def test_a_job_with_outputs_in_many_folders_is_read_once(jobs, project):
    outputs = [f"o/{number}/a" for number in range(5)]
    jobs.run("echo > @; false", *outputs)
    with mock.patch.object(recovery, "load", wraps=recovery.load) as load:
        (found,) = Backlog(project.path, lambda output: None, True).jobs_of(outputs)
    assert (found.state, load.call_count) == ("failed", 1)
    assert len(list(project.path.rglob("journal"))) == 1


def test_a_retry_starts_without_the_last_candidate(jobs, project):
    jobs.run("echo half > @; false")
    jobs.run(
        "grep -rlx half o .filecontract-* > found || true; echo a > @", options={"mode": "staged"}
    )
    assert project.read("found") == ""


def test_a_forced_run_is_remembered_until_all_its_outputs_are_new(project):
    for name in "ab":
        os.utime(project.write(name), (1e9, 1e9))
    ForcedRuns(project.path).add(["a", "b", "never built"])
    project.write("a", "new")
    ForcedRuns(project.path).drop_finished()
    assert ForcedRuns(project.path).not_reached() == {"b"}
    project.write("b", "new")
    ForcedRuns(project.path).drop_finished()
    assert not list(project.path.glob(".snakemake/filecontract/forced/*"))
