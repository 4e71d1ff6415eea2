"""Filesystems whose locks other hosts cannot see, or that keep others from reading."""

import errno
import fcntl
import os
import time
from pathlib import Path

import pytest

from snakemake_filecontract import durable
from snakemake_filecontract.cli.main import main
from snakemake_filecontract.promotion import liveness
from snakemake_filecontract.promotion.journal import read_line
from snakemake_filecontract.promotion.journal_line import JobState
from snakemake_filecontract.promotion.pending import UnfinishedJobs
from snakemake_filecontract.snapshot.workspace import sweep, workspace


@pytest.fixture
def change_host(monkeypatch):
    """To one that gets every lock."""

    def change():
        names = os.uname_result([os.uname()[0], "far", *os.uname()[2:]])
        monkeypatch.setattr(os, "uname", lambda: names)
        monkeypatch.setattr(fcntl, "flock", lambda *_: None)

    return change


def test_a_snapshot_in_the_making_is_swept_only_after_its_silence(
    tmp_path, change_host, monkeypatch
):
    with workspace(tmp_path) as folder:
        change_host()
        sweep(tmp_path)
        assert folder.is_dir()
        monkeypatch.setattr(liveness, "HEARTBEAT_TIMEOUT", 0)
        sweep(tmp_path)
        assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("clock_is_off_by", "silence", "left"), [(3600, 5, "partial"), (-3600, 61, "old")]
)
def test_recover_goes_by_the_clock_of_the_file_server(
    jobs, here, change_host, monkeypatch, capfd, clock_is_off_by, silence, left
):
    here.write("o/a.txt", "old")
    journal = jobs.kill("echo partial > @", mode="in_place").layout.primary / "journal"
    os.utime(journal, (0, time.time() - silence))
    change_host()
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + clock_is_off_by)
    assert main(["recover"]) == 0
    assert here.read("o/a.txt") == left
    assert ("may still be running" in capfd.readouterr().err) == (left == "partial")


def test_a_job_whose_lock_keeps_readers_out_is_running(jobs, monkeypatch):
    """As on SMB, which answers EACCES to a read and to a second lock."""
    supervisor = jobs.supervisor()
    supervisor.start(0, jobs.describe("echo new > @"))
    flock, read_bytes = fcntl.flock, Path.read_bytes

    def lock(*arguments):
        try:
            flock(*arguments)
        except BlockingIOError:
            raise OSError(errno.EACCES, "locked") from None

    def read(path):
        if durable.is_locked(path):
            raise OSError(errno.EACCES, "locked")
        return read_bytes(path)

    monkeypatch.setattr(fcntl, "flock", lock)
    monkeypatch.setattr(Path, "read_bytes", read)
    job = UnfinishedJobs(jobs.path).job_of("o/a.txt")
    assert (job.state, job.live) == (JobState.RUNNING, True)
    assert read_line(job.layout).state is JobState.RUNNING
    assert supervisor.fail(0, JobState.FAILED).is_settled
    supervisor.close()
