"""The rows and cells that differ between two versions of a table."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

MOST_LISTED = 1000
Cells = dict[str, str | None]


@dataclass(frozen=True)
class TableContent:
    columns: list[str]
    rows: Callable[[], Iterable[Cells]]
    """Read anew at each call. Equal values have equal text, and no value is None."""


@dataclass(frozen=True)
class ChangedCell:
    row: Cells
    """Its row's cells in the columns by which rows were matched."""
    column: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class TableChanges:
    matched_by: list[str]
    """If empty, no columns tell the rows apart, and a changed row is one removed and one added."""
    added_columns: list[str]
    removed_columns: list[str]
    counts: dict[str, int]
    """Of the rows that were `added`, `removed` and `changed`. Only the first of each are listed."""
    added: list[Cells]
    removed: list[Cells]
    cells: list[ChangedCell]

    @classmethod
    def between(cls, old: TableContent, new: TableContent, keys: Iterable[Sequence[str]]) -> Self:
        """Rows are matched by the first of `keys` that is unique in both. Order does not count."""
        common = [name for name in old.columns if name in new.columns]
        for key in (*(key for key in keys if key and set(key) <= set(common)), []):
            matcher = _Matcher(key, common)
            before = matcher.index(old)
            after = None if before is None else matcher.index(new)
            if before is not None and after is not None:
                break
        assert before is not None and after is not None
        added = [row for row in after if row not in before]
        removed = [row for row in before if row not in after]
        changed = [row for row in after if before.get(row, after[row]) != after[row]]
        earlier = matcher.find(old, {*removed[:MOST_LISTED], *changed[:MOST_LISTED]})
        later = matcher.find(new, {*added[:MOST_LISTED], *changed[:MOST_LISTED]})
        cells = [
            ChangedCell({name: now[name] for name in key}, column, then[column], now[column])
            for then, now in ((earlier[row], later[row]) for row in changed[:MOST_LISTED])
            for column in common
            if then[column] != now[column]
        ]
        return cls(
            list(key),
            [name for name in new.columns if name not in common],
            [name for name in old.columns if name not in common],
            {"added": len(added), "removed": len(removed), "changed": len(changed)},
            [later[row] for row in added[:MOST_LISTED]],
            [earlier[row] for row in removed[:MOST_LISTED]],
            cells,
        )


@dataclass(frozen=True)
class _Matcher:
    """Gives each row an identity. Only digests are held, so that wide tables fit in memory."""

    key: Sequence[str]
    compared: Sequence[str]

    def index(self, table: TableContent) -> dict[bytes, bytes] | None:
        """The digest of each row by its identity, or None if two rows share the key."""
        digests = {}
        for identity, row in self._identified(table):
            if identity in digests:
                return None
            digests[identity] = _digest(row, self.compared)
        return digests

    def find(self, table: TableContent, wanted: Collection[bytes]) -> dict[bytes, Cells]:
        found = (pair for pair in self._identified(table) if pair[0] in wanted)
        return dict(islice(found, len(wanted)))

    def _identified(self, table: TableContent) -> Iterator[tuple[bytes, Cells]]:
        copies = Counter[bytes]()
        for row in table.rows():
            if self.key:
                yield _digest(row, self.key), row
            else:
                content = _digest(row, self.compared)
                copies[content] += 1
                yield b"%b%d" % (content, copies[content]), row


def _digest(row: Cells, columns: Sequence[str]) -> bytes:
    return hashlib.blake2b(repr([row[name] for name in columns]).encode(), digest_size=16).digest()
