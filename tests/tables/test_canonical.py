import gzip
import io
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import count

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import snakemake_filecontract as fc
from snakemake_filecontract.reading.cells import TYPES, Notation
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.table import Dialect, open_table
from snakemake_filecontract.release import tables
from snakemake_filecontract.release.config import Config
from snakemake_filecontract.tables import batches, layers
from snakemake_filecontract.tables.columns import Column
from snakemake_filecontract.tables.options import ColumnType
from snakemake_filecontract.tables.parity import oracle_cells, oracle_rows
from snakemake_filecontract.tables.parity.options import ParityOptions
from snakemake_filecontract.tables.parity.result import parity

HEADER = "Keyword,Position,CPC\n"
CLEAN = HEADER + 'tent,1,1.5\n"two\nlines, é",1200,\n'
ROWS = [("tent", 1, Decimal("1.5")), ("two\nlines, é", 1200, None)]


def rows(snapshot, *columns):
    table = snapshot.arrow("rankings").select(columns or ["Keyword", "Position", "CPC"])
    return [tuple(row.values()) for row in table.to_pylist()]


def everything(*columns):
    aliases = {f"a {name}": name for name in (*columns, "_row", "_sample")}
    return {"projections": {"all": {"table": "rankings", "aliases": aliases}}}


def assert_parity(snapshot):
    assert (
        parity(snapshot.path, "all", ParityOptions(), snapshot.path.parent / "parity.json").findings
        == []
    )


def workbook(*lines):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["notes"])
    sheet = book.create_sheet("data")
    for line in lines:
        sheet.append(line)
    book.save(file)
    return file.getvalue()


def test_the_table_holds_the_sources_own_columns_and_what_identifies_a_row(publish, here):
    snapshot = publish(root="pub[1]/a=b")
    assert snapshot.arrow("rankings").to_pydict() == {
        "Keyword": ["007", "NA", "tent"],
        "Position": [1, None, 3],
        "CPC": [Decimal("1.255"), Decimal("0.500"), None],
        "URL": ["a", "", "c"],
        "_sample": ["s0"] * 3,
        "_unit": [""] * 3,
        "_source": ["sources/s0/0.csv"] * 3,
        "_row": [1, 2, 3],
    }
    metadata = pq.read_metadata(snapshot.path / "data/canonical/rankings.parquet").metadata
    assert metadata == {b"run_id": b"r1", b"version": b"1.0"}
    assert snapshot.file("sources/s0/0.csv").read_bytes() == (here / "in/0.csv").read_bytes()
    assert snapshot.duckdb().sql("SELECT sum(rank) FROM seo").fetchall() == [(4,)]
    assert snapshot.polars("seo").columns == ["keyword", "rank", "cpc", "url"]
    assert str(snapshot.pandas("rankings")["Position"].dtype) == "int64[pyarrow]"
    assert publish(root="pub[1]/a=b").digest == snapshot.digest
    assert parity(snapshot.path, "seo", ParityOptions(), here / "parity.json").findings == []


@pytest.mark.parametrize(
    ("export", "options"),
    [
        (CLEAN.encode("utf-16"), {}),
        (gzip.compress(CLEAN.encode("utf-8-sig")), {}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        (
            'Title\n\ncpc\tKEYWORD\tposition \r\n1.5\t tent\t1\r\n\t\t\r\n\t"two\nlines, é"\t1200',
            {},
        ),
        (
            'Keyword;Position;CPC;\ntent;1;1,5;\n "two\nlines, é";1.200;n/a;\nTotal;1.201;1,5;\n',
            {"thousands_mark": ".", "no_value": "n/a", "totals_row": "drop"},
        ),
        (workbook(["Title"], ["Keyword", "Position", "CPC"], ["tent", 1, 1.5], ROWS[1]), {}),
        (CLEAN.replace("\ntent", "\n,1201,1.5\ntent") + "Source: us\n", {"totals_row": "drop"}),
        (CLEAN.replace("1.5\n", f"1.5\n\ufeff{HEADER.lower()}"), {}),
        (CLEAN.replace("1.5", "150%"), {"percent": "fraction"}),
        (CLEAN.replace("1200", '"$1,200"'), {"currency": "$", "thousands_mark": ","}),
        (workbook(HEADER.strip().split(","), *ROWS), {"thousands_mark": "."}),
        (CLEAN.encode("utf-8-sig"), {"encoding": "cp1252"}),
        (CLEAN + "Total: ads,1,\nTotal: all,2,\n", {"totals_row": "drop"}),
        ('Keyword,Position,CPC,Up,up\ntent,1,1.5,,\n"two\nlines, é",1200,,,', {}),
    ],
    ids=count(),
)
def test_exports_as_tools_write_them_give_one_table_and_the_oracle_agrees(publish, export, options):
    snapshot = publish(export, top=everything("Keyword", "Position", "CPC"), **options)
    assert rows(snapshot) == ROWS
    assert_parity(snapshot)


def test_every_type_is_exact_and_the_oracle_agrees(publish):
    cells = {
        "integer": (str(2**63 - 1), 2**63 - 1),
        "decimal": ("-" + "9" * 20 + "." + "1" * 18, Decimal("-" + "9" * 20 + "." + "1" * 18)),
        "float": ("1e-7", 1e-7),
        "boolean": ("Yes", True),
        "date": ("31.01.2024", date(2024, 1, 31)),
        "timestamp": ("2024-01-31 2:30 PM +01:00", datetime(2024, 1, 31, 13, 30, tzinfo=UTC)),
        "string": ("{0}\\\x01\u2028😀", "{0}\\\x01\u2028😀"),
    }
    export = f"{','.join(cells)}\n{','.join(c for c, _ in cells.values())}\n,,-inf,,,,\n"
    snapshot = publish(export, columns={k: k for k in cells}, key=[], top=everything(*cells))
    assert rows(snapshot, *cells) == [
        tuple(value for _, value in cells.values()),
        (None, None, float("-inf"), None, None, None, ""),
    ]
    assert_parity(snapshot)


def test_a_later_export_widens_the_scale_and_brings_its_own_columns(publish):
    exports = HEADER + "a,1,1.5\n", HEADER, "Note,Keyword,Position,CPC\nx,a,2,0.12345\n"
    snapshot = publish(*exports, top=everything("CPC", "Note"))
    assert rows(snapshot, "CPC", "Note") == [(Decimal("1.5"), None), (Decimal("0.12345"), "x")]
    assert snapshot.arrow("rankings")["CPC"].type == pa.decimal128(38, 5)
    assert_parity(snapshot)


@pytest.mark.parametrize(
    ("export", "options", "expected"),
    [
        (CLEAN + "\nx,first,1\n", {}, ("BAD_CELL", 6, "Position", "'first'")),
        (CLEAN + "x,0x1F,1\n", {}, ("BAD_CELL", 5, "Position", "'0x1F'")),
        (CLEAN + f"x,{2**63},1\n", {}, ("BAD_CELL", 5, "Position", str(2**63))),
        (CLEAN + 'x,1,"1,234"\n', {}, ("BAD_CELL", 5, "CPC", "thousands_mark")),
        (CLEAN + "x,1,-\n", {}, ("BAD_CELL", 5, "CPC", "no_value")),
        (HEADER + f"a,1,12345\nb,1,0.{'1' * 34}\n", {}, ("BAD_CELL", 2, "CPC", "'12345'")),
        (CLEAN, {"columns": {"CPC": "decimal(9,0)"}}, ("BAD_CELL", 2, "CPC", "Nothing is rounded")),
        (CLEAN + "tent,5,1\n", {}, ("DUPLICATE_KEY", 5, "Keyword", "'tent', as on line 2")),
        (CLEAN + "x,01,1\n", {"key": "position"}, ("DUPLICATE_KEY", 5, "Position", "line 2")),
        (CLEAN, {"required": "CPC"}, ("VALUE_MISSING", 3, "CPC", "''")),
        ("Keyword,CPC\na,1\n", {}, ("COLUMN_MISSING", 1, "Position", "Keyword, CPC")),
        ("Keyword,Position,CPC,_row\n", {}, ("DUPLICATE_COLUMN", 1, "_row", "column 4")),
        (workbook(["Keyword"], ["=1+1"]), {}, ("TABLE_UNREADABLE", None, None, "cell A2")),
        (CLEAN.encode("cp1252"), {}, ("BAD_ENCODING", 4, None, "encoding: cp1252")),
        (CLEAN + "x,1", {}, ("ROW_RAGGED", 5, None, "cut short")),
        (CLEAN + 'x,1,"1', {}, ("BAD_QUOTING", 5, None, "quote")),
        (CLEAN + "Total,1201,1.5\n", {}, ("TOTALS_ROW", 5, None, "totals_row: drop")),
        (CLEAN + "Razem,1201,1.5\n", {}, ("TOTALS_ROW", 5, None, "add up")),
        (HEADER + "Razem,1234,\na,1000,\nb,234,\n", {}, ("TOTALS_ROW", 2, None, "add up")),
        (CLEAN + ",1201,\nx,1,1\n", {}, ("TOTALS_ROW", 5, None, "add up")),
        (
            CLEAN + ",1201,\nx,1,1\n",
            {"columns": {"Keyword": "string"}},
            ("TOTALS_ROW", 5, None, ""),
        ),
        (CLEAN + "CPC,Keyword,Position\n1,x,1\n", {}, ("HEADER_CHANGED", 5, None, "joined")),
        (workbook(HEADER.split(","), ["#REF!", 1, 1]), {}, ("BAD_CELL", 2, "Keyword", "cell A2")),
    ],
)
def test_a_fault_is_refused_with_its_place(refused, export, options, expected):
    (finding,) = refused(export, **options)
    assert (finding.path, finding.code, finding.line, finding.column) == ("in/0.csv", *expected[:3])
    assert expected[3] in str(finding)


def test_what_was_left_out_and_how_each_export_spells_its_columns_is_recorded(publish):
    exports = "KEY WORD,url\na,/a\nKEY WORD,url\ntotal,/t\nb,/b\n", "key_word,URL\nc,/c\n"
    snapshot = publish(*exports, columns={"Keyword": "string"})
    assert rows(snapshot, "Keyword", "_row") == [("a", 1), ("total", 2), ("b", 3), ("c", 1)]
    sources = snapshot.catalog.canonical["rankings"]["sources"]
    assert [(source["spellings"], source["left_out"]) for source in sources] == [
        ({"Keyword": "KEY WORD", "url": "url"}, [{"line": 3, "kind": "header"}]),
        ({"Keyword": "key_word", "URL": "URL"}, []),
    ]


@pytest.mark.parametrize(
    ("export", "choice", "count", "warnings"),
    [
        (HEADER, "keep", 0, [("NO_ROWS", 1)]),
        (CLEAN + "Total,9999,\n", "drop", 2, [("TOTALS_ROW", 5)]),
        (CLEAN + "total,7,\n", "drop", 3, [("TOTALS_ROW", 5)]),
        (CLEAN + "Total,1201,\n", "keep", 3, []),
    ],
)
def test_what_is_published_in_doubt_gets_a_warning(publish, export, choice, count, warnings):
    assert len(rows(publish(export, totals_row=choice))) == count
    assert [(finding.code, finding.line) for finding in publish.warnings] == warnings


def test_the_exports_of_one_table_share_an_order_of_day_and_month(refused):
    exports = "Keyword,Day\na,31/01/2026\n", "Keyword,Day\na,01/31/2026\n"
    (finding,) = refused(*exports, columns={"Keyword": "string", "Day": "date"})
    assert (finding.code, finding.path, finding.line) == ("BAD_CELL", "in/1.csv", 2)


def test_a_duplicate_key_is_found_across_batches_whose_scale_differs(refused, monkeypatch):
    monkeypatch.setattr(batches, "CHUNK_CHARACTERS", 8)
    (finding,) = refused(HEADER + "a,1,1.5\nb,1,2.5\nc,1,3.25\nd,1,1.50\n", key="CPC")
    assert (finding.code, finding.line) == ("DUPLICATE_KEY", 5)


@pytest.mark.parametrize(
    "options",
    [
        {"aliases": {"rank": "Position"}},
        {"columns": {"Keyword": "string", "rank": {"from": "Position"}}},
        {"columns": {"Keyword": "string", "twice": "Position * 2"}},
    ],
)
def test_a_derived_field_cannot_creep_into_the_canonical_table(refused, options):
    (finding,) = refused(CLEAN, **options)
    assert finding.code == "CONFIG_INVALID"
    assert "under `projections`" in finding.remedy


@pytest.mark.parametrize("moment", ["before", "during"])
def test_an_export_that_changes_between_binding_and_reading_is_refused(
    refused, here, monkeypatch, moment
):
    owner, name = (tables, "build_tables") if moment == "before" else (layers, "write_canonical")
    original = getattr(owner, name)

    def after_a_change(*arguments):
        here.write("in/0.csv", CLEAN.replace("1.5", "9.5"))
        return original(*arguments)

    monkeypatch.setattr(owner, name, after_a_change)
    assert [finding.code for finding in refused(CLEAN)] == ["SOURCE_CHANGED"]


def test_tables_from_other_settings_are_not_published(publish, refused, monkeypatch):
    publish(CLEAN, root="elsewhere")
    monkeypatch.setattr(tables, "build_tables", lambda config, folder: [])
    assert [finding.code for finding in refused(CLEAN, no_value="-")] == ["STALE_RESULT"]


def test_rows_go_to_the_table_that_they_name_and_none_is_dropped_in_silence(here):
    here.write("a.csv", "a,x\n1,1\n")
    here.write("b.csv", "b,x\n2,2\n")
    config = Config.parse(
        {
            "discovery": {"registry": "r.csv"},
            "publish": {"run_id": "r1", "version": "1"},
            "tables": {name: {"columns": {name: "integer"}} for name in "ab"},
            "derived": {"both": "SELECT a + b AS total FROM a, b"},
        }
    )
    here.write("r.csv", "sample,table,path\ns,a,a.csv\nt,bee,b.csv\n")
    with pytest.raises(fc.Refusal, match=r"NO_SOURCES r\.csv:3"):
        fc.publish(config)
    here.write("r.csv", "sample,table,path\ns,a,a.csv\nt,B,b.csv\n")
    fc.publish(config)
    assert fc.open_snapshot("publish", "r1").arrow("both").to_pylist() == [{"total": 3}]


@settings(max_examples=400)
@given(
    st.lists(
        st.sampled_from(["a", ",", ",", '"', '""', " ", "\n", "\r\n", "\r", "é\xa0"]), max_size=16
    )
)
def test_arrow_and_the_oracle_split_any_text_as_the_shared_reader_does(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(f"x,y\n{''.join(pieces)}".encode())

    def read(how):
        try:
            with open_table(path, ["x", "y"], Dialect(",")) as table:
                return [
                    row for b in how(table) for row in zip(*map(pa.Array.to_pylist, b), strict=True)
                ]
        except Fault as fault:
            return fault.code, fault.line

    shared = read(lambda table: batches._any_batches(table, table.rows))
    assert read(lambda table: batches.text_batches(path, table, Dialect(","))) == shared
    if isinstance(shared, list):
        own = [tuple(c[:2]) for _, c in oracle_rows.text_rows(path, ",", True, None) if any(c)]
        assert own[1:] == shared


CELLS = st.one_of(
    st.from_regex(r"[+-]?[0-9]{0,20}([.,][0-9]{0,4})?(e-?[0-9])?", fullmatch=True),
    st.from_regex(
        r"20[0-9]{2}-[01][0-9]-[0-3][0-9]([T ][0-2][0-9]:[0-6]0:[0-6]0)?", fullmatch=True
    ),
    st.sampled_from(
        [
            "",
            "-1",
            "n",
            "TRUE",
            "nan",
            "13/1/2024 12:05 am",
            "Sept 3, 2024",
            "20240131",
            "Jan 3, 2024, 3:04:05\u202fPM",
        ]
    ),
)


@settings(max_examples=400)
@given(
    st.sampled_from(TYPES),
    st.lists(CELLS, min_size=1, max_size=4),
    st.sampled_from([{}, {"decimal_mark": ","}, {"thousands_mark": ",", "no_value": "-1"}]),
)
def test_arrow_and_the_oracle_convert_any_cell_as_the_notation_does(kind, cells, options):
    notation = Notation.from_options(options)
    column = Column(ColumnType(kind), notation)
    column.has_zone = False
    values, faults = column.convert(pa.array(cells))
    own = oracle_cells.converter({"type": kind, "scale": column.scale}, options)
    for cell, value in zip(cells, values.to_pylist(), strict=True):
        try:
            expected = notation.parser(kind)(cell)
        except Fault:
            assert cell in faults
            continue
        if cell in faults:
            assert "decimal places" in faults[cell].expected
            continue
        assert value == expected or repr(value) == repr(expected) == "nan"
        spelled = {"decimal": "{:f}", "timestamp": "{:%Y-%m-%dT%H:%M:%S.%f}"}.get(kind, "{}")
        text = "null" if value is None else spelled.format(value)
        assert own(cell).strip('"').lower() == text.lower()
