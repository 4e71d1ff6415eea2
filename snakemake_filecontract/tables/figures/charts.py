"""What the page shows of a figure. Stored reports of version 2 are verified against this.

Places are percentages of a chart, so that its text keeps its size on a phone and on paper.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from snakemake_filecontract.tables.figures.charts_1 import places_of, round_ticks, scale
from snakemake_filecontract.tables.figures.numbers import GAP, Speller
from snakemake_filecontract.tables.figures.options import NumberFormat

_MOST_DOTS = 60
# Of the narrowest chart, in per cent.
_CHARACTER, _WIDEST_LABEL = 2.4, 24


def view(figure: Mapping[str, Any], marks: str) -> dict[str, Any]:
    """The `rows` as text, and for a chart what to draw."""
    rows = [[figure["value"]]] if figure["kind"] == "number" else figure["value"]["rows"]
    styles = [style and NumberFormat(**style) for style in figure["formats"]]
    spellers = [
        Speller(style, marks, (row[at] for row in rows)) if style else _text
        for at, style in enumerate(styles)
    ]
    texts = [[spell(cell) for spell, cell in zip(spellers, row, strict=True)] for row in rows]
    if figure["kind"] not in ("bar", "line"):
        return {"rows": texts}
    numbers = [float(cell) for row in rows for cell in row[1:] if cell is not None]
    if figure["kind"] == "bar":
        return {"rows": texts, **_bars(rows, texts, numbers)}
    axis = styles[1] if all(style == styles[1] for style in styles[1:]) else NumberFormat()
    ticks = round_ticks(numbers or [0])
    drawing = _lines(rows, texts, ticks, figure["types"][0])
    return {"rows": texts, "grid": _grid(ticks, axis, marks), **drawing}


def _text(cell: object) -> str:
    return GAP if cell is None else str(cell).lower() if isinstance(cell, bool) else str(cell)


def _bars(
    rows: Sequence[Sequence[Any]], texts: Sequence[Sequence[str]], numbers: Sequence[float]
) -> dict[str, Any]:
    x = scale(min([0, *numbers]), max([0, *numbers]) if any(numbers) else 1, 0, 100)

    def bar(cell: Any, text: str) -> dict[str, Any]:
        start, end = sorted((x(0), x(cell or 0)))
        width = max(round(end - start, 1), 0.2) if float(cell or 0) else 0
        return {"x": start, "width": width, "text": text}

    groups = [
        {"label": text[0], "bars": list(map(bar, row[1:], text[1:]))}
        for row, text in zip(rows, texts, strict=True)
    ]
    longest = max((len(value) for text in texts for value in text[1:]), default=1)
    return {"groups": groups, "zero": x(0), "longest": longest}


def _grid(ticks: Sequence[float], style: NumberFormat, marks: str) -> list[dict[str, Any]]:
    values = [Decimal(f"{tick:.12g}").normalize() for tick in ticks]
    places = max(0, *(-int(v.as_tuple().exponent) - 2 * style.percent for v in values if v))
    exact = replace(style, decimals=places, compact=False)
    largest, step = max(map(abs, ticks)), ticks[1] - ticks[0]
    if largest >= 1e21 or places > 8:
        exact = replace(exact, decimals=None)
    elif 1e6 <= largest <= 9 * step:
        # Short labels leave a phone's width to the lines, and these lose no digit.
        exact = replace(exact, decimals=None, compact=True)
    spell, y = Speller(exact, marks, values), scale(ticks[0], ticks[-1], 100, 0)
    return [{"at": y(value), "text": spell(value), "is_zero": not value} for value in values]


def _lines(
    rows: Sequence[Sequence[Any]], texts: Sequence[Sequence[str]], ticks: Sequence[float], axis: str
) -> dict[str, Any]:
    width = min(_WIDEST_LABEL, round(3 + _CHARACTER * max((len(t[0]) for t in texts), default=0)))
    places = places_of([row[0] for row in rows], axis)
    # In tenths of a per cent, since one decimal place is too coarse for 5,000 points.
    x = scale(min(places, default=0), max(places, default=0), 5 * width, 1000 - 5 * width)
    y = scale(ticks[0], ticks[-1], 1000, 0)
    order = sorted(range(len(rows)), key=places.__getitem__)
    lines = []
    for series in range(1, len(rows[0]) if rows else 0):
        runs: list[list[tuple[float, float]]] = [[]]
        for index in order:
            if rows[index][series] is None:
                runs.append([])  # A gap stays a gap.
            else:
                runs[-1].append((x(places[index]), y(rows[index][series])))
        path = "".join("M" + "L".join(f"{a} {b}" for a, b in run) for run in runs if run)
        dotted = (run for run in runs if len(run) == 1 or len(rows) <= _MOST_DOTS)
        dots = [(round(a / 10, 2), round(b / 10, 2)) for run in dotted for a, b in run]
        lines.append({"path": path, "dots": dots})
    labels: list[dict[str, Any]] = []
    for index in order:
        at = round(x(places[index]) / 10, 2)
        if not labels or at - labels[-1]["at"] >= width:
            labels.append({"at": at, "left": round(at - width / 2, 2), "text": texts[index][0]})
    return {"lines": lines, "labels": labels, "width": width}
