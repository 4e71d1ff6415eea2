"""Finding the rows of one export that share a key, in eight bytes of memory for each row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

import pyarrow as pa

if TYPE_CHECKING:
    import polars as pl

Keys = Sequence[pa.Array]


class KeyHashes:
    """Polars is imported, and hashes, in a thread of its own while the export is being read."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1)
        self._parts: list[Future[pl.Series]] = []

    def add(self, keys: Keys) -> None:
        self._parts.append(self._pool.submit(lambda: _frame(keys).hash_rows()))

    def duplicates(self, reread: Callable[[], Iterable[Keys]]) -> Iterator[tuple[int, int]]:
        """Each later row with the first of its key, from 0. Equal hashes are only suspects."""
        if not self._parts:
            return
        hashes, *others = (part.result() for part in self._parts)
        for part in others:
            hashes.append(part)
        ordered = hashes.sort()
        suspects = ordered[1:].filter(ordered[1:] == ordered[:-1])
        if suspects.is_empty():
            return
        is_suspect = hashes.is_in(suspects.unique().implode())
        first: dict[str, int] = {}
        start = 0
        for keys in reread():
            chosen = is_suspect.slice(start, len(keys[0])).arg_true()
            for index, row in zip(chosen, _frame(keys)[chosen].iter_rows(), strict=True):
                if (earlier := first.setdefault(repr(row), start + index)) != start + index:
                    yield start + index, earlier
            start += len(keys[0])


def _frame(keys: Keys) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame([pl.Series(str(index), column) for index, column in enumerate(keys)])
