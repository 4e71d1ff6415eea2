"""The content of a container, as far as a program may have written a path into it."""

import io
from collections.abc import Iterator
from typing import BinaryIO

from snakemake_filecontract.reading import streams
from snakemake_filecontract.reading.fault import corrupt, truncated

ZIP_MAGICS = (b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08")
# The numbers of a CRAM block's methods, by the CRAM specification, section 8.
_CRAM_METHODS = {1: "gzip", 2: "bzip2", 3: "xz"}


def content(file: BinaryIO, start: bytes) -> Iterator[bytes] | None:
    """None for a plain file. The iterator raises Fault where it cannot decode."""
    if name := streams.compression(start):
        return _decompressed(streams.from_chunks(streams.decompress(file, name)))
    if start.startswith(ZIP_MAGICS):
        return _zip_members(file)
    if start.startswith(b"CRAM") and b"\0" < start[4:5] < b"\t":  # Text may start with CRAM too.
        return _cram_header(file)
    return None


def _decompressed(stream: BinaryIO) -> Iterator[bytes]:
    yield (magic := stream.read(4))
    if magic == b"BAM\x01":
        yield from _counted(stream)
        yield (references := _read(stream, 4))
        for _ in range(int.from_bytes(references, "little")):
            yield from _counted(stream)
            yield _read(stream, 4)
    elif magic == b"BCF\x02":
        yield _read(stream, 1)
        yield from _counted(stream)
    else:
        yield from streams.chunks(stream)


def _read(file: BinaryIO, count: int) -> bytes:
    if len(data := file.read(count)) < count:
        raise truncated("a whole header")
    return data


def _counted(file: BinaryIO) -> Iterator[bytes]:
    """A 32-bit length, and that many bytes."""
    yield (length := _read(file, 4))
    yield from _pieces(file, int.from_bytes(length, "little"))


def _pieces(file: BinaryIO, count: int) -> Iterator[bytes]:
    for done in range(0, count, streams.CHUNK):
        yield _read(file, min(count - done, streams.CHUNK))


def _cram_header(file: BinaryIO) -> Iterator[bytes]:
    """The first block of the first container, by sections 6 to 8 of the specification."""

    def number(most_bytes: int = 4) -> int:
        """ITF-8, or LTF-8. Leading ones count the bytes that follow. Exact below 2**28."""
        first = _read(file, 1)[0]
        more = min(8 - (first ^ 0xFF).bit_length(), most_bytes)
        return int.from_bytes(bytes([first & (0x7F >> more)]) + _read(file, more))

    major = _read(file, 26 + 4)[4]
    if major not in (2, 3):
        raise corrupt("CRAM 2 or 3", major)
    for most_bytes in (4, 4, 4, 4, 8, 8, 4):
        number(most_bytes)
    for _ in range(number()):
        number()
    _read(file, 4 if major == 3 else 0)
    method, _content_type = _read(file, 2)
    _content_id, size, _raw_size = number(), number(), number()
    if not method:
        yield from _pieces(file, size)
    elif method in _CRAM_METHODS:
        block = io.BytesIO(b"".join(_pieces(file, size)))
        yield from streams.decompress(block, _CRAM_METHODS[method])
    else:
        raise corrupt("a CRAM header in a general compression", f"method {method}")


def _zip_members(file: BinaryIO) -> Iterator[bytes]:
    import zipfile

    try:
        archive = zipfile.ZipFile(file)
        members = sorted(archive.infolist(), key=lambda member: member.header_offset)
        if members and members[0].header_offset > len(ZIP_MAGICS[2]):
            raise zipfile.BadZipFile("the directory is that of an archive inside it")
        for member in members:
            yield member.filename.encode() + b"\n"
            with archive.open(member) as opened:
                while chunk := opened.read(streams.CHUNK):
                    yield chunk
    except Exception as error:  # Each of zipfile's codecs has errors of its own.
        raise corrupt("a zip archive that opens", error) from error
