"""Writing a report, and verifying one.

The page follows from figures.json and holds its digest, and each value in figures.json follows
from the snapshot. So an edit to either file shows.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from snakemake_filecontract import pages, stored
from snakemake_filecontract.findings import Finding, Refusal, listed, quote
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.snapshot.reader import Reference
from snakemake_filecontract.tables import sql
from snakemake_filecontract.tables.figures import charts
from snakemake_filecontract.tables.figures.options import Figure
from snakemake_filecontract.tables.figures.values import compute
from snakemake_filecontract.tables.parity.gates import run_gates
from snakemake_filecontract.tables.parity.result import read_result
from snakemake_filecontract.tables.snapshot import Snapshot

# The page's bytes are part of this format: a new look needs a new version and a new template.
FORMAT_VERSION = 1
PAGE, FIGURES = "report.html", "figures.json"
_AGAIN = "Make the report again, or restore it from a good copy."


def make_report(
    path: Path, digest: str, figures: Iterable[Figure], results: Iterable[Path], folder: Path
) -> dict[str, bytes]:
    """The content of its two files. `results` are those of parity; `folder` is the final one."""
    snapshot = _open(path, digest)
    reference = vars(Reference.to(snapshot, folder))
    data = {
        "format_version": FORMAT_VERSION,
        "run_id": snapshot.run_id,
        "version": snapshot.version,
        "snapshot": reference,
        "coverage": _coverage(snapshot),
        "parity": _parity(snapshot, results),
        "figures": _figures(snapshot, figures, reference),
    }
    content = stored.to_bytes(data)
    return {FIGURES: content, PAGE: _page(content)}


def verify_report(folder: Path, moved_to: Path | None = None) -> dict[str, Any]:
    """Return what figures.json holds. Raises Refusal with every reason not to trust it."""
    if missing := [name for name in (FIGURES, PAGE) if not (folder / name).is_file()]:
        remedy = "Name the report's own folder, such as reports/r1."
        raise Refusal(
            Finding("FILE_MISSING", str(folder), "a report", f"no {listed(missing)}", remedy)
        )
    data = stored.read(folder / FIGURES, "report", FORMAT_VERSION)
    try:
        reference = Reference(**data["snapshot"])
        snapshot = _open(moved_to or reference.find(folder), reference.digest)
        findings = [*_wrong_values(folder, data, snapshot), *_edits(folder)]
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise stored.malformed(folder / FIGURES, "report", error) from error
    if findings:
        raise Refusal(*findings)
    return data


def _open(path: Path, digest: str) -> Snapshot:
    gates = run_gates(path, digest)
    if gates.findings or gates.snapshot is None:
        raise Refusal(*gates.findings)
    return gates.snapshot


def _coverage(snapshot: Snapshot) -> dict[str, Any]:
    description = snapshot.description
    return {
        "samples": len(description.published),
        "excluded": description.exclusions,
        "rejected_rows": len(description.rejected),
    }


def _parity(snapshot: Snapshot, results: Iterable[Path]) -> list[dict[str, Any]]:
    passed = {
        result["projection"]["name"]: result
        for result in map(read_result, results)
        if result["snapshot"]["digest"] == snapshot.digest
    }
    if lacking := [name for name in snapshot.catalog.projections if name not in passed]:
        expected, found = "a PASS for each projection", f"none for {listed(lacking)}"
        place = str(snapshot.path)
        raise Refusal(Finding("PARITY_MISMATCH", place, expected, found, "Run parity first."))
    return [
        {
            "projection": name,
            "rows": result["rows"],
            "implementations": [entry["name"] for entry in result["implementations"]],
        }
        for name, result in passed.items()
    ]


def _figures(
    snapshot: Snapshot, figures: Iterable[Figure], reference: Mapping[str, str]
) -> list[dict[str, Any]]:
    computed, findings = [], []
    origin = {"run_id": snapshot.run_id, "version": snapshot.version, "snapshot": reference}
    with sql.sandbox(snapshot.tables) as sandbox:
        for options in figures:
            figure = {"name": options.name, "title": options.title, "query": options.sql}
            try:
                computed.append(figure | compute(sandbox, options.sql, options.kind) | origin)
            except Fault as fault:
                findings.append(fault.finding(f"figures.{options.name}"))
    if findings:
        raise Refusal(*findings)
    return computed


def _page(content: bytes) -> bytes:
    data, digest = json.loads(content), hashlib.sha256(content).hexdigest()
    return pages.render(
        f"report-{data['format_version']}.html", **data, digest=digest, chart=charts.chart
    )


def _wrong_values(folder: Path, data: Mapping[str, Any], snapshot: Snapshot) -> Iterator[Finding]:
    options = [Figure(f["name"], f["title"], f["query"], f["kind"]) for f in data["figures"]]
    again = {f["name"]: f for f in _figures(snapshot, options, data["snapshot"])}
    whole = {
        "run_id": snapshot.run_id,
        "version": snapshot.version,
        "coverage": _coverage(snapshot),
    }
    parts = [("", whole, data), *((f"{f['name']}.", again[f["name"]], f) for f in data["figures"])]
    for prefix, expected, found in parts:
        for key in (key for key in expected if json.dumps(expected[key]) != json.dumps(found[key])):
            wanted = f"{prefix}{key} as the snapshot gives it: {quote(expected[key])}"
            yield Finding(
                "FIGURE_MISMATCH", str(folder / FIGURES), wanted, quote(found[key]), _AGAIN
            )


def _edits(folder: Path) -> Iterator[Finding]:
    content, page = (folder / FIGURES).read_bytes(), (folder / PAGE).read_bytes()
    if hashlib.sha256(content).hexdigest().encode() not in page:
        expected, found = f"the {FIGURES} whose digest the page holds", "one of the two was edited"
        yield Finding("RESULT_EDITED", str(folder / FIGURES), expected, found, _AGAIN)
    elif page != (made := _page(content)):
        pairs = zip([*made.splitlines(True), b""], [*page.splitlines(True), b""], strict=False)
        line, (ours, theirs) = next(item for item in enumerate(pairs, 1) if len(set(item[1])) > 1)
        expected, found = (quote(text.decode(errors="replace").strip()) for text in (ours, theirs))
        yield Finding("RESULT_EDITED", str(folder / PAGE), expected, found, _AGAIN, line)
