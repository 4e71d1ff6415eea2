"""Whether a point in an export's numbers marks a fraction, or may as well mark thousands."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from snakemake_filecontract.findings import quote
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.table import Table

# The cells are known to be numbers, so what stands around the digits is a sign or a unit.
_EITHER = r"^[^\d.]*[1-9]\d{0,2}\.\d{3}\D*$"
_ENDS_IN_ZERO = r"^[^\d.]*[1-9]\d{0,2}\.\d\d0\D*$"
_BELOW_THOUSAND = r"^[^\d.]*[1-9]\d{0,2}[^\d.]*$"
_HAS_POINT = r"\.\d"


class Points:
    """It is shown the columns of fractions of one export, for which no mark was named.

    One number such as 0.5 or 1234.567 settles it for the file. Without one, 12.300 is in doubt
    in a file with semicolons, which are written where the comma marks fractions. Between tabs it
    is in doubt beside 950, since a writer of fractions gives 12.3 with 950, or 12.300 with 950.000.
    """

    def __init__(self, table: Table, has_named_mark: bool) -> None:
        self._is_settled = has_named_mark or (table.separator == "," and len(table.header) > 1)
        self._has_semicolons = table.separator == ";"
        self._doubtful: dict[str, tuple[int, str]] = {}
        self._with_small_integers: set[str] = set()

    def watch(self, name: str, text: pa.Array, values: pa.Array, first_row: int) -> None:
        if self._is_settled:
            return

        def matching(pattern: str) -> pa.Array:
            return pc.and_(pc.match_substring_regex(text, pattern), values.is_valid())

        self._is_settled = bool(pc.and_not(matching(_HAS_POINT), matching(_EITHER)).true_count)
        doubtful = matching(_EITHER if self._has_semicolons else _ENDS_IN_ZERO)
        if (index := pc.index(doubtful, True).as_py()) >= 0:
            self._doubtful.setdefault(name, (first_row + index, text[index].as_py()))
        if matching(_BELOW_THOUSAND).true_count:
            self._with_small_integers.add(name)

    def faults(self) -> Iterator[tuple[int, Fault]]:
        """The first of each column, with the index of its row."""
        for name, (row, cell) in () if self._is_settled else self._doubtful.items():
            if self._has_semicolons or name in self._with_small_integers:
                expected = "a number that can be read in one way"
                found = f"{quote(cell)}, whose point may mark thousands or a fraction"
                remedy = 'Set `thousands_mark: "."` or `decimal_mark: "."`.'
                yield row, Fault("BAD_CELL", expected, found, remedy, column=name)
