"""The charts of report-1.html. Stored reports of both versions are verified against this."""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

WIDTH = 720
_BAR, _GAP, _LINE_HEIGHT, _MARGIN = 18, 8, 260, 14
_LABEL_CHARACTERS = 30


def chart(figure: Mapping[str, Any]) -> dict[str, Any]:
    rows = figure["value"]["rows"]
    numbers = [float(cell) for row in rows for cell in row[1:] if cell is not None]
    if figure["kind"] == "bar":
        return _bars(rows, round_ticks([0, *numbers]))
    return _lines(rows, round_ticks(numbers or [0]), figure["types"][0])


def round_ticks(numbers: Sequence[float]) -> list[float]:
    """Round values that enclose the numbers."""
    low, high = min(numbers), max(numbers)
    span = max(high - low, abs(high) * 1e-9, 1e-200) if high > low else abs(high) or 1
    power = 10.0 ** math.floor(math.log10(span / 5))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if span / (power * factor) <= 6)
    first = math.floor(low / step)
    return [index * step for index in range(first, max(math.ceil(high / step), first + 1) + 1)]


def scale(low: float, high: float, start: float, end: float) -> Callable[[Any], float]:
    if low == high:
        return lambda value: (start + end) / 2
    return lambda value: round(start + (float(value) - low) / (high - low) * (end - start), 1)


def _label(cell: object) -> str:
    text = "null" if cell is None else str(cell)
    return text if len(text) <= _LABEL_CHARACTERS else f"{text[: _LABEL_CHARACTERS - 1]}…"


def _bars(rows: Sequence[Sequence[Any]], ticks: Sequence[float]) -> dict[str, Any]:
    left = 16 + 7 * max((len(_label(row[0])) for row in rows), default=0)
    x = scale(ticks[0], ticks[-1], left, WIDTH - 70)
    bars, labels, y = [], [], _MARGIN
    for label, *cells in rows:
        labels.append({"y": y + _BAR * len(cells) / 2 + 4, "text": _label(label)})
        for series, cell in enumerate(cells):
            if cell is not None:
                start, end = sorted((x(0), x(cell)))
                size = {"x": start, "y": y, "width": round(end - start, 1), "height": _BAR - 2}
                bars.append(size | {"series": series, "value": cell})
            y += _BAR
        y += _GAP
    grid = [{"at": x(tick), "text": f"{tick:,.12g}"} for tick in ticks]
    return {"left": left, "bottom": y, "bars": bars, "labels": labels, "grid": grid}


def _lines(rows: Sequence[Sequence[Any]], ticks: Sequence[float], axis: str) -> dict[str, Any]:
    left = 16 + 7 * max(len(f"{tick:,.12g}") for tick in ticks)
    places = places_of([row[0] for row in rows], axis)
    x = scale(min(places, default=0), max(places, default=0), left + 30, WIDTH - 70)
    y = scale(ticks[0], ticks[-1], _LINE_HEIGHT, _MARGIN)
    points = sorted(zip(map(x, places), rows, strict=True), key=lambda point: point[0])
    lines = []
    for series in range(1, len(rows[0]) if rows else 0):
        path, dots, pen = [], [], "M"
        for at, row in points:
            if row[series] is None:
                pen = "M"  # A gap stays a gap.
            else:
                dots.append((at, y(row[series])))
                path.append(f"{pen}{at} {y(row[series])}")
                pen = "L"
        lines.append({"path": "".join(path), "dots": dots})
    labels: list[dict[str, Any]] = []
    for at, row in points:
        if not labels or at - labels[-1]["x"] > 7 * len(_label(row[0])) + 16:
            labels.append({"x": at, "text": _label(row[0])})
    grid = [{"at": y(tick), "text": f"{tick:,.12g}"} for tick in ticks]
    return {"left": left, "bottom": _LINE_HEIGHT, "lines": lines, "labels": labels, "grid": grid}


def places_of(labels: Sequence[Any], axis: str) -> list[float]:
    """Numbers and times keep their distances; other labels are spaced evenly."""
    if None not in labels and axis == "time":
        return [datetime.fromisoformat(label).replace(tzinfo=UTC).timestamp() for label in labels]
    if None not in labels and axis == "number" and all(abs(float(n)) < 1e300 for n in labels):
        return list(map(float, labels))
    return list(map(float, range(len(labels))))
