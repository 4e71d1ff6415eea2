"""The check that a file gets from its extension alone: is it whole?"""

import os
import pkgutil
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import BinaryIO

from snakemake_filecontract.checks.base import Candidate, contract_lines
from snakemake_filecontract.checks.unpacking import ZIP_MAGICS
from snakemake_filecontract.checks.watching import WatchedFile
from snakemake_filecontract.findings import Finding, counted, quote
from snakemake_filecontract.reading import streams
from snakemake_filecontract.reading.fault import Fault, truncated

_resolve = cache(pkgutil.resolve_name)
_ONLY_WARNINGS = ("FORMAT_MISMATCH", "NOT_CHECKED", "NO_EOF_BLOCK")
_MAY_BE_INTENDED = ("NOT_CHECKED", "NOT_CLOSED", "ERROR_PAGE")


@dataclass(frozen=True)
class Format:
    name: str
    function: str
    """In `checks.whole`, and imported when a file needs it."""
    magics: tuple[bytes, ...] = ()
    """Empty for text."""

    def require_whole(self, source: WatchedFile, name: str) -> None:
        source.file.seek(0)
        function = _resolve(f"{__package__}.whole.{self.function}")
        if self.function.startswith("compressed:"):
            function(source, name)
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
BINARY_EXTENSIONS = frozenset(
    re.findall(
        r"\w+",
        """
        tar tbz tbz2 txz tzst 7z rar lz lz4 lzma z jar whl sif qza qzv docx pptx ods odt
        rds rda rdata npy pkl pickle joblib mat feather arrow orc avro sqlite sqlite3 duckdb
        pt pth ckpt onnx safetensors nc nc4 loom cool mcool h5mu h5seurat hdf he5 fast5 pod5
        sra 2bit bw bigwig bb bigbed hic dmnd k2d msh bt2 bgen pgen
        deb rpm iso jpg jpeg gif tif tiff bmp webp mp3 mp4 wav
        """,
    )
)
"""These are told from a server's error page, and checked further only if they hold HDF5."""


def _extension(name: str) -> str:
    return os.path.splitext(name)[1][1:].lower()


def has_default_check(name: str) -> bool:
    return (extension := _extension(name)) in FORMATS or extension in BINARY_EXTENSIONS


def default_check(
    candidate: Candidate, source: WatchedFile, needs_bytes: bool
) -> Iterator[Finding]:
    name, formats = candidate.name, FORMATS.get(_extension(candidate.name), ())
    is_binary = not formats or bool(formats[0].magics)
    if not source.size:
        if formats and is_binary and needs_bytes:
            remedy = f"If that is intended, {contract_lines(name, 'allow_empty: true')}"
            yield candidate.finding("EMPTY_FILE", f"{formats[0].name} data", "no bytes", remedy)
        return
    try:
        actual = _identify(source.file, source.size, source.start, formats) if formats else None
        if not formats and source.start.startswith(_HDF5.magics):
            actual = _HDF5
        if is_binary and not actual:
            _resolve(f"{__package__}.whole.error_pages:refuse")(name, source.start)
        if formats and actual not in formats:
            start = f"content that starts with {quote(source.start[:20])}"
            yield candidate.finding(
                "FORMAT_MISMATCH",
                expected=f"{formats[0].name}, as the name says",
                found=actual.name if actual else start,
                remedy="If that is not intended, correct the rule or the file's name.",
                severity="warning",
            )
        if actual:
            actual.require_whole(source, name)
    except Fault as fault:
        if fault.code in _MAY_BE_INTENDED:
            lines = contract_lines(name, "default_checks: false")
            fault.remedy += f"\nTo take it as it is, {lines}"
        finding = fault.finding(name)
        yield replace(finding, severity="warning") if fault.code in _ONLY_WARNINGS else finding


def _identify(file: BinaryIO, size: int, start: bytes, named: tuple[Format, ...]) -> Format | None:
    for format_ in (*named, *_CONTAINERS):
        # Text may well start with a word that is also a magic number.
        if start.startswith(format_.magics) and (named[0].magics or b"\0" in start):
            return format_
    if _HDF5 in named:
        from snakemake_filecontract.checks.whole.containers import hdf5_superblock

        if hdf5_superblock(file, size) is not None:
            return _HDF5
    if _PDF in named and _PDF.magics[0] in start[:1024]:
        return _PDF
    if any(magic.startswith(start) for format_ in named for magic in format_.magics):
        raise truncated(f"{named[0].name} data", f"only {counted(size, 'byte')} of its signature")
    if not start.strip(b"\0"):
        raise truncated(f"{named[0].name} data", "zeros, as in space that was never written")
    return None if named[0].magics else named[0]
