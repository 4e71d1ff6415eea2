"""What a release has stored must open in every later one. Add an archive; never remake one."""

import json
import tarfile
from pathlib import Path
from unittest import mock

import pytest

import snakemake_filecontract as fc
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.discovery.bindings import Bindings
from snakemake_filecontract.lineage.job import Code, Job
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.promotion import liveness, recovery
from snakemake_filecontract.promotion.evidence import Evidence
from snakemake_filecontract.release import steps

NEWER = {
    "filecontract.yaml": lambda: Contract.find(Path.cwd()),
    "artifacts/discovery/manifest.json": lambda: fc.accepted("artifacts/discovery/manifest.json"),
    "artifacts/discovery/bindings.json": lambda: Bindings.load(
        Path("artifacts/discovery/bindings.json")
    ),
    "publish/r1/snapshot.json": lambda: fc.open_snapshot("publish", "r1"),
    ".snakemake/filecontract/jobs/*": lambda: list(recovery.listed_by_version_2(Path.cwd())),
}


@pytest.fixture
def stored(here):
    """The market example's generated data, and a job that was killed in place."""
    with tarfile.open(Path(__file__).with_name("version-1.tar.gz")) as archive:
        archive.extractall(here.path, filter="data")
    return here


def test_contract_journal_and_evidence(stored):
    assert Contract.find(stored.path).terms("results/kept.txt", "killed").mode == "in_place"
    assert stored.read("results/kept.txt") == "partial"
    # Its journal had no heartbeat, so the job may have written long after the last line.
    with mock.patch.object(liveness, "LAST_WRITE_NS", -(10**12)):
        for job in recovery.unfinished_jobs(stored.path):
            recovery.recover(job)
    assert stored.read("results/kept.txt") == "good"
    states = stored.jobs("state")
    assert (states["killed"], states["stamped"]) == ("interrupted", "promoted")
    job = Job("stamped", code=Code("shell", "sh stamp {output}"))
    assert "scratch path" in Evidence(Store(stored.path)).reason_to_care(job)


def test_manifest_snapshot_tables_parity_and_report(stored):
    assert fc.accepted("artifacts/discovery/manifest.json").samples == [
        "north.example",
        "south.example",
    ]
    assert len(Bindings.load(Path("artifacts/discovery/bindings.json")).files) == 8
    _, digest = steps.read_publication(Path("artifacts/publish/r1/receipt.json"))
    assert fc.open_snapshot("publish", "r1", digest).arrow("seo").num_rows == 222
    assert stored.json("verify-parity", "artifacts/parity/r1/seo.parity.json")["rows"] == 222
    assert stored.json("verify-report", "reports/r1")["figures"] == 4
    assert json.loads(stored.read("reports/r1/figures.json"))["format_version"] == 1


@pytest.mark.parametrize("pattern", NEWER)
def test_a_newer_format_is_refused_by_name(stored, pattern):
    for path in stored.path.glob(pattern):
        path.write_text(
            path.read_text()
            .replace('version": 1', 'version": 9')
            .replace("version: 1", "version: 9")
        )
    with pytest.raises(fc.Refusal, match=r"(?s)FORMAT_TOO_NEW.*format version 9"):
        NEWER[pattern]()
