"""The integrity gates: what must hold before a snapshot's tables are compared or quoted."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from snakemake_filecontract.findings import Finding, Refusal, listed, quote
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.table import folded
from snakemake_filecontract.snapshot import bag
from snakemake_filecontract.tables import sql
from snakemake_filecontract.tables.catalog import has_sources
from snakemake_filecontract.tables.options import RESERVED, Selection
from snakemake_filecontract.tables.parity import oracle
from snakemake_filecontract.tables.snapshot import Snapshot
from snakemake_filecontract.tables.sources import exports_of

# The file under data/, what was expected, and what was found.
Breach = tuple[str, str, str]


@dataclass(frozen=True)
class Gates:
    snapshot: Snapshot | None
    results: list[dict[str, str]]
    findings: list[Finding]


def run_gates(path: Path, digest: str | None = None, run_id: str | None = None) -> Gates:
    try:
        snapshot = Snapshot.open(path, digest, run_id)
    except Refusal as refusal:
        return Gates(None, [{"name": "snapshot_verifies", "result": "FAIL"}], [*refusal.findings])
    gates = Gates(snapshot, [{"name": "snapshot_verifies", "result": "PASS"}], [])
    remedy = "Publish again under a new run id."
    for name, gate in _GATES.items():
        try:
            breaches = list(gate(snapshot))
        except (Fault, pa.ArrowException, ValueError, KeyError, TypeError) as error:
            breaches = [("", "tables and sources that can be read", str(error))]
        gates.results.append({"name": name, "result": "FAIL" if breaches else "PASS"})
        gates.findings.extend(
            Finding(
                "GATE_FAILED", str(path / bag.PAYLOAD / file), f"{name}: {wanted}", found, remedy
            )
            for file, wanted, found in breaches
        )
        if breaches:
            break  # Each relies on those before it.
    return gates


def _sources_are_bound(snapshot: Snapshot) -> Iterator[Breach]:
    accepted = snapshot.manifest.accepted if snapshot.manifest else ()
    records = [r for r in accepted if r.sample not in snapshot.description.exclusions]
    for name, table in snapshot.catalog.canonical.items():
        exports = exports_of(name, Selection.parse(table["options"]), records)
        bound = {export.name: export.sha256 for export in exports}
        if unlike := bound.keys() ^ {source["name"] for source in table["sources"]}:
            found = f"it differs in {listed(sorted(unlike))}"
            yield snapshot.catalog.files[name], "every accepted export, and no other", found
        named = {source["name"]: source["sha256"] for source in table["sources"]}
        held = snapshot.files if has_sources(table) else named
        for file, digest in bound.items():
            if held.get(file) != digest:
                yield file, f"the bytes that were bound, {digest}", held.get(file, "none")


def _tables_name_their_run(snapshot: Snapshot) -> Iterator[Breach]:
    for file in snapshot.catalog.files.values():
        metadata = pq.read_metadata(snapshot.file(file)).metadata or {}
        found = tuple(metadata.get(key, b"").decode() for key in (b"run_id", b"version"))
        if found != (snapshot.run_id, snapshot.version):
            yield file, f"run {snapshot.run_id} and version {snapshot.version}", quote(found)


def _canonical_is_the_sources_own(snapshot: Snapshot) -> Iterator[Breach]:
    for name, table in snapshot.catalog.canonical.items():
        file, options = snapshot.catalog.files[name], table["options"]
        stored = [n for n in pq.read_schema(snapshot.file(file)).names if n not in RESERVED]
        configured, own = oracle.configured_columns(options), set()
        if not has_sources(table):
            if unlike := {*map(folded, stored)} ^ {*map(folded, configured)}:
                yield file, "the configured columns only", f"it differs in {listed(sorted(unlike))}"
            continue
        for source in table["sources"]:
            rows = oracle.SourceRows(snapshot.file(source["name"]), source, options)
            places = {rows.position(column, column in configured): column for column in stored}
            own |= {column for place, column in places.items() if place is not None}
            if lost := [cell for place, cell in enumerate(rows.header) if place not in places]:
                yield file, f"every column of {source['name']}", f"no {listed(lost)}"
        if foreign := [column for column in stored if column not in own]:
            yield file, "the sources' own columns only", listed(foreign)


def _projections_follow_canonical(snapshot: Snapshot) -> Iterator[Breach]:
    for name, projection in snapshot.catalog.projections.items():
        unlike = " OR ".join(
            f"a.{sql.identifier(column)} IS DISTINCT FROM b.{sql.identifier(alias)}"
            for alias, column in projection["aliases"].items()
        )
        query = (
            f"SELECT count(*) FROM {sql.identifier(projection['table'])} AS a "
            f"POSITIONAL JOIN {sql.identifier(name)} AS b WHERE {unlike}"
        )
        counts = {
            pq.read_metadata(snapshot.tables[n]).num_rows for n in (name, projection["table"])
        }
        with sql.sandbox(snapshot.tables) as sandbox, sandbox.query(query) as (rows, _):
            if rows.read_all().column(0)[0].as_py() or len(counts) > 1:
                yield snapshot.catalog.files[name], "the canonical rows, renamed", "others"


_GATES: dict[str, Callable[[Snapshot], Iterator[Breach]]] = {
    "sources_are_bound": _sources_are_bound,
    "tables_name_their_run": _tables_name_their_run,
    "canonical_is_the_sources_own": _canonical_is_the_sources_own,
    "projections_follow_canonical": _projections_follow_canonical,
}
