import gzip
import os
import re
import zipfile

import openpyxl
import pytest

from snakemake_filecontract.discovery.discover import discover
from snakemake_filecontract.discovery.policy import Policy
from snakemake_filecontract.reading import rows
from snakemake_filecontract.reading.cells import FaultyCell
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.table import Dialect, open_table
from snakemake_filecontract.tables.parity.oracle_sheets import workbook_rows


def read(path, **options):
    with open_table(path, ["K"], Dialect.from_options(options)) as table:
        return [cells for _, cells in table.rows]


@pytest.fixture
def workbook(tmp_path):
    """`edits` change the XML into what other writers than openpyxl store."""

    def workbook(*lines, merge=(), style=None, edits=None):
        book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
        for line in (["K", "N"], *lines):
            book.active.append(line)
        for cells in merge:
            book.active.merge_cells(cells)
        book.active["B2"].number_format = style or book.active["B2"].number_format
        book.save(path)
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name).decode() for name in archive.namelist()}
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in parts.items():
                for pattern, new in (edits or {}).items():
                    text = re.sub(pattern, new, text)
                archive.writestr(name, text)
        return path

    return workbook


ZERO = {r"</f><v ?(/>|></v>)": "</f><v>0</v>"}


def iso(text):
    return {'t="n"><v>7<': f't="d"><v>{text}<'}


@pytest.mark.parametrize(
    ("lines", "how", "options", "shown"),
    [
        ([["a_x000D_\nb", 1]], {}, {}, [["a\r\nb", "1"]]),
        ([["a_x005F_x000D_", 1]], {}, {}, [["a_x000D_", "1"]]),
        ([["a", 0.25]], {"edits": {r">0\.25<": ">0.30000000000000004<"}}, {}, [["a", "0.3"]]),
        ([["a", 0.25]], {"edits": {r">0\.25<": ">2.9999999999999996<"}}, {}, [["a", "3"]]),
        ([["a", 0.125]], {"style": "0.0%"}, {}, [["a", "0.125"]]),
        ([["a", 0.125]], {"style": "0.0%"}, {"percent": "number"}, [["a", "12.5%"]]),
        ([["a", 1], [None, 2]], {"merge": ["A2:A3"]}, {}, [["a", "1"], ["a", "2"]]),
        ([["a", 0.125]], {"style": "[h]:mm:ss"}, {}, [["a", "3:00:00"]]),
        ([["a", 1.25]], {"style": "[mm]:ss"}, {}, [["a", "1 day, 6:00:00"]]),
        ([["a", 15]], {"style": "yyyy-mm-dd"}, {}, [["a", "1900-01-15"]]),
        ([["a", 7]], {"edits": iso("2026-01-02T03:04:05")}, {}, [["a", "2026-01-02 03:04:05"]]),
        ([["a", 7]], {"edits": iso("03:04:05.25")}, {}, [["a", "03:04:05.250000"]]),
        ([["a", 7]], {"edits": iso("PT30H15M")}, {}, [["a", "1 day, 6:15:00"]]),
        ([["a", "#N/A"]], {}, {"no_value": "#N/A"}, [["a", ""]]),
        ([["a", "=1-1"]], {"edits": ZERO | {'fullCalcOnLoad="1"': ""}}, {}, [["a", "0"]]),
    ],
)
def test_a_workbook_is_read_as_it_shows_by_the_reader_and_by_the_oracle(
    workbook, lines, how, options, shown
):
    path = workbook(*lines, **how)
    assert read(path, **options) == shown
    ((_, own, _),) = workbook_rows(path, options, is_version_1=False)
    assert [cells for _, cells in own[1:]] == shown


@pytest.mark.parametrize(
    "edits",
    [
        {'<row r="3"': '<row r="3" hidden="true"'},
        {'<row r="3"': '<row r="3" ht="0" customHeight="1"'},
        {'<row r="3"': "<row hidden='1'"},
    ],
)
def test_the_reader_and_the_oracle_find_the_same_rows_hidden(workbook, edits):
    path = workbook(["a", 1], ["b", 2], ["c", 3], edits=edits)
    ((_, _, hidden),) = workbook_rows(path, {}, is_version_1=False)
    with open_table(path, ["K"]) as table:
        assert table.hidden_lines == list(hidden) == [3]


def test_the_oracle_reads_the_workbooks_of_older_snapshots_as_they_were_read_then(workbook):
    edits = {r">0\.25<": ">0.30000000000000004<"}
    path = workbook(["a_x000D_", 0.25], [None, 2], merge=["A2:A3"], edits=edits)
    ((_, own, _),) = workbook_rows(path, {}, is_version_1=True)
    assert own[1:] == [(2, ["a_x000D_", "0.30000000000000004"]), (3, ["", "2"])]


@pytest.mark.parametrize("error", ["#REF!", "#DIV/0!", "#N/A", "#NAME?", "#VALUE!"])
def test_a_workbooks_error_is_no_text(workbook, error):
    ((cell, _),) = read(workbook([error, 1]))
    assert f"the error {error} in cell A2" == cell.fault().found


def test_a_number_that_is_merged_over_rows_is_not_counted_for_each(workbook):
    first, second = read(workbook(["a", 5], ["b", None], merge=["B2:B3"]))
    assert (type(first[1]), type(second[1])) == (str, FaultyCell)


@pytest.mark.parametrize(("edits", "found"), [({}, "none in cell B2"), (ZERO, "0 in cell B2")])
def test_a_formula_that_was_never_computed_has_no_value(workbook, edits, found):
    with pytest.raises(Fault, match=found):
        read(workbook(["a", "=1+1"], edits=edits))


@pytest.mark.parametrize("blank", [b"\n", b"\t\r\n", b" " * 1000 + b"\n"])
@pytest.mark.parametrize("start", [b"", b"K,N\na,1\n"])
def test_endless_empty_rows_are_refused(tmp_path, monkeypatch, start, blank):
    monkeypatch.setattr(rows, "MOST_EMPTY_ROWS", 5000)
    monkeypatch.setattr(rows, "MOST_EMPTY_CHARACTERS", 1 << 20)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(start + blank * 6000))
    with pytest.raises(Fault, match="empty rows"):
        read(tmp_path / "a.csv.gz")


def test_a_pipe_is_refused_without_waiting_for_a_writer(tmp_path):
    os.mkfifo(tmp_path / "a.csv")
    with pytest.raises(Fault, match="a named pipe"):
        read(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("text", "samples", "lines"),
    [
        ("[Data]\nSample_ID,Reads\nA,17\nB,25\nTotal,42\n", "A B", [5]),
        ("sample,path\nA,A\nB,B\nTotal,\nExported on 5 May,\n", "A B", [4, 5]),
        ("sample,path\nA,A\nsample,path\nB,B\n", "A B", [3]),
        ("sample,path,n\nA,A,1\nB,B,2\nTotal,Total,3\n", "A B Total", []),
        ("[Data]\nSample_ID\nA\nTotal\n", "A Total", [4]),
    ],
)
def test_in_a_registry_totals_are_no_sample_but_a_sample_may_be_called_total(
    here, text, samples, lines
):
    for name in ("A", "B", "Total"):
        here.write(name, name)
    here.write("r.csv", text)
    result = discover(Policy.from_options({"registry": "r.csv"}))
    assert [record.sample for record in result.manifest.accepted] == samples.split()
    assert [f.line for f in result.findings if f.code == "TOTALS_ROW"] == lines
