"""The options under `tables`, `projections` and `derived`."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from snakemake_filecontract.findings import quote
from snakemake_filecontract.patterns import Pattern
from snakemake_filecontract.reading import cells, table
from snakemake_filecontract.reading.cells import MOST_DIGITS, TYPES
from snakemake_filecontract.reading.options import InvalidOption, as_list, under
from snakemake_filecontract.reading.settings_file import nearest, section
from snakemake_filecontract.reading.table import Dialect, folded
from snakemake_filecontract.tables.catalog import to_compare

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


_KEEP_OR_DROP = {"enum": ["keep", "drop"]}
# These say what a column means, so they hold for all of its exports.
_UNITS = ("percent", "currency")
_MARKS = ("decimal_mark", "thousands_mark")
_EXPORT = {
    "totals_row": _KEEP_OR_DROP,
    "hidden_rows": _KEEP_OR_DROP,
    "hidden_columns": {"enum": ["keep"]},
    "hidden_sheets": {"enum": ["keep"]},
    **table.OPTIONS,
    **{name: schema for name, schema in cells.OPTIONS.items() if name not in _UNITS},
}
_TABLE = {
    "columns": {"type": "object", "propertyNames": TEXT, "minProperties": 1},
    "key": _TEXTS,
    "required": _TEXTS,
    "files": _TEXTS,
    "where": named(_TEXTS, TEXT),
    "publish_sources": {"type": "boolean"},
    "exports": named(section(_EXPORT), TEXT),
    **_EXPORT,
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
    "csv": {
        "description": "true, or the tables to publish as CSV too",
        "type": ["boolean", "array", "string"],
        "items": TEXT,
    },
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
class ExportOptions:
    """How one export is read."""

    as_written: Mapping[str, Any]
    """Its table's options, with its own in their place."""
    dialect: Dialect
    own: frozenset[str] = frozenset()
    """The names of those that were given for it under `exports`."""

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Self:
        return cls(options, Dialect.from_options(options))

    def overruled_by(self, own: Mapping[str, Any]) -> Self:
        # The two marks go together: half of each pair would give one mark for both.
        replaced = _MARKS if own.keys() & _MARKS else ()
        options = {k: v for k, v in self.as_written.items() if k not in replaced} | dict(own)
        return type(self)(options, Dialect.from_options(options), self.own.union(own))

    @property
    def totals_row(self) -> str | None:
        return self.as_written.get("totals_row")

    @property
    def names_a_mark(self) -> bool:
        return bool(self.as_written.keys() & _MARKS)


@dataclass(frozen=True)
class TableOptions:
    name: str
    columns: Mapping[str, ColumnType]
    key: tuple[str, ...]
    required: frozenset[str]
    selection: Selection
    publishes_sources: bool
    common: ExportOptions
    by_export: tuple[tuple[Pattern, Mapping[str, Any]], ...]

    def for_export(self, path: str) -> ExportOptions:
        """Every pattern that matches applies, and a later one wins."""
        options = self.common
        for pattern, own in self.by_export:
            if pattern.match(path) is not None:
                options = options.overruled_by(own)
        return options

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
        # The snapshot records these, and `exports` may name the files of withdrawn samples.
        common = ExportOptions.parse({k: v for k, v in options.items() if k != "exports"})
        by_export = []
        for path, own in options.get("exports", {}).items():
            with under("exports", path):
                common.overruled_by(own)
                by_export.append((_pattern(path), own))
        return cls(
            name,
            columns,
            tuple(dict.fromkeys(keys)),
            frozenset(required),
            Selection.parse(options),
            options.get("publish_sources", True),
            common,
            tuple(by_export),
        )


def _pattern(path: str) -> Pattern:
    try:
        return Pattern.parse(path)
    except ValueError as error:
        expected = "a path or a Snakemake pattern, such as old/{name}.csv"
        raise InvalidOption(expected, f"{quote(path)}: {error}", "Correct it.") from error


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
    csv: tuple[str, ...] = ()
    """Those of the three kinds that are published as CSV too."""

    @property
    def compared(self) -> list[str]:
        return to_compare(self.tables, {name: p.table for name, p in self.projections.items()})

    @classmethod
    def parse(cls, sections: Mapping[str, Any]) -> Self:
        taken: set[str] = set()
        for key in ("tables", "projections", "derived"):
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
        csv = _chosen(sections.get("csv", False), [*tables, *projections, *derived])
        return cls(tables, projections, derived, csv)


def _chosen(choice: bool | str | list[str], names: list[str]) -> tuple[str, ...]:
    if isinstance(choice, bool):
        return tuple(names) if choice else ()
    for name in as_list(choice):
        if name not in names:
            expected = "a name under `tables`, `projections` or `derived`"
            raise InvalidOption(expected, quote(name), nearest(name, names), "csv")
    return tuple(name for name in names if name in as_list(choice))
