"""One pass over a file, shared by its default check and by whoever digests or searches it."""

import io
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, Protocol, Self

from snakemake_filecontract import progress
from snakemake_filecontract.checks import unpacking
from snakemake_filecontract.reading import streams
from snakemake_filecontract.reading.fault import Fault

_START = 4096


class Watcher(Protocol):
    """Is shown one file while that is checked."""

    wants_decoded: bool
    """May become false on the way, which ends the decoding that only the watcher needs."""

    def raw(self, chunk: bytes) -> None:
        """Every byte of the file, once and in order."""

    def decoded(self, chunk: bytes) -> None:
        """What a container holds, in order. Never called for a plain file."""

    def undecodable(self) -> None:
        """The file is a container, but its content could not be decoded to the end."""


class WatchedFile:
    """An open regular file. Whatever is read from it also reaches its watcher."""

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDONLY)
        self._watcher: Watcher | None = None
        self._shown = 0
        self._is_decoded = self.is_undecodable = False
        self.file: BinaryIO
        try:
            self.size = os.fstat(self._descriptor).st_size
            # A small file costs one read, however a check moves about in it.
            is_small = self.size <= streams.CHUNK >> 4
            self._first = os.read(self._descriptor, self.size if is_small else _START)
        except OSError as error:
            os.close(self._descriptor)
            raise OSError(error.errno, error.strerror, str(path)) from error
        self.start = self._first[:_START]
        is_all = len(self._first) == self.size
        self.file = io.BytesIO(self._first) if is_all else io.BufferedReader(_Tap(self))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)

    def show_to(self, watcher: Watcher | None) -> None:
        self._watcher = watcher
        self._show(0, self._first)

    def read_at(self, position: int, count: int) -> bytes:
        if self._watcher and 0 < position - self._shown <= streams.CHUNK:
            self.read_at(self._shown, position - self._shown)  # A short step keeps the pass going.
        chunk = os.pread(self._descriptor, count, position)
        progress.advance(len(chunk))
        self._show(position, chunk)
        return chunk

    def _show(self, position: int, chunk: bytes) -> None:
        if self._watcher and position <= self._shown < position + len(chunk):
            self._watcher.raw(chunk[self._shown - position :])
            self._shown = position + len(chunk)

    def decompressed(self, name: str) -> Iterator[bytes]:
        """The first caller must read it to the end, since the watcher reads along."""
        self.file.seek(0)
        chunks = streams.decompress(self.file, name)
        return chunks if self._is_decoded else self._showing(chunks)

    def _showing(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        self._is_decoded = True
        watcher = self._watcher
        try:
            for chunk in chunks:
                if watcher and watcher.wants_decoded:
                    watcher.decoded(chunk)
                yield chunk
        except Fault:
            self.is_undecodable = True
            if watcher and watcher.wants_decoded:
                watcher.undecodable()
            raise

    def finish(self) -> None:
        """Show the watcher all that the check has left unread."""
        if not (watcher := self._watcher):
            return
        if watcher.wants_decoded and not self._is_decoded:
            self.file.seek(0)
            if chunks := unpacking.content(self.file, self.start):
                with suppress(Fault):
                    all(watcher.wants_decoded for _ in self._showing(chunks))
        while self._shown < self.size and self.read_at(self._shown, streams.CHUNK):
            pass


class _Tap(io.RawIOBase):
    def __init__(self, source: WatchedFile) -> None:
        self._source = source
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        position = offset + (0, self._position, self._source.size)[whence]
        if position < 0:
            raise OSError("a position before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        chunk = self._source.read_at(self._position, len(buffer))
        buffer[: len(chunk)] = chunk
        self._position += len(chunk)
        return len(chunk)
