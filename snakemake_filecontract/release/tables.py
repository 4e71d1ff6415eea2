"""The steps that build the tables, compare their readers and report their figures."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snakemake_filecontract import durable, stored
from snakemake_filecontract.discovery.bindings import Bindings
from snakemake_filecontract.discovery.manifest import Manifest
from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.reading.streams import sha256
from snakemake_filecontract.release.config import Config
from snakemake_filecontract.tables import extra
from snakemake_filecontract.tables.catalog import FORMAT_VERSION, Catalog, has_sources

if TYPE_CHECKING:
    from snakemake_filecontract.snapshot.plan import Extras

_CATALOG = "catalog.json"
_SECTIONS = ("artifacts", "tables", "projections", "derived", "csv")


def settings_of(config: Config) -> dict[str, object]:
    """The part of the configuration that the tables depend on."""
    data = config.data
    keys = "run_id", "version", "exclude", "withdraw"
    release = {key: value for key, value in data["publish"].items() if key in keys}
    release |= {"per_sample": data["publish"].get("per_sample")}
    sections = {key: data[key] for key in (*_SECTIONS, "discovery") if key in data}
    return sections | {"publish": release}


def build_tables(config: Config, folder: Path) -> list[Finding]:
    """Return the warnings. They are also kept with the tables, for the publication to store."""
    if config.layers.derived:
        extra.require("duckdb")
    from snakemake_filecontract.tables.layers import build

    basis = _basis(config)
    durable.remove(folder / _CATALOG)
    accepted = Manifest.read(config.manifest).accepted
    assert config.release and config.policy
    bindings, registry = Bindings.load(config.bindings), config.policy.registry
    catalog, warnings = build(config.layers, config.release, registry, accepted, bindings, folder)
    files = *catalog.files.values(), *catalog.csv_files.values()
    built = {
        "basis": basis,
        "digests": {name: sha256(folder / name) for name in files},
        "warnings": [warning.to_json() for warning in warnings],
    }
    stored.write(folder / _CATALOG, catalog.to_json() | built)
    return warnings


def is_current(config: Config) -> bool:
    try:
        data = stored.read(config.tables_folder / _CATALOG, "", FORMAT_VERSION)
        return data.get("basis") == _basis(config)
    except (OSError, Refusal):
        return False


def tables_to_publish(config: Config) -> "Extras":
    from snakemake_filecontract.snapshot.plan import Extras

    folder = config.tables_folder
    data = stored.read(folder / _CATALOG, "table catalog", FORMAT_VERSION)
    if data.get("basis") != _basis(config):
        expected = "tables from this manifest and this configuration"
        remedy = "Force the rule `canonical` to run again."
        raise Refusal(Finding("STALE_RESULT", str(folder), expected, "from others", remedy))
    catalog = Catalog.from_json(data, folder)
    warnings = list(map(Finding.from_json, data["warnings"]))
    is_gated = extra.is_installed() if config.parity.gate is None else config.parity.gate
    parity: dict[str, Any]
    if is_gated:
        catalog = replace(catalog, gate=[i.name for i in config.parity.implementations])
        compared = list(config.parity_results)
        parity = {"result": "PASS", "compared": compared, "implementations": catalog.gate}
    elif config.parity.gate is None:
        parity = {"result": "NOT_CHECKED", "reason": "DuckDB and Polars were not installed"}
        warnings.append(_not_checked(parity["reason"]))
    else:
        parity = {"result": "NOT_CHECKED", "reason": "the configuration has `gate: false`"}
    tables = filter(has_sources, catalog.canonical.values())
    sources = [source for table in tables for source in table["sources"]]
    return Extras(
        {name: folder / name for name in data["digests"]}
        | {source["name"]: Path(source["origin"]) for source in sources},
        data["digests"] | {source["name"]: source["sha256"] for source in sources},
        catalog.to_json(),
        ("table", *(name for t in config.layers.tables.values() for name in t.selection.where)),
        partial(require_parity, config) if is_gated else Extras.gate,
        tuple(warnings),
        parity,
    )


def _not_checked(reason: str) -> Finding:
    return Finding(
        "PARITY_NOT_CHECKED",
        "tables",
        expected="a second reading of the exports that agrees with the tables",
        found=f"parity was not checked, since {reason}",
        remedy=f"pip install '{extra.REQUIREMENT}', or set `parity: {{gate: false}}`.",
        severity="warning",
    )


def require_parity(config: Config, snapshot: Path, digest: str | None = None) -> None:
    """Compare each projection, and each table that has none.

    The snapshot may still lie in scratch, to be published if this raises no Refusal.
    """
    extra.require()
    from snakemake_filecontract.tables.parity.result import parity

    assert config.release is not None
    results, final = config.parity_results, config.release.path
    findings = []
    for name, result in results.items():
        findings += parity(snapshot, name, config.parity, result, digest, final).findings
    if findings:
        raise Refusal(*dict.fromkeys(findings))


def write_parity(path: Path, config: Config, snapshot: Path, digest: str) -> None:
    require_parity(config, snapshot, digest)
    results = list(map(str, config.parity_results.values()))
    stored.write(path, {"format_version": 1, "results": results})


def write_report(outputs: Sequence[Path], config: Config, snapshot: Path, digest: str) -> None:
    extra.require()
    from snakemake_filecontract.tables.figures import editions
    from snakemake_filecontract.tables.figures.report import make_report

    # A report of version 1 was not kept when it was made.
    with suppress(FileNotFoundError):
        editions.keep(config.report, {output.name: output.read_bytes() for output in outputs})
    results = config.parity_results.values()
    contents = make_report(snapshot, digest, config.page, results, config.report)
    editions.keep(config.report, contents)
    for output in outputs:
        durable.replace(output, contents[output.name])


def _basis(config: Config) -> str:
    return stored.digest_of([FORMAT_VERSION, sha256(config.manifest), settings_of(config)])
