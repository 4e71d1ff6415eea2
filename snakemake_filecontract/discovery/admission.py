"""The rules about a row's id and cells, by which it is rejected."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from snakemake_filecontract import names
from snakemake_filecontract.discovery import checksums
from snakemake_filecontract.discovery.registry import Registry, Row
from snakemake_filecontract.findings import Finding, quote
from snakemake_filecontract.reading.cells import Notation
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.table import folded

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

Item = TypeVar("Item")
_CELL_TYPES = {"integer": "integer", "number": "float", "boolean": "boolean"}


def groups(items: Iterable[Item], key: Callable[[Item], Hashable]) -> Iterable[list[Item]]:
    by_key = defaultdict(list)
    for item in items:
        by_key[key(item)].append(item)
    return by_key.values()


def clashes(items: Iterable[Item], key: Callable[[Item], Hashable]) -> Iterator[tuple[Item, Item]]:
    """Each item that shares its key, with one other. Nothing says which of them is right."""
    for group in groups(items, key):
        if len(group) > 1:
            yield from ((item, group[item is group[0]]) for item in group)


def merge_indexes(registry: Registry) -> None:
    """Illumina's converter writes one file for rows that differ only in their index, as for 10x."""
    if not (indexes := registry.layout.indexes):
        return

    def all_but_index(row: Row) -> Hashable:
        return tuple(cell for name, cell in row.columns.items() if name not in indexes)

    merged = set()
    for first, *others in groups((r for r in registry.rows if not r.findings), all_but_index):
        cells = [tuple(row.columns[name] for name in indexes) for row in (first, *others)]
        if others and len(set(cells)) == len(cells):
            for name, values in zip(indexes, zip(*cells, strict=True), strict=True):
                first.columns[name] = ",".join(values) if any(values) else ""
            merged |= {row.line for row in others}
    registry.rows[:] = (row for row in registry.rows if row.line not in merged)


def number_runs(registry: Registry) -> None:
    """A repeated id with other reads is another run of that sample, as in nf-core's sheets."""
    for group in groups(registry.rows, lambda row: row.sample) if registry.layout.has_runs else ():
        is_each_distinct = len({tuple(row.places.values()) for row in group}) == len(group)
        if len(group) > 1 and is_each_distinct and not any(row.unit for row in group):
            for number, row in enumerate(group, 1):
                row.unit, row.is_numbered = str(number), True


def check_ids(registry: Registry) -> None:
    for row in registry.rows:
        for column, name in (
            (registry.layout.id, row.sample),
            (registry.layout.unit, row.unit or "_"),
        ):
            if not names.is_safe(name):
                found = quote(name) if name else "an empty cell"
                remedy = "Rename it; write a date as 2024-01-31."
                registry.reject(row, "BAD_ID", column, names.RULE, found, remedy)
    named = [row for row in registry.rows if row.sample]
    for group in groups(named, lambda row: names.caseless(row.sample)):
        if len(group) == 1:
            continue
        if respelled := next((row for row in group if row.sample != group[0].sample), None):
            remedy = "Spell them alike, or rename one: some filesystems ignore case."
            pairs = [(r, respelled if r.sample == group[0].sample else group[0]) for r in group]
        else:
            remedy = "Remove one row, or tell the rows apart in a column that `unit` names."
            pairs = list(clashes(group, lambda row: names.caseless(row.unit)))
        for row, other in pairs:
            found = f"{_label(row)}, and {_label(other)} on line {other.line}"
            registry.reject(
                row, "DUPLICATE_ID", registry.layout.id, "each id and unit once", found, remedy
            )


def _label(row: Row) -> str:
    return quote(row.sample) + (f" with unit {quote(row.unit)}" if row.unit else "")


def read_checksums(registry: Registry) -> dict[str, str]:
    """Give each row those that it states, and return those of local sources by path."""
    columns, by_path = checksums.columns_of(registry.columns), {}
    for row in registry.rows if columns else ():
        places = dict(row.sources())
        for source, (column, text) in checksums.stated(list(places), columns, row.columns).items():
            if checksum := checksums.parse(text):
                row.checksums[source] = by_path[places[source].path] = checksum
            elif places[source].is_remote:
                expected = "an MD5, SHA-1, SHA-256 or SHA-512 in hexadecimal"
                remedy = "Correct it. If that column means something else, set `checksums: false`."
                registry.reject(row, "BAD_CELL", column, expected, quote(text), remedy)
    return by_path


def check_content(registry: Registry, verdicts: Mapping[str, Sequence[Finding]]) -> None:
    for row, column, path in registry.named_files():
        for finding in verdicts.get(path, ()):
            if finding.refuses:
                found = f"{finding.code} {finding.place}: {finding.found}"
                registry.reject(
                    row, "FILE_INVALID", column, finding.expected, found, finding.remedy
                )
            else:
                registry.remarks.append(finding)


def check_columns(registry: Registry, validator: "Validator") -> None:
    """An empty cell counts as absent, and a cell has the type that the schema asks for."""
    from snakemake_filecontract.checks.documents import violation

    schema: Any = validator.schema if isinstance(validator.schema, dict) else {}
    properties = schema.get("properties", {})
    spelled = {folded(name): name for name in (*schema.get("required", ()), *properties)}
    layout = registry.layout
    own = {layout.id, layout.unit, *layout.specs}
    keys = {
        column: spelled.get(folded(column), column)
        for column in registry.columns
        if folded(column) in spelled or column not in own
    }
    parsers = {key: list(_parsers(properties.get(key))) for key in keys.values()}
    for row in registry.rows:
        cells = {key: row.columns[column] for column, key in keys.items() if row.columns[column]}
        for error in validator.iter_errors({k: _typed(t, parsers[k]) for k, t in cells.items()}):
            fault, column = violation(error), next(map(str, error.absolute_path), None)
            registry.reject(row, fault.code, column, fault.expected, fault.found, fault.remedy)


def _parsers(schema: Any) -> Iterator[Callable[[str], Any]]:
    kinds = schema.get("type", ()) if isinstance(schema, dict) else ()
    for kind in [kinds] if isinstance(kinds, str) else kinds:
        if kind in _CELL_TYPES:
            yield Notation().parser(_CELL_TYPES[kind])


def _typed(text: str, parsers: Iterable[Callable[[str], Any]]) -> Any:
    for parse in parsers:
        with suppress(Fault):
            return parse(text)
    return text


def check_siblings(registry: Registry) -> None:
    """A sample is accepted with all its units, or not at all."""
    for group in groups(registry.rows, lambda row: row.sample):
        if bad := next((row for row in group if row.findings), None):
            for row in (row for row in group if not row.findings):
                expected = f"every row of {quote(row.sample)} is accepted"
                found = f"{bad.findings[0].code} on line {bad.line}"
                remedy = "Correct that row, or remove it."
                registry.reject(
                    row, "SIBLING_REJECTED", registry.layout.id, expected, found, remedy
                )
