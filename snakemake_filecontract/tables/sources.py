"""Which accepted files feed a table, and the proof that they are still the bound bytes."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from snakemake_filecontract.discovery.bindings import Bindings, signature
from snakemake_filecontract.discovery.manifest import AcceptedRow
from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.reading.streams import sha256
from snakemake_filecontract.reading.table import folded
from snakemake_filecontract.snapshot import bag
from snakemake_filecontract.tables.options import Selection

_ROUTING_COLUMN = "table"


@dataclass(frozen=True)
class Export:
    name: str
    """Its path under the snapshot's data/."""
    origin: str
    sha256: str
    sample: str
    unit: str


def exports_of(table: str, selection: Selection, records: Iterable[AcceptedRow]) -> list[Export]:
    """In an order that does not depend on that of the registry's rows."""
    columns = selection.files
    exports = []
    for record in records:
        cells = {folded(name): cell.casefold() for name, cell in record.columns.items()}
        where = selection.where
        if not where and _ROUTING_COLUMN in cells:
            where = {_ROUTING_COLUMN: frozenset([table.casefold()])}
        if all(cells.get(name, "") in values for name, values in where.items()):
            chosen = (s for s in record.files if not columns or folded(s.column) in columns)
            exports += [
                Export(_name(record, s.path), s.path, s.sha256, record.sample, record.unit)
                for s in chosen
            ]
    return sorted(exports, key=lambda export: export.name)


def _name(record: AcceptedRow, path: str) -> str:
    name = os.path.basename(path)
    paths = [source.path for source in record.files]
    if [os.path.basename(p).casefold() for p in paths].count(name.casefold()) > 1:
        name = f"{paths.index(path) + 1}-{name}"
    if not bag.is_portable(name):
        name = f"file-{paths.index(path) + 1}"
    return os.path.join("sources", record.sample, record.unit, name)


@contextmanager
def as_bound(exports: Iterable[Export], bindings: Bindings) -> Iterator[None]:
    """Refuse if a file is not what discovery bound, or changes while the block reads it."""
    before = {export: signature(export.origin) for export in exports}

    def digest_of(export: Export) -> str | None:
        if known := bindings.unchanged(export.origin, before[export]):
            return known.sha256
        return sha256(Path(export.origin)) if before[export] else None

    _refuse([export for export in before if digest_of(export) != export.sha256])
    try:
        yield
    finally:
        _refuse([export for export in before if signature(export.origin) != before[export]])


def _refuse(changed: list[Export]) -> None:
    found = "it has changed since, or is gone"
    remedy = "Stop whatever writes to it, and run again: discovery binds the new bytes."
    if changed:
        raise Refusal(
            *(
                Finding("SOURCE_CHANGED", e.origin, f"the bound bytes, {e.sha256}", found, remedy)
                for e in changed
            )
        )
