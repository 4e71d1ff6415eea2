import bz2
import gzip
import lzma
import random
import subprocess
import sys

import h5py
import pysam
import pytest
import specimens as generate
from harness import SHARED_FILES

from snakemake_filecontract.checks import Candidate
from snakemake_filecontract.checks.defaults import FORMATS
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.contract.validation import validate
from snakemake_filecontract.findings import refuses

CONTAINERS = (
    "a.gz a.tgz a.vcf.bgz a.vcf.bgz.tbi a.bam.csi a.cram.crai a.bz2 a.xz a.zst a.bam a.bcf a.cram "
    "b.cram a.parquet a.zip a.xlsx a.npz a.png a.pdf a.h5 new.h5 u.h5"
)
REAL_FILES = sorted(path for path in SHARED_FILES.rglob("*") if path.is_file())


def cuts(content, count=150):
    """Every cut near either end, and a seeded sample between."""
    middle = random.Random(len(content)).choices(range(len(content)), k=count)
    ends = [*range(40), *range(len(content) - 40, len(content))]
    return sorted({cut for cut in (*ends, *middle) if 0 <= cut < len(content)})


def test_no_generated_file_has_a_finding_in_any_letter_case(specimens, codes):
    for name, content in specimens.items():
        assert codes(name.upper(), content) == [], name


@pytest.mark.parametrize("name", CONTAINERS.split())
def test_every_cut_of_a_container_is_refused(specimens, findings, name):
    content = specimens[name]
    assert [
        cut for cut in cuts(content) if not refuses(findings(name.upper(), content[:cut]))
    ] == []


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("a.bam.bai", 0.98),
        ("raw.bam", 0.97),
        ("raw.bcf", 0.95),
        ("a.json", 0.99),
        ("a.jsonl", 0.9),
        ("a.fastq", 0.95),
        ("a.sam", 0.85),
        ("a.vcf", 0.8),
    ],
)
def test_a_cut_inside_a_record_is_refused(specimens, findings, name, least):
    content = specimens[name]
    caught = [refuses(findings(name, content[:cut])) for cut in cuts(content, 400)]
    assert sum(caught) / len(caught) >= least


@pytest.mark.parametrize("name", ["a.gz", "a.tgz", "a.vcf.bgz", "a.bz2", "a.xz", "a.zst"])
def test_a_changed_byte_in_compressed_data_is_refused(specimens, findings, name):
    rng, content = random.Random(1), specimens[name]
    for position in rng.choices(range(40, len(content) - 40), k=50):
        damaged = bytearray(content)
        damaged[position] ^= 0xFF
        assert refuses(findings(name, bytes(damaged))), position


@pytest.mark.slow
@pytest.mark.skipif(not REAL_FILES, reason="the real files are not part of the repository")
def test_real_files_pass_and_their_cuts_do_not(findings):
    tried, missed = 0, []
    for path in REAL_FILES:
        content = path.read_bytes()
        found = findings(path.name, content)
        assert not refuses(found), path
        formats = FORMATS.get(path.suffix[1:])
        if formats and formats[0].magics and not found:
            # Zeros after a gzip stream, and white space after a PDF, are no part of either.
            end = {"zero_padded.txt.gz": -512}.get(path.name, len(content.rstrip(b"\r\n")))
            for cut in random.Random(1).choices(range(len(content[:end])), k=20):
                tried += 1
                missed += [] if refuses(findings(path.name, content[:cut])) else [(path.name, cut)]
    assert len(missed) < tried / 100, missed


def test_bgzf_cut_between_blocks_is_refused_unless_gzip_follows(specimens, codes):
    blocks = specimens["a.vcf.bgz"][:-28]
    assert codes("a.vcf.gz", blocks) == ["TRUNCATED"]
    assert codes("a.vcf.gz", blocks + bytes(512)) == ["TRUNCATED"]
    assert codes("a.vcf.gz", blocks + gzip.compress(b"c\t99\t.\tA\tC\t.\t.\t.\tGT\t0\t1\n")) == []
    assert codes("a.bam", specimens["a.bam"] + bytes(512)) == []


@pytest.mark.parametrize(("name", "pack"), [("a.xz", lzma.compress), ("a.bz2", bz2.compress)])
def test_a_later_stream_is_checked_too(codes, name, pack):
    first = pack(b"a") + bytes(8)
    assert codes(name, first + pack(b"b")) == []
    assert codes(name, first + pack(b"b")[:-4]) == ["TRUNCATED"]
    assert codes(name, first + b"Segmentation fault") == ["CORRUPT"]


def test_other_content_is_a_warning_and_is_checked_as_what_it_is(specimens, codes):
    assert codes("a.bam", specimens["a.sam"]) == ["format_mismatch"]
    assert codes("a.vcf", specimens["a.vcf.bgz"]) == ["format_mismatch"]
    assert codes("a.bam", specimens["a.cram"][:-9]) == ["format_mismatch", "TRUNCATED"]
    for name in ("a.json", "a.fastq", "a.sam", "a.vcf", "a.gz", "a.h5"):
        assert codes(name, "done") == ["format_mismatch"], name
        assert codes(name, bytes(5000)) == ["TRUNCATED"], name


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.fq", ""),
        ("a.fq", "@a\r\nAC\r\n+\r\nII"),
        ("a.fq", "@a\nAC\nGT\n+\n@I\n+I\n\n"),
        ("a.fq", "@empty\n\n+\n\n"),
        ("a.fq", "@colour\nT0123\n+\nIIII"),
        ("a.fq.gz", gzip.compress(b"")),
        ("a.html.gz", gzip.compress(b"<html>404 Not Found</html>")),
        ("a.mat", "value,error\n1,2\n"),
        ("a.ckpt", '{"status": "done", "title": "a", "error": 0.03}'),
        ("a.sif", "A\tforbidden\tB\n"),
        ("a.json", '{"a": NaN, "b": -nan}\n{"c": "\\\\"}'),
        ("a.json", '{"a": "\u225b"}'.encode("utf-16")),
        ("a.sam", "CRAM1\t4\t*\t0\t0\t*\t*\t0\t0\tAC\t*"),
        ("a.sam", "@SQ\tSN:c\tLN:9"),
        ("a.vcf", "##INFO=<ID=A>\n"),
        ("a.vcf", "c\t1\t.\tA\tC\t.\t.\t."),
        ("a.tsv", "ragged\trows\nare\n"),
    ],
)
def test_legitimate_oddities_have_no_finding(codes, name, content):
    assert codes(name, content) == []


def test_long_files_are_checked_across_chunks_and_from_their_end(codes):
    reads = generate.fastq(random.Random(1), 2000)
    assert (codes("a.fq", reads), codes("a.fq", reads[:-9])) == ([], ["TRUNCATED"])
    long_read = b"@a\n%s\n+\n%s" % (b"A" * 3_000_000, b"I" * 3_000_000)
    assert (codes("a.fq", long_read), codes("a.fq", long_read[:-1])) == ([], ["TRUNCATED"])
    for padding in range(4):
        text = b'["' + b"a" * padding + b'\\\\\\"[' * 500_000 + b'"]'
        assert (codes("a.json", text), codes("a.json", text[:-1])) == ([], ["TRUNCATED"])


def test_the_files_inside_a_folder_are_checked(project, findings, specimens):
    project.write("d.parquet/k=1/good.parquet", specimens["a.parquet"])
    project.write("d.parquet/k=2/cut.parquet", specimens["a.parquet"][:-1])
    (project / "d.parquet/loop").symlink_to(".")
    assert [finding.path for finding in findings("d.parquet")] == ["d.parquet/k=2/cut.parquet"]


def test_whole_reads_in_bgzf_without_the_end_block_get_a_warning(project, specimens, codes):
    def without_end_block(text):
        pysam.tabix_compress(str(project.write("text", text)), str(project / "packed"), force=True)
        return (project / "packed").read_bytes()[:-28]

    reads = specimens["a.fastq"]
    assert codes("a.fastq.gz", without_end_block(reads)) == ["no_eof_block"]
    assert codes("a.fastq.gz", without_end_block(reads[:-9])) == ["TRUNCATED"]
    assert codes("a.fastq.gz", without_end_block(reads)[:-1]) == ["TRUNCATED"]


@pytest.mark.parametrize("name", ["a.fastq", "a.sam", "a.vcf", "a.json", "a.jsonl"])
def test_text_inside_whole_compression_gets_the_verdict_of_plain_text(specimens, codes, name):
    content = specimens[name]
    packs = {"gz": gzip.compress, "bz2": bz2.compress, "zst": generate.zstd.compress}
    for cut in (*cuts(content, 20)[1:], len(content)):
        for extension, pack in packs.items():
            assert codes(f"{name}.{extension}", pack(content[:cut])) == codes(name, content[:cut])
    assert codes(f"{name}.xz", lzma.compress(content[:-30])) == ["TRUNCATED"]


def test_records_longer_than_what_is_kept_of_a_stream_are_checked(codes):
    long_reads = b"@a\n%s\n+\n%s\n" % (b"A" * 3_000_000, b"I" * 3_000_000) * 3
    assert codes("a.fq.zst", generate.zstd.compress(long_reads)) == []
    assert codes("a.fq.zst", generate.zstd.compress(long_reads[:-2])) == ["TRUNCATED"]


def test_other_text_inside_compression_is_a_warning(specimens, codes):
    assert codes("a.fastq.gz", gzip.compress(specimens["a.sam"])) == ["format_mismatch"]
    assert codes("a.vcf.gz", specimens["a.bcf"]) == []


@pytest.mark.parametrize(
    "page",
    [
        "<!DOCTYPE html><html><body>503 Service Unavailable</body></html>",
        "\ufeff\n<!-- portal -->\n<html><title>Sign in</title></html>",
        '<?xml version="1.0"?>\n<Error><Code>NoSuchKey</Code></Error>',
        '{"message": "Bad credentials"}',
        '{"errors": [{"status": 404}]}',
        '{"status": 403}',
        "404: Not Found",
        "Not Found",
        "HTTP/1.1 302 Found\r\nLocation: elsewhere\r\n\r\n",
    ],
)
def test_an_error_page_is_refused_under_the_name_of_any_binary_format(codes, page):
    for name in ("db.tar.gz", "a.fa.bz2", "a.zip", "a.bam", "a.h5", "a.pdf", "a.tar", "a.RDS"):
        assert codes(name, page) == ["ERROR_PAGE"], name
    assert codes("a.html", page) == codes("a.txt", page) == []


def test_a_packed_error_page_is_refused_where_markup_cannot_be_meant(codes):
    page = gzip.compress(b"<html><h1>Sign in</h1></html>")
    assert [codes(name, page) for name in ("a.tgz", "a.fa.gz", "a.fq.gz")] == [["ERROR_PAGE"]] * 3
    assert codes("page.gz", page) == []


def test_hdf5_that_its_writer_never_closed_is_refused(project, codes):
    script = """if True:
        import h5py, os
        files = [h5py.File(f"{v}.h5", "w", libver=v) for v in ("earliest", "v108", "latest")]
        for file in files:
            file["a"] = range(1000)
            file.flush()
        os._exit(0)
    """
    subprocess.run([sys.executable, "-c", script], cwd=project.path, check=True)
    for name in ("earliest.h5", "v108.h5", "latest.h5"):
        assert codes(name) == codes("a.loom", (project / name).read_bytes()) == ["NOT_CLOSED"]
    h5py.File(project / "a.loom", "w").close()
    assert codes("a.loom") == []


@pytest.mark.parametrize(("name", "content"), [("a b.gz", ""), ("a.zip", "Not Found")])
def test_the_lines_of_the_remedy_admit_the_file(project, findings, name, content):
    (finding,) = findings(name, content)
    intro, _, lines = str(finding).partition("only once in it):\n")
    assert "filecontract.yaml" in intro
    (project / "filecontract.yaml").write_text(lines)
    contract = Contract.find(project.path)
    assert validate(Candidate(project / name, name), contract, contract.terms(name)) == []
