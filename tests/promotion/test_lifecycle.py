import re

import pytest
from harness import ROOT

import snakemake_filecontract as fc
from snakemake_filecontract.observation import reader
from snakemake_filecontract.promotion.journal_line import JobState
from snakemake_filecontract.promotion.lifecycle import TRANSITIONS, Attempt, Event, Phase


def test_no_step_can_be_left_out(jobs, project):
    job = jobs.describe("echo new > @")
    attempt = Attempt(jobs.supervisor()._run, job)
    steps = [
        lambda: jobs.execute(job, attempt.start()),
        attempt.check,
        attempt.promote,
        lambda: attempt.commit(set()),
    ]
    for index, step in enumerate(steps):
        for other in steps[:index] + steps[index + 1 :]:
            before = project.tree()
            with pytest.raises(InterruptedError, match="cannot"):
                other()
            assert project.tree() == before
        step()
    assert attempt.fail(JobState.FAILED) is None
    assert (attempt.phase, project.read("o/a.txt")) == (Phase.COMMITTED, "new")


def test_a_job_that_another_process_has_rolled_back_is_not_promoted(jobs, project):
    project.write("o/a.txt", "old")
    command = "echo new > @; for journal in .filecontract-jobs/*/journal; do echo >> $journal; done"
    result = jobs.run(command, options={"mode": "staged"})
    assert result.codes == ["JOB_TAKEN_OVER"]
    assert project.read("o/a.txt") == "old"


def test_a_fault_in_observing_a_job_does_not_fail_it(jobs, project, monkeypatch):
    monkeypatch.setattr(reader, "Replay", lambda _: 1 / 0)
    assert jobs.run("echo new > @").ending.state == "promoted"
    assert "ZeroDivisionError" in fc.why("o/a.txt", project.path).unknown[0]


def test_the_picture_in_the_docs_has_the_transitions_of_the_source():
    page = (ROOT / "docs/architecture.md").read_text()
    drawn = {
        (Phase[start.upper()], Event[event.upper().replace(" ", "_")]): Phase[end.upper()]
        for start, end, event in re.findall(r"(?m)^ +(\w+) --> (\w+): ([a-z ]+)$", page)
    }
    assert drawn == {key: end for key, end in TRANSITIONS.items() if key[1] is not Event.FAIL}
