"""The library changes nothing for a job."""

import shutil
from pathlib import Path

import pytest

from snakemake_filecontract.observation import library

SOURCE = Path(library.__file__).with_name("preload")
STRAIN = Path(__file__).with_name("strain.c").read_text()
DATA = {f"data/{name}" for name in (*range(200), "signal", "fork", "closed")}


@pytest.mark.parametrize("sanitizers", [None, "address,undefined", "thread"])
def test_under_threads_forks_signals_and_closed_descriptors(bench, sanitizers):
    for name in DATA:
        bench.write(name, "#!/bin/sh")  # So that its reader is logged too.
    flags, start = ["-pthread"], "./strain"
    if sanitizers:
        flags += [f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all", "-g"]
        checked = ["-Wall", "-Wextra", "-Werror", f"-Wl,--version-script={SOURCE}/versions.map"]
        shared = ["-shared", "-fPIC", "-fvisibility=hidden", "-o", "../checked.so"]
        bench.call(["gcc", *flags, *checked, *shared, *SOURCE.glob("*.c")])
        # Linked in after the sanitizer's runtime, which must start first. `launch` is static, so
        # that the ordinary build is not passed on.
        flags += ["-Wl,--no-as-needed", str(bench / "../checked.so")]
        source = "#include <unistd.h>\nint main(int n, char **a) { execvp(a[1], a + 1); return n; }"
        bench.compile("../launch", source, "-static")
        start = "../launch setarch -R ./strain"
    bench.compile("strain", STRAIN, *flags)
    seen = bench.observe(start)
    assert {name for name in bench.names(seen.reads) if name.startswith("data")} == DATA
    assert not any(read.is_code for read in seen.reads if "/data/" in read.path)
    assert len(seen.unknown) == bool(sanitizers)
    assert any("very long" in reason for reason in bench.observe(f"LONG=1 {start}").unknown)


def test_a_program_built_with_a_sanitizer_starts(bench):
    bench.compile("checked", "int main(void) { return 7; }", "-fsanitize=address")
    assert bench.observe("env -i ./checked", code=7).unknown == ()


def test_a_log_that_is_gone_is_not_made_again(bench):
    seen = bench.observe("rm $FILECONTRACT_LOG; echo 1 > a; cat a")
    assert (bench.printed, bench.log.exists(), len(seen.unknown)) == ("1\n", False, 1)


@pytest.mark.parametrize("limit", ["ulimit -f 1", "ulimit -n 4"])
def test_a_record_that_cannot_be_written_leaves_the_job_unobserved(bench, limit):
    bench.write("a", "1")
    seen = bench.observe(f"{limit}; cat a")
    assert bench.printed == "1" and "incomplete" in seen.unknown[0]


def test_a_library_that_is_gone_is_not_passed_on(bench, monkeypatch):
    copy = shutil.copy(library.library(), bench.path.parent)
    monkeypatch.setattr(library, "library", lambda: copy)
    seen = bench.observe(f"rm {copy}; env true")
    assert seen.unknown == ("The observing library was out of its reach.",)


def test_a_jobs_own_preloaded_library_is_kept(bench):
    bench.compile("own.so", "long gethostid(void) { return 0x77; }", "-shared", "-fPIC")
    bench.write("a")
    seen = bench.observe("LD_PRELOAD=$PWD/own.so sh -c 'hostid; cat a'")
    assert (bench.printed, bench.names(seen.reads)) == ("00000077\n", {"a", "own.so"})
