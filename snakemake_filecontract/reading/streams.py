"""A file's content, decompressed if need be, in bounded memory. Damage raises Fault."""

import errno
import hashlib
import io
import os
import stat
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from snakemake_filecontract import progress
from snakemake_filecontract.reading.fault import Fault, corrupt, truncated

CHUNK = 1 << 20
LONGEST_LINE = 32 << 20
# Each stream's leftover is copied, so small reads keep a file of many streams linear.
_COMPRESSED_CHUNK = 1 << 16

MAGICS = {
    "gzip": (b"\x1f\x8b",),
    "bzip2": tuple(
        b"BZh%d%s" % (level, block)
        for level in range(1, 10)
        for block in (b"1AY&SY", b"\x17rE8P\x90")
    ),
    "xz": (b"\xfd7zXZ\x00",),
    "zstd": (b"\x28\xb5\x2f\xfd", *(bytes([0x50 + n]) + b"\x2a\x4d\x18" for n in range(16))),
}
COMPRESSED_SUFFIXES = (".gz", ".bgz", ".bz2", ".xz", ".zst")


class _MeteredFile(io.FileIO):
    def readinto(self, buffer: Any) -> int | None:
        count = super().readinto(buffer)
        progress.advance(count or 0)
        return count


def kind_unless_file(mode: int) -> str | None:
    kinds = {stat.S_IFDIR: "a folder", stat.S_IFIFO: "a named pipe", stat.S_IFSOCK: "a socket"}
    return None if stat.S_ISREG(mode) else kinds.get(stat.S_IFMT(mode), "a device")


def open_raw(path: Path) -> io.BufferedReader:
    """Raises OSError for all but a regular file: a pipe or a device may never end, or start."""
    if "\0" in str(path):
        raise OSError(errno.EINVAL, "a path with a NUL character", str(path))
    if kind := kind_unless_file(os.stat(path).st_mode):
        number = errno.EISDIR if kind == "a folder" else errno.EINVAL
        raise OSError(number, f"{kind}, not a regular file", str(path))
    return io.BufferedReader(_MeteredFile(str(path)))


def sha256(path: Path) -> str:
    with open_raw(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compression(start: bytes) -> str | None:
    return next((name for name, magics in MAGICS.items() if start.startswith(magics)), None)


def content_suffix(name: str) -> str:
    """The extension under any compression: `.vcf` for `a.VCF.gz`."""
    path = Path(name.lower())
    return Path(path.stem).suffix if path.suffix in COMPRESSED_SUFFIXES else path.suffix


def open_content(path: Path) -> io.BufferedReader:
    """The content decides, not the name, as it does for htslib."""
    file = open_raw(path)
    if name := compression(file.peek(10)):
        return from_chunks(decompress(file, name), file)
    return file


def from_chunks(pieces: Iterator[bytes], close: BinaryIO | None = None) -> io.BufferedReader:
    """A file that holds these pieces, none of them empty. Closing it closes `close`."""
    return io.BufferedReader(_Chunks(pieces, close), CHUNK >> 4)


def decompress(file: BinaryIO, name: str) -> Iterator[bytes]:
    """Decode every stream of a file to its end."""
    read, errors = _decoder(file, name)
    try:
        yield from read
    except EOFError as error:
        raise truncated(f"{name} data up to its end marker") from error
    except errors as error:
        if isinstance(error, OSError) and error.errno:
            raise
        if "Dictionary mismatch" in str(error):
            remedy = "Check it with a `command` that has the dictionary."
            raise Fault("NOT_CHECKED", "zstd data", "it needs a dictionary", remedy) from error
        raise corrupt(f"intact {name} data", error) from error


def _decoder(file: BinaryIO, name: str) -> tuple[Iterator[bytes], tuple[type[Exception], ...]]:
    if name == "gzip":
        from isal import igzip, isal_zlib

        errors: Any = (OSError, isal_zlib.error)
        return iter(partial(igzip.GzipFile(fileobj=file).read, CHUNK), b""), errors
    if name == "bzip2":
        import bz2

        return _streams(file, bz2.BZ2Decompressor), (OSError,)
    if name == "xz":
        import lzma

        return _streams(file, partial(lzma.LZMADecompressor, lzma.FORMAT_XZ)), (lzma.LZMAError,)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    # `zstd --long=31` writes a window that the default refuses.
    options = {zstd.DecompressionParameter.window_log_max.value: 31}
    return _streams(file, partial(zstd.ZstdDecompressor, options=options)), (zstd.ZstdError,)


def _streams(file: BinaryIO, new_decoder: Callable[[], Any]) -> Iterator[bytes]:
    """The libraries' own readers stop in silence at padding, or at a damaged later stream."""
    data = b""
    while data or (data := file.read(_COMPRESSED_CHUNK)):
        if not (data := data.lstrip(b"\0")):
            continue
        decoder = new_decoder()
        while not decoder.eof:
            if decoder.needs_input and not (data := data or file.read(_COMPRESSED_CHUNK)):
                raise EOFError
            if chunk := decoder.decompress(data, CHUNK):
                yield chunk
            data = b""
        data = decoder.unused_data


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes], file: BinaryIO | None) -> None:
        self._file = file
        self._chunks = chunks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(rest))
        buffer[:count], self._rest = rest[:count], rest[count:]
        return count

    def close(self) -> None:
        if self._file:
            self._file.close()
        super().close()


def chunks(file: BinaryIO) -> Iterator[bytes]:
    return iter(partial(file.read, CHUNK), b"")


def lines(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Numbered lines without their ends."""
    for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE + 1), b""), 1):
        if len(line) > LONGEST_LINE:
            raise line_too_long(number)
        yield number, line.rstrip(b"\r\n")


def line_too_long(line: int, limit: int = LONGEST_LINE) -> Fault:
    remedy = "Check that it is the right file; for lines this long, use a `command` check."
    return Fault("TOO_LARGE", f"lines of at most {limit >> 20} MiB", "a longer one", remedy, line)
