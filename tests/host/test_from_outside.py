"""A sample of the crash matrix on real Snakemake, with faults that the kernel delivers."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from snakemake_filecontract.promotion.layout import job_key

OUTPUTS = ("out/a.txt", "out/folder/x", "more/b.txt")


@pytest.fixture
def three(project):
    project.snakefile("""
        rule make:
            input: "value"
            output: "out/a.txt", directory("out/folder"), "more/b.txt"
            shell: "mkdir {output[1]}; tee {output[0]} {output[1]}/x < {input} > {output[2]}"
    """)
    for name in OUTPUTS:
        project.write(name, "old")
    project.write("value", "new")
    return project


def versions(project):
    return {project.read(name) for name in OUTPUTS}


def assert_settles(project):
    project.cli("recover")
    assert versions(project) == {"new"} or (
        versions(project) == {"old"} and not project.is_up_to_date()
    )
    project.run()
    assert versions(project) == {"new"}
    assert not project.scratches()


JOURNAL = f".filecontract-jobs/{job_key('more/b.txt')}/journal"
FAULTS = {
    "killed as the old file is set aside": ("rename,renameat", "out/a.txt", "signal=KILL"),
    "killed at the exchange of a folder": ("renameat2", "out/folder", "signal=KILL"),
    "no exchange": ("renameat2", "out/folder", "error=EINVAL"),
    "no hard links": ("link,linkat", "out/a.txt", "error=EPERM"),
    "killed at the sync of the journal": ("fsync", JOURNAL, "signal=KILL"),
    "no room to sync the journal": ("fsync", JOURNAL, "error=ENOSPC"),
    "a folder cannot be synced": ("fsync", "out", "error=EIO"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_injected_by_strace(three, name):
    call, path, fault = FAULTS[name]
    calls = ",".join(f"?{name}" for name in call.split(","))
    strace = ["strace", "-f", "-o", three / "calls", "-P", three / path, f"--trace={calls}"]
    strace.append(f"--inject={calls}:{fault}")
    mode = "in_place" if "aside" in name else "staged"
    command = [*strace, *three.command("-F", "--storage-filecontract-mode", mode)]
    done = subprocess.run(command, cwd=three.path, env=three.env, capture_output=True, text=True)
    calls = three.read("calls")
    assert "(INJECTED)" in calls or "killed by SIGKILL" in calls, done.stderr
    assert (done.returncode == 0) == (fault in ("error=EINVAL", "error=EPERM")), done.stderr
    assert "Traceback" not in done.stderr
    assert_settles(three)


def test_outputs_on_two_filesystems_behind_a_link(three, mode):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as far:
        shutil.move(three / "more", far)
        (three / "more").symlink_to(Path(far, "more"))
        three.write("Snakefile", three.read("Snakefile").replace('[2]}"', '[2]}; test -e fine"'))
        three.fail("-F")
        assert versions(three) == {"old"}
        three.write("fine")
        assert_settles(three)
        assert [path.name for path in Path(far, "more").iterdir()] == ["b.txt"]


def test_a_filesystem_that_is_really_full(project, mode):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("nothing can be mounted here")
    project.snakefile('rule r:\n output: "small/a"\n shell: "cat value > {output}"')
    project.write(
        "script",
        """
        set -ex
        mkdir small; mount -t tmpfs -o size=256k tmpfs small
        echo good > small/a
        head -c 1000000 /dev/zero > value
        if "$@" -F; then exit 1; fi
        test "$(cat small/a)" = good
        head -c 100000 /dev/zero > small/other; rm small/other
        echo new > value
        "$@"
        test "$(ls -A small) $(cat small/a)" = "a new"
        """,
    )
    printed = project.call(["unshare", "-rm", "bash", "script", *project.command()]).stderr
    assert "No space left on device" in printed
    assert "CANDIDATE_DROPPED" in printed
    assert "Traceback" not in printed
