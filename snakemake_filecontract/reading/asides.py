"""The rows below a header that are not data: totals, notes, and the header again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import add
from typing import Literal

from snakemake_filecontract.findings import quote
from snakemake_filecontract.reading.layout import Hint, Layout
from snakemake_filecontract.reading.rows import Row
from snakemake_filecontract.reading.totals import Entry, find_totals

# Rows at each end that are looked at one by one, and rows with a hint between them.
_EDGE_ROWS, _MOST_HINTS = 30, 100_000

Kind = Literal["header", "note", "totals", "unequal totals", "doubtful"]
_DESCRIPTIONS: dict[Kind, str] = {
    "header": "the header again, or its title, where files were joined",
    "note": "a note",
    "totals": "totals that add up",
    "unequal totals": "totals that do not add up",
    "doubtful": "a row that resembles totals or a note",
}


@dataclass(frozen=True)
class Aside:
    kind: Kind
    """A `doubtful` row counts as data, but deserves a warning."""
    index: int
    """Among the table's rows, from 0."""
    line: int
    cells: list[str]

    def __str__(self) -> str:
        return f"{_DESCRIPTIONS[self.kind]}: {quote(', '.join(self.cells))}"


def find_asides(layout: Layout, rows: Iterable[Row]) -> list[Aside]:
    """In the order of the rows. Raises Fault."""
    kinds: dict[Entry, Kind] = {}
    section: list[Entry] = []
    for index, (line, cells) in enumerate(rows):
        entry = Entry(index, line, cells, layout.hint(cells), layout.numbers(cells))
        if not layout.repeats_header(line, cells):
            section.append(entry)
            _condense(section)
            continue
        kinds[entry] = "header"
        for _ in range(layout.title_rows):
            if section and layout.is_title(section[-1].cells):
                kinds[section.pop()] = "header"
        kinds |= _classify(layout, section)
        section = []
    kinds |= _classify(layout, section)
    asides = (Aside(kind, entry.index, entry.line, entry.cells) for entry, kind in kinds.items())
    return sorted(asides, key=lambda aside: aside.index)


def _condense(section: list[Entry]) -> None:
    """Of the plain rows in the middle, only the sums are kept."""
    if len(section) > 2 * _EDGE_ROWS + 1:
        stretch, row = section[-_EDGE_ROWS - 2 : -_EDGE_ROWS]
        if not (stretch.hint or row.hint) or len(section) > _MOST_HINTS:
            stretch.numbers = list(map(add, stretch.numbers, row.numbers))
            stretch.hint, stretch.rows = Hint.NONE, stretch.rows + 1
            del section[-_EDGE_ROWS - 1]


def _classify(layout: Layout, section: Sequence[Entry]) -> dict[Entry, Kind]:
    """The asides below one header."""
    top, bottom = list(_edge(layout, section)), list(_edge(layout, section[::-1]))
    totals, near_misses = find_totals(section, top, bottom)
    kinds: dict[Entry, Kind] = dict.fromkeys(near_misses, "doubtful")
    data = [entry for entry in section if entry not in totals and entry.hint != Hint.TITLE]
    for entry in (*top, *bottom):
        if any(entry.index in summed for summed in totals.values()):
            kinds.pop(entry, None)  # A total that counts it proves it to be data.
        elif entry.hint == Hint.TITLE and _could_summarise(layout, entry, data, entry in bottom):
            kinds[entry] = "unequal totals"
        elif entry.hint >= Hint.CLEAR or (entry in bottom and layout.is_prose(entry.cells)):
            kinds[entry] = "doubtful"
    kinds |= dict.fromkeys(totals, "totals")
    is_below_totals = False
    for entry in reversed(bottom):
        if kinds.get(entry) in ("totals", "unequal totals"):
            is_below_totals = True
        elif layout.is_note(entry.cells, is_below_totals):
            kinds[entry] = "note"
    return kinds


def _edge(layout: Layout, entries: Sequence[Entry]) -> Iterator[Entry]:
    """From one end, up to and with the first plain row."""
    for entry in entries[:_EDGE_ROWS]:
        yield entry
        if not layout.stands_out(entry.cells):
            break


def _could_summarise(layout: Layout, entry: Entry, data: Sequence[Entry], is_last: bool) -> bool:
    """An average, or a total of more rows than were exported, is not below every column's mean."""
    rows = sum(stretch.rows for stretch in data)
    if not layout.has_values(entry.cells) or not layout.numeric:
        return is_last
    # A keyword or a name may be Total, but is hardly `Grand total` or `Total: account`.
    if not rows or not layout.label(entry.cells).isalpha():
        return True
    means = (sum(column) / rows for column in zip(*(e.numbers for e in data), strict=True))
    return any(abs(n) >= int(abs(mean)) for n, mean in zip(entry.numbers, means, strict=True) if n)
