"""Building all the tables of a release: the canonical layer, then what lies on top."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.discovery.bindings import Bindings
from snakemake_filecontract.discovery.manifest import AcceptedRow
from snakemake_filecontract.findings import Finding, Refusal, listed, quote, refuses
from snakemake_filecontract.reading.settings_file import nearest
from snakemake_filecontract.snapshot.release import Release
from snakemake_filecontract.tables import projections
from snakemake_filecontract.tables.canonical import write_canonical
from snakemake_filecontract.tables.catalog import Catalog, canonical_file
from snakemake_filecontract.tables.options import Layers, TableOptions
from snakemake_filecontract.tables.sources import Export, as_bound, exports_of
from snakemake_filecontract.tables.spreadsheet import write_csv


def build(
    layers: Layers,
    release: Release,
    registry: Path,
    accepted: Sequence[AcceptedRow],
    bindings: Bindings,
    folder: Path,
) -> tuple[Catalog, list[Finding]]:
    """With the warnings. Raises Refusal with the faults of every table."""
    metadata = {"run_id": release.run_id, "version": release.version}
    records = [record for record in accepted if record.sample not in release.exclude]
    exports = {name: exports_of(name, t.selection, records) for name, t in layers.tables.items()}
    # Without results of its own, a row that feeds no table would be published and add nothing.
    findings = list(_unfed(str(registry), () if release.per_sample else records, exports))
    findings += _withheld_in_vain(layers.tables, exports)
    canonical = {}
    durable.make_folders(folder / "canonical")
    with as_bound((export for group in exports.values() for export in group), bindings):
        for name, options in layers.tables.items():
            findings += _unused_options(options, exports_of(name, options.selection, accepted))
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
        {n: projections.resolve(n, p, canonical) for n, p in layers.projections.items()},
        {name: {"sql": query} for name, query in layers.derived.items()},
        csv=layers.csv,
    )
    _write_upper_layers(catalog, folder, metadata)
    return catalog, findings


def _write_upper_layers(catalog: Catalog, folder: Path, metadata: Mapping[str, str]) -> None:
    paths = {name: folder / file for name, file in catalog.files.items()}
    copies = {name: folder / file for name, file in catalog.csv_files.items()}
    for parent in {path.parent for path in (*paths.values(), *copies.values())}:
        durable.make_folders(parent)
    for name, entry in catalog.projections.items():
        projections.write_projection(paths[entry["table"]], entry["aliases"], paths[name], metadata)
    if catalog.derived:
        from snakemake_filecontract.tables.derived import write_derived

        write_derived(catalog, folder, metadata)
    for name, copy in copies.items():
        write_csv(paths[name], copy)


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


def _withheld_in_vain(
    tables: Mapping[str, TableOptions], exports: Mapping[str, list[Export]]
) -> Iterator[Finding]:
    publisher = {e.origin: n for n in tables if tables[n].publishes_sources for e in exports[n]}
    for name in (name for name in tables if not tables[name].publishes_sources):
        for export in (export for export in exports[name] if export.origin in publisher):
            expected = f"an export that stays out of the snapshot, as the table {name} asks"
            found = f"the table {publisher[export.origin]} publishes it"
            remedy = "Set `publish_sources` alike in both."
            yield Finding("CONFIG_INVALID", export.origin, expected, found, remedy)


def _unused_options(table: TableOptions, exports: Sequence[Export]) -> Iterator[Finding]:
    """After a slip in its path, an export would be read with the wrong options."""
    paths = [export.origin for export in exports]
    for pattern, _ in table.by_export:
        if all(pattern.match(path) is None for path in paths):
            expected = f"the path of one of the table's exports: {listed(paths, 5)}"
            found, remedy = quote(pattern.text), nearest(pattern.text, paths)
            yield Finding("CONFIG_INVALID", f"tables.{table.name}.exports", expected, found, remedy)
