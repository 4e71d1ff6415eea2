"""Full disks, on a real filesystem of one megabyte."""

import subprocess

import pytest

CUT = "(head -c {size}k /dev/zero | tr '\\0' {letter}) > @ 2> /dev/null || true"


@pytest.fixture(autouse=True)
def small_disk(project, request):
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", project.path]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("NO_SPACE and NO_ROOM_FOR_BOTH need the right to mount")
    request.addfinalizer(lambda: subprocess.run(["umount", "--lazy", project.path], check=True))


def write(jobs, size, letter, *outputs, **options):
    return jobs.run(CUT.format(size=size, letter=letter), *outputs, options=options)


@pytest.mark.usefixtures("observed_or_not")
def test_a_file_that_a_full_disk_has_cut_is_never_promoted(jobs, project, placed):
    write(jobs, 600, "a")
    result = write(jobs, 600, "b", **placed)
    assert (result.ending.state, result.codes[0]) == ("refused", "NO_ROOM_FOR_BOTH")
    assert "614.4 KB" in result.findings[0].found and "no-room replace" in result.findings[0].remedy
    assert project.read("o/a.txt") == "a" * 600 * 1024


@pytest.mark.usefixtures("observed_or_not")
def test_nor_is_one_of_a_first_build(jobs, project):
    assert write(jobs, 2000, "a").codes[0] == "NO_SPACE"
    assert not (project / "o/a.txt").exists()


def test_a_job_that_would_only_repeat_itself_is_not_started(jobs):
    write(jobs, 600, "a")
    result = write(jobs, 600, "a")
    assert (result.placements, result.codes) == ([], ["NO_ROOM_FOR_BOTH"])


@pytest.mark.parametrize(("old", "runs"), [(600, 1), (300, 2)])
def test_the_old_output_goes_first_if_that_was_asked_for(jobs, project, placed, old, runs):
    write(jobs, old, "a")
    result = write(jobs, 800, "b", no_room="replace", **placed)
    assert (len(result.placements), project.read("o/a.txt")) == (runs, "b" * 800 * 1024)


def test_history_and_quarantine_give_way_first(jobs, project):
    for letter in "ab":
        write(jobs, 150, letter, "o/other")
    jobs.run(CUT.format(size=150, letter="c") + "; false", "o/failed")
    write(jobs, 380, "a")
    assert list(project.path.rglob("kept/*/*")) and project.quarantined("failed")
    result = write(jobs, 380, "b")
    assert (len(result.placements), project.read("o/a.txt")) == (1, "b" * 380 * 1024)
    assert jobs.found("o/failed").state == "failed"
