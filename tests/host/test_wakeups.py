import threading
import time

from snakemake_filecontract.host.wakeups import Wakeups


def test_wakeups_are_shared_and_none_comes_early_or_is_lost():
    woken, done = [], threading.Semaphore(0)
    wakeups = Wakeups(lambda: (woken.append(time.monotonic()), done.release()))
    wakeups.after(3600)
    for _ in range(1000):
        due = time.monotonic() + 0.05
        wakeups.after(0.05)
    while not (woken and woken[-1] >= due):
        assert done.acquire(timeout=60)
    assert len(woken) < 500


def test_a_run_that_waits_for_the_rate_limit_goes_on(project):
    project.snakefile("""
        rule all:
            input: expand("{n}.txt", n=range(3))
        rule one:
            output: "{n}.txt"
            shell: "echo {wildcards.n} > {output}"
    """)
    project.run("--max-jobs-per-timespan", "2/1s")
    assert [project.read(f"{n}.txt") for n in range(3)] == ["0", "1", "2"]
