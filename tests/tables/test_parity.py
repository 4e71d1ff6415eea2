import ast
import json
import shutil
import sys
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import ROOT
from tampering import edit_json, reseal, unlock

import snakemake_filecontract as fc
from snakemake_filecontract.tables import extra
from snakemake_filecontract.tables.parity import oracle
from snakemake_filecontract.tables.parity.options import ParityOptions
from snakemake_filecontract.tables.parity.result import parity, verify_result

RESULT = "artifacts/parity/r1/seo.parity.json"
PROGRAM = """
import json, sys
import pyarrow.parquet as pq
request = json.load(open(sys.argv[1]))
rows = [
    {"_source": row["_source"], "_row": row["_row"]}
    | {column["alias"]: row[column["column"]] for column in request["columns"]}
    for row in pq.ParquetFile(request["canonical"]).read().to_pylist()
]
name = "mine"
%s
open(request["rows_file"], "w").write("".join(json.dumps(r, default=str) + "\\n" for r in rows))
json.dump({"name": name, "version": 1}, open(request["identity_file"], "w"))
"""


def compare(*implementations):
    options = {"implementations": implementations} if implementations else {}
    return parity(Path("publish/r1"), "seo", ParityOptions.parse(options), Path(RESULT))


def mine(here, change=""):
    return f"mine={sys.executable} {here.write('mine.py', PROGRAM % change)}"


def test_the_result_names_all_that_it_rests_on_and_verifies(publish, here):
    snapshot = publish()
    data = here.json("parity", "publish/r1", "--projection", "seo", "--repetitions", "2")
    assert (data["result"], data["run_id"], data["version"], data["rows"]) == (
        "PASS",
        "r1",
        "1.0",
        3,
    )
    assert [(i["name"], len(i["seconds"])) for i in data["implementations"]] == [
        ("duckdb", 2),
        ("polars", 2),
    ]
    assert {gate["result"] for gate in data["gates"]} == {"PASS"}
    assert data["conditions"].keys() >= {"machine", "cores", "rows", "repetitions"}
    assert json.loads(here.read(RESULT))["snapshot"]["digest"] == snapshot.digest
    here.cli("verify-parity", RESULT)
    edit_json(here / RESULT, rows=4)
    with pytest.raises(fc.Refusal, match="RESULT_EDITED"):
        verify_result(Path(RESULT))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("", []),
        ("del rows[1]", [("NA", None, "this row", "no such row")]),
        ("del rows[-1]", [("tent", None, "this row", "no such row")]),
        ("rows.insert(1, rows[0])", [("007", None, "no more of it", "one row too many")]),
        (
            "rows[2]['url'], rows[2]['keyword'] = rows[2]['keyword'], rows[2]['url']",
            [("tent", "keyword", "'tent'", "'c'"), ("tent", "url", "'c'", "'tent'")],
        ),
        ("rows[0]['cpc'] = round(rows[0]['cpc'], 2)", [("007", "cpc", "'1.255'", "'1.26'")]),
        ("rows[1]['rank'] = ''", [("NA", "rank", "null", "''")]),
        ("rows[1]['url'] = None", [("NA", "url", "''", "null")]),
        ("rows[0]['keyword'] = 7", [("007", "keyword", "'007'", "7")]),
        ("rows[0]['rank'] = True", [("007", "rank", "1", "True")]),
    ],
)
def test_a_planted_defect_is_shown_with_key_column_and_both_values(publish, here, change, expected):
    publish()
    outcome = compare("duckdb", mine(here, change))
    good, planted = outcome.data["implementations"]
    assert good["result"] == "PASS"
    assert [
        (m["key"]["Keyword"], m["column"], m["oracle"], m["implementation"].partition(":")[0])
        for m in planted["mismatches"]
    ] == expected
    assert json.loads(here.read(RESULT))["result"] == ("FAIL" if expected else "PASS")


@pytest.mark.parametrize("change", ["sys.exit(3)", "sys.exit(0)", "rows[0] = 1"])
def test_a_program_that_breaks_the_protocol_fails(publish, here, change):
    publish()
    assert [f.code for f in compare("duckdb", mine(here, change)).findings] == [
        "IMPLEMENTATION_FAILED"
    ]


def test_by_default_parity_lets_no_snapshot_out_until_it_passes(publish, here):
    def gate(change):
        return {"parity": {"implementations": ["duckdb", mine(here, change)]}}

    with pytest.raises(fc.Refusal) as refusal:
        publish(top=gate("rows[2]['rank'] = 4"))
    assert [(f.code, f.path, f.line) for f in refusal.value.findings] == [
        ("PARITY_MISMATCH", "in/0.csv", 4)
    ]
    assert list((here / "publish").iterdir()) == []
    assert json.loads(here.read(RESULT))["result"] == "FAIL"
    snapshot = publish(top=gate(""))
    assert snapshot.catalog.gate == ["duckdb", "mine"]
    assert verify_result(Path(RESULT))["snapshot"]["digest"] == snapshot.digest


def test_a_snapshot_from_before_the_gate_is_not_said_to_have_passed_it(publish, here):
    unchecked = publish(top={"parity": {"gate": False}})
    assert (unchecked.parity["result"], unchecked.warnings) == ("NOT_CHECKED", [])
    assert "Parity was not checked" in here.read("publish/r1/README.md")
    gate = {"gate": True, "implementations": ["duckdb", mine(here, "del rows[0]")]}
    with pytest.raises(fc.Refusal, match="PARITY_MISMATCH"):
        publish(top={"parity": gate})
    assert fc.open_snapshot("publish", "r1").catalog.gate == []


def test_an_implementation_is_not_compared_with_itself_under_any_name(publish, here):
    publish()
    program = mine(here, "name = 'DuckDB'")
    copy = f"other={sys.executable} {shutil.copy('mine.py', 'copy.py')}"
    for names in (["duckdb"], ["polars", "Polars"], ["duckdb", "quick=duckdb"], [program, copy]):
        with pytest.raises(fc.Refusal, match="SELF_COMPARISON"):
            compare(*names)
    assert [finding.code for finding in compare("duckdb", program).findings] == ["SELF_COMPARISON"]


def forge(snapshot, change, *names):
    unlock(snapshot.path)
    for name in names:
        pq.write_table(change(pq.read_table(snapshot.tables[name])), snapshot.tables[name])
    reseal(snapshot.path)
    assert fc.verify(snapshot.path).ok


def test_the_oracle_catches_a_wrong_canonical_table_on_which_the_implementations_agree(publish):
    rounded = pa.array([Decimal("1.26"), Decimal("0.5"), None], pa.decimal128(38, 3))
    forge(publish(), lambda t: t.set_column(2, t.column_names[2], rounded), "rankings", "seo")
    findings = compare().findings
    assert [(f.code, f.line, f.column) for f in findings] == [("PARITY_MISMATCH", 2, "cpc")] * 2


@pytest.mark.parametrize(
    ("change", "name", "gate"),
    [
        (
            lambda t: t.append_column("score", t["Position"]),
            "rankings",
            "canonical_is_the_sources_own",
        ),
        (lambda t: t.drop_columns("URL"), "rankings", "canonical_is_the_sources_own"),
        (
            lambda t: t.replace_schema_metadata({"run_id": "r0"}),
            "rankings",
            "tables_name_their_run",
        ),
        (lambda t: t.take([1, 0, 2]), "seo", "projections_follow_canonical"),
    ],
)
def test_a_gate_stops_parity_before_any_implementation_runs(publish, change, name, gate):
    forge(publish(), change, name)
    data = compare().data
    assert {finding["code"] for finding in data["findings"]} == {"GATE_FAILED"}
    assert data["gates"][-1] == {"name": gate, "result": "FAIL"}
    assert {entry["result"] for entry in data["implementations"]} == {"NOT_RUN"}


def test_a_result_is_neither_written_into_the_snapshot_nor_made_for_an_unknown_projection(publish):
    snapshot = publish()
    with pytest.raises(fc.Refusal, match="BAD_OPTION"):
        parity(snapshot.path, "seo", ParityOptions(), snapshot.path / "result.json")
    with pytest.raises(fc.Refusal, match=r"(?s)BAD_OPTION.*projections or tables: seo"):
        parity(snapshot.path, "sea", ParityOptions(), Path(RESULT))


def test_a_partial_snapshot_does_not_pass_and_its_earlier_pass_is_gone(publish, here):
    snapshot = publish()
    assert compare().data["result"] == "PASS"
    (unlock(snapshot.path) / "data/sources/s0/0.csv").unlink()
    assert [finding.code for finding in compare().findings] == ["FILE_MISSING"]
    assert json.loads(here.read(RESULT))["result"] == "FAIL"


def test_the_oracle_shares_no_code_with_what_it_checks():
    imported = {
        name
        for path in Path(oracle.__file__).parent.glob("oracle*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in ([node.module] if hasattr(node, "module") else [a.name for a in node.names])
    }
    foreign = {name for name in imported if name.split(".")[0] not in sys.stdlib_module_names}
    own = {f"{oracle.__name__}_{part}" for part in ("rows", "cells", "sheets")}
    assert foreign - {"backports", "compression"} == own
    assert imported.isdisjoint({"csv", "decimal"})


def test_a_table_without_a_projection_is_compared_in_all_its_columns(publish, refused, here):
    export = "Keyword,Position,CPC,URL\ntent,1,1.5,a\n"
    wrong = {"implementations": ["duckdb", mine(here, "rows[0]['URL'] = 'b'")]}
    (finding,) = refused(export, top={"parity": wrong})
    assert (finding.code, finding.line, finding.column) == ("PARITY_MISMATCH", 2, "URL")
    assert publish(export).parity == {
        "result": "PASS",
        "compared": ["rankings"],
        "implementations": ["duckdb", "polars"],
    }


def test_parity_of_withheld_sources_can_be_repeated_only_with_their_bytes(publish, here):
    publish("Keyword,Position,CPC\ntent,1,1.5\n", publish_sources=False)
    result = Path("artifacts/parity/r1/rankings.parity.json")
    assert verify_result(result)["rows"] == 1
    here.write("in/0.csv", "Keyword,Position,CPC\ntent,2,1.5\n")
    with pytest.raises(fc.Refusal, match=r"(?s)FILE_MISSING in/0.csv.*other bytes"):
        verify_result(result)


def test_without_the_extra_the_snapshot_says_that_parity_was_not_checked(publish, monkeypatch):
    for library in ("duckdb", "polars"):
        monkeypatch.setitem(sys.modules, library, None)
    snapshot = publish(top={"csv": True})
    assert snapshot.arrow("seo")["rank"].to_pylist() == [1, None, 3]
    assert (snapshot.parity["result"], snapshot.catalog.gate) == ("NOT_CHECKED", [])
    assert [finding.code for finding in snapshot.warnings] == ["PARITY_NOT_CHECKED"]


@pytest.mark.parametrize("top", [{"parity": {"gate": True}}, {"derived": {"a": "FROM seo"}}])
def test_what_needs_the_extra_names_it(refused, monkeypatch, top):
    monkeypatch.setattr(extra, "_is_installed", lambda name: False)
    (finding,) = refused(top=top)
    assert finding.code == "EXTRA_MISSING"
    assert finding.remedy == "pip install 'snakemake-storage-plugin-filecontract[parity]'"
    assert "parity = [" in (ROOT / "pyproject.toml").read_text()
