"""The `max_shrink` check: a result against the previous good one, which is still there."""

import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

from snakemake_filecontract.checks.base import Candidate, Check, CheckType, options
from snakemake_filecontract.checks.content import count_lines, total_size
from snakemake_filecontract.checks.records.types import COUNTERS
from snakemake_filecontract.checks.table import is_parquet
from snakemake_filecontract.findings import Finding, counted, quote
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.options import InvalidOption
from snakemake_filecontract.reading.streams import content_suffix
from snakemake_filecontract.reading.table import open_table

FLAG = "--storage-filecontract-accept-shrink"
_FORMATS = {"fq": "fastq", "fa": "fasta", "fna": "fasta", "faa": "fasta", "bcf": "vcf"}


def _count_rows(path: Path, name: str) -> int:
    suffix = content_suffix(name)[1:]
    if path.is_dir():
        remedy = "For a folder, write `bytes:` in place of `rows:` in filecontract.yaml."
        raise Fault("OUTPUT_WRONG_KIND", "a file, to count its rows", "a folder", remedy)
    if counter := COUNTERS.get(_FORMATS.get(suffix, suffix)):
        return counter(path)
    if is_parquet(path):
        from snakemake_filecontract.checks.parquet import count_rows

        return count_rows(path)
    if suffix in ("csv", "tsv", "xlsx"):
        try:
            with open_table(path) as table:
                return sum(1 for _ in table.rows)
        except Fault as fault:
            if fault.code not in ("BAD_QUOTING", "BAD_ENCODING"):
                raise
            return count_lines(path) - 1
    return count_lines(path)


_MEASURES: dict[str, Callable[[Path, str], int]] = {
    "bytes": lambda path, name: total_size(path),
    "rows": _count_rows,
}


def _share(measure: str, value: object) -> Fraction:
    found = re.fullmatch(r"(\d*\.?\d+(?:e-\d\d?)?) ?(%?)", str(value))
    share = Fraction(found[1]) / (100 if found[2] else 1) if found else None
    # A bare 1 could mean one per cent as well as everything.
    if share is None or share >= 1:
        expected = "a share below 100%, such as 10% or 0.1"
        raise InvalidOption(expected, quote(value), "Write it with a per cent sign.", measure)
    return share


def _build(value: dict[str, Any], workdir: Path) -> Check:
    shares = {measure: _share(measure, share) for measure, share in value.items()}

    def check(candidate: Candidate) -> Iterator[Finding]:
        for measure, share in shares.items() if candidate.previous else ():
            assert candidate.previous is not None
            now = _MEASURES[measure](candidate.path, candidate.name)
            try:
                before = _MEASURES[measure](candidate.previous, candidate.name)
            except Fault as fault:  # A damaged old file must not stand in the way of a good one.
                expected = "a previous output to compare with"
                yield candidate.finding(
                    "NOT_CHECKED", expected, f"{fault.code}", "None is needed.", severity="warning"
                )
                continue
            if before - now > share * before:
                accepted = candidate.accept_shrink
                yield candidate.finding(
                    "SHRANK",
                    expected=f"at most {float(share) * 100:g}% below the previous {before:,}",
                    found=f"{counted(now, measure[:-1])}, {(before - now) / before:.1%} below",
                    remedy=f"Accepted by {FLAG}." if accepted else f"If intended, run with {FLAG}.",
                    severity="warning" if accepted else "error",
                )

    return check


_SHARE = {"description": "a share, such as 10% or 0.1", "type": ["string", "number"]}
TYPES = (
    CheckType("max_shrink", options("`bytes`, `rows` or both", bytes=_SHARE, rows=_SHARE), _build),
)
