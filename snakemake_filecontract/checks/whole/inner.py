"""Decompressed content as a file that can seek, so that the checks of plain text fit it."""

import io
import os
from bisect import bisect
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from snakemake_filecontract.reading import streams

KEPT = 4 << 20
"""Of the start and of the end. Only a check that looks further costs a second decompression."""


class Inner(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes], again: Callable[[], Iterator[bytes]]) -> None:
        self._again = again
        self._replay: BinaryIO | None = None
        self._replayed = self._position = self.size = 0
        self._kept: list[tuple[int, bytes]] = []
        last: deque[tuple[int, bytes]] = deque()
        for chunk in chunks:
            (self._kept if self.size < KEPT else last).append((self.size, chunk))
            self.size += len(chunk)
            while len(last) > 1 and self.size - last[1][0] >= KEPT:
                last.popleft()
        self._kept += last

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer)) if self._position < self.size else b""
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _read(self, count: int) -> bytes:
        start, chunk = self._kept[bisect(self._kept, self._position, key=lambda k: k[0]) - 1]
        if data := chunk[self._position - start : self._position - start + count]:
            return data
        if self._replay is None or self._replayed > self._position:
            self._replay, self._replayed = streams.from_chunks(self._again()), 0
        for done in range(self._replayed, self._position, streams.CHUNK):
            self._replay.read(min(streams.CHUNK, self._position - done))
        data = self._replay.read(count)
        self._replayed = self._position + len(data)
        return data
