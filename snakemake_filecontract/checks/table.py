"""The `table` check: columns and types, required values, a unique key, a range of rows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from snakemake_filecontract.checks.base import Candidate, Check, CheckType, of_files, options
from snakemake_filecontract.checks.bounds import Bounds, count_options
from snakemake_filecontract.checks.table_rules import TableRules
from snakemake_filecontract.findings import Finding
from snakemake_filecontract.reading import cells, streams, table
from snakemake_filecontract.reading.asides import find_asides
from snakemake_filecontract.reading.cells import Notation
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.layout import SAMPLE_ROWS, TableLayout
from snakemake_filecontract.reading.options import InvalidOption, as_list
from snakemake_filecontract.reading.table import Dialect, Table


def _check(rules: TableRules, candidate: Candidate) -> Iterator[Finding]:
    if is_parquet(candidate.path):
        from snakemake_filecontract.checks.parquet import check_parquet

        yield from check_parquet(rules, candidate)
        return
    header = None if rules.has_header else list(rules.columns)
    with table.open_table(candidate.path, rules.columns, rules.dialect, header) as opened:
        positions = {name: opened.position(name) for name in rules.columns}
        found = {name: index for name, index in positions.items() if index is not None}
        for name in (name for name in positions if name not in found):
            yield opened.missing(name).finding(candidate.name)
        if len(found) == len(positions):
            yield from rules.check_values(candidate, _values(rules, candidate, opened, found))


def _values(
    rules: TableRules, candidate: Candidate, opened: Table, positions: Mapping[str, int]
) -> Iterator[Finding | tuple[int, dict[str, Any]]]:
    parsers = [
        (name, index, rules.notation.parser(rules.columns[name] or "string"))
        for name, index in positions.items()
    ]
    width = len(opened.header)
    first = list(islice(opened.rows, SAMPLE_ROWS))
    layout, row, repeats_header = TableLayout(opened, first), list[str](), False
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
    edges = (first[0][1], row) if first and rules.has_header else ()
    if edges and (repeats_header or any(map(layout.stands_out, edges))):
        yield from _asides(rules, candidate, layout)


def _asides(rules: TableRules, candidate: Candidate, layout: TableLayout) -> Iterator[Finding]:
    remedy = "It counts as data. Leave it out of the file."
    with table.open_table(candidate.path, rules.columns, rules.dialect) as opened:
        for aside in find_asides(layout, opened.rows):
            if aside.kind != "doubtful":
                about = "TOTALS_ROW", "rows of data", str(aside), remedy
                yield candidate.finding(*about, line=aside.line, severity="warning")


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
    return of_files(partial(_check, rules))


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
