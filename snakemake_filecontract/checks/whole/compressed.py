"""gzip, BGZF, bzip2, xz and zstd."""

import io
import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

from snakemake_filecontract.checks.watching import WatchedFile
from snakemake_filecontract.checks.whole import text
from snakemake_filecontract.checks.whole.binary import tail
from snakemake_filecontract.checks.whole.inner import Inner
from snakemake_filecontract.reading import streams
from snakemake_filecontract.reading.fault import Fault, truncated

# SAM specification, section 4.1.2.
_BGZF_EOF = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_BGZF_HEADER = 18
_BY_THEIR_END = {".fastq": text.fastq, ".fq": text.fastq, ".sam": text.sam, ".vcf": text.vcf}
_NEVER_MARKUP = re.compile(r"\.(?:tgz|(?:tar|f(?:ast|n|a)?[aq]|sam|vcf|bed|gtf|gff3?)\.\w+)$", re.I)
_PZSTD_FRAME = bytes.fromhex("502a4d1804000000")


def stream(source: WatchedFile, name: str = "") -> None:
    """Also checks the text inside, if the file's name says which."""
    file, size, codec = source.file, source.size, streams.compression(source.start)
    assert codec is not None
    chunks = source.decompressed(codec)
    first = next(chunks, b"")
    if first[:256].lstrip().startswith(b"<") and _NEVER_MARKUP.search(name):
        from snakemake_filecontract.checks.whole import error_pages

        error_pages.refuse(name, first[:4096])  # As from `curl | gzip`, or a server that packs it.
    # Text holds no NUL. Its name may promise text all the same, as with BCF in `calls.vcf.gz`.
    suffix = "" if b"\0" in first[:4096] else streams.content_suffix(name)
    inner_fault = _check_text(suffix, chain([first], chunks), partial(source.decompressed, codec))
    deque(chunks, maxlen=0)
    if inner_fault and source.is_undecodable:
        raise inner_fault  # It is a fault of the compression, which came up inside the text.
    if codec == "xz" and size % 4:
        raise truncated("xz padding in groups of four bytes")
    if codec == "zstd" and tail(file, size, 12).startswith(_PZSTD_FRAME):
        raise truncated("the frame that pzstd has announced")
    if codec == "gzip" and _lacks_eof_block(file, size):
        expected = "the EOF block of BGZF"
        if inner_fault or _BY_THEIR_END.get(suffix) is not text.fastq:
            raise truncated(expected, "the file ends after a block of data")
        remedy = "Illumina's converters omit it. From another writer, compare the count of reads."
        raise Fault("NO_EOF_BLOCK", expected, "none, but the last read is whole", remedy)
    if inner_fault:
        raise inner_fault


def _check_text(
    suffix: str, chunks: Iterator[bytes], again: Callable[[], Iterator[bytes]]
) -> Fault | None:
    try:
        if suffix in (".json", ".jsonl", ".ndjson"):
            text.json_chunks(chunks)
        elif suffix in _BY_THEIR_END and (inner := Inner(chunks, again)).size:
            _BY_THEIR_END[suffix](io.BufferedReader(inner), inner.size)
    except Fault as fault:
        return fault
    return None


def blocked(source: WatchedFile, name: str) -> None:
    """BAM and BCF: the EOF block is enough, so the time does not grow with the size."""
    if not _block_size(source.start):
        stream(source)
    elif not _ends_with_eof(tail(source.file, source.size, 1 << 16)):
        raise truncated("the EOF block of BGZF")


def _ends_with_eof(end: bytes) -> bool:
    """Zeros may follow it, as after a copy to tape."""
    _, block, padding = end.rpartition(_BGZF_EOF)
    return bool(block) and not padding.strip(b"\0")


def _block_size(header: bytes) -> int:
    """Zero if this does not start a BGZF block, by htslib's test."""
    is_bgzf = header[:3] == _BGZF_EOF[:3] and header[10:16] == _BGZF_EOF[10:16] and header[3] & 4
    return int.from_bytes(header[16:18], "little") + 1 if is_bgzf else 0


def _lacks_eof_block(file: BinaryIO, size: int) -> bool:
    """Cut between two blocks, BGZF still inflates cleanly. Plain gzip may follow it, though."""
    if tail(file, size, len(_BGZF_EOF)) == _BGZF_EOF:
        return False
    position = file.seek(0)
    while block := _block_size(header := file.read(_BGZF_HEADER)):
        position = file.seek(position + block)
    if position < len(_BGZF_EOF) or header.startswith(_BGZF_EOF[:2]):
        return False
    file.seek(position - 4)
    return file.read(4) != bytes(4)  # The last block's length: any empty block ends the file.
