"""Which columns of a registry hold the id, the unit and the sources."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from snakemake_filecontract.discovery.policy import IDS, Policy
from snakemake_filecontract.discovery.sheet import SampleSheet
from snakemake_filecontract.findings import listed, quote
from snakemake_filecontract.patterns import fill, wildcards_in
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.settings_file import nearest
from snakemake_filecontract.reading.table import folded

_UNITS = ("unit", "unit_name")
# Each is a file, then those that go with it. A row takes the first that it fills.
_READS = (
    ("fastq_1", "fastq_2"),
    ("fq1", "fq2"),
    ("read1", "read2"),
    ("R1", "R2", "LongFastQ"),
    ("LongFastQ",),
    ("forwardReads", "reverseReads"),
    ("short_reads_1", "short_reads_2", "long_reads"),
    ("long_reads",),
    ("spring_1", "spring_2"),
    ("fastq",),
    ("fastq_dir",),
    ("bam", "bai"),
    ("cram", "crai"),
    ("bam_single",),
    ("bam_paired",),
    ("fasta",),
)
_OTHER_FILES = (("vcf",),)
_ACCESSIONS = ("sra", "sra_accession", "run_accession", "accession")


def expected_columns(policy: Policy) -> list[str]:
    """The names by which the header is found."""
    files = policy.files
    if files is None:
        files = ("path", *(name for names in _READS for name in names), *_ACCESSIONS)
    return [
        *([policy.id] if policy.id else IDS),
        *([policy.unit] if policy.unit else _UNITS),
        *(name for spec in files for name in wildcards_in(spec) or [spec]),
    ]


@dataclass(frozen=True)
class RegistryLayout:
    id: str
    unit: str | None
    choices: tuple[tuple[str, ...], ...]
    """The sets of columns or patterns that can name a row's sources, the preferred one first."""
    accession: str | None
    """The column for a row that names no file."""
    shared: frozenset[str]
    wildcards: Mapping[str, str]
    """The column behind each wildcard of the patterns."""
    indexes: tuple[str, ...]
    """In an Illumina sheet, the columns about a row's index."""

    @classmethod
    def of(cls, sheet: SampleSheet, policy: Policy) -> Self:
        id_column = sheet.required("id", *([policy.id] if policy.id else IDS))
        unit = sheet.required("unit", policy.unit) if policy.unit else sheet.column(*_UNITS)
        # An Illumina sheet has a row for each lane.
        unit = unit or (sheet.column("Lane") if sheet.has_sections else None)
        accession = sheet.column(*_ACCESSIONS) if policy.files != () else None
        if policy.files is None:
            choices = _usual_files(sheet, accession)
        else:
            files = (f if wildcards_in(f) else sheet.required("files", f) for f in policy.files)
            choices = [tuple(dict.fromkeys(files))] if policy.files else []
        specs = [spec for choice in choices for spec in choice]
        wildcards = {name: sheet.required("files", name) for s in specs for name in wildcards_in(s)}
        shared = frozenset(_among(name, specs) for name in policy.shared)
        indexes = tuple(n for n in sheet.names if sheet.has_sections and "index" in folded(n))
        return cls(id_column, unit, tuple(choices), accession, shared, wildcards, indexes)

    @property
    def specs(self) -> list[str]:
        return list(dict.fromkeys(spec for choice in self.choices for spec in choice))

    @property
    def has_runs(self) -> bool:
        """Whether its sources are reads, of which a sample may have several runs."""
        reads = {folded(names[0]) for names in _READS}
        return folded(self.choices[0][0]) in reads if self.choices else bool(self.accession)

    def text_of(self, spec: str, cells: Mapping[str, str]) -> str:
        """What a row says under a column, or a pattern. A pattern needs all its cells."""
        if names := wildcards_in(spec):
            values = {name: cells[self.wildcards[name]] for name in names}
            return fill(spec, values) if all(values.values()) else ""
        return cells[spec]


def _usual_files(sheet: SampleSheet, accession: str | None) -> list[tuple[str, ...]]:
    if path := sheet.column("path"):
        return [(path,)]
    choices = [
        tuple(filter(None, map(sheet.column, names)))
        for names in (*_READS, *_OTHER_FILES)
        if sheet.column(names[0])
    ]
    if not (choices or accession or sheet.has_sections):
        sheet.required("files", "path", "fastq_1", "fq1")
    return choices


def _among(name: str, specs: list[str]) -> str:
    if found := next((spec for spec in specs if folded(spec) == folded(name)), None):
        return found
    expected = f"under `shared`, one of the columns of files: {listed(specs)}"
    raise Fault("COLUMN_MISSING", expected, quote(name), nearest(name, specs))
