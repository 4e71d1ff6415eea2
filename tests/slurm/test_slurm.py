"""A real SLURM with two nodes, through its executor plugin. `make test-slurm` starts it."""

import os
import signal

import pytest
from harness import PATIENCE, jobs_in, wait_until

# Each attempt signs both of its outputs. The first keeps writing until the file `go` is there.
SNAKEFILE = """
    rule make:
        output: "out/a.txt", "out/b.txt"
        resources: runtime=config.get("minutes", 10)
        shell: "bash writer {output}"
"""
WRITER = """
    echo $$ >> attempts; hostname >> nodes
    exec 3> $1 4> $2
    echo $$ >&3; echo $$ >&4
    if [ $(wc -l < attempts) = 1 ]; then
        echo $SLURM_JOB_ID > id; touch started
        until [ -e go ]; do echo $$ >&3; echo $$ >&4; sleep 0.2; done
    fi
"""


@pytest.fixture
def slow(project, mode):
    project.snakefile(SNAKEFILE)
    project.write("writer", WRITER)
    for name in "ab":
        project.write(f"out/{name}.txt", "good")
    yield project
    project.write("go")


def signatures(project):
    return {line for name in "ab" for line in project.read(f"out/{name}.txt").splitlines()}


def assert_whole_work_of_attempt(project, number):
    attempts = project.read("attempts").splitlines()
    assert len(attempts) == number
    assert signatures(project) == {attempts[-1]}
    assert project.is_up_to_date()
    assert not project.scratches()


def test_a_good_output_is_promoted_and_a_cut_one_refused(project, mode, slurm):
    project.snakefile("""
        rule r:
            input: "length"
            output: "out/a.gz"
            shell: "echo $SLURM_JOB_ID | gzip | head -c $(cat {input}) > {output}"
    """)
    project.write("length", "99")
    project.run(*slurm)
    assert project.call(["zcat", "out/a.gz"]).stdout.strip().isdigit()
    assert not project.scratches()
    good = (project / "out/a.gz").read_bytes()
    project.write("length", "12")
    assert "TRUNCATED out/a.gz" in project.fail(*slurm)
    assert (project / "out/a.gz").read_bytes() == good
    assert project.jobs("placement") == {"r": mode}


@pytest.mark.parametrize("end", ["scancel", "time limit"])
def test_a_job_that_is_stopped_during_a_write_leaves_the_old_outputs(slow, end, slurm):
    with slow.running(*slurm, "-F", "--config", "minutes=1", until="started") as snakemake:
        if end == "scancel":
            slow.call(["scancel", slow.read("id")])
        assert snakemake.wait(3 * PATIENCE) == 1
    state = slow.call(["squeue", "-ho", "%T", "--states=all", "-j", slow.read("id")]).stdout
    assert state.strip() == {"scancel": "CANCELLED", "time limit": "TIMEOUT"}[end]
    assert signatures(slow) == {"good"}
    assert not slow.is_up_to_date()
    slow.run(*slurm)
    assert_whole_work_of_attempt(slow, 2)


def test_a_job_that_is_requeued_to_the_other_node_mixes_nothing(slow, slurm):
    with slow.running(*slurm, "-F", "--slurm-requeue", until="started") as snakemake:
        job = slow.read("id")
        slow.call(["scontrol", "requeue", job])
        wait_until(lambda: slow.call(["squeue", "-ho", "%T", "-j", job]).stdout == "PENDING\n")
        elsewhere = f"ExcNodeList={slow.read('nodes')}"
        slow.call(["scontrol", "update", f"JobId={job}", "StartTime=now", elsewhere])
        assert snakemake.wait(3 * PATIENCE) == 0, snakemake.log.read_text()
    assert sorted(slow.read("nodes").split()) == ["node1", "node2"]
    assert_whole_work_of_attempt(slow, 2)


def test_a_job_that_outlives_its_snakemake_is_promoted_and_not_run_again(slow, slurm):
    with slow.running(*slurm, "-F", until="started") as snakemake:
        os.killpg(snakemake.pid, signal.SIGKILL)
    assert slow.json("recover")["jobs"][0]["state"] == "running"
    slow.write("go")
    wait_until(lambda: slow.jobs("state") == {"make": "promoted"})
    wait_until(lambda: not slow.call(["squeue", "-h", "-j", slow.read("id")]).stdout)
    assert "Nothing to be done" in slow.run(*slurm)
    assert_whole_work_of_attempt(slow, 1)


def test_a_new_snakemake_does_not_mix_its_attempt_with_one_that_lives_on(slow, slurm):
    slow.kill_during(*slurm, "-F")
    slow.write("Snakefile", f"onstart: shell('touch second')\n{slow.read('Snakefile')}")
    with slow.running(*slurm, until="second") as snakemake:
        mine = ["squeue", "-ho", "%T %Z"]
        wait_until(lambda: slow.call(mine).stdout.count(f"RUNNING {slow.path}\n") == 2)
        slow.write("go")
        assert snakemake.wait(3 * PATIENCE) == 0, snakemake.log.read_text()
    assert_whole_work_of_attempt(slow, 2)


def test_a_group_keeps_the_old_output_of_the_job_that_fails(project, slurm):
    project.snakefile("""
        rule second:
            input: "o/a"
            output: "o/b"
            group: "g"
            shell: "cat {input} > {output}; test ! -e break"
        rule first:
            output: "o/a"
            group: "g"
            shell: "echo new > {output}"
    """)
    for name in ("o/a", "o/b", "break"):
        project.write(name, "old")
    project.fail("-F", *slurm)
    assert project.read("o/b") == "old"
    (project / "break").unlink()
    project.run(*slurm)
    assert project.read("o/a") == project.read("o/b") == "new"
    assert not project.scratches()


# Every task of an array starts as a Snakemake that takes itself for the array's first job.
ARRAY = """
    rule all:
        input: expand("out/{n}.txt", n=range(3))
    rule make:
        output: "out/{n}.txt"
        shell: "echo new > {output}; bash task {wildcards.n}"
"""


@pytest.fixture
def array(project, mode, slurm):
    project.snakefile(ARRAY)
    for n in range(3):
        project.write(f"out/{n}.txt", "old")
    return (*slurm, "--slurm-array-jobs", "make", "--latency-wait", "3")


def by_task(project):
    lines = map(str.split, project.read("tasks").splitlines())
    return [project.read(f"out/{n}.txt") for _, n, _ in sorted(lines)]


def test_an_array_whose_first_task_ends_last_is_promoted(project, array):
    project.write(
        "task",
        """
        echo $SLURM_ARRAY_TASK_ID $1 $(hostname) >> tasks
        while [ $SLURM_ARRAY_TASK_ID = 1 -a $(squeue -hrj $SLURM_ARRAY_JOB_ID | wc -l) != 1 ]; do
            sleep 1
        done
        """,
    )
    assert "3 promoted, 0 refused, 0 kept" in project.run("-F", *array)
    assert by_task(project) == ["new"] * 3
    assert {"node1", "node2"} <= set(project.read("tasks").split())
    assert project.is_up_to_date()
    assert not project.scratches()


@pytest.mark.parametrize("failing", [1, 3])
def test_a_task_that_fails_costs_only_its_own_job(project, array, failing):
    project.write(
        "task", f"echo $SLURM_ARRAY_TASK_ID $1 - >> tasks; test $SLURM_ARRAY_TASK_ID != {failing}"
    )
    assert "2 promoted, 0 refused, 1 kept" in project.fail("-F", "--keep-going", *array)
    assert by_task(project) == ["old" if task == failing else "new" for task in (1, 2, 3)]
    assert jobs_in(project.run("-n")) == ["all", "make"]
