import os
import shutil
import signal

import psutil
import pytest
from harness import PATIENCE, wait_until

HANG = "touch started; until test -e go; do sleep 0.1; done"


@pytest.fixture
def hanging(moody):
    """Built once; its next job writes `new` and then waits for the file `go`."""
    moody.write("out/a.txt", "old")
    os.utime(moody / "out/a.txt", (1e9, 1e9))
    moody.write("value", "new")
    moody.write("then", HANG)
    return moody


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_next_run_recovers_by_itself(hanging, mode, number):
    with hanging.running(until="started") as process:
        if mode == "staged":
            assert hanging.read("out/a.txt") == "old"
        os.killpg(process.pid, number)
        process.wait(PATIENCE)
    wait_until(lambda: list(hanging.path.glob(".filecontract-jobs/*/.snakemake/quarantine-*")))
    assert hanging.read("out/a.txt") == "old"
    hanging.write("then", "false")
    assert "rerun-incomplete" not in hanging.fail()
    assert hanging.read("out/a.txt") == "old"
    hanging.write("then")
    hanging.run()
    assert hanging.read("out/a.txt") == "new"
    assert not hanging.scratches()


def test_a_job_that_outlives_a_kill_of_snakemake_alone_is_stopped(hanging):
    hanging.write("then", "echo $$ > pid; touch started; sleep 100")
    with hanging.running("--storage-filecontract-mode", "in_place", until="started") as process:
        job = psutil.Process(int(hanging.read("pid")))
        process.kill()
        wait_until(lambda: "rolled back the interrupted job" in process.log.read_text())
        assert not job.is_running() or job.status() == psutil.STATUS_ZOMBIE
    assert hanging.read("out/a.txt") == "old"


def test_an_interrupted_forced_run_is_named_and_can_be_finished(project):
    project.snakefile("""
        rule all:
            input: "out/a", "out/b", "out/c"
        rule copy:
            output: "out/{name}"
            threads: 2
            shell: "cat tool > {output}; test ! -e break"
    """)
    for name in "abc":
        os.utime(project.write(f"out/{name}", "v1"), (1e9, 1e9))
    project.write("tool", "v2")
    project.write("break")
    project.fail("-R", "copy")
    (project / "break").unlink()
    assert "interrupted before it reached 2 jobs" in project.run()
    assert "was interrupted" not in project.run("--storage-filecontract-finish-forced")
    assert [project.read(f"out/{name}") for name in "abc"] == ["v2"] * 3


def test_status_and_a_dry_run_change_nothing_and_recover_rolls_back(hanging, mode):
    hanging.kill_during()
    shutil.rmtree(hanging / ".snakemake")
    before = hanging.tree()
    assert hanging.jobs("state") == {"make": "interrupted"}
    assert not hanging.is_up_to_date()
    hanging.run("--summary")
    assert hanging.tree() == before
    (job,) = hanging.json("recover")["jobs"]
    assert (job["rule"], job["placement"], job["recovered"]) == ("make", mode, True)
    assert hanging.read("out/a.txt") == "old"
    assert hanging.quarantined("a.txt").read_text() == "new"
    assert not hanging.is_up_to_date()


def test_touch_after_a_kill_blesses_the_old_file_and_not_the_partial_one(hanging, mode):
    hanging.kill_during()
    hanging.run("--touch")
    assert hanging.read("out/a.txt") == "old"
    assert hanging.is_up_to_date()


@pytest.mark.parametrize("recover_by_hand", [False, True])
def test_a_rebuild_without_the_plugin_is_not_rolled_back(hanging, mode, recover_by_hand):
    hanging.kill_during()
    hanging.write("go")
    hanging.run("--nolock", "--rerun-incomplete", guarded=False)
    if recover_by_hand:
        hanging.cli("recover")
    assert "Nothing to be done" in hanging.run()
    assert hanging.read("out/a.txt") == "new"


def test_two_runs_in_one_folder_leave_each_other_alone(hanging, mode):
    with (hanging / "Snakefile").open("a") as file:
        file.write('rule other:\n    output: "out/b.txt"\n    shell: "echo b > {output}"')
    with hanging.running(until="started") as first:
        assert "LockException" in hanging.fail()
        hanging.run("out/b.txt")
        assert hanging.json("recover")["jobs"][0]["state"] == "running"
        hanging.write("go")
        assert first.wait(PATIENCE) == 0
    assert (hanging.read("out/a.txt"), hanging.read("out/b.txt")) == ("new", "b")
    assert not hanging.scratches()


def test_a_writer_that_outlives_its_job_cannot_reach_a_later_output(project, mode):
    project.snakefile("""
        rule r:
            output: "out/a.txt"
            shell: "bash writer > {output}"
    """)
    late = "touch started; until test -e go; do sleep 0.1; done; echo late; touch ended"
    project.write("writer", f"setsid bash -c '{late}' & wait")
    try:
        project.kill_during()
        project.write("writer", "echo new")
        assert ("PROCESS_SURVIVED" in project.run()) == (mode == "in_place")
    finally:
        project.write("go")
    wait_until((project / "ended").exists)
    assert project.read("out/a.txt") == "new"


@pytest.mark.parametrize("supervisor_dies", [False, True])
def test_a_killed_job_that_cleared_its_folder_is_not_taken_for_finished(project, supervisor_dies):
    project.snakefile("""
        rule assemble:
            output: "{sample}/contigs.txt"
            params: folder="{sample}"
            shell: "rm -r {params.folder}; mkdir {params.folder}; echo a > {output}; bash then"
    """)
    project.write("then", HANG)
    if supervisor_dies:
        project.kill_during("s/contigs.txt")
    else:
        with project.running("s/contigs.txt", until="started"):
            pass
        wait_until(lambda: not (project / "s/contigs.txt").exists())
    project.write("then", "echo b >> s/contigs.txt")
    project.run("s/contigs.txt", "--rerun-incomplete")
    assert project.read("s/contigs.txt") == "a\nb"
    assert not project.scratches()
