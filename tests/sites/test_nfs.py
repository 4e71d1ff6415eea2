"""The kernel's NFS with two clients: version 4.2 with locks, and version 3 with `nolock`."""

import os
import shutil
import signal
import subprocess

import pytest
from harness import PATIENCE, ROOT, wait_until
from sites.two_clients import GO, SHARES, Shared, codes


@pytest.fixture(params=SHARES, ids=os.path.basename)
def shared(request):
    yield Shared(request.param)
    GO.touch()


def test_promotion_failure_and_lineage_from_either_client(shared):
    shared.prepare("node1", "old").run()
    node2 = shared.on("node2")
    why = node2.json("why", "out/staged.txt")
    assert (why["rule"], why["current"]) == ("staged", True)

    shared.prepare("node2", "new", "exit 1").fail("--keep-going")
    assert shared.results() == {"old node1"}
    assert not node2.json("why", "out/staged.txt")["current"]
    shared.prepare("node2", "new").run()
    assert shared.results() == {"new node2"}
    assert not shared.litter()

    node1 = shared.on("node1")
    versions = node1.json("history", "out/staged.txt")["versions"]
    assert [version["sha256"] == why["sha256"] for version in versions] == [False, True]
    assert versions[1]["kept"]
    assert node1.is_up_to_date()


def test_the_other_client_leaves_a_living_run_alone(shared, request):
    # On SMB a locked journal cannot be read, and nothing else names these jobs.
    named = 0 if request.node.callspec.id == "smb" else 2
    node2 = shared.on("node2")
    with shared.hang_on("node1") as run:
        node2.run("--summary")
        report = node2.json("recover")
        assert [job["state"] for job in report["jobs"]] == ["running"] * named
        assert codes(report) == ["JOB_STILL_RUNNING"] * named + ["LOCK_LEFT"]
        printed = node2.fail()
        assert "LockException" in printed
        assert "LOCK_LEFT" in printed
        GO.touch()
        assert run.wait(PATIENCE) == 0, run.log.read_text()
    assert shared.results() == {"new node1"}
    assert not shared.litter()


def test_a_killed_snakemake_is_rolled_back_by_its_supervisor(shared):
    with shared.hang_on("node1") as run:
        os.killpg(run.pid, signal.SIGKILL)
        wait_until(lambda: run.log.read_text().count("rolled back") == 2)
    assert shared.results() == {"old node1"}
    assert shared.on("node2").jobs("state") == {"staged": "interrupted", "in_place": "interrupted"}


def test_the_other_client_recovers_after_a_crash(shared):
    with shared.hang_on("node1", can_crash=True):
        pass
    node2 = shared.on("node2")
    report = node2.json("recover")
    assert codes(report) == ["JOB_STILL_RUNNING"] * 2 + ["LOCK_LEFT"]
    assert shared.read("out/in_place.txt") == "new"

    shared.wait_out_the_heartbeat()
    report = node2.json("recover")
    assert ([job["recovered"] for job in report["jobs"]], codes(report)) == ([True] * 2, [])
    assert shared.results() == {"old node1"}
    shared.prepare("node2", "new").run()
    assert shared.results() == {"new node2"}
    assert not shared.litter()


def test_a_client_that_was_cut_off_does_not_undo_the_work_of_the_other(shared):
    with shared.hang_on("node1") as run:
        subprocess.run(["ip", "link", "set", "node1", "down"], check=True)
        try:
            shared.wait_out_the_heartbeat()
            shared.prepare("node2", "newest").run()
        finally:
            subprocess.run(["ip", "link", "set", "node1", "up"], check=True)
        GO.touch()
        assert run.wait(3 * PATIENCE) == 1, run.log.read_text()
    assert shared.results() == {"newest node2"}, run.log.read_text()
    assert shared.on("node2").is_up_to_date()


def test_two_clients_publish_one_snapshot_at_once(shared):
    shutil.copytree(ROOT / "examples/arrivals", shared.path, dirs_exist_ok=True)
    (shared / "filecontract.yaml").unlink()
    shared.on("node1").run()
    command = ["filecontract", "publish", "config.yaml"]
    both = [
        subprocess.Popen(["on", node, *command], cwd=shared.path, stdout=subprocess.PIPE, text=True)
        for node in ("node1", "node2")
    ]
    printed = sorted(process.communicate(timeout=PATIENCE)[0] for process in both)
    assert [text.partition(" ")[0] for text in printed] == ["Already", "Published"]
    digests = {
        shared.on(node).json("verify", "publish/r1")["digest"] for node in ("node1", "node2")
    }
    assert len(digests) == 1
    assert not shared.litter()


def test_the_doctor_tells_the_two_mounts_apart(shared):
    report = shared.on("node1").json("doctor")
    holds = {promise["name"]: promise["holds"] for promise in report["promises"]}
    assert holds["last_good_output"]
    assert not holds["folder_never_absent"]
    assert holds["one_attempt_at_a_time"] == ("nolock" not in shared.path.parts)
