"""The options under `figures` and `report`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from snakemake_filecontract.reading import cells
from snakemake_filecontract.reading.cells import Notation
from snakemake_filecontract.reading.options import as_list
from snakemake_filecontract.reading.settings_file import section
from snakemake_filecontract.tables.options import TEXT, named

KINDS = ("number", "table", "bar", "line")
_SWITCH = {"type": "boolean"}
_FORMAT = section(
    {
        "decimals": {"type": "integer", "minimum": 0, "maximum": cells.MOST_DIGITS},
        "prefix": TEXT,
        "unit": TEXT,
        "percent": _SWITCH,
        "compact": _SWITCH,
        "thousands": _SWITCH,
    }
)
_FIGURE = {
    "title": TEXT,
    "note": TEXT,
    "sql": TEXT,
    "kind": {"enum": list(KINDS)},
    "format": _FORMAT,
    "formats": named(_FORMAT, TEXT),
}
SCHEMAS = {
    "figures": named(section(_FIGURE, "sql")),
    "report": section(
        {
            "title": TEXT,
            "notes": {"type": ["array", "string"], "items": TEXT},
            **{mark: cells.OPTIONS[mark] for mark in ("decimal_mark", "thousands_mark")},
        }
    ),
}


@dataclass(frozen=True)
class NumberFormat:
    decimals: int | None = None
    prefix: str = ""
    unit: str = ""
    percent: bool = False
    compact: bool = False
    thousands: bool = True


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    sql: str
    kind: str | None = None
    note: str = ""
    format: NumberFormat = field(default_factory=NumberFormat)
    formats: Mapping[str, NumberFormat] = field(default_factory=dict)
    """By column, instead of `format`."""

    @classmethod
    def parse(cls, name: str, options: Mapping[str, Any]) -> Self:
        formats = {
            "format": NumberFormat(**options.get("format", {})),
            "formats": {c: NumberFormat(**f) for c, f in options.get("formats", {}).items()},
        }
        return cls(**{"name": name, "title": name, **options, **formats})


@dataclass(frozen=True)
class ReportOptions:
    figures: tuple[Figure, ...] = ()
    title: str = "Report"
    notes: tuple[str, ...] = ()
    decimal_mark: str = "."
    thousands_mark: str = ","

    @classmethod
    def parse(cls, report: Mapping[str, Any], figures: Mapping[str, Any]) -> Self:
        marks = Notation.from_options(report)
        return cls(
            tuple(Figure.parse(name, options) for name, options in figures.items()),
            report.get("title", cls.title),
            tuple(as_list(report.get("notes"))),
            marks.decimal_mark,
            marks.thousands_mark or {".": ",", ",": "."}[marks.decimal_mark],
        )
