import gzip
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

CHECK = "table: {columns: {gene: string, count: integer}, key: [gene], min_rows: 2, max_rows: 3}"


def places(found):
    return [(finding.code, finding.line, finding.column) for finding in found]


@pytest.mark.parametrize(
    "content",
    [
        "gene,count\na,1\nb,2\n",
        '"gene"\t"count"\n"1"\t"a"\t1\n"2"\t"b"\t2\n',
        gzip.compress(b"gene\tcount\na\t1\nb\t2"),
        "Report;;\n\n Count ;GENE;note\r1;a;x\r\r2;b;\r;;\r",
        "# made by a tool\n#gene\tcount\n007\t1\n7\t1e+05\n".encode("utf-16"),
        '"","gene","count"\n"1","a\nb",\n"2","NA",2.0\n',
    ],
)
def test_a_good_table_passes_however_it_is_saved(codes, content):
    assert codes("a.tsv", content, CHECK) == []


@pytest.mark.parametrize(
    ("rows", "lines"), [("Total,3\na,1\nb,2", [2]), ("a,1\nb,2\n,3", [4]), ("a,1\ntotal,7", [])]
)
def test_totals_get_a_warning(findings, rows, lines):
    found = findings("a.csv", f"gene,count\n{rows}", "table: {columns: {count: integer}}")
    assert [(f.code, f.line, f.refuses) for f in found] == [("TOTALS_ROW", n, False) for n in lines]


def test_every_fault_is_reported_with_its_line_and_column(findings):
    content = 'title\ngene,count\n"a\nb",1.5\nc,1\nc,2\n,3\nd\ne,1,surplus\n'
    assert places(findings("a.csv", content, CHECK)) == [
        ("BAD_CELL", 3, "count"),
        ("DUPLICATE_KEY", 6, "gene"),
        ("VALUE_MISSING", 7, "gene"),
        ("ROW_RAGGED", 8, None),
        ("ROW_RAGGED", 9, None),
        ("ROW_COUNT", None, None),
    ]


@pytest.mark.parametrize(
    ("content", "code", "said"),
    [
        ("", "COLUMN_MISSING", "no header"),
        ("gene,counts\na,1\n", "COLUMN_MISSING", "Did you mean `counts`?"),
        ("gene,count,count\n", "DUPLICATE_COLUMN", "columns 2 and 3"),
        ('gene,count\n"a,1\nb,2\n', "BAD_QUOTING", "a.csv:2"),
        (b"gene,count\na,1\n\xe9,2\n", "BAD_ENCODING", "a.csv:3"),
        ("gene,count\na,NA\nb,1\n", "BAD_CELL", 'no_value: ["NA"]'),
        ("gene,count\na,1\nb," + "1" * 5_000_000, "TOO_LARGE", "4 MiB"),
    ],
    ids=range(7),
)
def test_a_refusal_names_its_cause(findings, content, code, said):
    first = findings("a.csv", content, CHECK)[0]
    assert first.code == code
    assert said in str(first)


def test_keys_are_compared_by_value(codes):
    check = "table: {columns: {x: decimal, day: date}, key: [x, day]}"
    assert codes("a.csv", "x,day\n1.5,2024-01-31\n1.50,31.1.2024\n", check) == ["DUPLICATE_KEY"]


def test_options_for_files_without_header_quotes_or_unicode(codes):
    check = "table: {columns: {a: string, b: integer}, header: false, quoted: false, "
    check += "encoding: cp1252, no_value: [.], min_rows: 2}"
    assert codes("a.bed", b'"\xe9\t1\nb\t.\n', check) == []


def test_a_file_of_bad_rows_gives_a_short_report(codes):
    found = codes("a.csv", "gene,count\n" + "a,x\n" * 10_000, CHECK)
    assert (len(found), found[-1]) == (21, "TOO_MANY_FINDINGS")


def test_parquet_is_held_to_the_same_rules(project, findings):
    def checked(**columns):
        pq.write_table(pa.table(columns), project / "a.parquet")
        return places(findings("a.parquet", None, CHECK))

    assert checked(gene=pa.array(["a", "b"]).dictionary_encode(), count=[1, None]) == []
    assert checked(gene=["a", "a", None], count=[date.today()] * 3) == [
        ("COLUMN_TYPE", None, "count"),
        ("DUPLICATE_KEY", 2, "gene"),
        ("VALUE_MISSING", 3, "gene"),
    ]
    assert checked(count=[1]) == [("COLUMN_MISSING", None, None), ("ROW_COUNT", None, None)]
