"""Building all the tables of a release: the canonical layer, then what lies on top."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from snakemake_filecontract import durable
from snakemake_filecontract.discovery.bindings import Bindings
from snakemake_filecontract.discovery.manifest import Record
from snakemake_filecontract.findings import Finding, Refusal, listed, quote
from snakemake_filecontract.reading.settings_file import nearest
from snakemake_filecontract.reading.table import folded
from snakemake_filecontract.release.config import Config
from snakemake_filecontract.tables.canonical import write_canonical
from snakemake_filecontract.tables.catalog import Catalog, canonical_file
from snakemake_filecontract.tables.options import RESERVED
from snakemake_filecontract.tables.sources import Export, as_bound, exports_of


def build(config: Config, accepted: Iterable[Record], bindings: Bindings, folder: Path) -> Catalog:
    """Raises Refusal with the faults of every table."""
    assert config.release is not None
    metadata = {"run_id": config.release.run_id, "version": config.release.version}
    records = [record for record in accepted if record.sample not in config.exclusions]
    exports = {name: exports_of(name, t.as_written, records) for name, t in config.tables.items()}
    findings = list(_unfed(config, records, exports))
    canonical = {}
    durable.make_folders(folder / "canonical")
    with as_bound((export for group in exports.values() for export in group), bindings):
        for name, options in config.tables.items():
            path = folder / canonical_file(name)
            try:
                if exports[name]:
                    canonical[name] = write_canonical(options, exports[name], path, metadata)
            except Refusal as refusal:
                findings += refusal.findings
    if findings:
        raise Refusal(*findings)
    catalog = Catalog(
        canonical,
        {n: _resolve(n, p, canonical) for n, p in config.data.get("projections", {}).items()},
        {
            name: {"sql": query} if isinstance(query, str) else query
            for name, query in config.data.get("derived", {}).items()
        },
    )
    if catalog.projections or catalog.derived:
        from snakemake_filecontract.tables.derived import write_derived

        write_derived(catalog, folder, metadata)
    return catalog


def _unfed(
    config: Config, records: Iterable[Record], exports: Mapping[str, list[Export]]
) -> Iterable[Finding]:
    assert config.policy is not None
    registry = str(config.policy.registry)
    for name in (name for name in exports if not exports[name]):
        expected, remedy = f"an export for the table {name}", "Register one, or check its `where`."
        yield Finding("NO_SOURCES", registry, expected, "no accepted row for it", remedy)
    used = {(export.sample, export.unit) for group in exports.values() for export in group}
    # Without results of its own, such a row would be called published and add nothing.
    for record in () if config.release and config.release.per_sample else records:
        if (record.sample, record.unit) not in used:
            expected = f"a row that feeds one of the tables: {listed(list(exports))}"
            found, remedy = "one that feeds none", "Correct the row, or a table's `where`."
            yield Finding("NO_SOURCES", registry, expected, found, remedy, line=record.line)


def _resolve(name: str, projection: Mapping[str, Any], tables: Mapping[str, Any]) -> dict[str, Any]:
    columns = [*tables[projection["table"]]["columns"], *RESERVED]
    aliases = {}
    for alias, column in projection["aliases"].items():
        same = (
            [column] if column in columns else [c for c in columns if folded(c) == folded(column)]
        )
        if len(same) != 1:
            expected = f"one of the columns {listed(columns)}"
            remedy = f"{nearest(column, columns)} A computed column belongs under `derived`."
            place = f"projections.{name}.aliases.{alias}"
            raise Refusal(Finding("COLUMN_MISSING", place, expected, quote(column), remedy))
        aliases[alias] = same[0]
    return {"table": projection["table"], "aliases": aliases}
