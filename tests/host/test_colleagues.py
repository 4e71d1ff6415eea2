"""Several users in one folder."""

import os
import stat
import tempfile
from pathlib import Path

import pytest
from harness import Project


@pytest.fixture
def shared_folder():
    """A setgid folder of a group, and a way to become one of its members."""
    if os.geteuid():
        pytest.skip("needs root, to act as two other users")
    with tempfile.TemporaryDirectory() as top:
        project = Project(Path(top, "project"))
        for folder in (Path(top), project.path):
            os.chown(folder, 0, 5000)
            folder.chmod(0o2775)
        # May read anything, since Python may lie in root's home; writes are checked as usual.
        reader = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]

        def become(user):
            project.env["HOME"] = project.env["XDG_CACHE_HOME"] = f"{top}/home{user}"
            project.env["LOGNAME"] = f"user{user}"
            identity = [f"--reuid={user}", f"--regid={user}", "--groups=5000"]
            project.prefix = ["setpriv", *identity, *reader, "sh", "-c", 'umask 002; "$@"', "-"]

        yield project, become


def test_a_colleague_recovers_and_rebuilds_in_a_setgid_folder(shared_folder):
    project, become = shared_folder
    project.snakefile("""
        rule r:
            input: "value"
            output: "o/a.txt", directory("o/d")
            shell: "cat {input} > {output[0]}; mkdir {output[1]}; cp {input} {output[1]}; bash then"
    """)
    project.write("value", "old")
    project.write("then")
    become(5001)
    project.run()
    project.write("value", "new")
    project.write("then", "touch started; sleep 100")
    project.kill_during("--storage-filecontract-mode", "in_place")
    become(5002)
    project.cli("recover")
    assert project.read("o/a.txt") == project.read("o/d/value") == "old"
    project.write("then")
    project.run()
    status = os.stat(project / "o/a.txt")
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (5002, 5000, 0o664)
    assert os.stat(project / "o/d").st_mode & stat.S_ISGID
    assert not project.scratches()
