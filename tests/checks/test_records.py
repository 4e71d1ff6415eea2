import gzip
import random

import pytest
import specimens as generate
from harness import SHARED_FILES

READ = "r\t0\tc\t1\t60\t2M\t*\t0\t0\tAC\tII"
VCF = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"


@pytest.mark.parametrize(
    ("name", "check", "count"),
    [
        ("a.fastq", "fastq", 30),
        ("a.zst", "fastq", 30),
        ("a.fasta", "fasta", 9),
        ("a.sam", "sam", 30),
        ("a.bam", "bam", 30),
        ("a.vcf.bgz", "vcf", 30),
        ("a.bcf", "vcf", 30),
    ],
)
def test_records_are_counted(specimens, codes, name, check, count):
    content = specimens[name]
    assert codes(name, content, f"{check}: {{min_records: {count}, max_records: {count}}}") == []
    assert codes(name, content, f"{check}: {{min_records: {count + 1}}}") == ["RECORD_COUNT"]


@pytest.mark.parametrize(
    ("check", "content", "line"),
    [
        ("fastq", "@a\nAC\n+\nII\n@b\nAC\n+\nI\n@c\nAC\n+\nII\n", 5),
        ("fastq", "@a\nAC\n+\nII\nwarning: low memory\n", 5),
        ("fastq", "@a\nAC\n", 1),
        ("fasta", "ACGT\n", 1),
        ("fasta", ">a\nAC\n>b\n", 3),
        ("fasta", ">a\nAC\n[main] done\n", 3),
        ("sam", f"{READ}\n{READ[:-1]}\n{READ}\n", 2),
        ("sam", READ.replace("2M", "3M"), 1),
        ("sam", f"@SQ\tSN:other\tLN:9\n{READ}\n", 2),
        ("sam", f"{READ}\tNM:i:\n", 1),
        ("vcf", "c\t1\t.\tA\tC\t.\t.\t.\n", 1),
        ("vcf", VCF + "c\tone\t.\tA\tC\t.\t.\t.\n", 3),
        ("vcf", VCF + "c\t1\t.\tA\n", 3),
        ("bam", READ, None),
    ],
)
def test_a_bad_record_is_named_by_its_line(findings, check, content, line):
    assert [(f.code, f.line) for f in findings("a", content, check)] == [("RECORD_INVALID", line)]


def test_damage_in_the_middle_of_a_bam_needs_the_bam_check(specimens, codes):
    damaged = bytearray(specimens["a.bam"])
    damaged[-100] ^= 0xFF
    assert codes("a.bam", bytes(damaged)) == []
    assert codes("a.bam", bytes(damaged), "bam") in (["RECORD_INVALID"], ["CORRUPT"])


def test_wrapped_records_after_plain_ones_are_counted_once(codes):
    content = "@a\nAC\n+\nII\n@b\nAC\nGT\n+\n@I\n+I\n\n"
    assert codes("a", content, "fastq: {min_records: 2, max_records: 2}") == []


def test_mates_agree_in_count_and_names(project, codes):
    def checked(mate):
        first = generate.fastq(random.Random(1), 5)
        siblings = {"s_2.fq.gz": project.write("scratch/mate", gzip.compress(mate))}
        check = 'fastq: {mate: "{sample}_2.fq.gz"}'
        return codes("s_1.fq", first, check, path="{sample}_1.fq", siblings=siblings)

    mate = generate.fastq(random.Random(2), 5, mate=2)
    assert checked(mate) == []
    assert checked(mate.replace(b"@r3/", b"@r9/")) == ["MATES_DISAGREE"]
    assert checked(generate.fastq(random.Random(2), 4, mate=2)) == ["MATES_DISAGREE"]
    assert codes("s_1.fq", None, "fastq: {mate: absent.fq}") == ["MATE_MISSING"]


@pytest.mark.skipif(not SHARED_FILES.exists(), reason="the real files are not in the repository")
@pytest.mark.parametrize("check", ["fastq", "fasta", "sam", "bam", "vcf", "json", "yaml"])
def test_real_files_pass_the_check_of_their_format(findings, check):
    paths = list((SHARED_FILES / "public" / check).iterdir())
    assert paths
    assert [f for path in paths for f in findings(path.name, path.read_bytes(), check)] == []
