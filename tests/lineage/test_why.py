import os
import shutil

import pytest
from lineage.bench import LARGE

import snakemake_filecontract as fc
from snakemake_filecontract.cli.main import main
from snakemake_filecontract.lineage.digests import hash_file
from snakemake_filecontract.lineage.job import Input, Role
from snakemake_filecontract.lineage.versions import record_edit


@pytest.fixture(params=[1, LARGE], ids=["small", "large"])
def chain(bench, request):
    bench.write("raw", "r" * request.param)
    bench.make({"mid": "m" * request.param}, ["raw"], rule="first", temporary=("mid",))
    bench.make({"out/end": "e" * request.param}, ["mid"], rule="last", params={"n": 3})
    return bench


def test_why_leads_up_to_the_raw_files(chain, capsys):
    answer = fc.why("out/end")
    assert (answer.rule, answer.params, answer.current) == ("last", {"n": 3}, True)
    assert answer.sha256 == hash_file("out/end") and answer.inputs[0].sha256 == hash_file("mid")
    assert main(["why", "./out/end"]) == 0
    printed = capsys.readouterr().out
    assert "`-- mid  (rule first" in printed and "    `-- raw  (raw" in printed
    assert "No run has compared it with its rule" in printed


def test_other_bytes_are_seen_under_the_same_size_and_time(chain):
    before = os.stat("raw")
    chain.write("raw", "x" * before.st_size)
    os.utime("raw", ns=(before.st_atime_ns, before.st_mtime_ns))
    answer = fc.why("out/end")
    assert (answer.state, answer.reasons) == ("outdated", ["raw has changed since mid was made"])
    os.unlink("mid")
    assert fc.why("out/end").reasons == answer.reasons


def test_times_permissions_moves_and_archives_change_nothing(chain, tmp_path):
    os.utime("raw", (1, 1))
    os.chmod("out/end", 0o444)
    os.unlink("mid")
    copy = shutil.copytree(chain.path, tmp_path / "copy", copy_function=shutil.copyfile)
    os.symlink(copy, tmp_path / "link")
    for spelling in ("out/end", "out/../out/end", copy / "out/end", tmp_path / "link/out/end"):
        assert fc.why(spelling, copy).current
    assert fc.why("mid").current
    os.unlink("raw")
    answer = fc.why("out/end")
    assert answer.current and "raw is gone, and was not compared" in answer.unknown


def test_an_edit_by_hand_spoils_what_is_made_from_it_until_it_is_accepted(chain):
    chain.write("mid", "nicer")
    chain.make({"out/end": "from nicer"}, ["mid"])
    assert fc.why("mid").state == "modified"
    assert fc.why("out/end").reasons == fc.why("mid").reasons
    record_edit(chain.path, "mid")
    answer = fc.why("out/end")
    assert answer.current and "mid was edited by hand" in answer.unknown[0]


def test_nothing_is_guessed_without_a_record_or_a_digest(bench):
    bench.defer = True
    bench.write("raw", "r" * LARGE)
    bench.make({"a": "a"}, ["raw"])
    os.utime("raw", (1, 1))
    assert (fc.why("a").state, fc.why("a").current) == ("uncertain", None)
    assert (fc.why("raw").state, fc.why("raw").current) == ("unrecorded", None)
    with pytest.raises(fc.Refusal, match="NO_RECORD absent"):
        fc.why("absent")


def test_a_file_is_not_called_raw_when_asked_from_another_folder(bench, monkeypatch):
    bench.write("raw", "r")
    bench.make({"out/a": "a"}, ["raw"])
    assert "a raw file" in fc.why("raw").reasons[0]
    monkeypatch.chdir("out")
    assert fc.why("a").reasons[0].endswith("working folder, or name that with -d.")


def test_a_file_in_a_folder_output_belongs_to_the_folders_job(bench):
    bench.write("raw", "r")
    bench.make({"d": {"x": "x", "y": "y"}}, ["raw"], rule="split")
    bench.make({"b": "b"}, ["d/x"])
    assert [job.rule for job in fc.why("b").jobs] == ["make", "split"]
    bench.write("d/y", "edited")
    assert [fc.why(path).state for path in ("b", "d/y", "d")] == ["current", *["modified"] * 2]


def test_an_index_that_a_later_job_writes_into_a_folder_does_not_modify_it(bench):
    bench.sh("mkdir out/d; echo x > out/d/x", ["out/d"], folders=["out/d"])
    bench.sh("cat out/d/x | tee out/d/x.fai > out/b", ["out/b"], ["out/d/x"])
    assert [fc.why(path).state for path in ("out/d", "out/b")] == ["current"] * 2
    bench.write("out/d/notes", "by hand")
    assert fc.why("out/d").state == "modified"


def test_a_changed_script_counts_and_an_ancient_input_does_not(bench):
    bench.write("s.py", "one")
    bench.write("db", "one")
    inputs = [Input("db", Role.ANCIENT)]
    bench.make({"a": "a"}, inputs, script="s.py")
    bench.write("db", "two")
    assert fc.why("a").current
    bench.write("s.py", "two")
    assert fc.why("a").reasons == ["the script s.py has changed since a was made"]


def test_a_long_chain_and_a_loop_have_an_end(bench, capsys):
    bench.write("0", "0")
    for number in range(1, 1200):
        bench.make({str(number): "x"}, [str(number - 1)])
    bench.make({"0": "other"}, ["1199"])
    assert main(["why", "1199"]) == 0
    printed = capsys.readouterr().out.splitlines()
    assert printed[1] == "  - 0 has changed since 1 was made" and len(printed) < 30
