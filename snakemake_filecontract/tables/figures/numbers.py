"""How the page spells numbers. Stored reports of version 2 are verified against this."""

from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Context, Decimal

from snakemake_filecontract.tables.figures.options import NumberFormat

GAP = "\u2013"
# Enough for every float, and halves round as they do in a spreadsheet.
_EXACT = Context(prec=800, rounding=ROUND_HALF_UP)
_POWERS = {12: "T", 9: "B", 6: "M", 3: "k"}


class Speller:
    """For one column, whose numbers get the same number of decimal places."""

    def __init__(self, style: NumberFormat, marks: str, cells: Iterable[object]) -> None:
        """`marks` are those between thousands and before the fraction."""
        self._style = style
        self._marks = str.maketrans(",.", marks.replace(" ", "\xa0"))
        numbers = [self._number(cell) for cell in cells if cell is not None]
        numbers = [number for number in numbers if number and number.is_finite()]
        written = max([0, *(-int(number.as_tuple().exponent) for number in numbers)])
        largest = max(map(abs, numbers), default=Decimal(1))
        # Below 1, three significant digits.
        enough = min(2 - largest.adjusted(), 6) if largest < 1 else 1 if style.percent else 2
        self._places = min(written, enough) if style.decimals is None else style.decimals

    def _number(self, cell: object) -> Decimal:
        # Beyond 15 digits, a float holds only the noise of binary arithmetic.
        number = Decimal(f"{cell:.15g}" if isinstance(cell, float) else str(cell))
        return number.scaleb(2, _EXACT).normalize(_EXACT) if self._style.percent else number

    def __call__(self, cell: object) -> str:
        if cell is None:
            return GAP
        style, number = self._style, self._number(cell)
        if not number.is_finite():
            return str(cell)
        size, power, places = number.copy_abs(), "", self._places
        # From 999.95 on, one decimal place would give "1,000.0k".
        for exponent in _POWERS if style.compact else ():
            if size >= max(Decimal("0.99995").scaleb(exponent), Decimal(1000)):
                size, power = size.scaleb(-exponent, _EXACT), _POWERS[exponent]
                places = 1 if style.decimals is None else style.decimals
                break
        rounded = size.quantize(Decimal(1).scaleb(-places), context=_EXACT)
        digits = f"{rounded:{',' * style.thousands}f}"
        # Unless it was asked for, a small number is not shown as nothing.
        if style.decimals is None and size and (not rounded or size >= 10**21):
            digits, rounded = f"{float(size):.3g}", size
        unit = style.unit if style.unit in ("", "%") else f"\xa0{style.unit}"
        sign = "-" if number < 0 and rounded else ""
        return (
            f"{sign}{style.prefix}{digits.translate(self._marks)}{power}{'%' * style.percent}{unit}"
        )
