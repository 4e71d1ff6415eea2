"""The `table` check: columns and types, required values, a unique key, a range of rows."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any

from snakemake_filecontract.checks.base import Candidate, Check, CheckType, of_files, options
from snakemake_filecontract.checks.bounds import Bounds, count_options
from snakemake_filecontract.findings import Finding, quote
from snakemake_filecontract.reading import cells, streams, table
from snakemake_filecontract.reading.asides import find_asides
from snakemake_filecontract.reading.cells import Notation
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.layout import SAMPLE_ROWS, Layout
from snakemake_filecontract.reading.options import InvalidOption, as_list
from snakemake_filecontract.reading.table import Dialect, Table

_SEE_ROW = "Correct the row, or the job that wrote it."


@dataclass(frozen=True)
class TableRules:
    columns: Mapping[str, str]
    """Every column that the check names, with its type if it has one."""
    required: frozenset[str]
    key: Sequence[str]
    rows: Bounds
    has_header: bool
    dialect: Dialect
    notation: Notation

    def __call__(self, candidate: Candidate) -> Iterator[Finding]:
        if is_parquet(candidate.path):
            from snakemake_filecontract.checks.parquet import check_parquet

            yield from check_parquet(self, candidate)
            return
        header = None if self.has_header else list(self.columns)
        with table.open_table(candidate.path, self.columns, self.dialect, header) as opened:
            positions = {name: opened.position(name) for name in self.columns}
            found = {name: index for name, index in positions.items() if index is not None}
            for name in (name for name in positions if name not in found):
                yield opened.missing(name).finding(candidate.name)
            if len(found) == len(positions):
                yield from self.check_values(candidate, self._values(candidate, opened, found))

    def _values(
        self, candidate: Candidate, opened: Table, positions: Mapping[str, int]
    ) -> Iterator[Finding | tuple[int, dict[str, Any]]]:
        parsers = [
            (name, index, self.notation.parser(self.columns[name] or "string"))
            for name, index in positions.items()
        ]
        width = len(opened.header)
        first = list(islice(opened.rows, SAMPLE_ROWS))
        layout, row, repeats_header = Layout(opened, first), list[str](), False
        for line, row in chain(first, opened.rows):
            values = {}
            repeats_header = repeats_header or row[0] == opened.header[0]
            if len(row) != width and (fault := opened.ragged(line, row)):
                yield fault.finding(candidate.name)
            else:
                row += [""] * (width - len(row))
                for name, index, parse in parsers:
                    try:
                        values[name] = parse(row[index])
                    except Fault as misfit:
                        yield replace(misfit.finding(candidate.name), line=line, column=name)
            yield line, values
        edges = (first[0][1], row) if first and self.has_header else ()
        if edges and (repeats_header or any(map(layout.stands_out, edges))):
            yield from self._asides(candidate, layout)

    def _asides(self, candidate: Candidate, layout: Layout) -> Iterator[Finding]:
        remedy = "It counts as data. Leave it out of the file."
        with table.open_table(candidate.path, self.columns, self.dialect) as opened:
            for aside in find_asides(layout, opened.rows):
                if aside.kind != "doubtful":
                    about = "TOTALS_ROW", "rows of data", str(aside), remedy
                    yield candidate.finding(*about, line=aside.line, severity="warning")

    def check_values(
        self, candidate: Candidate, rows: Iterable[Finding | tuple[int, Mapping[str, Any]]]
    ) -> Iterator[Finding]:
        """Each row comes with its line, and without the cells that could not be read."""
        seen: dict[bytes, int] = {}
        count = 0
        required = [name for name in self.columns if name in self.required]
        for row in rows:
            if isinstance(row, Finding):
                yield row
                continue
            line, values = row
            count += 1
            for name in required:
                value = values.get(name, True)
                if value is None or value == "" or _is_marker(value, self.notation):
                    place: dict[str, Any] = {"line": line, "column": name}
                    yield candidate.finding("VALUE_MISSING", "a value", "none", _SEE_ROW, **place)
            if self.key and all(name in values for name in self.key):
                key = [values[name] for name in self.key]
                if (first := seen.setdefault(key_digest(key), line)) != line:
                    yield duplicate_key(self.key, key, first, line).finding(candidate.name)
        yield from self.rows.check(candidate, "ROW_COUNT", count, "row")


def _is_marker(value: object, notation: Notation) -> bool:
    return isinstance(value, str) and value in notation.no_value


def key_digest(key: Sequence[object]) -> bytes:
    """Of the values, not their spelling, and of one size however long they are."""
    values = [v.as_integer_ratio() if isinstance(v, Decimal) else v for v in key]
    return hashlib.blake2b(ascii(values).encode(), digest_size=16).digest()


def duplicate_key(names: Sequence[str], key: Sequence[object], first: int, line: int) -> Fault:
    found = f"{', '.join(quote(str(value)) for value in key)}, as on line {first}"
    remedy = "Remove one of the rows, or add to `key` the column that tells them apart."
    return Fault("DUPLICATE_KEY", "each key once", found, remedy, line, ", ".join(names))


def is_parquet(path: Path) -> bool:
    with streams.open_raw(path) as file:
        start = file.read(4096)
    return start.startswith(b"PAR1") and b"\0" in start


def _build(value: dict[str, Any] | None, workdir: Path) -> Check:
    value = value or {}
    listed = value.get("columns", {})
    columns = dict(listed) if isinstance(listed, dict) else dict.fromkeys(listed, "")
    by_folded = {table.folded(name): name for name in columns}

    def named(option: str) -> list[str]:
        names = as_list(value.get(option))
        return [n if n in columns else by_folded.get(table.folded(n), n) for n in names]

    key, required = named("key"), named("required")
    has_header = value.get("header", True)
    if not has_header and (not columns or {*key, *required} - columns.keys()):
        expected = "every column under `columns`, in the file's order"
        raise InvalidOption(expected, "`header: false` without that", "List them.", "header")
    rules = TableRules(
        {name: columns.get(name, "") for name in (*columns, *key, *required)},
        frozenset((*required, *key)),
        key,
        Bounds.from_options(value, "_rows"),
        has_header,
        Dialect.from_options(value),
        Notation.from_options(value),
    )
    return of_files(rules)


NAMES = {"type": ["array", "string"], "items": {"type": "string"}}
_COLUMNS = {
    "description": "names with their types, or a list of names",
    "type": ["object", "array"],
    "additionalProperties": {"enum": list(cells.TYPES)},
    "items": {"type": "string"},
}
_OPTIONS = options(
    "columns, required values, a key and a range of rows",
    bare=True,
    columns=_COLUMNS,
    required=NAMES,
    key=NAMES,
    header={"description": "false if the file has no header", "type": "boolean"},
    **count_options("_rows"),
    **table.OPTIONS,
    **cells.OPTIONS,
)
TYPES = (CheckType("table", _OPTIONS, _build),)
