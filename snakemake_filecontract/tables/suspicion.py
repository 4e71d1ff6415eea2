"""Whether an export may have rows that are not data.

`find_asides` decides which they are, row by row in Python. This spares most exports that pass.
"""

import re
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from snakemake_filecontract.reading.layout import TableLayout
from snakemake_filecontract.tables.batches import Batch

_MOST_COINCIDENCES = 100


class Suspicion:
    """It is shown each batch. A cell that does not fit its type is reason enough without it."""

    def __init__(self, layout: TableLayout) -> None:
        self._layout = layout
        self._is_raised = False
        self._first: list[str] = []
        self._last: list[str] = []
        self._sums: dict[int, float] = {}

    def watch(self, text: Batch, typed: Mapping[int, pa.Array]) -> None:
        """`typed` has the columns that are no strings, by their positions."""
        self._first, self._last = self._first or _row(text, 0), _row(text, -1)
        numeric = [
            at
            for at in typed.keys() & self._layout.numeric
            if not pa.types.is_temporal(typed[at].type)
        ]
        if not numeric:
            self._is_raised |= bool(self._layout.numeric) or self._has_header_name(text[0])
        for at in numeric:
            self._is_raised = self._is_raised or self._has_subtotal(at, typed[at], text)

    @property
    def is_raised(self) -> bool:
        layout = self._layout
        for cells in filter(None, (self._first, self._last)):
            numbers = dict(zip(layout.numeric, layout.numbers(cells), strict=True))
            is_half = any(
                numbers[at] and abs(total / numbers[at] - 2) < 0.01
                for at, total in self._sums.items()
            )
            if is_half or layout.stands_out(cells):
                return True
        return self._is_raised

    def _has_header_name(self, column: pa.Array) -> bool:
        words = (re.findall(r"[^\W_]", name) for name in self._layout.header[:100])
        names = "|".join(r"[\W_]*".join(letters) for letters in words)
        found = pc.match_substring_regex(column, rf"\A[\W_]*(?:{names})[\W_]*\z", ignore_case=True)
        return bool(found.true_count)

    def _has_subtotal(self, position: int, typed: pa.Array, text: Batch) -> bool:
        """The first one is the sum of all rows before it."""
        before = self._sums.get(position, 0)
        low, high = (float(end or 0) for end in pc.min_max(typed).as_py().values())
        # Far enough down, no cell comes near that sum. Arrow adds integers modulo 2**64.
        if 0 <= low <= high < min(before / 2, 1e12):
            self._sums[position] = before + float(pc.sum(typed).as_py() or 0)
            return False
        values = typed.cast(pa.float64(), safe=False)
        sums = pc.cumulative_sum(values.fill_null(0), before)
        self._sums[position] = sums[-1].as_py()
        is_close = pc.less(pc.abs(pc.subtract(pc.divide(sums, values), 2)), 0.01)
        rows = pc.indices_nonzero(is_close) if is_close.true_count else []
        return len(rows) > _MOST_COINCIDENCES or any(
            self._layout.hint(_row(text, index.as_py())) for index in rows
        )


def _row(batch: Batch, index: int) -> list[str]:
    return [column[index].as_py() for column in batch]
