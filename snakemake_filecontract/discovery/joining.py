"""Adding the columns of a table with one row for each sample to the rows of a registry."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from snakemake_filecontract.discovery.policy import IDS
from snakemake_filecontract.discovery.registry import Registry, Row
from snakemake_filecontract.discovery.sheet import Line, SampleSheet
from snakemake_filecontract.findings import Finding, listed, quote
from snakemake_filecontract.reading.table import Dialect, folded


def join(registry: Registry, path: Path, dialect: Dialect) -> None:
    ids = list(dict.fromkeys((registry.layout.id, *IDS)))
    lines = defaultdict(list)
    # The registry's separator and worksheet say nothing of another file.
    with SampleSheet.open(
        path, ids, Dialect(encoding=dialect.encoding, quoted=dialect.quoted)
    ) as sheet:
        key, group = sheet.required("id", *ids), sheet.column("group")
        for line in sheet.lines(key, registry.remarks):
            lines[line.cells[key]].append(line)
    spelled = {folded(name): name for name in registry.columns}
    names = {name: spelled.get(folded(name), name) for name in sheet.names if name != key}
    registry.columns.extend(name for name in names.values() if folded(name) not in spelled)
    for row in registry.rows:
        row.columns = dict.fromkeys(registry.columns, "") | row.columns
        if found := _matching(registry, row, lines.get(row.sample, []), path, group):
            _add_cells(registry, row, found, names, path)
    samples = {row.sample for row in registry.rows}
    if lone := [sample for sample in lines if sample not in samples]:
        expected = f"a row in {registry.path} for each sample"
        found_ = f"none for {listed(list(map(quote, lone)))}"
        remedy = f"Add their rows to {registry.path}. Until then they are not accepted."
        about = str(path), expected, found_, remedy, lines[lone[0]][0].number
        registry.remarks.append(Finding("JOIN_MISMATCH", *about, severity="warning"))


def _matching(
    registry: Registry, row: Row, lines: Sequence[Line], path: Path, group: str | None
) -> Sequence[Line]:
    """A sample may stand in several groups, as one normal does with each of its tumours."""
    id_column = registry.layout.id
    if not lines:
        remedy = f"Add the sample to {path}, or remove this row."
        expected = f"a row for {quote(row.sample)} in {path}"
        registry.reject(row, "JOIN_MISMATCH", id_column, expected, "none", remedy)
    elif len({line.cells[group] if group else "" for line in lines}) < len(lines):
        expected = f"one row for {quote(row.sample)} in {path}"
        found = f"lines {listed([str(line.number) for line in lines], 20)}"
        registry.reject(row, "DUPLICATE_ID", id_column, expected, found, "Keep the right one.")
        return []
    row.findings += (line.fault for line in lines if line.fault)
    return lines


def _add_cells(
    registry: Registry, row: Row, lines: Sequence[Line], names: Mapping[str, str], path: Path
) -> None:
    varying = {}
    for name, ours in names.items():
        values = list(dict.fromkeys(line.cells[name] for line in lines))
        if row.columns[ours] and any(values) and row.columns[ours] not in values:
            expected = f"{quote(values[0])}, as on line {lines[0].number} of {path}"
            found, remedy = quote(row.columns[ours]), "Correct one, or rename one of the columns."
            registry.reject(row, "JOIN_MISMATCH", ours, expected, found, remedy)
        elif not row.columns[ours]:
            row.columns[ours] = ",".join(filter(None, values))
            if len(values) > 1:
                varying[name] = ours
    if varying:
        row.groups = [
            {**earlier, **{ours: line.cells[name] for name, ours in varying.items()}}
            for earlier in row.groups or [{}]
            for line in lines
        ]
