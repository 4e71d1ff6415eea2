"""What is seen of real programs."""

import os
import shutil
import socket
from importlib.metadata import version

import pytest

from snakemake_filecontract.observation import log, reader
from snakemake_filecontract.observation.seen import Expected, signature_of
from snakemake_filecontract.observation.software import version_now

HELLO = '#include <stdio.h>\nint main(void) { return puts("x") < 0; }'


@pytest.mark.parametrize(
    "command",
    [
        "cat data/a",
        "read line < data/a",
        "uniq data/a",
        "cd data; sed 1d ../data/./a",
        "awk 'BEGIN { getline < \"data/a\" }'",
        "tar cf - data | wc",
        "perl -ne 1 data/a",
        "env -i cat data/a",
        "LD_PRELOAD= ASAN_OPTIONS= cat data/a",
        "python -c \"import os; os.environ.clear(); os.system('cat data/a')\"",
        "python -c \"import os; os.closerange(3, 999); open('data/a')\"",
        "python -c \"import subprocess as s; s.run(['/bin/cat', 'data/a'], env={})\"",
        "python -c \"import os; os.posix_spawnp('cat', ['cat', 'data/a'], {}); os.wait()\"",
        "ln data/a t; rm t",
        "mkdir t; ln -s ../data/a t/a; cat t/a; rm -r t",
        "ln -s data t; cat t/a; rm t",
    ],
)
def test_a_read_is_seen(bench, command):
    signature = signature_of(bench.write("data/a", "1\n").stat())
    seen = bench.observe(command)
    assert (bench.names(seen.reads), seen.written, seen.unknown) == ({"data/a"}, (), ())
    assert "ln data" in command or seen.reads[0].signature == signature


def test_a_file_is_as_it_was_when_first_opened(bench):
    os.utime(path := bench.write("a", "1"), ns=(0, -1_500_000_007))
    before = signature_of(path.stat())
    seen = bench.observe("cat a; echo 2 >> a; cat a")
    assert (seen.reads[0].signature, bench.names(seen.written)) == (before, {"a"})


def test_a_file_that_is_only_added_to_is_told_from_one_that_is_written(bench):
    bench.write("old")
    seen = bench.observe("echo >> old; echo | tee -a new; echo > both; echo >> both")
    assert bench.names(seen.appended) == bench.names(seen.written) - {"both"} == {"old", "new"}


def test_an_upgraded_package_has_another_version(bench):
    site = "env/lib/site-packages"
    bench.write(f"{site}/tool.py")
    bench.write(f"{site}/my_tool-1.dist-info/RECORD", "tool.py,,")
    info = bench.write(f"{site}/my_tool-1.dist-info/METADATA", "Name: my-tool\nVersion: 1")
    seen = bench.observe(f"PYTHONPATH={site} python -c 'import tool'")
    (package,) = (package for package in seen.packages if package.name == "my-tool")
    assert (package.version, package.witness, seen.reads) == ("1", str(info), ())
    shutil.rmtree(info.parent)
    bench.write(f"{site}/my_tool-2.dist-info/METADATA", "Name: my-tool\nVersion: 2")
    assert version_now(package) == "2"


def test_a_link_is_named_with_where_it_led(bench):
    bench.write("../genomes/v2", "1")
    (bench / "genome").symlink_to("../genomes/v2")
    (read,) = bench.observe("cat genome").reads
    assert bench.names([read.path, read.target]) == {"genome", "../genomes/v2"}


def test_what_is_declared_temporary_or_housekeeping_is_left_out(bench):
    for name in ("in/a", "run.sh", ".git/HEAD", ".snakemake/x"):
        bench.write(name, "true")
    seen = bench.observe(
        "cat in/a .git/HEAD .snakemake/x /etc/passwd /proc/self/stat > out 2> log; sh run.sh;"
        "t=$(mktemp); echo > $t; cat $t out; echo > tmp; sed -i 1d tmp; cat tmp; rm tmp $t",
        inputs=("in",),
        outputs={"out": "out"},
        logs=("log",),
        script="run.sh",
    )
    assert seen.reads + seen.written + seen.probed + seen.missing + seen.beside == ()


def test_a_declared_folder_hides_neither_its_neighbours_nor_a_write_to_it(bench):
    for name in ("in/a", "in.txt", "b"):
        bench.write(name)
    seen = bench.observe("cat in/a in.txt in/../b; echo >> in/a", inputs=("in",))
    assert (bench.names(seen.reads), bench.names(seen.written)) == ({"in.txt", "b"}, {"in/a"})


def test_looks_listings_and_changes_are_told_apart(bench):
    for name in ("plates/1.csv", "flag", "old", "lock"):
        bench.write(name)
    seen = bench.observe("echo plates/*; [ ! -e flag/ ]; [ ! -e no ]; rm old; : > new; : <> lock")
    found = [seen.listed, seen.probed, seen.missing, seen.written]
    assert list(map(bench.names, found)) == [{"plates"}, {"flag"}, {"no"}, {"old", "new"}]


def test_the_c_librarys_own_listings_are_seen(bench):
    bench.write("plates/a/1.csv")
    source = '#include <glob.h>\nglob_t g; int main(void) { return glob("plates/*/*", 0, 0, &g); }'
    bench.compile("find", source)
    assert bench.names(bench.observe("./find").listed) == {"plates", "plates/a"}


@pytest.mark.parametrize("prefix", ["", "PYTHONPYCACHEPREFIX=$PWD/../cache "])
def test_bytecode_stands_for_its_source_and_an_import_is_no_listing(bench, prefix):
    bench.write("lab/units.py", "try: import local\nexcept ImportError: pass")
    for _ in range(2):
        seen = bench.observe(f"{prefix}python -c 'import lab.units, yaml'")
        assert [(bench.names([r]), r.is_code) for r in seen.reads] == [({"lab/units.py"}, True)]
        assert seen.listed + seen.written == ()
        assert "local.py" in bench.names(seen.missing)
        assert ("python", "PyYAML", version("pyyaml")) in [p[:3] for p in seen.packages]


def test_python_listing_a_folder_that_it_also_imports_from_is_a_listing(bench):
    bench.write("a.py", "import pathlib; list(pathlib.Path(__file__).parent.glob('*.csv'))")
    assert bench.names(bench.observe("python a.py").listed) == {"."}


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_r_packages_are_named(bench):
    bench.write("helper.R", "library(tools)")
    seen = bench.observe("Rscript -e 'source(\"helper.R\")'")
    assert (bench.names(seen.reads), seen.unknown) == ({"helper.R"}, ())
    assert [p.version for p in seen.packages if p[:2] == ("r", "tools")] != [""]


def test_a_program_on_the_path_is_software_and_one_of_the_project_is_code(bench):
    bench.write("bin/clean", "#!/bin/sh\ncaller").chmod(0o755)
    (bench / "../tools").mkdir()
    bench.compile("../tools/caller", HELLO)
    seen = bench.observe("PATH=$PWD/bin:$(realpath ../tools):$PATH; clean; sort /dev/null")
    assert [(bench.names([r]), r.is_code) for r in seen.reads] == [({"bin/clean"}, True)]
    assert {"caller", "sort"} <= {program.name for program in seen.programs}


def test_scripts_beside_the_project_are_code_and_dot_files_are_nothing(bench):
    bench.write("../source/bin/clean", "#!/bin/sh\n. ../source/lib/tools.sh").chmod(0o755)
    bench.write("../source/lib/tools.sh", "cat ~/.profile ~/.bashrc 2> /dev/null || true")
    reads = bench.observe("../source/bin/clean").reads
    assert bench.names(reads) == {"../source/bin/clean", "../source/lib/tools.sh"}


@pytest.mark.parametrize(
    ("command", "is_code"),
    [
        ("bash run.sh", True),
        (". ./run.sh", True),
        ("bash < run.sh", True),
        ("bash plain", True),
        ("python tool.py", True),
        ("cp run.sh copy", False),
        ("bash run.sh; cp run.sh copy", False),
        ("cp plain copy", False),
        ("sed s/a/b/ < run.sh", False),
        ("ln run.sh copy", False),
        ("ln -s . here; cp here/run.sh copy", False),
        ("python -c 'import tool'; python -c 'import tool'; grep -c . tool.py", False),
    ],
)
def test_a_script_is_data_to_any_program_but_its_interpreter(bench, command, is_code):
    for name in ("run.sh", "plain", "tool.py"):
        bench.write(name, "#!/bin/sh\n# a comment")
    assert [read.is_code for read in bench.observe(command).reads] == [is_code]


@pytest.mark.parametrize(("program", "is_code"), [("bash", True), ("cat", False)])
def test_a_copy_in_snakemakes_cache_stands_for_its_source(bench, program, is_code):
    source, cache = bench.write("run.sh", "# a comment"), bench.path.with_name("cache")
    copy = bench.write(f"{cache}{source}", "# a comment")
    (read,) = bench.observe(f"{program} {copy}", told=[(log.COPIES, "", str(cache), "")]).reads
    assert (read.path, read.is_code) == (str(source), is_code)


def test_an_output_that_is_a_link_does_not_declare_where_it_leads(bench):
    bench.write("old")
    command = "cat old; echo > new; ln -s old a; ln -s new b"
    seen = bench.observe(command, outputs={"a": "a", "b": "b"})
    assert (bench.names(seen.reads), bench.names(seen.written)) == ({"old"}, {"new"})


def test_variables_that_a_program_asks_for_are_named(bench):
    bench.compile("ask", '#include <stdlib.h>\nint main(void) { return !getenv("ROWS"); }')
    assert bench.observe("ROWS=1 ./ask; sort /dev/null").variables == ("ROWS",)


STAGE = "out/.filecontract-0a/new-1"


@pytest.mark.parametrize("mirror", ["", "/out"])
@pytest.mark.parametrize(
    ("command", "is_reached", "beside"),
    [
        ("echo > $s/a.tmp; mv $s/a.tmp $s/a; cat $s/a; mkdir -p out", False, set()),
        ("echo > $s/a.idx; [ ! -e out/b ]", False, {"out/a.idx", "out/b"}),
        ("cat out/a", True, set()),
        ("[ -s out/a ]", True, set()),
        ("cd out; echo > a", True, set()),
        ("ls out", True, {"out"}),
        ("mv out gone; mv gone out", True, set()),
    ],
)
def test_other_ways_to_a_staged_output_are_seen(bench, mirror, command, is_reached, beside):
    bench.write("out/a", "old")
    (bench / f"{STAGE}{mirror}").mkdir(parents=True)
    outputs = {"out/a": f"{STAGE}{mirror}/a"}
    seen = bench.observe(f"s={STAGE}{mirror}; {command}", outputs=outputs)
    assert (bool(seen.final_paths), bench.names(seen.beside)) == (is_reached, beside)


def test_a_neighbours_link_in_the_stage_stands_for_the_neighbour(bench):
    (bench / STAGE).mkdir(parents=True)
    (bench / STAGE / "b").symlink_to(bench.write("out/b"))
    (read,) = bench.observe(f"cat {STAGE}/b", outputs={"out/a": f"{STAGE}/a"}).reads
    assert (read.path, read.target) == (str(bench / "out/b"), None)


@pytest.mark.parametrize(
    ("flags", "then", "reason"),
    [
        (["-static"], "true", "statically"),
        (["-static-pie"], "true", "statically"),
        ([], "objcopy --add-section .go.buildinfo=p.c opaque", "a Go program"),
        ([], "chmod u+s opaque", "privileges"),
    ],
)
def test_a_program_that_cannot_be_seen_into_is_named(bench, flags, then, reason):
    bench.compile("opaque", HELLO, *flags)
    bench.call(then.split())
    bench.write("script", "#!./opaque").chmod(0o755)
    for command in ("./opaque", "PATH=.:$PATH env opaque", "./script"):
        (sentence,) = bench.observe(command).unknown
        assert "opaque" in sentence and reason in sentence and bench.printed == "x\n"


def test_a_server_is_outside_the_job_unless_the_job_started_it(bench):
    with socket.create_server(("127.0.0.1", 0)) as server:
        seen = bench.observe(f": > /dev/tcp/127.0.0.1/{server.getsockname()[1]}")
    assert seen.unknown == ("It talked to a server on this machine.",)
    bench.write(
        "own.py",
        """
        import multiprocessing, pwd, socket
        with socket.create_server(("127.0.0.1", 0)) as server:
            socket.create_connection(server.getsockname()), server.accept()
        with multiprocessing.Manager() as manager:
            manager.list(pwd.getpwall())
        """,
    )
    assert bench.observe("python own.py").unknown == ()


@pytest.mark.parametrize("command", ["echo a", "seq 99999", "awk 'BEGIN { print 1 }'", "cat a"])
def test_a_full_disk_is_noticed(bench, command):
    bench.write("a", "1")
    assert bench.observe(f"! {command} > /dev/full 2> /dev/null").ran_out_of_space
    assert not bench.observe(command).ran_out_of_space


def test_an_empty_or_missing_log_is_never_taken_for_no_reads(tmp_path):
    assert reader.read(tmp_path / "log", Expected(str(tmp_path))).unknown
    reader.start_log(tmp_path / "log")
    assert reader.read(tmp_path / "log", Expected(str(tmp_path))).unknown
    assert (tmp_path / "log").stat().st_mode & 0o777 == 0o600
