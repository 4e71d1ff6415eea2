"""Parity as a whole, and its result: a file outside the snapshot, bound to it by digest."""

import os
import platform
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from snakemake_filecontract import __version__, stored
from snakemake_filecontract.findings import Finding, Refusal, quote
from snakemake_filecontract.snapshot import bag
from snakemake_filecontract.snapshot.reader import Reference
from snakemake_filecontract.tables.parity import implementations
from snakemake_filecontract.tables.parity.gates import Gates, run_gates
from snakemake_filecontract.tables.parity.options import ParityOptions
from snakemake_filecontract.tables.parity.trial import Trial
from snakemake_filecontract.tables.snapshot import Snapshot

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Parity:
    data: dict[str, Any]
    findings: list[Finding]


def parity(
    path: Path,
    projection: str,
    options: ParityOptions,
    output: Path,
    digest: str | None = None,
    final: Path | None = None,
) -> Parity:
    """A FAIL is written too, over any earlier PASS. `final` is where it is to be published."""
    if output.resolve().is_relative_to(path.resolve()):
        expected, remedy = "a place outside the snapshot", "Name one with --output."
        raise Refusal(Finding("BAD_OPTION", str(output), expected, "one inside it", remedy))
    outcome = _compare(path, projection, options, output, digest, final or path)
    if outcome.data["snapshot"] or output.exists():
        stored.write(output, outcome.data | {"seal": stored.digest_of(outcome.data)})
    return outcome


def _compare(
    path: Path,
    projection: str,
    options: ParityOptions,
    output: Path,
    digest: str | None,
    final: Path,
) -> Parity:
    programs = options.implementations
    implementations.require_distinct(programs)
    repetitions = options.repetitions
    gates = run_gates(path, digest, None if final == path else final.name)
    data, findings = _blank(gates, output, final), gates.findings
    data |= {"projection": {"name": projection}, "conditions": _conditions(repetitions)}
    data["implementations"] = [{"name": program.name, "result": "NOT_RUN"} for program in programs]
    if gates.snapshot and not findings:
        with tempfile.TemporaryDirectory(prefix="filecontract-parity-") as scratch:
            trial = Trial(gates.snapshot, projection, Path(scratch))
            data["projection"] = trial.projection
            try:
                data["oracle"] |= trial.consult_oracle()
                data["rows"] = data["conditions"]["rows"] = data["oracle"]["rows"]
                compared = [
                    trial.compare(program, repetitions, options.timeout) for program in programs
                ]
                data["implementations"] = compared
                engines = (str(entry["engine"] or entry["name"]).casefold() for entry in compared)
                names = [program.name for program in programs]
                implementations.require_different(names, engines, "report one engine")
            except Refusal as refusal:
                findings += refusal.findings
            findings += trial.findings
    if gates.snapshot and final != path:
        findings = list(_outside_scratch(findings, gates.snapshot, final))
    data["findings"] = [finding.to_json() for finding in findings]
    return Parity(data | {"result": "FAIL" if findings else "PASS"}, findings)


def _outside_scratch(findings: list[Finding], built: Snapshot, final: Path) -> Iterator[Finding]:
    """Scratch is gone when these are read, so they name the exports themselves."""
    sources = (s for table in built.catalog.canonical.values() for s in table["sources"])
    origins = {str(built.path / bag.PAYLOAD / s["name"]): s["origin"] for s in sources}
    for finding in findings:
        is_in_scratch = Path(finding.path).resolve().is_relative_to(built.path.resolve())
        path = origins.get(finding.path, str(final)) if is_in_scratch else finding.path
        yield replace(finding, path=path)


def _blank(gates: Gates, output: Path, final: Path) -> dict[str, Any]:
    snapshot = gates.snapshot
    return {
        "format_version": FORMAT_VERSION,
        "result": "FAIL",
        "run_id": snapshot and snapshot.run_id,
        "version": snapshot and snapshot.version,
        "snapshot": snapshot and vars(Reference.to(replace(snapshot, path=final), output.parent)),
        "rows": None,
        "gates": gates.results,
        "oracle": {
            "name": "plain Python over the bound sources",
            "version": f"filecontract {__version__}, Python {platform.python_version()}",
        },
    }


def _conditions(repetitions: int) -> dict[str, Any]:
    import psutil

    return {
        "machine": platform.platform(),
        "cores": os.cpu_count(),
        "memory_bytes": psutil.virtual_memory().total,
        "rows": None,
        "repetitions": repetitions,
        "timed": "one process, from its start to its last row, right after the snapshot was read",
    }


def read_result(path: Path) -> dict[str, Any]:
    """Raises Refusal unless it is an unedited PASS."""
    data = stored.read(path, "parity result", FORMAT_VERSION)
    remedy = "Run parity again."
    if data.pop("seal", None) != stored.digest_of(data):
        raise Refusal(Finding("RESULT_EDITED", str(path), "what parity wrote", "other", remedy))
    if data.get("result") != "PASS":
        found = quote(data.get("result"))
        raise Refusal(Finding("PARITY_MISMATCH", str(path), "the result PASS", found, remedy))
    return data


def verify_result(path: Path, snapshot: Path | None = None) -> dict[str, Any]:
    """Run the gates, the oracle and the built-ins again. No stored command is executed."""
    data = read_result(path)
    try:
        reference = Reference(**data["snapshot"])
        name, claimed = data["projection"]["name"], _claims(data)
    except (KeyError, TypeError) as error:
        raise stored.malformed(path, "parity result", error) from error
    folder = snapshot or reference.find(path.parent)
    again = _compare(folder, name, ParityOptions(), path, reference.digest, folder)
    if again.findings:
        raise Refusal(*again.findings)
    if claimed != _claims(again.data):
        expected, found = quote(_claims(again.data)), quote(claimed)
        raise Refusal(Finding("RESULT_EDITED", str(path), expected, found, "Run parity again."))
    return data


def _claims(data: Mapping[str, Any]) -> list[object]:
    return [data[k] for k in ("run_id", "version", "rows", "projection")] + [
        data["oracle"]["sha256"]
    ]
