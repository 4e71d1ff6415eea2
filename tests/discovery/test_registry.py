"""Registries as people save them."""

import openpyxl
import pytest

import snakemake_filecontract as fc
from snakemake_filecontract.discovery import sheet

IDS = ["001", "01", "1e3", "NA"]
CLEAN = "sample,path\n" + "".join(f"{name},in/{name}.txt\n" for name in IDS)


@pytest.fixture(autouse=True)
def files(here):
    for name in IDS:
        here.write(f"sheets/in/{name}.txt", "equal content is no fault")


def read(here, content, name="r.csv", **options):
    here.write(f"sheets/{name}", content)
    manifest = fc.discover(f"sheets/{name}", **options)
    return [(r.sample, r.line, [source.path for source in r.files]) for r in manifest.accepted]


@pytest.mark.parametrize(
    ("content", "first_line"),
    [
        (CLEAN, 2),
        (CLEAN.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"), 2),
        (CLEAN.replace(",", "\t").encode("utf-16"), 2),
        (CLEAN.replace("sample,path", " Sample , PATH ,").replace(",in", ", ./in"), 2),
        ("Sample\n,\n" + CLEAN + ",\n\n", 4),
        ("sep=;\n" + CLEAN.replace(",", ";").replace("/", "\\"), 3),
        (CLEAN.replace("path", "fastq_1,fastq_2,strandedness"), 2),
        ("[Header],\nDate,today\n\n[Data],\n" + CLEAN.replace("sample", "Sample_ID"), 6),
    ],
    ids=["clean", "Excel", "UTF-16", "padded", "title", "Windows", "nf-core", "Illumina"],
)
def test_the_same_samples_however_it_is_saved(here, content, first_line):
    expected = [(name, first_line + i, [f"sheets/in/{name}.txt"]) for i, name in enumerate(IDS)]
    assert read(here, content) == expected


def test_a_workbook_gives_its_cells_as_they_are_shown(here):
    book = openpyxl.Workbook()
    book.active.append(["Notes, on the first sheet"])
    sheet = book.create_sheet("Samples")
    for row in (["Arrivals"], [], ["Sample", "Path"], [1, "in/001.txt"], ["NA", "in/NA.txt"]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(here / "sheets/r.xlsx")
    assert [(r.sample, r.line) for r in fc.discover("sheets/r.xlsx").accepted] == [
        ("001", 4),
        ("NA", 5),
    ]


def test_an_illumina_sheet_has_lanes_and_may_name_files_by_pattern(here):
    sheet = (
        "[Header]\nFileFormatVersion,2\n[BCLConvert_Data]\nLane,Sample_ID,Index\n1,01,A\n2,01,A\n"
    )
    sheet += "\n[Cloud_Data]\nSample_ID,Project\n01,x\n"
    assert read(here, sheet) == [("01", 5, []), ("01", 6, [])]
    assert "SECTION_IGNORED" in here.cli("discover", "sheets/r.csv").stderr
    here.write("sheets/01_L1.txt"), here.write("sheets/01_L2.txt")
    found = read(here, sheet, files=["{Sample_ID}_L{lane}.txt"])
    assert [paths for _, _, paths in found] == [["sheets/01_L1.txt"], ["sheets/01_L2.txt"]]


@pytest.mark.parametrize(
    ("content", "code", "said"),
    [
        ("", "COLUMN_MISSING", "no header"),
        ("name,path\na,b\n", "COLUMN_MISSING", "The option `id`"),
        ("sample,file\na,b\n", "COLUMN_MISSING", "The option `files`"),
        ("sample,path,x,x\n", "DUPLICATE_COLUMN", "columns 3 and 4"),
        ("sample,path\n", "NO_SAMPLES", "of 0 rows"),
        (b"sample,path\n\xe9,a\n", "BAD_ENCODING", "r.csv:2"),
        ("sample,path\n" + "a,b\n" * 11, "TOO_LARGE", "10 rows"),
    ],
)
def test_an_unreadable_registry_is_refused_by_name(here, monkeypatch, content, code, said):
    monkeypatch.setattr(sheet, "MOST_ROWS", 10)
    with pytest.raises(fc.Refusal) as raised:
        read(here, content)
    assert [finding.code for finding in raised.value.findings] == [code]
    assert said in str(raised.value)
