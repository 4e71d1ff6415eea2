"""Parquet, zip, PNG, PDF and HDF5."""

import re
import zipfile
from typing import BinaryIO

from snakemake_filecontract.checks.whole.binary import Cursor, tail
from snakemake_filecontract.reading.fault import Fault, corrupt, truncated

HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
_ZIP_END, _ZIP_END_SIZE = b"PK\x05\x06", 22
# After an earlier revision's %%EOF: the start of an object, or of a cross-reference table.
_PDF_GOES_ON = re.compile(rb"(?:%[^\r\n]*+\s*+)*+(?:\d[\d ]*+(?:obj|ob?$|$)|xref|xr?e?$)")


def parquet(file: BinaryIO, size: int) -> None:
    magic = file.read(4)
    end = tail(file, size, 8)
    if size < 12 or end[4:] not in (b"PAR1", b"PARE"):
        raise truncated(f"a footer that ends with {magic.decode()}")
    if not 0 < (length := int.from_bytes(end[:4], "little")) <= size - 12:
        raise corrupt("a footer that fits in the file", f"its length is {length:,}")


def zip_archive(file: BinaryIO, size: int) -> None:
    end = tail(file, size, _ZIP_END_SIZE + 0xFFFF)
    if _ZIP_END not in end:
        raise truncated("the central directory of a zip archive")
    cursor = Cursor(file, size, "the end record of a zip archive", size - len(end))
    cursor.skip(end.rfind(_ZIP_END))
    start = cursor.position
    length, offset, comment = cursor.read("<12xIIH")
    cursor.skip(comment)
    try:
        members = zipfile.ZipFile(file).infolist()
    except (NotImplementedError, UnicodeError):
        return  # The directory is there, in a form that Python cannot list.
    except (zipfile.BadZipFile, ValueError, OverflowError) as error:
        raise corrupt("a central directory that opens", error) from error
    # An archive that is stored inside a cut one has an end record too, with offsets of its own.
    if offset + length < start and all(member.header_offset for member in members):
        raise truncated("the central directory of the outer zip archive")


def png(file: BinaryIO, size: int) -> None:
    cursor = Cursor(file, size, "PNG chunks up to IEND", 8)
    kind = b""
    while kind != b"IEND":
        length, kind = cursor.read(">I4s")
        if not kind.isalpha():
            raise corrupt("the type of a PNG chunk", repr(kind))
        cursor.skip(length + 4)


def pdf(file: BinaryIO, size: int) -> None:
    _, marker, rest = tail(file, size, 1 << 16).rstrip(b"\0 \t\r\n")[-2048:].rpartition(b"%%EOF")
    # A linearized file has a first %%EOF near its start, and states its length before that.
    file.seek(0)
    stated = re.search(rb"/Linearized\b[^>]*?/L\s+(\d{1,18})", file.read(1024))
    is_early = stated and size < min(int(stated[1]), 4096)
    if not marker or is_early or _PDF_GOES_ON.match(rest.strip()):
        raise truncated("%%EOF at the end of a PDF")


def hdf5_superblock(file: BinaryIO, size: int) -> int | None:
    """It lies at byte 0, or after a user block of 512, 1024, 2048... bytes."""
    position = 0
    while position < size:
        file.seek(position)
        found = file.read(len(HDF5_MAGIC))
        if found == HDF5_MAGIC or (position and HDF5_MAGIC.startswith(found)):
            return position
        position = position * 2 or 512
    return None


def hdf5(file: BinaryIO, size: int) -> None:
    start = hdf5_superblock(file, size) or 0
    cursor = Cursor(file, size, "data up to the end address in the HDF5 superblock", start)
    (version,) = cursor.read("8xB")
    if version > 3:
        return
    width, flags = cursor.read(("4xB6xB3x", "4xB6xB7x", "BxB", "BxB")[version])
    # The lowest bit says that a writer has it open. HDF5 1.6 left it set, along with the next.
    if flags & 0b11 == 0b01:
        remedy = "Let the writer close the file before it ends, and make the file again."
        raise Fault("NOT_CLOSED", "HDF5 that was closed", "it is flagged as open to write", remedy)
    if width not in (2, 4, 8, 16, 32):
        raise corrupt("a valid size of HDF5 addresses", width)
    base, _, end, driver = (int.from_bytes(a, "little") for a in cursor.read(f"{width}s" * 4))
    # With a driver block the data may span a family of files.
    if version >= 2 or driver == 256**width - 1:
        cursor.skip(max(0, end - base + start - cursor.position))
