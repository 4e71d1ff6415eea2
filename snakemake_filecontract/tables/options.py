"""The configuration of tables, and of what lies on top of them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from snakemake_filecontract.findings import quote
from snakemake_filecontract.reading import cells, table
from snakemake_filecontract.reading.cells import MOST_DIGITS, TYPES, Notation
from snakemake_filecontract.reading.options import InvalidOption, as_list
from snakemake_filecontract.reading.settings_file import nearest, section
from snakemake_filecontract.reading.table import Dialect, folded

SAMPLE, UNIT, SOURCE, ROW = RESERVED = ("_sample", "_unit", "_source", "_row")
KINDS = ("number", "table", "bar", "line")

_ON_TOP = "Put an alias under `projections`, and a computed column under `derived`."
_NOT_CANONICAL = ("aliases", "alias", "rename", "computed", "derived", "sql", "expressions")
_TEXT = {"type": "string", "minLength": 1}
_TEXTS = {"type": ["array", "string"], "items": _TEXT}
_NAME = {
    "description": "a name of letters, digits, _ and -",
    "type": "string",
    "pattern": r"^\w[\w-]{0,99}\Z",
}


def _named(schema: Mapping[str, Any], names: Mapping[str, Any] = _NAME) -> dict[str, Any]:
    return {"type": "object", "propertyNames": names, "additionalProperties": schema}


_TABLE = {
    "columns": {"type": "object", "propertyNames": _TEXT, "minProperties": 1},
    "key": _TEXTS,
    "required": _TEXTS,
    "files": _TEXTS,
    "where": _named(_TEXTS, _TEXT),
    "totals_row": {"enum": ["keep", "drop"]},
    **table.OPTIONS,
    **cells.OPTIONS,
}
_COMMAND = {"type": ["array", "string"], "items": {"type": "string"}, "minItems": 1, "minLength": 1}
SCHEMAS = {
    # The keys that do not belong get past the schema, to be refused with the reason.
    "tables": _named(
        section(_TABLE, "columns")
        | {"patternProperties": {f"^{key}$": {} for key in _NOT_CANONICAL}}
    ),
    "projections": _named(
        section(
            {"table": _TEXT, "aliases": _named(_TEXT, _TEXT) | {"minProperties": 1}},
            *("table", "aliases"),
        )
    ),
    "derived": _named(section({"sql": _TEXT}, "sql") | {"type": ["object", "string"]}),
    "figures": _named(
        section({"title": _TEXT, "sql": _TEXT, "kind": {"enum": list(KINDS)}}, "sql")
    ),
    "parity": section(
        {
            "implementations": {
                "type": "array",
                "items": section({"name": _TEXT, "command": _COMMAND}, "name", "command")
                | {"type": ["object", "string"]},
            },
            "repetitions": {"type": "integer", "minimum": 1, "maximum": 100},
            "timeout": {"type": "number", "exclusiveMinimum": 0, "maximum": 10_000_000},
        }
    ),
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
class TableOptions:
    name: str
    as_written: Mapping[str, Any]
    columns: Mapping[str, ColumnType]
    key: tuple[str, ...]
    required: frozenset[str]
    dialect: Dialect
    notation: Notation

    @classmethod
    def parse(cls, name: str, options: Mapping[str, Any]) -> Self:
        for key in (key for key in _NOT_CANONICAL if key in options):
            expected = "a canonical table, which holds the source's own columns and no others"
            raise InvalidOption(expected, f"`{key}`", _ON_TOP, key)
        columns = {c: ColumnType.parse(c, value) for c, value in options["columns"].items()}
        spelling = {folded(column): column for column in columns}

        def named(key: str) -> list[str]:
            names = as_list(options.get(key))
            return [n if n in columns else spelling.setdefault(folded(n), n) for n in names]

        keys, required = named("key"), named("required")
        columns |= {c: ColumnType("string") for c in (*keys, *required) if c not in columns}
        seen = {column: column for column in RESERVED}
        for column in columns:
            if (other := seen.setdefault(column.casefold(), column)) != column or other in RESERVED:
                expected = f"a name that differs from {quote(other)} in more than case"
                raise InvalidOption(expected, quote(column), "Remove it.", "columns", column)
        dialect, notation = Dialect.from_options(options), Notation.from_options(options)
        unique = tuple(dict.fromkeys(keys))
        return cls(name, options, columns, unique, frozenset(required), dialect, notation)


def parse_tables(data: Mapping[str, Any]) -> dict[str, TableOptions]:
    tables = {}
    for name, options in data.items():
        try:
            tables[name] = TableOptions.parse(name, options)
        except InvalidOption as error:
            error.where = (name, *error.where)
            raise
    return tables


def require_consistent(data: Mapping[str, Any]) -> None:
    """Across the sections of the module's configuration."""
    needs = {"tables": ("discovery", "publish")}
    needs |= dict.fromkeys(("projections", "derived", "figures"), ("tables", "publish"))
    for key, others in needs.items():
        if data.get(key) and (lacking := [other for other in others if not data.get(other)]):
            raise InvalidOption(f"`{lacking[0]}`, which `{key}` needs", "none", "Add it.", key)
    seen: set[str] = set()
    for key in ("tables", "projections", "derived"):
        for name in data.get(key, ()):
            if name.casefold() in seen:
                expected = "a name that no other table, projection or derived table has"
                raise InvalidOption(expected, quote(name), "Rename it.", key, name)
            seen.add(name.casefold())
    for name, projection in data.get("projections", {}).items():
        where = "projections", name
        if (source := projection["table"]) not in data["tables"]:
            remedy = nearest(source, data["tables"])
            raise InvalidOption("a name under `tables`", quote(source), remedy, *where, "table")
        aliases = {SOURCE, ROW}
        for alias in projection["aliases"]:
            if alias.casefold() in aliases:
                expected = f"an alias that differs from {SOURCE}, {ROW} and the others beyond case"
                raise InvalidOption(expected, quote(alias), "Rename it.", *where, "aliases", alias)
            aliases.add(alias.casefold())
