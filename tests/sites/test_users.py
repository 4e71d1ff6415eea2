"""Two users in a folder of their group. `make test-users` gives them a mount namespace."""

import os
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import ROOT, Project, wait_until

FIRST, SECOND, GROUP = 61001, 61002, 61000


def mount(*arguments):
    subprocess.run(
        ["mount", "--no-canonicalize", *map(str, arguments)], check=True, close_fds=False
    )


@pytest.fixture(scope="session", autouse=True)
def accounts(tmp_path_factory):
    """Known only in this namespace, as is their way to a Python or a checkout in root's home."""
    passwd = tmp_path_factory.mktemp("etc") / "passwd"
    added = f"first:x:{FIRST}:{FIRST}::/:/bin/sh\nsecond:x:{SECOND}:{SECOND}::/:/bin/sh\n"
    passwd.write_text(Path("/etc/passwd").read_text() + added)
    mount("--bind", passwd, "/etc/passwd")
    needed = {path: os.open(path, os.O_PATH) for path in (Path(sys.base_prefix), ROOT.resolve())}
    for path, handle in needed.items():
        os.set_inheritable(handle, True)
        for parent in reversed(path.parents):
            if parent.exists() and not parent.stat().st_mode & stat.S_IXOTH:
                mount("-t", "tmpfs", "-o", "mode=755", "tmpfs", parent)
        if not path.exists():
            mount("--mkdir", "--bind", f"/proc/self/fd/{handle}", path)


@pytest.fixture
def project():
    before = os.umask(0o002)
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 0, GROUP)
        os.chmod(folder, 0o2770)
        yield Project(Path(folder, "project"))
    os.umask(before)


def become(project, user):
    home = project.path.with_name(f"home-{user}")
    home.mkdir(exist_ok=True)
    project.env = {"PATH": project.env["PATH"], "HOME": str(home)}
    project.prefix = ["setpriv", f"--reuid={user}", f"--regid={user}", f"--groups={GROUP}"]


@pytest.mark.parametrize("end", ["failure", "kill", "crash"])
def test_the_second_user_continues_the_run_of_the_first(pair, end):
    become(pair, FIRST)
    pair.run()
    pair.write("value", "new")
    if end == "failure":
        pair.write("then", "false")
        pair.fail()
    else:
        pair.write("then", "touch started; sleep 600")
        if end == "crash":  # No process of the run is left to roll it back.
            pair.prefix[:0] = ["unshare", "--pid", "--fork", "--mount-proc"]
        pair.kill_during()

    become(pair, SECOND)
    wait_until(lambda: pair.jobs("state") != {"make": "running"})
    pair.write("then", "false")
    assert "LockException" not in pair.fail()
    assert pair.results() == {"old"}
    pair.write("then")
    pair.run()
    assert pair.results() == {"new"}
    made = (pair / "out/a.txt").stat()
    assert (made.st_uid, made.st_gid, stat.S_IMODE(made.st_mode)) == (SECOND, GROUP, 0o664)
    assert not pair.scratches()

    become(pair, FIRST)
    assert pair.is_up_to_date()


def test_the_second_user_reads_the_lineage_of_the_first_and_restores_their_version(pair):
    pair.contract(pair.read("filecontract.yaml").replace("}]", ", keep: 2}]"))
    become(pair, FIRST)
    pair.run()
    become(pair, SECOND)
    why = pair.json("why", "out/a.txt")
    assert (why["rule"], why["current"]) == ("make", True)
    pair.write("value", "new")
    pair.run()
    assert pair.json("history", "out/a.txt")["versions"][1]["sha256"] == why["sha256"]
    pair.cli("restore", "out/a.txt")
    assert pair.results() == {"old"}


def test_the_doctor_tells_whether_the_group_can_continue(project):
    def holds():
        return {p["name"]: p["holds"] for p in project.json("doctor")["promises"]}["second_user"]

    become(project, FIRST)
    assert holds()
    os.umask(0o022)
    assert not holds()
