"""Journals of version 2, with the evidence and the forced runs that came with them."""

import tarfile
from pathlib import Path
from unittest import mock

import pytest
from snakemake_filecontract.promotion.recipe import Recipe

from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.promotion import liveness, quarantine, recovery
from snakemake_filecontract.promotion.evidence import Evidence
from snakemake_filecontract.promotion.forced import ForcedRuns


@pytest.fixture
def stored(project):
    with tarfile.open(Path(__file__).with_name("jobs-2.tar.gz")) as archive:
        archive.extractall(project.path, filter="data")
    return project


def test_a_killed_and_a_refused_job_evidence_and_a_forced_run(stored):
    jobs = {job.record.rule: job for job in recovery.all_jobs(stored.path)}
    assert [path.name for path in quarantine.quarantined(jobs["refused"].layout)] == [
        "%refused%2Egz%"
    ]
    assert jobs["refused"].record.findings[0].code == "TRUNCATED"
    with mock.patch.object(liveness, "LAST_WRITE_NS", 10**12):  # Unpacking has set all times anew.
        assert recovery.recover(jobs["r"]).state == "interrupted"
    assert stored.read("o/killed.txt") == "good"
    recipe = Recipe("shell", "", {0: "behaves/a.txt"}, "bash tool @")
    assert Evidence(stored.path).is_indifferent("behaves", recipe)
    assert ForcedRuns(stored.path).not_reached() == {"o/forced.txt"}


def test_a_newer_journal_is_refused_by_name(stored):
    for path in stored.path.glob("o/*/journal"):
        path.write_text(path.read_text().replace('"format_version": 2', '"format_version": 9'))
    with pytest.raises(Refusal, match="journal format version 9"):
        recovery.all_jobs(stored.path)
