"""gzip, BGZF, bzip2, xz and zstd."""

from collections import deque
from typing import BinaryIO

from snakemake_filecontract.checks.watching import Source
from snakemake_filecontract.checks.whole.binary import tail
from snakemake_filecontract.reading import streams
from snakemake_filecontract.reading.fault import truncated

# SAM specification, section 4.1.2.
_BGZF_EOF = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_BGZF_HEADER = 18
_PZSTD_FRAME = bytes.fromhex("502a4d1804000000")


def stream(source: Source) -> None:
    file, size, name = source.file, source.size, streams.compression(source.start)
    assert name is not None
    deque(source.decompressed(name), maxlen=0)
    if name == "gzip" and tail(file, size, len(_BGZF_EOF)) != _BGZF_EOF:
        _require_eof_if_all_bgzf(file)
    if name == "xz" and size % 4:
        raise truncated("xz padding in groups of four bytes")
    if name == "zstd" and tail(file, size, 12).startswith(_PZSTD_FRAME):
        raise truncated("the frame that pzstd has announced")


def blocked(source: Source) -> None:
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


def _require_eof_if_all_bgzf(file: BinaryIO) -> None:
    """Cut between two blocks, BGZF still inflates cleanly."""
    position = file.seek(0)
    while block := _block_size(header := file.read(_BGZF_HEADER)):
        position = file.seek(position + block)
    if position >= len(_BGZF_EOF) and not header.startswith(_BGZF_EOF[:2]):
        file.seek(position - 4)
        if file.read(4) != bytes(4):  # The last block's length: any empty block marks the end.
            raise truncated("the EOF block of BGZF", "the file ends after a block of data")
