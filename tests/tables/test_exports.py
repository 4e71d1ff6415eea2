"""Exports that could be misread, or that hold more than they show. Parity gates each of them."""

import gzip
import io
import json
import zipfile
from decimal import Decimal

import openpyxl
import pytest

import snakemake_filecontract as fc

COSTS = {"columns": {"Keyword": "string", "Cost": "decimal"}}
WITHHELD = {"publish_sources": False}
SECRET = "Ada Quill"


def costs(snapshot):
    table = snapshot.arrow("rankings")
    return dict(zip(table["Keyword"].to_pylist(), table["Cost"].to_pylist(), strict=True))


def lines(separator, *cells):
    rows = [("Keyword", "Cost"), *zip("abcdef", cells, strict=False)]
    return "".join(f"{keyword}{separator}{cost}\n" for keyword, cost in rows)


def workbook(edit):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.title = "Data"
    for row in (["Keyword", "Cost", "Who"], ["a", 1, SECRET], ["b", 2], ["c", 4]):
        book.active.append(row)
    edit(book)
    book.save(file)
    return file.getvalue()


def sheet(state, *cells):
    def edit(book):
        book.create_sheet("Pay").append(cells)
        book["Pay"].sheet_state = state

    return edit


def row(number):
    return lambda book: setattr(book.active.row_dimensions[number], "hidden", True)


def columns(first, last):
    return lambda book: book.active.column_dimensions.group(first, last, hidden=True)


def row_of_another_sheet(book):
    sheet("visible", SECRET)(book)
    book["Pay"].row_dimensions[1].hidden = True


HIDDEN = [
    (sheet("hidden", SECRET), "sheets", "'Pay'"),
    (sheet("veryHidden", 91000), "sheets", "'Pay'"),
    (columns("B", "D"), "columns", "B, C of 'Data'"),
    (row(3), "rows", "filtered rows: 3"),
    (lambda book: book.active.row_dimensions.group(2, 3, hidden=True), "rows", "rows: 2, 3"),
    (row_of_another_sheet, "rows", "1 of 'Pay'"),
]


@pytest.mark.parametrize(("edit", "parts", "place"), HIDDEN)
def test_what_a_workbook_hides_is_published_only_on_request(publish, refused, edit, parts, place):
    (finding,) = refused(workbook(edit), **COSTS)
    assert (finding.code, finding.path) == ("HIDDEN_CONTENT", "in/0.csv")
    assert place in finding.found
    assert f"hidden_{parts}: keep" in finding.remedy
    snapshot = publish(workbook(edit), **COSTS, **{f"hidden_{parts}": "keep"})
    assert costs(snapshot) == {"a": 1, "b": 2, "c": 4}


@pytest.mark.parametrize("edit", [sheet("hidden"), columns("E", "XFD"), row(9)])
def test_hidden_parts_that_hold_nothing_need_no_decision(publish, edit):
    assert costs(publish(workbook(edit), **COSTS)) == {"a": 1, "b": 2, "c": 4}


def test_hidden_rows_are_dropped_only_if_the_workbook_does_not_disclose_them(publish, refused):
    def filtered(book):
        row(3)(book)
        book.active.append(["Total", 5])

    export, options = workbook(filtered), COSTS | {"totals_row": "drop"}
    assert "filtered rows: 3" in refused(export, **options, **WITHHELD)[0].found
    assert "publish_sources: false" in refused(export, **options, hidden_rows="drop")[0].remedy
    snapshot = publish(export, **options, **WITHHELD, hidden_rows="drop")
    assert (costs(snapshot), publish.warnings) == ({"a": 1, "c": 4}, [])
    assert snapshot.catalog.canonical["rankings"]["sources"][0]["left_out"] == [
        {"line": 3, "kind": "hidden"},
        {"line": 5, "kind": "totals"},
    ]


def test_without_its_sources_a_table_discloses_only_the_listed_columns(publish):
    text = f"Keyword,Cost,{SECRET}\nd,5,{SECRET}\ntotal,900,{SECRET}\n"
    exports = workbook(sheet("hidden", SECRET)), text
    snapshot = publish(*exports, **COSTS, **WITHHELD, top={"csv": True})
    assert [finding.code for finding in snapshot.warnings] == ["TOTALS_ROW"]
    assert [name for name in snapshot.files if name.startswith("sources/")] == []
    assert snapshot.arrow("rankings").column_names[:3] == ["Keyword", "Cost", "_sample"]
    files = [path for path in snapshot.path.rglob("*") if path.is_file()]
    assert [path for path in files if SECRET.encode() in path.read_bytes()] == []


def test_one_table_cannot_publish_the_source_that_another_withholds(refused):
    (finding,) = refused(lines(",", 1), top={"tables": {"a": COSTS, "b": COSTS | WITHHELD}})
    assert (finding.code, finding.found) == ("CONFIG_INVALID", "the table a publishes it")


@pytest.mark.parametrize(
    ("export", "options"),
    [
        (lines(";", "12.300", "8.250", "950"), {}),
        (lines(";", "-1.234"), {}),
        (lines(";", "12.300 €"), {"currency": "€"}),
        (lines(";", "12.300", "0.0"), {"no_value": "0.0"}),
        (lines(";", "12.300"), {"columns": {"Cost": "float"}}),
        (lines("\t", "12.300", "950"), {}),
        (lines("|", "12.300", "950"), {}),
    ],
)
def test_a_point_that_may_mark_thousands_is_refused(refused, export, options):
    (finding,) = refused(export, **COSTS | options)
    assert (finding.code, finding.line, finding.column) == ("BAD_CELL", 2, "Cost")
    assert "thousands_mark" in finding.remedy


@pytest.mark.parametrize(
    ("export", "options", "first"),
    [
        (lines(";", "12.300", "950"), {"thousands_mark": "."}, "12300"),
        (lines(";", "12.300", "950"), {"decimal_mark": "."}, "12.3"),
        (lines(";", "12.300", "0.250"), {}, "12.3"),
        (lines(";", "12.300", "8.25"), {}, "12.3"),
        (lines(";", "12.300", "1234.500"), {}, "12.3"),
        (lines(",", "12.300", "950"), {}, "12.3"),
        (lines("\t", "12.300", "8.250", "0"), {}, "12.3"),
        (lines("\t", "12.345", "950"), {}, "12.345"),
    ],
)
def test_a_point_is_read_where_the_file_or_an_option_settles_it(publish, export, options, first):
    assert costs(publish(export, **COSTS, **options))["a"] == Decimal(first)


def test_one_export_does_not_settle_the_point_of_another(refused):
    (finding,) = refused(lines(";", "0.5"), lines(";", "12.300"), **COSTS)
    assert finding.path == "in/1.csv"


def test_each_export_can_have_its_own_options(publish, refused):
    old, new = "Keyword;Cost\ncafé;1.200,5\n".encode("cp1252"), "Keyword,Cost\nthé,2.25\n"
    german = COSTS | {"encoding": "cp1252", "thousands_mark": "."}
    (finding,) = refused(old, new, **german)
    assert (finding.code, finding.path) == ("BAD_ENCODING", "in/1.csv")
    assert "'é' would be read as 'Ã©'" in finding.found
    own = {"in/{n,[12]}.csv": {"encoding": "utf-8"}, "in/1.csv": {"decimal_mark": "."}}
    snapshot = publish(old, new, **german, exports=own)
    assert costs(snapshot) == {"café": Decimal("1200.5"), "thé": Decimal("2.25")}


def test_an_export_whose_own_encoding_is_named_is_taken_at_its_word(publish):
    own = {"in/0.csv": {"encoding": "cp1252"}}
    assert costs(publish("Keyword,Cost\né,1\n", **COSTS, exports=own)) == {"Ã©": 1}


def test_options_for_an_export_that_is_not_there_are_refused(refused):
    (finding,) = refused(lines(",", 1), **COSTS, exports={"in/O.csv": {"quoted": False}})
    assert (finding.code, finding.remedy) == ("CONFIG_INVALID", "Did you mean `in/0.csv`?")


def test_exports_in_different_notations_still_share_one_currency(refused):
    options = {"currency": ["$", "€"], "exports": {"in/1.csv": {"decimal_mark": ","}}}
    (finding,) = refused(lines(",", "$1.5"), lines(";", "1,5 €"), **COSTS, **options)
    assert (finding.code, finding.path) == ("BAD_CELL", "in/1.csv")


def test_a_registry_in_utf_8_is_not_garbled_by_an_old_encoding(here):
    here.write("a.txt", "a")
    here.write("r.csv", "sample,path,site\nA,a.txt,Zürich\n")
    with pytest.raises(fc.Refusal, match=r"BAD_ENCODING r\.csv"):
        fc.discover("r.csv", encoding="cp1252")


@pytest.mark.parametrize(
    ("export", "codes"),
    [
        ("Keyword,Cost\na,12", ["NO_FINAL_NEWLINE"]),
        ("Keyword,Cost\na,", ["NO_FINAL_NEWLINE"]),
        (gzip.compress(b"Keyword,Cost\na,12"), ["NO_FINAL_NEWLINE"]),
        ("Keyword,Cost\na,12".encode("utf-16"), ["NO_FINAL_NEWLINE"]),
        ("Keyword,Cost\r\na,12\r\n".encode("utf-16"), []),
        ("Keyword,Cost\ra,12\r", []),
        ('Keyword,Cost\na,"12"', []),
    ],
)
def test_an_export_that_may_be_cut_in_its_last_cell_gets_a_warning(publish, export, codes):
    stored = publish(export, **COSTS).warnings
    assert [f.code for f in stored] == [f.code for f in publish.warnings] == codes


def zipped(name):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, "<a/>")
    return file.getvalue()


@pytest.mark.parametrize(
    ("export", "cause"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504) + zipped("[Content_Types].xml"), ".xls"),
        ("<html>\n<table><tr><td>Keyword</td><td>Cost</td></tr></table>", "HTML"),
        ('<?xml version="1.0"?>\n<Workbook/>', "XML"),
        (zipped("content.xml"), ".ods"),
        (zipped("xl/workbook.bin"), ".xlsb"),
        (zipped("[Content_Types].xml"), "another kind of zip"),
    ],
)
def test_a_spreadsheet_of_another_format_is_refused_by_its_name(refused, export, cause):
    (finding,) = refused(export, **COSTS)
    assert (finding.code, finding.path) == ("TABLE_UNREADABLE", "in/0.csv")
    assert cause in finding.found


def test_a_note_of_several_lines_is_no_data(publish, refused):
    export = lines(",", 17, 25) + '"Note: a click may count twice, so",\nthe sum is no count.\n'
    assert ("TOTALS_ROW", 4) in [(f.code, f.line) for f in refused(export, **COSTS)]
    assert costs(publish(export, **COSTS, totals_row="drop")) == {"a": 17, "b": 25}


def test_the_csv_of_a_table_has_no_formula(publish):
    cells = ["=1+1", "+49 30", "-x", "@a", "a;=1", "a\n=1", "\uff1d1", 'é "b", c-d']
    export = "Keyword,Cost,=Who\n" + "".join(
        '"{}",-1.50,\n'.format(cell.replace('"', '""')) for cell in cells
    )
    derived = {"lists": "SELECT ['=1'] AS l, ' =2' AS t FROM rankings LIMIT 1"}
    snapshot = publish(export, **COSTS, top={"derived": derived, "csv": True})
    text = snapshot.file("csv/rankings.csv").read_text()
    assert text.startswith('\ufeff"Keyword","Cost","\'=Who","_sample"')
    shown = ["'=1+1", "'+49 30", "'-x", "'@a", "a;'=1", "a\n'=1", "'\uff1d1", 'é ""b"", c-d']
    assert [cell for cell in shown if f'\n"{cell}",-1.50,' not in text] == []
    assert snapshot.arrow("rankings")["Keyword"].to_pylist() == cells
    assert snapshot.file("csv/lists.csv").read_text().endswith('\n"[""=1""]","\' =2"\n')


def test_csv_is_written_for_the_named_tables_only(publish, refused):
    assert "Did you mean `seo`?" in str(refused(top={"csv": "sea"})[0])
    snapshot = publish(top={"csv": ["seo"]})
    assert [name for name in snapshot.files if name.startswith("csv/")] == ["csv/seo.csv"]
    assert json.loads((snapshot.path / "snapshot.json").read_text())["tables"]["csv"] == ["seo"]
