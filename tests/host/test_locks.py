"""Whose Snakemake lock is lifted, and what is said of one that stays."""

import json
import os
import shutil
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import snakemake.api  # noqa: F401 (its modules load only in this order)

from snakemake_filecontract.cli.main import main
from snakemake_filecontract.host import locks

LOCK = ".snakemake/locks/0.output.lock"


@pytest.fixture
def recover(here, capfd):
    def run():
        assert main(["recover", "--json"]) == 0
        findings = json.loads(capfd.readouterr().out)["findings"]
        assert {finding["code"] for finding in findings} <= {"LOCK_LEFT"}
        return " ".join(finding["found"] for finding in findings)

    return run


@contextmanager
def kept_lock(take):
    take()
    yield


def living(project, persistence=None, take=None):
    persistence = persistence or SimpleNamespace(_lockfile={"output": project / LOCK})
    take = take or (lambda: project.write(LOCK, "out/a.txt"))
    return locks.lock_with_owner(lambda: kept_lock(take), persistence, project.path)


def leave(project, *how, silence=0, **changes):
    """What a killed run leaves."""
    with living(project, *how):
        (path,) = (project / ".snakemake/filecontract/runs").iterdir()
        run = json.loads(path.read_text()) | changes
    path.write_text(json.dumps(run))
    os.utime(path, (0, path.stat().st_mtime - silence))


def test_the_lock_of_a_living_run_stays(here, recover):
    with living(here):
        assert f"process {os.getpid()} on {os.uname().nodename}, which is running" in recover()
    assert (here / LOCK).exists()


@pytest.mark.parametrize(
    ("run", "reason"),
    [
        ({}, None),
        ({"host": "far", "silence": 50}, "last heartbeat was 50 seconds ago"),
        ({"host": "far", "silence": 61}, None),
        ({"is_locked": False}, "may be running"),
        ({"is_locked": False, "silence": 61}, None),
        ({"host": "far", "has_heartbeat": None, "silence": 9999}, "may be running on that host"),
        ({"locks": None}, "cannot be told"),
    ],
    ids=["here", "far", "far, silent", "no locks", "no locks, silent", "of 0.1.0", "damaged"],
)
def test_a_lock_is_lifted_only_on_proof_of_death(here, recover, run, reason):
    leave(here, **run)
    said = recover()
    assert reason in said if reason else not said
    assert (here / LOCK).exists() == bool(reason)


def test_a_later_lock_of_the_same_name_stays(here, recover):
    leave(here)
    here.write(LOCK, "out/of/plain/snakemake.txt")
    assert "was not recorded" in recover()
    assert (here / LOCK).exists()


@pytest.fixture
def database(here):
    module = pytest.importorskip("snakemake.persistence.db")
    persistence = module.DbPersistence(path=here / ".snakemake")
    leave(here, persistence, lambda: persistence._write_locks("output", ["out/a.txt"]))
    return persistence


def test_the_rows_of_a_dead_run_are_deleted(database, recover):
    assert not recover()
    assert database._read_locks() == []


def test_they_stay_while_another_run_has_rows_there(database, recover):
    database._write_locks("output", ["out/b.txt"])
    assert "another run holds locks" in recover()
    assert ("output", "out/b.txt") in database._read_locks()


def test_rows_that_another_run_has_written_since_an_unlock_stay(database, recover):
    database.cleanup_locks()
    database._write_locks("output", ["out/a.txt"])
    recover()
    assert database._read_locks() == [("output", "out/a.txt")]


def test_a_copy_of_the_folder_does_not_unlock_the_original(here, database, tmp_path):
    locks.lift_locks_of_dead_runs(shutil.copytree(here.path, tmp_path / "copy"))
    assert ("output", "out/a.txt") in database._read_locks()


def test_a_killed_run_is_continued_under_the_database_back_end(moody):
    pytest.importorskip("snakemake.persistence.db")
    moody.write("then", "touch started; sleep 600")
    moody.kill_during("--persistence-backend", "db")
    moody.write("then")
    moody.run("--persistence-backend", "db")
    assert moody.read("out/a.txt") == "old"
