"""overlayfs, as in Docker, and FUSE. `make test-filesystems` gives them a mount namespace."""

import subprocess

import pytest
from harness import wait_until


def overlay(lower, point):
    """Without redirect_dir, as in Docker, a folder of a lower layer cannot be renamed."""
    upper, work = (point.with_name(name) for name in ("upper", "work"))
    upper.mkdir()
    work.mkdir()
    layers = f"lowerdir={lower},upperdir={upper},workdir={work},redirect_dir=off"
    subprocess.run(["mount", "-t", "overlay", "-o", layers, "overlay", point], check=True)


def fuse(lower, point):
    """A file that is deleted while it is open stays, under a hidden name, until it is closed."""
    subprocess.run(["bindfs", lower, point], check=True)


@pytest.fixture(params=[overlay, fuse])
def mount(request, project):
    """Moves what the project holds by then below the mount."""

    def cover():
        lower = project.path.rename(project.path.with_name("lower"))
        project.path.mkdir()
        request.param(lower, project.path)
        request.addfinalizer(lambda: subprocess.run(["umount", "--lazy", project.path], check=True))

    return cover


@pytest.mark.parametrize("first", ["success", "failure", "kill"])
def test_outputs_from_before_the_mount_are_kept_or_replaced(pair, mount, first):
    pair.run()
    mount()
    pair.write("value", "new")
    if first == "failure":
        pair.write("then", "false")
        pair.fail()
    if first == "kill":
        pair.write("then", "touch started; sleep 600")
        pair.kill_during()
        wait_until(lambda: pair.json("recover")["jobs"][0]["state"] == "interrupted")
    assert pair.results() == {"old"}
    pair.write("then")
    pair.run()
    assert pair.results() == {"new"}
    assert not pair.scratches()


def test_none_of_a_hundred_successful_jobs_stays_pending(project, mode, mount):
    project.snakefile("""
        rule all:
            input: expand("out/{n}.txt", n=range(100))
        rule make:
            output: "out/{n}.txt"
            shell: "echo {wildcards.n} > {output}"
    """)
    mount()
    for _ in range(2):
        assert "100 promoted" in project.run("-F")
        assert {path.name for path in (project / "out").iterdir()} == {
            f"{n}.txt" for n in range(100)
        }
    assert project.is_up_to_date()


def test_the_doctor_names_the_filesystem(project, mount):
    mount()
    report = project.json("doctor")
    holds = {promise["name"]: promise["holds"] for promise in report["promises"]}
    assert report["filesystem"]["mount_point"] == str(project.path)
    assert holds["last_good_output"]
    assert holds["folder_never_absent"] == (report["filesystem"]["type"] == "overlay")
    assert not list(project.path.iterdir())
