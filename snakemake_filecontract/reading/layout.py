"""What the text of one row says about it: whether it looks like a header, totals or a note."""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import islice

from snakemake_filecontract.findings import quote
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.rows import Row
from snakemake_filecontract.reading.table import Table, folded

SAMPLE_ROWS = 100
_MOST_COLUMNS = 64
_WORD = (
    r"(?:(?:grand|sub)[ -]?)?(?:totale?s?|totaal|totalt|sum|summe|suma|somme|overall|average|mean"
    r"|gesamt(?:summe|ergebnis)?|insgesamt|zwischensumme|итого|всего|合計|合计|总计)"
)
_TOTALS = re.compile(rf"\W*{_WORD}(?:\W*|\s*[:(].*)", re.IGNORECASE)
_MENTION = re.compile(rf"^\W*(?:{_WORD}|all)\b|\b(?:{_WORD}|ergebnis)\W*$", re.IGNORECASE)
_NOTE = re.compile(
    r"(?:Exported|Generated|Downloaded|Printed|Created|Copyright|Data as of)\b.*\d"
    r"|(?:Sources?|(?:Footn|N)otes?(?: \d+)?|NOTES?|N\.?B\.?|Remarks?|Legend|Abbreviations"
    r"|Disclaimer|Quelle|Hinweis|Anmerkung|(?:Applied f|F)ilters?|Report \w+|Date range) ?:"
    r"|©|[#*] |(?:\*+|[†‡¹²³]|[(\[]?\d[)\]]) ?\S+ \S+ ",
    re.DOTALL,
)
_BLANK = frozenset(("", ".", "-", "--", "---", "\u2013", "\u2014"))


class Hint(IntEnum):
    """How much its labels suggest that a row is totals. One step is worth a digit that adds up."""

    NONE = 0
    WEAK = 2
    """`total gym`, `North Total`, or one of several labels is empty."""
    CLEAR = 3
    """`total`, or no label at all."""
    TITLE = 4
    """`Total`, `Grand total`, `Total: account`."""


class TableLayout:
    """Which columns of a table hold numbers, and which hold the labels of its rows."""

    def __init__(self, table: Table, first_rows: Iterable[Row]) -> None:
        self.header, self.title_rows = table.header, len(table.above)
        self._titles = {cells[0] for _, cells in table.above}
        self._amount = table.notation.amount
        sample = [cells for _, cells in islice(first_rows, SAMPLE_ROWS)]
        gaps = _BLANK | table.notation.no_value
        columns = range(min(len(table.header), _MOST_COLUMNS))

        def is_numeric(at: int) -> bool:
            cells = [row[at] for row in sample if at < len(row)]
            filled = [cell for cell in cells if cell not in gaps]
            return 2 * sum(self._amount(cell) is not None for cell in filled) >= len(filled) > 0

        self.numeric = list(filter(is_numeric, columns))
        first_text = next((at for at in columns if at not in self.numeric), 0)
        end = next((at for at in self.numeric if at > first_text), len(columns))
        self._labels = sorted({0, *range(first_text, end)})
        self._names = [name for name in map(folded, table.header) if name]

    def numbers(self, cells: Sequence[str]) -> list[float]:
        """Of the numeric columns, with 0 for what is no number."""
        return [(self._amount(cells[at]) or 0) if at < len(cells) else 0 for at in self.numeric]

    def has_values(self, cells: Sequence[str]) -> bool:
        if not self.numeric:
            return any(cells[1:]) or len(self.header) == 1
        return any(self._amount(cells[at]) is not None for at in self.numeric if at < len(cells))

    def label(self, cells: Sequence[str]) -> str:
        """The one that mentions totals, if any does."""
        return next(filter(_MENTION.search, self._filled_labels(cells)), "")

    def _filled_labels(self, cells: Sequence[str]) -> list[str]:
        return [cells[at] for at in self._labels if at < len(cells) and cells[at] not in _BLANK]

    def hint(self, cells: Sequence[str]) -> Hint:
        if not (filled := self._filled_labels(cells)):
            return Hint.CLEAR
        if not (label := next(filter(_MENTION.search, filled), "")):
            return Hint.WEAK if len(filled) < len(self._labels) else Hint.NONE
        if not _TOTALS.fullmatch(label):
            return Hint.WEAK
        return Hint.CLEAR if label.islower() and ":" not in label else Hint.TITLE

    def stands_out(self, cells: Sequence[str]) -> bool:
        """Whether, at the table's edge, its text alone is a reason to look at it."""
        return bool(self.hint(cells)) or self.is_note(cells, is_below_data=True)

    def is_title(self, cells: Sequence[str]) -> bool:
        return not any(cells[1:]) or cells[0].strip('\ufeff"') in self._titles

    def is_note(self, cells: Sequence[str], is_below_data: bool) -> bool:
        """`is_below_data` if totals or a note stand above it."""
        if is_below_data:
            return not self.has_values(cells) or cells[0].endswith(":")
        return not self.has_values(cells) and bool(_NOTE.match(" ".join(filter(None, cells))))

    def is_prose(self, cells: Sequence[str]) -> bool:
        is_sentence = cells[0][:1].isupper() and cells[0].count(" ") > 2
        return is_sentence and len(self.header) > 1 and not any(cells[1:])

    def repeats_header(self, line: int, cells: Sequence[str]) -> bool:
        """Raises Fault if it is a header with other columns."""
        # Each of the joined files may have begun with a byte order mark.
        first = cells[0].strip('\ufeff"')
        if len(self.header) == 1:
            return first == self.header[0]
        if self.numeric and self.has_values(cells) and first != self.header[0]:
            return False
        names = [name for name in map(folded, (first, *cells[1:])) if name]
        if names != self._names and len(set(names) & set(self._names)) * 2 > len(self._names):
            found = f"another header: {quote(', '.join(cells))}"
            remedy = "Files with different columns were joined here. Keep them apart."
            raise Fault("HEADER_CHANGED", "rows of data", found, remedy, line)
        return names == self._names
