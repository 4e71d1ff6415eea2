"""Finding the rows of one export that share a key, in eight bytes of memory for each row."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

Keys = Sequence[pa.Array]


class KeyHashes:
    def __init__(self) -> None:
        self._parts: list[pa.Array] = []

    def add(self, keys: Keys) -> None:
        joined = pc.binary_join_element_wise(*_as_text(keys), "\0")
        self._parts.append(pa.array(list(map(hash, joined.to_pylist())), pa.int64()))

    def duplicates(self, reread: Callable[[], Iterable[Keys]]) -> Iterator[tuple[int, int]]:
        """Each later row with the first of its key, from 0. Equal hashes are only suspects."""
        if not self._parts:
            return
        hashes = pa.concat_arrays(self._parts)
        ordered = hashes.sort()
        suspects = ordered[1:].filter(pc.equal(ordered[1:], ordered[:-1]))
        if not len(suspects):
            return
        is_suspect = pc.is_in(hashes, suspects)
        first: dict[tuple[str, ...], int] = {}
        start = 0
        for keys in reread():
            chosen = pc.indices_nonzero(is_suspect.slice(start, len(keys[0])))
            columns = (column.take(chosen).to_pylist() for column in _as_text(keys))
            for index, key in zip(chosen.to_pylist(), zip(*columns, strict=True), strict=True):
                if (earlier := first.setdefault(key, start + index)) != start + index:
                    yield start + index, earlier
            start += len(keys[0])


def _as_text(keys: Keys) -> list[pa.Array]:
    return [column.cast(pa.string()) for column in keys]
