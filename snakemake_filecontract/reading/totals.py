"""Which rows are the sums of others.

A label alone proves little, since a keyword may be "total", and so does a sum alone, since
3 follows 1 and 2. The evidence for a row is the hint in its label, one for lying at the table's
edge, and one for each significant digit that adds up.
"""

from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import add
from typing import NamedTuple

from snakemake_filecontract.reading.layout import Hint

_CERTAIN, _NEAR = 5, 4
_MOST_GROUPS = 200


@dataclass(slots=True, eq=False)
class SummedRow:
    """One row, or a stretch of plain rows."""

    index: int
    line: int
    cells: list[str]
    hint: Hint
    numbers: list[float]
    rows: int = 1


class Found(NamedTuple):
    totals: dict[SummedRow, range]
    """Each with the indices of the rows that it sums."""
    near_misses: list[SummedRow]


class _Sums(NamedTuple):
    """Of the data that a sweep has passed, up to the row with this index."""

    up_to: int
    rows: int
    columns: list[float]


def find_totals(
    entries: Sequence[SummedRow], top: Sequence[SummedRow], bottom: Sequence[SummedRow]
) -> Found:
    """`top` and `bottom` are the entries at the two edges."""
    if not entries:
        return Found({}, [])
    below = _one_way(entries, top, bottom, {})
    above = _one_way(entries[::-1], bottom, top, below.totals)
    # Totals stand above their rows only in a table that starts with one.
    totals = above.totals if above.totals.keys() & top else {}
    near_misses = [entry for entry in above.near_misses if entry in top]
    return Found(below.totals | totals, below.near_misses + near_misses)


def _one_way(
    entries: Sequence[SummedRow],
    first: Sequence[SummedRow],
    last: Sequence[SummedRow],
    known: Mapping[SummedRow, range],
) -> Found:
    """Subtotals that close every group, up to the last, support each other."""
    starters = {entry for entry in first if entry.hint}
    series = _sweep(entries, starters, set(last), known, support=2)
    if len(series.totals) > 1 and series.totals.keys() & last:
        return series
    return _sweep(entries, starters, set(last), known, support=0)


def _sweep(
    entries: Sequence[SummedRow],
    starters: Collection[SummedRow],
    last: Collection[SummedRow],
    known: Mapping[SummedRow, range],
    support: int,
) -> Found:
    """A group of rows starts at the edge, after other totals, or after one of `starters`."""
    found = Found({}, [])
    step = 1 if entries[0].index <= entries[-1].index else -1
    sums = _Sums(entries[0].index - step, 0, [0.0] * len(entries[0].numbers))
    outer, inner = [sums], deque[_Sums](maxlen=_MOST_GROUPS)
    for entry in entries:
        weight = entry.hint + (entry in last)
        for start in chain(inner, outer) if weight and entry not in known else ():
            # That a row equals one other row means something only under a clear label.
            if sums.rows - start.rows < (1 if weight >= Hint.TITLE else 2):
                continue
            digits = set(_agreeing(entry, start, sums))
            evidence = weight + sum(map(len, digits)) + (support if entry.hint else 0)
            if digits and evidence >= _CERTAIN:
                found.totals[entry] = range(start.up_to + step, entry.index, step)
                break
            if digits and evidence >= _NEAR:
                found.near_misses.append(entry)
        if entry in found.totals or entry in known:
            inner.appendleft(sums._replace(up_to=entry.index))
            continue
        columns = list(map(add, sums.columns, entry.numbers))
        sums = _Sums(entry.index, sums.rows + entry.rows, columns)
        if entry in starters:
            outer.append(sums)
    return found


def _agreeing(entry: SummedRow, start: _Sums, end: _Sums) -> Iterator[str]:
    """The significant digits of each of its numbers that is the sum of its column."""
    for number, before, now in zip(entry.numbers, start.columns, end.columns, strict=True):
        if number and abs(now - before - number) < end.rows + 1e-12 * abs(now):
            whole, _, fraction = f"{abs(number):.9f}".rstrip("0").partition(".")
            # The rows were rounded, and their total apart from them.
            rounding = (end.rows - start.rows) ** 0.5 / 10 ** max(len(fraction), 2)
            slack = 1e-12 * abs(now) + (rounding if round(now - before, 6) % 1 else 0)
            if abs(now - before - number) <= slack:
                yield (whole + fraction).strip("0") or "0"
