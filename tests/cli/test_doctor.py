import errno
import fcntl
import json
import os
import time

import pytest

from snakemake_filecontract.cli.main import main
from snakemake_filecontract.doctor.mount import Mount
from snakemake_filecontract.observation import library


@pytest.fixture
def doctor(here, capfd, monkeypatch):
    """Runs it in a shared folder, and returns the broken promises with what each lacks."""
    here.path.chmod(0o2775)
    before = os.umask(0o002)
    monkeypatch.setattr(Mount, "holding", lambda folder: Mount("/", "ext4", frozenset({"rw"})))

    def run(code=0):
        assert main(["doctor", "--json"]) == code
        assert not list(here.path.iterdir())
        report = json.loads(capfd.readouterr().out)
        assert [f["code"] for f in report["findings"]] == ["CANNOT_GUARD_HERE"] * code
        return {p["name"]: p["lacks"] for p in report["promises"] if not p["holds"]}

    yield run
    os.umask(before)


def failing(code):
    def call(*arguments, **options):
        raise OSError(code, os.strerror(code))

    return call


def test_every_promise_holds_on_an_ordinary_disk(doctor):
    assert doctor() == {}


@pytest.mark.parametrize(
    ("module", "name", "stand_in", "broken"),
    [
        (os, "link", failing(errno.EPERM), {"file_never_absent": ["hard_links"]}),
        (os, "symlink", failing(errno.EPERM), {"neighbours": ["symbolic_links"]}),
        (os, "fsync", failing(errno.EIO), {"power_loss": ["fsync"]}),
        (fcntl, "flock", failing(errno.ENOLCK), {"one_attempt_at_a_time": ["locks"]}),
        (fcntl, "flock", lambda *_: None, {"one_attempt_at_a_time": ["locks"]}),
        (time, "time", lambda now=time.time: now() - 90, {"order_in_time": ["clock"]}),
        (time, "time", lambda now=time.time: now() + 90, {"order_in_time": ["clock"]}),
        (library, "library", lambda: None, {"hidden_inputs": ["observation"]}),
        (library, "preloading", lambda _: {}, {"hidden_inputs": ["observation"]}),
    ],
    ids=[
        "link",
        "symlink",
        "fsync",
        "no locks",
        "void locks",
        "slow clock",
        "fast clock",
        "no library",
        "not preloaded",
    ],
)
def test_what_is_lacking_breaks_only_its_promise(
    doctor, monkeypatch, module, name, stand_in, broken
):
    monkeypatch.setattr(module, name, stand_in)
    assert doctor() == broken


@pytest.mark.parametrize(
    ("kind", "option", "broken"),
    [
        ("lustre", "localflock", {"one_attempt_at_a_time": ["locks"]}),
        ("tmpfs", "rw", {"power_loss": ["fsync"]}),
        ("ext4", "nobarrier", {"power_loss": ["fsync"]}),
    ],
)
def test_the_mount_tells_what_cannot_be_tried(doctor, monkeypatch, kind, option, broken):
    monkeypatch.setattr(Mount, "holding", lambda folder: Mount("/", kind, frozenset({option})))
    assert doctor() == broken


def test_a_private_umask_and_a_missing_strace_are_named(doctor, monkeypatch):
    os.umask(0o022)
    monkeypatch.setenv("PATH", "")
    assert doctor() == {"second_user": ["group"], "trace": ["tracing"]}


def test_without_rename_nothing_can_be_guarded(doctor, monkeypatch):
    monkeypatch.setattr(os, "rename", failing(errno.ENOSYS))
    assert doctor(code=1)["last_good_output"] == ["rename"]


def test_a_changed_snakemake_cannot_be_guarded(doctor, monkeypatch):
    assert doctor() == {}
    monkeypatch.delattr("snakemake.jobs.Job.cleanup")
    assert doctor(code=1)["last_good_output"] == ["snakemake"]


def test_the_text_says_what_follows_from_a_lack(project):
    project.path.chmod(0o755)
    printed = project.cli("doctor").stdout
    assert "yes  The last good output survives" in printed
    assert "no   Another member of the group can continue your run.\n" in printed
    assert "It needs: group." in printed
