"""Sample sheets in the shapes of nf-core, of Snakemake's catalogue and of Illumina."""

import fnmatch
import hashlib
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import snakemake_filecontract as fc
from snakemake_filecontract.discovery import globs
from snakemake_filecontract.discovery.discover import discover
from snakemake_filecontract.discovery.manifest import Manifest
from snakemake_filecontract.discovery.policy import Policy
from snakemake_filecontract.release.steps import write_manifest


@pytest.fixture
def sheet(here):
    """Writes a sheet and some files with bytes of their own, and discovers."""

    def discover_(text, present="", name="s.csv", **options):
        for file in present.split():
            here.write(file, file)
        here.write(name, text)
        policy = Policy.from_options({"registry": name, **options})
        return discover(policy, Path("state/bindings.json"))

    return discover_


def rows(result):
    return [(r.sample, r.unit, *(s.path for s in r.files)) for r in result.manifest.accepted]


def codes(result):
    return [(finding.code, finding.severity) for finding in result.findings]


def rejections(result):
    return {row.line: row.code for row in result.manifest.rejected}


def test_a_repeated_id_with_other_reads_is_another_run(sheet):
    result = sheet("sample,fastq_1,fastq_2\nA,a,b\nB,c,\nA,d,\n", "a b c d")
    assert rows(result) == [("A", "1", "a", "b"), ("B", "", "c"), ("A", "2", "d")]
    accepted = fc.accepted(result.manifest)
    assert accepted.expand("{sample}_{unit}") == ["A_1", "B_1", "A_2"]
    assert (accepted.files("B", "1"), accepted.files("A", "2")) == (["c"], ["d"])


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("sample,fastq_1\nA,a\nA,a\n", "DUPLICATE_ID"),
        ("sample,fastq_1,fastq_2\nA,a,b\nA,b,a\n", "DUPLICATE_FILE"),
        ("sample,fastq_1\nA,a\nA,copy\n", "DUPLICATE_FILE"),
        ("sample,fastq_1\nA,s3://x/a\nB,s3://x/a\n", "DUPLICATE_FILE"),
        ("sample,unit,fastq_1\nA,L1,a\nA,L1,b\n", "DUPLICATE_ID"),
        ("sample,path\nA,a\nA,b\n", "DUPLICATE_ID"),
    ],
)
def test_the_same_reads_or_the_same_unit_twice_are_an_error(sheet, here, text, code):
    here.write("copy", "a")
    result = sheet(text, "a b")
    assert (rows(result), rejections(result)[3]) == ([], code)


def test_each_row_takes_the_kind_of_source_that_it_fills(sheet):
    text = """
        sample_name,unit_name,fq1,fq2,bam,bai,sra
        # A comment, as pandas would skip it
        A,1,a1,NA,,,SRR1
        B,1,,,b,bi,
        C,1,,,,,SRR2
        D,1,,,,,soon
    """
    result = sheet(text, "a1 b bi", on_reject="record")
    assert rows(result) == [("A", "1", "a1"), ("B", "1", "b", "bi"), ("C", "1")]
    assert [[s.location for s in r.remote] for r in result.manifest.accepted] == [[], [], ["SRR2"]]
    assert codes(result) == [("FILE_MISSING", "warning"), ("COMMENT_IGNORED", "note")]


def test_long_reads_are_bound_with_short_ones_or_alone(sheet):
    text = "sample,short_reads_1,short_reads_2,long_reads\nA,a,b,c\nB,,,d\nC,,e,\n"
    result = sheet(text, "a b c d e")
    assert rows(result) == [("A", "", "a", "b", "c"), ("B", "", "d")]
    assert rejections(result) == {4: "MATE_MISSING"}


def test_illumina_rows_that_differ_only_in_their_index_are_one(sheet):
    text = "[Data]\nLane,Sample_ID,index\n1,A,AC\n1,A,GT\n2,A,AC\n1,B,TT\n1,B,TT\n"
    result = sheet(text, "A_1 A_2 B_1", files="{Sample_ID}_{Lane}")
    assert rows(result) == [("A", "1", "A_1"), ("A", "2", "A_2")]
    assert result.manifest.accepted[0].columns["index"] == "AC,GT"
    assert rejections(result) == {6: "DUPLICATE_ID", 7: "DUPLICATE_ID"}


def test_a_path_is_read_from_the_registry_and_else_from_the_working_folder(sheet):
    text = "sample,fq1\nA,raw/a\nB,raw/b\nC,raw/c\n"
    result = sheet(text, "raw/a config/raw/b raw/c config/raw/c", "config/units.csv")
    assert [row[2] for row in rows(result)] == ["raw/a", "config/raw/b", "config/raw/c"]
    assert codes(result) == [("PATH_AMBIGUOUS", "warning")]
    assert "config/raw/c, which is used, and raw/c" in result.findings[0].found


def test_a_joined_table_adds_its_columns_and_must_agree(sheet, here):
    samples = "Sample_Name;condition;site\nA;x;n\nB;x;n\nB;y;n\nD;x;n\nE;x;n\n"
    here.write("samples.csv", samples)
    text = "sample,unit,fq1,Site\nA,1,a,\nA,2,a2,n\nB,1,b,\nC,1,c,\nD,1,d,s\n"
    result = sheet(text, "a a2 b c d", join="samples.csv", on_reject="record")
    assert [r.columns["condition"] + r.columns["Site"] for r in result.manifest.accepted] == [
        "xn",
        "xn",
    ]
    assert rejections(result) == {4: "DUPLICATE_ID", 5: "JOIN_MISMATCH", 6: "JOIN_MISMATCH"}
    assert "none for 'E'" in result.findings[-1].found
    assert result.manifest.joined[0]["sha256"] == hashlib.sha256(samples.encode()).hexdigest()


def test_a_joined_sample_may_stand_in_several_groups(sheet, here):
    here.write("samples.csv", "sample,group,role\nN,p,normal\nN,q,normal\nT,p,tumour\nU,q,tumour\n")
    result = sheet("sample,fq1\nN,n\nT,t\nU,u\n", "n t u", join=["samples.csv"])
    accepted = fc.accepted(result.manifest)
    assert accepted.of("N").expand("{group}.vcf") == ["p.vcf", "q.vcf"]
    assert accepted.where(group="q").expand("{group}/{sample}") == ["q/N", "q/U"]


def test_a_shared_column_may_repeat_a_file_but_not_within_a_row(sheet):
    text = "sample,tumour,normal\nT1,t1,n\nT2,t2,n\nN,n,\nX,x,x\n"
    options = {"files": ["tumour", "normal"], "on_reject": "record"}
    result = sheet(text, "t1 t2 n x", **options)
    assert set(rejections(result)) == {2, 3, 4, 5}
    assert "add `shared: ['normal']`" in result.findings[0].remedy
    result = sheet(text, shared="Normal", **options)
    assert (rejections(result), len(result.findings)) == ({5: "DUPLICATE_FILE"}, 1)
    assert fc.accepted(result.manifest).having("normal").samples == ["T1", "T2"]
    with pytest.raises(fc.Refusal, match="Did you mean `normal`"):
        sheet(text, shared="norml", **options)


def test_a_pattern_must_match_exactly_one_file(sheet):
    text = "[Data]\nLane,Sample_ID\n1,A\n1,A1\n1,B\n1,C\n"
    files = (
        "fq/p/A_S1_L001.x fq/p/._A_S1_L001.x fq/q/A1_S2_L001.x fq/p/B_S3_L001.x fq/q/B_S9_L001.x"
    )
    result = sheet(text, files, files="fq/*/{Sample_ID}_S*_L00{Lane}.x")
    assert [row[2] for row in rows(result)] == ["fq/p/A_S1_L001.x", "fq/q/A1_S2_L001.x"]
    assert rejections(result) == {5: "PATH_AMBIGUOUS", 6: "FILE_MISSING"}
    assert "fq/p/B_S3_L001.x, fq/q/B_S9_L001.x" in result.findings[0].found


@given(st.sets(st.text("ab*?[", min_size=1, max_size=4)), st.sets(st.text("ab[", max_size=5)))
def test_many_patterns_at_once_match_as_each_does_alone(patterns, names):
    expected = {p: sorted(fnmatch.filter(names, p.replace("[", "[[]"))) for p in patterns}
    assert globs.among(patterns, names) == expected


def test_the_work_of_matching_is_linear(monkeypatch):
    tried = []
    monkeypatch.setattr(globs, "fnmatchcase", lambda *pair: tried.append(pair))
    globs.among([f"fq/*_{n}_*.gz" for n in range(500)], [f"fq/x_{n}_y.gz" for n in range(500)])
    assert len(tried) == 500


def test_a_folder_is_bound_by_its_members(sheet, here):
    def bound():
        return sheet("sample,path\nA,run/\n").manifest.accepted[0].files[0]

    here.write("run/a", "1"), here.write("run/deep/b", "22")
    first = bound()
    assert (first.path, first.members, first.bytes) == ("run", 2, 3)
    os.chmod(here / "run/a", 0o444), here.write("run/.DS_Store")
    assert bound() == first
    os.utime(here.write("run/deep/b", "33"), (0, 0))
    assert bound().sha256 != first.sha256
    here.write("run/cut.gz", b"\x1f\x8b\x08")
    (here / "empty").mkdir()
    result = sheet("sample,path\nA,run\nB,empty\n")
    assert rejections(result) == {2: "FILE_INVALID", 3: "FILE_INVALID"}
    assert "run/cut.gz" in result.findings[0].found


def test_checksums_go_with_downloads_and_are_compared_with_local_files(sheet, here):
    md5 = hashlib.md5(b"a").hexdigest()
    text = f"""
        sample,fastq_1,fastq_2,md5_1,md5_2
        A,https://x.example/a,ftp://x.example/b,{md5.upper()},
        B,a,b,{md5},{md5}
        C,s3://x/c,,cut,
    """
    result = sheet(text, "a b", on_reject="record")
    assert [s.checksum for s in fc.accepted(result.manifest).remote("A")] == [f"md5:{md5}", None]
    assert rejections(result) == {3: "FILE_INVALID", 4: "BAD_CELL"}
    assert result.findings[0].found.startswith("DIGEST_MISMATCH b:")
    assert not sheet(text, checksums=False).findings


def test_two_samples_with_the_same_bytes_get_a_warning(sheet, here):
    here.write("copy", "a"), here.write("none"), here.write("nothing")
    result = sheet("sample,path\nA,a\nB,copy\nC,none\nD,nothing\n", "a")
    assert (len(rows(result)), codes(result)) == (4, [("SAME_CONTENT", "warning")])
    assert "a of 'A', copy of 'B'" in result.findings[0].found
    assert codes(sheet("sample,unit,path\nA,1,a\nA,2,copy\n")) == [("SAME_CONTENT", "warning")]


@pytest.mark.parametrize("cell", ["raw/a", "raw/a*", "raw"])
def test_a_source_that_was_bound_may_go_to_an_archive(sheet, here, cell):
    before = sheet(f"sample,path\nA,{cell}\n", "raw/a", "config/s.csv").manifest
    (here / "raw").rename(here / "archive")
    result = sheet(f"sample,path\nA,{cell}\n", name="config/s.csv")
    assert (result.manifest, codes(result)) == (before, [("SOURCE_ARCHIVED", "warning")])


def test_a_source_that_was_rejected_does_not_pass_by_going_away(sheet, here):
    here.write("a.gz", b"\x1f\x8b\x08")
    assert rejections(sheet("sample,path\nA,a.gz\n")) == {2: "FILE_INVALID"}
    (here / "a.gz").unlink()
    assert rejections(sheet("sample,path\nA,a.gz\n")) == {2: "FILE_MISSING"}


def test_a_source_that_is_still_being_written_is_rejected(sheet, here):
    here.contract("outputs: [{path: a, checks: [{command: 'echo more >> a'}]}]")
    assert "SOURCE_CHANGED" in sheet("sample,path\nA,a\n", "a").findings[0].found


@pytest.mark.parametrize(("cell", "version"), [("a", 1), ("s3://x/a", 2), ("run", 2)])
def test_a_manifest_reads_back_and_is_version_1_if_it_can_be(sheet, cell, version):
    sheet(f"sample,path\nA,{cell}\n", "a run/b")
    manifest = write_manifest(Policy(Path("s.csv")), Path("m.json"), Path("b.json")).manifest
    assert Manifest.read(Path("m.json")).accepted == manifest.accepted
    assert manifest.to_json()["format_version"] == version


@pytest.mark.parametrize("arguments", [["pipe"], ["s.csv", "--join", "pipe"]])
def test_a_pipe_is_no_sheet(here, arguments):
    os.mkfifo(here / "pipe"), here.write("s.csv", "sample,path\nA,a\n")
    assert "TABLE_UNREADABLE pipe" in here.cli("discover", *arguments, code=1).stderr
