"""Journals of version 2, with the evidence and the forced runs that came with them."""

import tarfile
from pathlib import Path
from unittest import mock

import pytest

from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.lineage.job import Code, Job, Output
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.promotion import liveness, quarantine, recovery
from snakemake_filecontract.promotion.evidence import Evidence
from snakemake_filecontract.promotion.forced import ForcedRuns


@pytest.fixture
def stored(project):
    with tarfile.open(Path(__file__).with_name("jobs-2.tar.gz")) as archive:
        archive.extractall(project.path, filter="data")
    return project


def test_a_killed_and_a_refused_job_evidence_and_a_forced_run(stored):
    jobs = {job.line.rule: job for job in recovery.unfinished_jobs(stored.path)}
    assert [path.name for path in quarantine.quarantined(jobs["refused"].layout)] == [
        "%refused%2Egz%"
    ]
    assert jobs["refused"].line.findings[0].code == "TRUNCATED"
    with mock.patch.object(liveness, "LAST_WRITE_NS", 10**12):  # Unpacking has set all times anew.
        assert recovery.recover(jobs["r"]).state == "interrupted"
    assert stored.read("o/killed.txt") == "good"
    job = Job("behaves", (Output("behaves/a.txt"),), code=Code("shell", "bash tool @"))
    assert Evidence(Store(stored.path)).is_indifferent(job)
    assert ForcedRuns(stored.path).not_reached() == {"o/forced.txt"}


def test_pending_jobs_move_out_of_their_outputs_folders_with_their_candidates(stored):
    with mock.patch.object(liveness, "LAST_WRITE_NS", 10**12):
        for job in recovery.unfinished_jobs(stored.path):
            recovery.recover(job)
    assert not list(stored.path.glob("o/.filecontract-*"))
    states = {job.line.rule: job.state for job in recovery.unfinished_jobs(stored.path)}
    assert (states["r"], states["refused"]) == ("interrupted", "refused")
    assert stored.quarantined("refused.gz").stat().st_size


def test_a_newer_journal_is_refused_by_name(stored):
    for path in stored.path.glob("o/*/journal"):
        path.write_text(path.read_text().replace('"format_version": 2', '"format_version": 9'))
    with pytest.raises(Refusal, match="journal format version 9"):
        recovery.unfinished_jobs(stored.path)
