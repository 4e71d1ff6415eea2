from pathlib import Path

import snakemake_filecontract as fc
from snakemake_filecontract.cli.main import main
from snakemake_filecontract.snapshot.disclosed import Disclosed
from snakemake_filecontract.snapshot.verify import verify
from snakemake_filecontract.tables import changes

HEADER = "Keyword,Position,CPC\n"
TABLE = "canonical/rankings.parquet"


def between(publish, old, new, **options):
    publish(old, **options)
    publish(new, run_id="r2", **options)
    return fc.diff("publish/r1", "publish/r2").tables


def test_diff_shows_the_rows_and_cells_that_changed(publish, capsys):
    old, new = HEADER + "a,1,1.5\nb,2,2\nc,3,\n", HEADER + "d,4,0.125\nc,3,7\na,1,1.50\n"
    assert between(publish, old, new, top={"csv": True}).keys() == {TABLE}
    assert main(["diff", "publish/r1", "publish/r2"]) == 0
    assert (
        f"{TABLE}\n"
        "    1 row added, 1 row removed, 1 row changed\n"
        "    ~ _sample 's0', Keyword 'c': CPC no value -> '7'\n"
        "    + Keyword 'd', Position '4', CPC '0.125', _sample 's0'\n"
        "    - Keyword 'b', Position '2', CPC '2', _sample 's0'\n"
    ) in capsys.readouterr().out


def test_a_column_that_was_not_listed_is_named_as_disclosed(publish):
    publish("Keyword,Position,CPC,Patient\na,1,1,Ada\n")
    disclosed = Disclosed.by(verify(Path("publish/r1")).description, None, [], [])
    assert disclosed.table_columns == ["rankings: Keyword, Position, CPC, Patient"]


def test_without_a_key_rows_are_matched_by_the_first_columns_that_tell_them_apart(publish):
    old, new = HEADER + "a,1,1\na,2,2\n", "Keyword,Position,CPC,URL\na,2,3,x\na,1,1,y\n"
    found = between(publish, old, new, key=[])[TABLE]
    assert found.matched_by == ["_sample", "_unit", "Keyword", "Position"]
    assert found.added_columns == ["URL"]
    assert [(c.column, c.before, c.after) for c in found.cells] == [("CPC", "2", "3")]


def test_equal_rows_are_counted_and_only_the_first_are_listed(publish, monkeypatch):
    monkeypatch.setattr(changes, "MOST_LISTED", 2)
    found = between(publish, HEADER + "a,1,1\n" * 2, HEADER + "a,1,1\n" * 5, key=[])[TABLE]
    assert (found.matched_by, len(found.added)) == ([], 2)
    assert found.counts == {"added": 3, "removed": 0, "changed": 0}


def test_results_in_csv_and_tsv_are_compared_too(here):
    for run_id, count in (("r1", 2), ("r2", 3)):
        here.write("out/genes.csv", f"gene,count\nA,1\nB,{count}\n")
        here.write("out/bare.tsv", f"alpha\t{count}\nbeta\t9\n")
        here.write("out/ragged.csv", f"a,b\n1,2\n3,4\n1,2,{count}\n")
        fc.publish({"publish": {"run_id": run_id, "version": "1", "shared": ["out"]}})
    difference = fc.diff("publish/r1", "publish/r2")
    assert "out/ragged.csv" in difference.files.changed
    assert {name: list(map(vars, t.cells)) for name, t in difference.tables.items()} == {
        "out/genes.csv": [{"row": {"gene": "B"}, "column": "count", "before": "2", "after": "3"}],
        "out/bare.tsv": [
            {"row": {"column_1": "alpha"}, "column": "column_2", "before": "2", "after": "3"}
        ],
    }
