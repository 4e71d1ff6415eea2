"""The options under `tables`, `projections` and `derived`."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from snakemake_filecontract.findings import quote
from snakemake_filecontract.reading import cells, table
from snakemake_filecontract.reading.cells import MOST_DIGITS, TYPES, Notation
from snakemake_filecontract.reading.options import InvalidOption, as_list, under
from snakemake_filecontract.reading.settings_file import nearest, section
from snakemake_filecontract.reading.table import Dialect, folded

SAMPLE, UNIT, SOURCE, ROW = RESERVED = ("_sample", "_unit", "_source", "_row")

_ON_TOP = "Put an alias under `projections`, and a computed column under `derived`."
_NOT_CANONICAL = ("aliases", "alias", "rename", "computed", "derived", "sql", "expressions")
TEXT = {"type": "string", "minLength": 1}
_TEXTS = {"type": ["array", "string"], "items": TEXT}
_NAME = {
    "description": "a name of letters, digits, _ and -",
    "type": "string",
    "pattern": r"^\w[\w-]{0,99}\Z",
}


def named(schema: Mapping[str, Any], names: Mapping[str, Any] = _NAME) -> dict[str, Any]:
    return {"type": "object", "propertyNames": names, "additionalProperties": schema}


_TABLE = {
    "columns": {"type": "object", "propertyNames": TEXT, "minProperties": 1},
    "key": _TEXTS,
    "required": _TEXTS,
    "files": _TEXTS,
    "where": named(_TEXTS, TEXT),
    "totals_row": {"enum": ["keep", "drop"]},
    **table.OPTIONS,
    **cells.OPTIONS,
}
SCHEMAS = {
    # The keys that do not belong get past the schema, to be refused with the reason.
    "tables": named(
        section(_TABLE, "columns")
        | {"patternProperties": {f"^{key}$": {} for key in _NOT_CANONICAL}}
    ),
    "projections": named(
        section(
            {"table": TEXT, "aliases": named(TEXT, TEXT) | {"minProperties": 1}},
            *("table", "aliases"),
        )
    ),
    "derived": named(section({"sql": TEXT}, "sql") | {"type": ["object", "string"]}),
}


@dataclass(frozen=True)
class ColumnType:
    kind: str
    scale: int | None = None
    digits: int = MOST_DIGITS

    @classmethod
    def parse(cls, name: str, value: object) -> Self:
        text = str(value).strip().lower()
        if isinstance(value, Mapping) and value.keys() <= {"type", "scale"}:
            scale = f"({MOST_DIGITS},{value['scale']})" if "scale" in value else ""
            text = f"{value.get('type')}{scale}".lower()
        if text in TYPES:
            return cls(text)
        declared = re.fullmatch(r"decimal ?\( ?(\d\d?) ?, ?(\d\d?) ?\)", text)
        if declared and int(declared[2]) <= int(declared[1]) <= MOST_DIGITS:
            return cls("decimal", int(declared[2]), int(declared[1]))
        expected = f"the type of a source's own column: {', '.join(TYPES)} or decimal(38,2)"
        hint = nearest(text, TYPES)
        remedy = f"{hint} {_ON_TOP}" if hint.endswith("?") and text.isalpha() else _ON_TOP
        if text.startswith("decimal("):
            remedy = f'Write it in quotes, as "decimal(DIGITS,SCALE)", with {MOST_DIGITS} at most.'
        raise InvalidOption(expected, quote(value), remedy, "columns", name)


@dataclass(frozen=True)
class Selection:
    """Which files of the registry feed a table. Names are folded, and values in lower case."""

    files: frozenset[str]
    where: Mapping[str, frozenset[str]]

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Self:
        where = {
            folded(name): frozenset(map(str.casefold, as_list(values)))
            for name, values in (options.get("where") or {}).items()
        }
        return cls(frozenset(map(folded, as_list(options.get("files")))), where)


@dataclass(frozen=True)
class TableOptions:
    name: str
    as_written: Mapping[str, Any]
    """Recorded in the snapshot, for readers of its sources."""
    columns: Mapping[str, ColumnType]
    key: tuple[str, ...]
    required: frozenset[str]
    dialect: Dialect
    notation: Notation
    selection: Selection
    totals_row: str | None

    @classmethod
    def parse(cls, name: str, options: Mapping[str, Any]) -> Self:
        for key in (key for key in _NOT_CANONICAL if key in options):
            expected = "a canonical table, which holds the source's own columns and no others"
            raise InvalidOption(expected, f"`{key}`", _ON_TOP, key)
        columns = {c: ColumnType.parse(c, value) for c, value in options["columns"].items()}
        spelling = {folded(column): column for column in columns}

        def listed_under(key: str) -> list[str]:
            names = as_list(options.get(key))
            return [n if n in columns else spelling.setdefault(folded(n), n) for n in names]

        keys, required = listed_under("key"), listed_under("required")
        columns |= {c: ColumnType("string") for c in (*keys, *required) if c not in columns}
        seen = {column: column for column in RESERVED}
        for column in columns:
            if (other := seen.setdefault(column.casefold(), column)) != column or other in RESERVED:
                expected = f"a name that differs from {quote(other)} in more than case"
                raise InvalidOption(expected, quote(column), "Remove it.", "columns", column)
        return cls(
            name,
            options,
            columns,
            tuple(dict.fromkeys(keys)),
            frozenset(required),
            Dialect.from_options(options),
            Notation.from_options(options),
            Selection.parse(options),
            options.get("totals_row"),
        )


@dataclass(frozen=True)
class Projection:
    table: str
    aliases: Mapping[str, str]

    @classmethod
    def parse(cls, options: Mapping[str, Any], tables: Collection[str]) -> Self:
        if (source := options["table"]) not in tables:
            remedy = nearest(source, tables)
            raise InvalidOption("a name under `tables`", quote(source), remedy, "table")
        taken = {SOURCE, ROW}
        for alias in options["aliases"]:
            if alias.casefold() in taken:
                expected = f"an alias that differs from {SOURCE}, {ROW} and the others beyond case"
                raise InvalidOption(expected, quote(alias), "Rename it.", "aliases", alias)
            taken.add(alias.casefold())
        return cls(source, options["aliases"])


@dataclass(frozen=True)
class Layers:
    """The canonical tables, and what lies on top of them."""

    tables: Mapping[str, TableOptions] = field(default_factory=dict)
    projections: Mapping[str, Projection] = field(default_factory=dict)
    derived: Mapping[str, str] = field(default_factory=dict)
    """The query of each."""

    @classmethod
    def parse(cls, sections: Mapping[str, Any]) -> Self:
        taken: set[str] = set()
        for key in SCHEMAS:
            for name in sections.get(key, ()):
                if name.casefold() in taken:
                    expected = "a name that no other table, projection or derived table has"
                    raise InvalidOption(expected, quote(name), "Rename it.", key, name)
                taken.add(name.casefold())
        tables, projections = {}, {}
        for name, options in sections.get("tables", {}).items():
            with under("tables", name):
                tables[name] = TableOptions.parse(name, options)
        for name, options in sections.get("projections", {}).items():
            with under("projections", name):
                projections[name] = Projection.parse(options, tables)
        derived = {
            name: query if isinstance(query, str) else query["sql"]
            for name, query in sections.get("derived", {}).items()
        }
        return cls(tables, projections, derived)
