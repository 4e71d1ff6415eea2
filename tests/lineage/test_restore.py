import json
import os
import shutil
import time

import pytest
from lineage.bench import LARGE

import snakemake_filecontract as fc
from snakemake_filecontract.lineage import kept
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.lineage.versions import record_edit
from snakemake_filecontract.promotion.transaction import Transaction


def texts(bench, *names):
    return [bench.project.read(name) for name in names]


@pytest.mark.parametrize("defer", [False, True])
def test_outputs_come_back_together_and_what_they_replace_is_kept(bench, cli, defer):
    bench.defer = defer
    for n in "12":
        bench.make({"a": n * LARGE, "x/d": {"sub/m": n * LARGE}, "same": "s"}, params={"n": n})
    for path, n in (("same", "1"), ("x/d/sub/m", "2"), (str(bench.path / "a"), "1")):
        (job,) = json.loads(cli("restore", path, "--json"))["jobs"]
        assert (job["action"], job["outputs"]) == ("restored", ["a", "x/d", "same"])
        assert texts(bench, "a", "x/d/sub/m", "same") == [n * LARGE, n * LARGE, "s"]
        assert (fc.why("x/d").params, fc.why("a").current) == ({"n": n}, True)
    assert bench.kept() == ["2" * LARGE] * 2 and not bench.project.scratches()
    assert [v.event for v in fc.history("a").versions] == ["restored"] * 3 + ["made"] * 2


def test_what_is_replaced_is_kept_even_beyond_the_budget(bench, cli):
    bench.project.contract("history: {max_bytes: 10}")
    bench.make({"a": "small"})
    bench.make({"a": "2" * LARGE})
    bench.write("a", "e" * LARGE)
    cli("restore", "a")
    assert (texts(bench, "a"), bench.kept()) == (["small"], ["e" * LARGE])
    assert "WILL_RUN_AGAIN" in cli("restore", "a")
    assert (texts(bench, "a"), fc.why("a").state) == (["e" * LARGE], "unrecorded")


def test_results_from_before_the_plugin_come_back_as_unrecorded(bench, cli):
    bench.write("a", "plain a")
    bench.write("b", "plain b")
    bench.make({"a": "new", "b": "new", "c": "new"})
    assert "no record says what made it" in cli("restore", "b")
    assert texts(bench, "a", "b") == ["plain a", "plain b"] and not os.path.exists("c")
    assert fc.why("a").state == "unrecorded"
    cli("restore", "a")
    assert texts(bench, "a", "b", "c") == ["new"] * 3 and fc.why("c").current


def test_an_accepted_edit_comes_back_as_one(bench, cli):
    bench.make({"a": "one", "b": "one"})
    bench.write("a", "edited")
    record_edit(bench.path, "a")
    bench.make({"a": "two", "b": "two"})
    cli("restore", "b")
    assert texts(bench, "a", "b") == ["edited", "one"]
    assert "edited by hand" in " ".join(fc.why("a").unknown)


def test_a_temporary_output_of_the_other_version_does_not_stay(bench, cli):
    bench.make({"a": "one", "tmp": "one"}, temporary=("tmp",))
    os.unlink("tmp")
    bench.make({"a": "two", "tmp": "two"}, temporary=("tmp",))
    assert "VERSION_NOT_KEPT" in cli("restore", "tmp", code=1)
    cli("restore", "a")
    assert texts(bench, "a") == ["one"] and not os.path.lexists("tmp")


def test_a_link_comes_back_only_to_the_same_bytes(bench, cli):
    for target in ("one", "two"):
        bench.write(target, target)
        bench.make({"out/link": lambda path, target=target: path.symlink_to(f"../{target}")})
    cli("restore", "out/link")
    assert os.readlink("out/link") == "../one"
    bench.write("two", "changed")
    assert "VERSION_DAMAGED" in cli("restore", "out/link", code=1)


def test_a_version_can_be_chosen_or_only_copied(bench, cli):
    bench.project.contract("outputs: [{path: a, keep: 3}]")
    for text in ("one", "two", "three"):
        bench.make({"a": text})
    first = fc.history("a").versions[-1].sha256[:8]
    cli("restore", "a", "--version", first, "--to", "copies/old")
    assert texts(bench, "a", "copies/old") == ["three", "one"]
    assert "TARGET_EXISTS" in cli("restore", "a", "--to", "copies/old", code=1)
    bench.write("a.bai", "an index")
    assert "SIDECAR_NOT_RESTORED" in cli("restore", "a", "--version", first)
    assert (texts(bench, "a"), bench.kept()) == (["one"], ["three", "two"])


@pytest.mark.parametrize("code", ["VERSION_DAMAGED", "VERSION_NOT_KEPT", "WORKFLOW_RUNNING"])
def test_nothing_changes_unless_all_outputs_can_come_back(bench, cli, code):
    bench.make({"a": "a1", "b": "b1"})
    bench.make({"a": "a2", "b": "b2"})
    (copy,) = (p for p in (bench.path / kept.FOLDER).glob("*/*") if p.read_text() == "b1")
    if code == "WORKFLOW_RUNNING":
        bench.write(".snakemake/locks/0.input.lock", "other\nb\n")
    else:
        copy.write_text("xx") if code == "VERSION_DAMAGED" else copy.unlink()
    before = bench.project.tree()
    assert code in cli("restore", "a", code=1)
    assert bench.project.tree() == before


def test_a_protected_output_and_that_of_another_rule_stay(bench, cli):
    bench.make({"a": "1", "b": "1"})
    bench.make({"a": "2", "b": "2"})
    os.chmod("b", 0o444)
    assert "OUTPUT_PROTECTED" in cli("restore", "a", code=1)
    bench.make({"b": "3"}, rule="other")
    assert "OUTPUT_OF_ANOTHER_RULE" in cli("restore", "a", code=1)
    assert texts(bench, "a", "b") == ["2", "3"]


def test_a_folder_is_left_to_a_job_that_reads_a_file_in_it(bench, cli):
    for text in "12":
        bench.make({"d": {"m": text}})
    bench.write(".snakemake/locks/0.input.lock", "d/m\n")
    assert "WORKFLOW_RUNNING" in cli("restore", "d", code=1)


def test_the_files_of_a_restored_folder_are_new_to_snakemake(bench, cli):
    for text in "12":
        bench.make({"d": {"sub/m": text}})
        made = os.stat(bench.write("made from it")).st_mtime_ns
        time.sleep(0.01)
    cli("restore", "d")
    assert os.stat("d/sub/m").st_mtime_ns > made


def test_an_edit_that_is_displaced_is_announced_and_outlasts_reruns(bench, cli):
    bench.make({"a": "1"})
    bench.make({"a": "2"})
    bench.write("a", "by hand")
    assert "OUTPUT_CHANGED" in cli("restore", "a")
    for text in "345":
        bench.make({"a": text})
    assert "by hand" in bench.kept()


def test_an_index_comes_back_with_its_file_or_goes(bench, cli):
    bench.sh("echo 1 | tee out/a > out/a.bai")
    bench.sh("echo 2 | tee out/a out/a.md5 > out/a.bai")
    assert "SIDECAR" not in cli("restore", "out/a")
    assert texts(bench, "out/a", "out/a.bai") == ["1", "1"] and not os.path.exists("out/a.md5")


@pytest.mark.parametrize("is_all_kept", [True, False])
def test_the_last_run_is_undone_whole_or_not_at_all(bench, cli, is_all_kept):
    bench.project.contract(f"outputs: [{{path: b, keep: {int(is_all_kept)}}}]")
    for bench.run_id, names in (("1", "abc"), ("2", "c"), ("3", "ab")):
        for name in names:
            bench.make({name: bench.run_id}, rule=name)
    if is_all_kept:
        jobs = json.loads(cli("restore", "--last-run", "--json"))["jobs"]
        assert [job["rule"] for job in jobs] == ["a", "b"]
        assert "NO_SUCH_VERSION" in cli("restore", "--last-run", code=1)
    else:
        assert "VERSION_NOT_KEPT b" in cli("restore", "--last-run", code=1)
    assert "".join(texts(bench, *"abc")) == ("112" if is_all_kept else "332")


def test_an_interrupted_restore_loses_neither_version(bench, cli, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    bench.make({"a": "1", "d": {"m": "1"}})
    bench.make({"a": "2", "d": {"m": "2"}})
    with monkeypatch.context() as patch:
        patch.setattr(Transaction, "commit", interrupt)
        cli("restore", "a", code=130)
    assert texts(bench, "a", "d/m") == ["2", "2"]
    cli("restore", "a")
    assert texts(bench, "a", "d/m") == ["1", "1"] and not bench.project.scratches()


def test_a_record_that_cannot_be_written_is_reported(bench, cli, monkeypatch):
    def refuse(*_):
        raise PermissionError("read-only")

    bench.make({"a": "1"})
    bench.make({"a": "2"})
    monkeypatch.setattr(Store, "append", refuse)
    assert "IO_ERROR" in cli("restore", "a")


def test_a_copy_of_the_project_restores_its_own_absolute_paths(bench, cli, tmp_path):
    metadata = {"code": None, "params": [], "input": [], "software_stack_hash": ""}
    for text in ("one", "two"):
        bench.make({str(bench.path / "a"): text}, metadata=metadata | {"record_format_version": 6})
    copy = shutil.copytree(bench.path, tmp_path / "copy")
    cli("restore", "a", "-d", str(copy))
    assert ((copy / "a").read_text(), texts(bench, "a")) == ("one", ["two"])


CHAIN = """
    rule count:
        input: "out/sorted"
        output: "out/count"
        shell: "wc -l < {input} > {output}; echo count >> ran"
    rule sort:
        input: "source"
        output: "out/sorted"
        params: top=config["top"], token="hunter2-secret"
        shell: "sort {input} | head -n {params.top} > {output}; echo sort >> ran"
"""


@pytest.mark.parametrize("backend", ["file", "db"])
def test_snakemake_sees_the_truth_afterwards(forked, cli, backend):
    def run(top, *arguments, guarded=True):
        flags = ["--persistence-backend", "db", *url] if backend == "db" else []
        printed = forked.run(*flags, *arguments, "--config", f"top={top}", guarded=guarded)
        return printed if "-n" in arguments else forked.ran()

    if backend == "db":
        pytest.importorskip("snakemake.persistence.db")
    url = ["--persistence-backend-db-url", "sqlite:///own.db"] if backend == "db" else []
    forked.snakefile(CHAIN)
    forked.write("source", "b\na\nc\n")
    run(9)
    run(1)
    if backend == "db":
        assert "METADATA_UNREACHABLE" in cli("restore", "out/sorted", code=1)
    assert "warning" not in cli("restore", "out/sorted", *url)
    assert "rule sort" in run(1, "-n", guarded=False)
    assert (run(9, guarded=False), forked.read("out/count")) == (["count"], "3")
    if backend == "file":
        forked.write("source", "x\n")
        run(9)
        assert "other bytes of source" in cli("restore", "out/count", "out/sorted")
        assert "rule sort" in run(9, "-n", guarded=False)
        forked.write("source", "b\na\nc\n")
        assert "sort" not in run(9)
        stored = (p for p in (forked / ".snakemake/filecontract").rglob("*") if p.is_file())
        assert not any(b"hunter2" in path.read_bytes() for path in stored)
