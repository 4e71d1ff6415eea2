"""Building all the tables of a release: the canonical layer, then what lies on top."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from snakemake_filecontract import durable
from snakemake_filecontract.discovery.bindings import Bindings
from snakemake_filecontract.discovery.manifest import AcceptedRow
from snakemake_filecontract.findings import Finding, Refusal, listed, quote, refuses
from snakemake_filecontract.reading.settings_file import nearest
from snakemake_filecontract.reading.table import folded
from snakemake_filecontract.snapshot.release import Release
from snakemake_filecontract.tables.canonical import write_canonical
from snakemake_filecontract.tables.catalog import Catalog, canonical_file
from snakemake_filecontract.tables.options import RESERVED, Layers, Projection
from snakemake_filecontract.tables.sources import Export, as_bound, exports_of


def build(
    layers: Layers,
    release: Release,
    registry: Path,
    accepted: Iterable[AcceptedRow],
    bindings: Bindings,
    folder: Path,
) -> tuple[Catalog, list[Finding]]:
    """With the warnings. Raises Refusal with the faults of every table."""
    metadata = {"run_id": release.run_id, "version": release.version}
    records = [record for record in accepted if record.sample not in release.exclude]
    exports = {name: exports_of(name, t.selection, records) for name, t in layers.tables.items()}
    # Without results of its own, a row that feeds no table would be published and add nothing.
    findings = list(_unfed(str(registry), () if release.per_sample else records, exports))
    canonical = {}
    durable.make_folders(folder / "canonical")
    with as_bound((export for group in exports.values() for export in group), bindings):
        for name, options in layers.tables.items():
            path = folder / canonical_file(name)
            try:
                if exports[name]:
                    canonical[name], warnings = write_canonical(
                        options, exports[name], path, metadata
                    )
                    findings += warnings
            except Refusal as refusal:
                findings += refusal.findings
    if refuses(findings):
        raise Refusal(*findings)
    catalog = Catalog(
        canonical,
        {n: _resolve(n, p, canonical) for n, p in layers.projections.items()},
        {name: {"sql": query} for name, query in layers.derived.items()},
    )
    if catalog.projections or catalog.derived:
        from snakemake_filecontract.tables.derived import write_derived

        write_derived(catalog, folder, metadata)
    return catalog, findings


def _unfed(
    registry: str, records: Iterable[AcceptedRow], exports: Mapping[str, list[Export]]
) -> Iterable[Finding]:
    for name in (name for name in exports if not exports[name]):
        expected, remedy = f"an export for the table {name}", "Register one, or check its `where`."
        yield Finding("NO_SOURCES", registry, expected, "no accepted row for it", remedy)
    used = {(export.sample, export.unit) for group in exports.values() for export in group}
    for record in records:
        if (record.sample, record.unit) not in used:
            expected = f"a row that feeds one of the tables: {listed(list(exports))}"
            found, remedy = "one that feeds none", "Correct the row, or a table's `where`."
            yield Finding("NO_SOURCES", registry, expected, found, remedy, line=record.line)


def _resolve(name: str, projection: Projection, tables: Mapping[str, Any]) -> dict[str, Any]:
    columns = [*tables[projection.table]["columns"], *RESERVED]
    aliases = {}
    for alias, column in projection.aliases.items():
        same = (
            [column] if column in columns else [c for c in columns if folded(c) == folded(column)]
        )
        if len(same) != 1:
            expected = f"one of the columns {listed(columns)}"
            remedy = f"{nearest(column, columns)} A computed column belongs under `derived`."
            place = f"projections.{name}.aliases.{alias}"
            raise Refusal(Finding("COLUMN_MISSING", place, expected, quote(column), remedy))
        aliases[alias] = same[0]
    return {"table": projection.table, "aliases": aliases}
