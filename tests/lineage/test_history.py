import gzip
import json

import pyarrow
import pytest
from pyarrow import parquet

import snakemake_filecontract as fc
from snakemake_filecontract.cli.main import main
from snakemake_filecontract.lineage import rows
from snakemake_filecontract.lineage.describing import Environment


@pytest.fixture
def ask(capsys):
    def ask(*arguments, code=0):
        assert main(["history", *arguments]) == code
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in arguments else printed.out + printed.err

    return ask


def test_history_says_what_differed_and_whether_the_bytes_did(bench, ask):
    bench.write("raw", "1")
    bench.make({"a": "one"}, ["raw"], params={"top": 9})
    bench.make({"a": "two"}, ["raw"], params={"top": 1})
    bench.write("raw", "2")
    bench.make({"a": "two"}, ["raw"], params={"top": 1}, code="new")
    bench.make(
        {"a": "end"}, ["raw"], params={"top": 1}, code="new", environment=Environment(wrapper="v2")
    )
    versions = fc.history("a").versions
    assert [[text.split(":")[0] for text in v.changed] for v in versions] == [
        ["software environment"],
        ["code of rule make", "input raw"],
        ["param top"],
        [],
    ]
    assert [v.bytes_changed for v in versions] == [True, False, True, None]
    assert [v.kept for v in versions] == [False, True, True, False] and versions[0].in_place
    assert "param top: 9 -> 1" in ask("a") and "(none) -> wrapper v2" in ask("a")
    assert "VERSION_NOT_KEPT" in ask("a", "--diff", versions[3].sha256[:8], code=1)
    assert "NO_SUCH_VERSION" in ask("a", "--diff", "xyz", code=1)


def as_parquet(text):
    header, *cells = (line.split(",") for line in text.splitlines())
    sink = pyarrow.BufferOutputStream()
    parquet.write_table(pyarrow.table(list(zip(*cells, strict=True)), names=header), sink)
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize("encode", [str.encode, lambda t: gzip.compress(t.encode()), as_parquet])
def test_only_the_rows_that_differ_are_shown(bench, ask, encode):
    bench.make({"t": encode("gene,n\nA,1\nB,2\nC,3\nC,3\n")})
    bench.make({"t": encode("gene,n\nC,3\nA,1\nB,5\n")})
    answer = ask("t", "--diff", "--json")
    cells = [["".join(filter(str.isdigit, r)) for _, r in answer[k]] for k in ("removed", "added")]
    assert (sorted(cells[0]), cells[1]) == (["2", "3"], ["5"])
    assert "2 rows removed, 1 added." in ask("t", "--diff")


def test_folders_are_compared_by_member_and_binary_files_not_at_all(bench, ask, monkeypatch):
    bench.make({"d": {"same": "s", "other": "1"}, "b": b"\0one", "t": "1\n2\n"})
    bench.make({"d": {"same": "s", "other": "2"}, "b": b"\0two", "t": "3\n4\n"})
    assert "other" in ask("d", "--diff") and "same" not in ask("d", "--diff")
    assert "NOT_TEXT" in ask("b", "--diff", code=1)
    monkeypatch.setattr(rows, "MOST_BYTES", 300)
    assert "TOO_LARGE" in ask("t", "--diff", code=1)


def test_one_command_shows_and_frees_what_is_kept(bench, ask):
    bench.make({"a": "12345", "b": "123"})
    bench.make({"a": "new", "b": "new"})
    assert [(p["path"], p["bytes"]) for p in ask("--json")["paths"]] == [("a", 5), ("b", 3)]
    assert "2 kept versions: 8 bytes" in ask()
    assert ask("b", "--free", "--json")["freed_bytes"] == 3 and bench.kept() == ["12345"]
    ask("--free")
    assert bench.kept() == [] and len(fc.history("a").versions) == 2
