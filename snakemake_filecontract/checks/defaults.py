"""The check that a file gets from its extension alone: is it whole?"""

import os
import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import BinaryIO

from snakemake_filecontract.checks.base import Candidate, contract_lines
from snakemake_filecontract.checks.unpacking import ZIP_MAGICS
from snakemake_filecontract.checks.watching import Source
from snakemake_filecontract.findings import Finding, counted, quote
from snakemake_filecontract.reading import streams
from snakemake_filecontract.reading.fault import Fault, truncated

_resolve = cache(pkgutil.resolve_name)
_ONLY_WARNINGS = ("FORMAT_MISMATCH", "NOT_CHECKED")


@dataclass(frozen=True)
class Format:
    name: str
    function: str
    """In `checks.whole`, and imported when a file needs it."""
    magics: tuple[bytes, ...] = ()
    """Empty for text."""

    def require_whole(self, source: Source) -> None:
        source.file.seek(0)
        function = _resolve(f"{__package__}.whole.{self.function}")
        if self.function.startswith("compressed:"):
            function(source)
        else:
            function(source.file, source.size)


_GZIP, _BZIP2, _XZ, _ZSTD = (
    Format(name, "compressed:stream", magics) for name, magics in streams.MAGICS.items()
)
_BAM = Format("BAM", "compressed:blocked", _GZIP.magics)
_BCF = replace(_BAM, name="BCF")
_RAW_BAM = Format("BAM", "alignments:raw_bam", (b"BAM\x01",))
_RAW_BCF = Format("BCF", "alignments:raw_bcf", (b"BCF\x02",))
_ZIP = Format("zip", "containers:zip_archive", ZIP_MAGICS)
_HDF5 = Format("HDF5", "containers:hdf5", (b"\x89HDF\r\n\x1a\n",))
_PDF = Format("PDF", "containers:pdf", (b"%PDF-",))
FORMATS: dict[str, tuple[Format, ...]] = {
    extension: formats
    for extensions, formats in {
        "gz bgz tgz tbi csi crai": (_GZIP,),
        "bz2": (_BZIP2,),
        "xz": (_XZ,),
        "zst": (_ZSTD,),
        "bam": (_BAM, _RAW_BAM),
        "bcf": (_BCF, _RAW_BCF),
        "cram": (Format("CRAM", "alignments:cram", (b"CRAM",)),),
        "bai": (Format("BAI", "alignments:bai", (b"BAI\x01",)),),
        "parquet": (Format("Parquet", "containers:parquet", (b"PAR1", b"PARE")),),
        "zip xlsx npz": (_ZIP,),
        "png": (Format("PNG", "containers:png", (b"\x89PNG\r\n\x1a\n",)),),
        "pdf": (_PDF,),
        "h5 hdf5 h5ad": (_HDF5,),
        "json jsonl ndjson": (Format("JSON", "text:json_text"),),
        "fastq fq": (Format("FASTQ", "text:fastq"),),
        "sam": (Format("SAM", "text:sam"),),
        "vcf": (Format("VCF", "text:vcf"),),
    }.items()
    for extension in extensions.split()
}
_CONTAINERS = [format_ for formats in FORMATS.values() for format_ in formats if format_.magics]


def formats_of(name: str) -> tuple[Format, ...]:
    """Those that a file of this name may have. Empty if it gets no default check."""
    return FORMATS.get(os.path.splitext(name)[1][1:].lower(), ())


def default_check(candidate: Candidate, source: Source, allow_empty: bool) -> Iterator[Finding]:
    formats = formats_of(candidate.name)
    if not source.size:
        if formats[0].magics and not allow_empty:
            remedy = f"If that is intended, {contract_lines(candidate.name, 'allow_empty: true')}"
            yield candidate.finding("EMPTY_FILE", f"{formats[0].name} data", "no bytes", remedy)
        return
    try:
        head = source.start
        actual = _identify(source.file, source.size, head, formats)
        if actual not in formats:
            yield candidate.finding(
                "FORMAT_MISMATCH",
                expected=f"{formats[0].name}, as the name says",
                found=actual.name if actual else f"content that starts with {quote(head[:20])}",
                remedy="If that is not intended, correct the rule or the file's name.",
                severity="warning",
            )
        if actual:
            actual.require_whole(source)
    except Fault as fault:
        finding = fault.finding(candidate.name)
        yield replace(finding, severity="warning") if fault.code in _ONLY_WARNINGS else finding


def _identify(file: BinaryIO, size: int, head: bytes, named: tuple[Format, ...]) -> Format | None:
    for format_ in (*named, *_CONTAINERS):
        # Text may well start with a word that is also a magic number.
        if head.startswith(format_.magics) and (named[0].magics or b"\0" in head):
            return format_
    if _HDF5 in named:
        from snakemake_filecontract.checks.whole.containers import hdf5_superblock

        if hdf5_superblock(file, size) is not None:
            return _HDF5
    if _PDF in named and _PDF.magics[0] in head[:1024]:
        return _PDF
    if any(magic.startswith(head) for format_ in named for magic in format_.magics):
        raise truncated(f"{named[0].name} data", f"only {counted(size, 'byte')} of its signature")
    if not head.strip(b"\0"):
        raise truncated(f"{named[0].name} data", "zeros, as in space that was never written")
    return None if named[0].magics else named[0]
