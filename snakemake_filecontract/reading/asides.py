"""The rows below a header that are not data: totals, notes, and the header again."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import add
from typing import Literal

from snakemake_filecontract.findings import quote
from snakemake_filecontract.reading.layout import Hint, TableLayout
from snakemake_filecontract.reading.rows import Row
from snakemake_filecontract.reading.totals import SummedRow, find_totals

# Rows at each end that are looked at one by one, and rows with a hint between them.
_EDGE_ROWS, _MOST_HINTS = 30, 100_000

Kind = Literal["header", "note", "totals", "unequal totals", "doubtful"]
_DESCRIPTIONS: dict[Kind, str] = {
    "header": "the header again, or its title, where files were joined",
    "note": "a note",
    "totals": "totals that add up",
    "unequal totals": "totals that are not the sums of the rows as they were read",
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

    @property
    def description(self) -> str:
        return _DESCRIPTIONS[self.kind]

    def __str__(self) -> str:
        return f"{self.description}: {quote(', '.join(self.cells))}"


def find_asides(layout: TableLayout, rows: Iterable[Row]) -> list[Aside]:
    """In the order of the rows. Raises Fault."""
    kinds: dict[SummedRow, Kind] = {}
    section: list[SummedRow] = []
    for index, (line, cells) in enumerate(rows):
        entry = SummedRow(index, line, cells, layout.hint(cells), layout.numbers(cells))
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


def _condense(section: list[SummedRow]) -> None:
    """Of the plain rows in the middle, only the sums are kept."""
    if len(section) > 2 * _EDGE_ROWS + 1:
        stretch, row = section[-_EDGE_ROWS - 2 : -_EDGE_ROWS]
        if not (stretch.hint or row.hint) or len(section) > _MOST_HINTS:
            stretch.numbers = list(map(add, stretch.numbers, row.numbers))
            stretch.hint, stretch.rows = Hint.NONE, stretch.rows + 1
            del section[-_EDGE_ROWS - 1]


def _classify(layout: TableLayout, section: Sequence[SummedRow]) -> dict[SummedRow, Kind]:
    """The asides below one header."""
    top, bottom = list(_edge(layout, section)), list(_edge(layout, section[::-1]))
    totals, near_misses = find_totals(section, top, bottom)
    kinds: dict[SummedRow, Kind] = dict.fromkeys(near_misses, "doubtful")
    data = [entry for entry in section if entry not in totals and entry.hint != Hint.TITLE]
    for entry in (*top, *bottom):
        if any(entry.index in summed for summed in totals.values()):
            kinds.pop(entry, None)  # A total that counts it proves it to be data.
        elif entry.hint == Hint.TITLE and _could_summarise(layout, entry, data, entry in bottom):
            kinds[entry] = "unequal totals"
        elif entry.hint >= Hint.CLEAR or (entry in bottom and layout.is_prose(entry.cells)):
            kinds[entry] = "doubtful"
    kinds |= dict.fromkeys(totals, "totals")
    return kinds | dict.fromkeys(_notes(layout, bottom[::-1], kinds), "note")


def _notes(
    layout: TableLayout, last: Sequence[SummedRow], kinds: Mapping[SummedRow, Kind]
) -> Iterator[SummedRow]:
    """Among the last rows. Only a note's first line is worded as one, and the rest follow it."""
    is_below_data = False
    for at, entry in enumerate(last):
        if kinds.get(entry) in ("totals", "unequal totals"):
            is_below_data = True
        elif layout.is_note(entry.cells, is_below_data) or _is_paragraph(layout, last[at:]):
            is_below_data = True
            yield entry


def _is_paragraph(layout: TableLayout, lines: Sequence[SummedRow]) -> bool:
    """Sentences up to the end of a table of numbers, with a full stop and without a number."""
    if not layout.numeric or any(layout.has_values(line.cells) for line in lines):
        return False
    text = " ".join(cell for line in lines for cell in line.cells if cell)
    return layout.is_prose(lines[0].cells) and text.endswith(".")


def _edge(layout: TableLayout, entries: Sequence[SummedRow]) -> Iterator[SummedRow]:
    """From one end, up to and with the first plain row."""
    for entry in entries[:_EDGE_ROWS]:
        yield entry
        if not layout.stands_out(entry.cells):
            break


def _could_summarise(
    layout: TableLayout, entry: SummedRow, data: Sequence[SummedRow], is_last: bool
) -> bool:
    """An average, or a total of more rows than were exported, is not below every column's mean."""
    rows = sum(stretch.rows for stretch in data)
    if not layout.has_values(entry.cells) or not layout.numeric:
        return is_last
    # A keyword or a name may be Total, but is hardly `Grand total` or `Total: account`.
    if not rows or not layout.label(entry.cells).isalpha():
        return True
    means = (sum(column) / rows for column in zip(*(e.numbers for e in data), strict=True))
    return any(abs(n) >= int(abs(mean)) for n, mean in zip(entry.numbers, means, strict=True) if n)
