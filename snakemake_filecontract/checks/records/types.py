"""The checks `fastq`, `fasta`, `sam`, `bam` and `vcf`."""

import os
from collections.abc import Callable, Generator, Iterator
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from snakemake_filecontract.checks.base import Candidate, Check, CheckType, of_files, options
from snakemake_filecontract.checks.bounds import Bounds, count_options
from snakemake_filecontract.checks.records import alignments, fasta, fastq, variants
from snakemake_filecontract.findings import Finding, Refusal, counted, quote
from snakemake_filecontract.patterns import fill
from snakemake_filecontract.reading.fault import Fault

COUNTERS: dict[str, Callable[[Path], int]] = {
    "fastq": fastq.count_fastq,
    "fasta": fasta.count_fasta,
    "sam": alignments.count_sam,
    "bam": partial(alignments.count_binary, name="BAM"),
    "vcf": variants.count_vcf,
}
_PAIR_AGAIN = "Filter and sort both files together, with a tool that keeps pairs."


def _build(name: str, value: dict[str, Any] | None, workdir: Path) -> Check:
    bounds = Bounds.from_options(value, "_records")

    def check(candidate: Candidate) -> Iterator[Finding]:
        if value and "mate" in value:
            count = yield from _count_pairs(candidate, fill(value["mate"], candidate.wildcards))
        else:
            count = COUNTERS[name](candidate.path)
        yield from bounds.check(candidate, "RECORD_COUNT", count, "record")

    return of_files(check)


def _count_pairs(candidate: Candidate, mate: str) -> Generator[Finding, None, int]:
    # A mate from the same job is still in scratch; its final path holds the previous version.
    path = candidate.siblings.get(os.path.normpath(mate), candidate.workdir / mate)
    if not path.is_file():
        remedy = "Give `mate` the wildcards of the entry's `path`, and make both in one job."
        raise Fault("MATE_MISSING", f"the mate {mate}", "no such file", remedy)
    count = mates = 0
    agree = True
    for name, other in zip_longest(fastq.fastq_names(candidate.path), _names(path, mate)):
        count += name is not None
        mates += other is not None
        if agree and count == mates and not (agree := fastq.are_mates(name, other)):
            expected = f"for record {count:,}, the same read as in {mate}: {quote(other)}"
            yield candidate.finding("MATES_DISAGREE", expected, quote(name), _PAIR_AGAIN)
    if count != mates:
        expected = f"{counted(mates, 'record')}, as in {mate}"
        yield candidate.finding("MATES_DISAGREE", expected, f"{count:,}", _PAIR_AGAIN)
    return count


def _names(path: Path, shown_as: str) -> Iterator[str]:
    try:
        yield from fastq.fastq_names(path)
    except Fault as fault:
        raise Refusal(fault.finding(shown_as)) from fault


_MATE = {"mate": {"description": "the path of the paired file", "type": "string", "minLength": 1}}
TYPES = tuple(
    CheckType(
        name,
        options(
            f"valid {name.upper()} records, and a range for their count",
            True,
            **count_options("_records"),
            **(_MATE if name == "fastq" else {}),
        ),
        partial(_build, name),
    )
    for name in COUNTERS
)
