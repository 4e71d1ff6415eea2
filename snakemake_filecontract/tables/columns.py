"""From a column of text to a typed one, exactly.

`Notation` defines what a cell means. Arrow casts only those that are spelled in the plainest way.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Context, Decimal
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from snakemake_filecontract.findings import counted, quote
from snakemake_filecontract.reading.cells import MOST_DIGITS, Notation, Units, scale_of
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.tables.options import ColumnType

_SIMPLE_TYPES = {
    "string": pa.string(),
    "integer": pa.int64(),
    "float": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
}
_PLAIN_DIGITS = 18
_EXACT = Context(prec=4 * MOST_DIGITS)


class Column:
    """Its type can widen as cells are seen: a decimal's scale, and a timestamp's zone."""

    def __init__(self, declared: ColumnType, notation: Notation) -> None:
        self.kind = declared.kind
        self.scale = declared.scale or 0
        self.has_zone: bool | None = None
        self._declared = declared
        self._units: Units = {}
        self._parsers: dict[Notation, Callable[[str], Any]] = {}
        self.spell_in(notation)

    def spell_in(self, notation: Notation) -> None:
        """For the cells to come. Exports of one notation must agree on their order of dates."""
        if notation not in self._parsers:
            parser = notation.parser(self.kind, self._units)
            self._parsers[notation] = lru_cache(maxsize=1 << 16)(parser)
        self._notation, self._parse = notation, self._parsers[notation]

    @property
    def type(self) -> pa.DataType:
        if self.kind == "decimal":
            return pa.decimal128(MOST_DIGITS, self.scale)
        if self.kind == "timestamp":
            return pa.timestamp("us", "UTC" if self.has_zone else None)
        return _SIMPLE_TYPES[self.kind]

    def convert(self, text: pa.Array) -> tuple[pa.Array, dict[str, Fault]]:
        """The values, and the fault of each spelling that has one. Those cells are null."""
        if self.kind == "string":
            return text, {}
        if self.kind == "integer" and not self._notation.no_value and not self._notation.percent:
            with suppress(pa.ArrowInvalid):
                if not pc.ascii_is_decimal(text).false_count:
                    return text.cast(self.type), {}
        # Most columns have few spellings, and each is then converted once.
        encoded = text.dictionary_encode()
        values, faults = self._convert_distinct(encoded.dictionary)
        return values.take(encoded.indices), faults

    def _convert_distinct(self, text: pa.Array) -> tuple[pa.Array, dict[str, Fault]]:
        if pattern := self._plain_pattern():
            # An impossible date looks plain, and a plain number may not fit beside a long one.
            with suppress(pa.ArrowInvalid):
                return self._convert(text, self._plain(text, pattern))
        return self._convert(text, pa.nulls(len(text), pa.string()))

    def _convert(self, text: pa.Array, plain: pa.Array) -> tuple[pa.Array, dict[str, Fault]]:
        others = text.filter(plain.is_null())
        values: dict[str, Any] = dict.fromkeys(others.to_pylist())
        faults = {}
        for cell in values:
            try:
                values[cell] = self._parse(cell)
            except Fault as fault:
                faults[cell] = fault
        self._widen(plain, (value for value in values.values() if value is not None))
        for cell, value in values.items():
            if value is not None and (misfit := self._misfit(cell, value)):
                faults[cell], values[cell] = misfit, None
            elif isinstance(value, Decimal):
                values[cell] = value.quantize(Decimal(1).scaleb(-self.scale), context=_EXACT)
        has_little_room = self._declared.scale is None and self.scale + _PLAIN_DIGITS > MOST_DIGITS
        if has_little_room and plain.null_count < len(plain):
            raise pa.ArrowInvalid("each cell must be measured")
        typed = plain.cast(self.type)
        if values:
            parsed = pa.array(list(values.values()), self.type)
            typed = pc.coalesce(typed, parsed.take(pc.index_in(text, others)))
        return typed, faults

    def _plain_pattern(self) -> str:
        point, most = re.escape(self._notation.decimal_mark), _PLAIN_DIGITS
        if self._notation.percent and self.kind != "timestamp":
            return ""  # A plain number may be the odd one out.
        if self.kind == "integer":
            return rf"-?\d{{1,{most}}}"
        if self.kind == "float":
            return rf"-?\d{{1,40}}({point}\d{{1,40}})?([eE][+-]?\d\d?)?"
        if self.kind == "decimal":
            scale = self._declared.scale
            whole = most if scale is None else self._declared.digits - scale
            fraction = "" if scale == 0 else rf"({point}\d{{1,{scale or most}}})?"
            return rf"-?\d{{1,{whole}}}{fraction}" if whole else ""
        if self.kind == "timestamp" and self.has_zone is not None:
            zone = "Z" if self.has_zone else ""
            return rf"[1-9]\d{{3}}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{{1,6}})?{zone}"
        return ""

    def _plain(self, text: pa.Array, pattern: str) -> pa.Array:
        """The cells that Arrow may cast, and null for the others."""
        is_plain = pc.match_substring_regex(text, rf"\A(?:{pattern})\z")
        if markers := self._notation.no_value:
            is_plain = pc.and_not(is_plain, pc.is_in(text, pa.array(sorted(markers))))
        plain = pc.if_else(is_plain, text, None) if is_plain.false_count else text
        if self._notation.decimal_mark != "." and self.kind in ("decimal", "float"):
            return pc.replace_substring(plain, self._notation.decimal_mark, ".")
        return plain

    def _widen(self, plain: pa.Array, values: Iterable[Any]) -> None:
        if self.kind == "timestamp" and self.has_zone is None:
            self.has_zone = next((value.tzinfo is not None for value in values), None)
        elif self.kind == "decimal" and self._declared.scale is None:
            point = pc.find_substring(plain, ".")
            after = pc.subtract(pc.binary_length(plain), point).filter(pc.greater_equal(point, 0))
            self.scale = max(self.scale, (pc.max(after).as_py() or 1) - 1, *map(scale_of, values))

    def _misfit(self, cell: str, value: Any) -> Fault | None:
        if self.kind == "timestamp" and (value.tzinfo is not None) != self.has_zone:
            expected = f"a time with{'' if self.has_zone else 'out'} an offset, as in earlier rows"
            remedy = "Give every time an offset or none, or make the column a `string`."
        elif self.kind != "decimal" or not value:
            return None
        elif scale_of(value.normalize(_EXACT)) > self.scale:
            expected = f"at most {counted(self.scale, 'decimal place')}, as declared"
            remedy = "Nothing is rounded. Declare a larger scale, or none."
        elif value.adjusted() + 1 > (room := self._declared.digits - self.scale):
            expected = f"at most {counted(room, 'digit')} before the {self.scale} decimal places"
            remedy = "Declare more digits, or make the column a `float` or a `string`."
        else:
            return None
        return Fault("BAD_CELL", expected, quote(cell), remedy)
