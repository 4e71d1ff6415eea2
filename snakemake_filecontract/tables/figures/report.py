"""Writing a report, and verifying one.

The page follows from figures.json and holds its digest, and each value in figures.json follows
from the snapshot. So an edit to either file shows.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from jinja2 import TemplateError

from snakemake_filecontract import pages, stored
from snakemake_filecontract.findings import Finding, Refusal, listed, quote
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.settings_file import nearest
from snakemake_filecontract.snapshot.reader import Reference
from snakemake_filecontract.tables import sql
from snakemake_filecontract.tables.catalog import has_sources, to_compare
from snakemake_filecontract.tables.figures import charts, charts_1, editions
from snakemake_filecontract.tables.figures.editions import FIGURES, PAGE
from snakemake_filecontract.tables.figures.numbers import Speller
from snakemake_filecontract.tables.figures.options import Figure, NumberFormat, ReportOptions
from snakemake_filecontract.tables.figures.values import compute
from snakemake_filecontract.tables.parity.gates import run_gates
from snakemake_filecontract.tables.parity.result import read_result
from snakemake_filecontract.tables.snapshot import Snapshot

# The page's bytes are part of this format: a new look needs a new version and a new template.
FORMAT_VERSION = 3
_SINCE_VERSION = {"sources": 2, "parity_gate": 2, "warnings": 3, "withheld": 3, "hidden_rows": 3}
_IDENTIFIER = re.compile(r"(?:.*[ _])?(?:year|id)", re.IGNORECASE)
_AGAIN = "Make the report again, or restore it from a good copy."


def make_report(
    path: Path, digest: str, options: ReportOptions, results: Iterable[Path], folder: Path
) -> dict[str, bytes]:
    """The content of its two files. `results` are those of parity; `folder` is the final one."""
    snapshot = _open(path, digest)
    reference = vars(Reference.to(snapshot, folder))
    data = {
        "format_version": FORMAT_VERSION,
        **{name: value for name, value in vars(options).items() if name != "figures"},
        "snapshot": reference,
        **_facts(snapshot),
        "parity": _parity(snapshot, results),
        "figures": _figures(snapshot, options.figures, reference),
    }
    content = stored.to_bytes(data)
    return {FIGURES: content, PAGE: _page(content)}


def verify_report(
    folder: Path, moved_to: Path | None = None, page: Path | None = None
) -> dict[str, Any]:
    """Return what figures.json holds. Raises Refusal with every reason not to trust it.

    `page` is a copy that was sent out, of any edition.
    """
    folder = editions.edition_of(page, folder) if page else folder
    if missing := [name for name in (FIGURES, PAGE) if not (folder / name).is_file()]:
        remedy = "Name the report's own folder, such as reports/r1."
        raise Refusal(
            Finding("FILE_MISSING", str(folder), "a report", f"no {listed(missing)}", remedy)
        )
    data = stored.read(folder / FIGURES, "report", FORMAT_VERSION)
    try:
        reference = Reference(**data["snapshot"])
        snapshot = _open(
            moved_to or reference.find(editions.report_folder(folder)), reference.digest
        )
        findings = [
            *_wrong_values(folder, data, snapshot),
            *_edits(folder / FIGURES, page or folder / PAGE),
        ]
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        ArithmeticError,
        TemplateError,
    ) as error:
        raise stored.malformed(folder / FIGURES, "report", error) from error
    if findings:
        raise Refusal(*findings)
    return data


def _open(path: Path, digest: str) -> Snapshot:
    gates = run_gates(path, digest)
    if gates.findings or gates.snapshot is None:
        raise Refusal(*gates.findings)
    return gates.snapshot


def _facts(snapshot: Snapshot) -> dict[str, Any]:
    """What the report says of its snapshot, apart from figures."""
    description, catalog = snapshot.description, snapshot.catalog
    sources = [source for table in catalog.canonical.values() for source in table["sources"]]
    left_out = [row["kind"] for source in sources for row in source.get("left_out", ())]
    return {
        "run_id": snapshot.run_id,
        "version": snapshot.version,
        "coverage": {
            "samples": len(description.published),
            "excluded": description.exclusions,
            "rejected_rows": len(description.rejected),
        },
        "sources": [
            {"table": name, "file": Path(source["name"]).name}
            | {key: source[key] for key in ("sample", "unit", "sha256", "rows")}
            | {"left_out": len(source.get("left_out", ()))}
            for name, table in catalog.canonical.items()
            for source in table["sources"]
        ],
        "parity_gate": list(catalog.gate),
        "warnings": [
            {key: getattr(warning, key) for key in ("code", "path", "line", "expected", "found")}
            for warning in description.warnings
            if warning.severity == "warning"
        ],
        "withheld": [name for name, table in catalog.canonical.items() if not has_sources(table)],
        "hidden_rows": left_out.count("hidden"),
    }


def _parity(snapshot: Snapshot, results: Iterable[Path]) -> list[dict[str, Any]]:
    passed = {
        result["projection"]["name"]: result
        for result in map(read_result, results)
        if result["snapshot"]["digest"] == snapshot.digest
    }
    catalog = snapshot.catalog
    projected = {name: entry["table"] for name, entry in catalog.projections.items()}
    if lacking := [name for name in to_compare(catalog.canonical, projected) if name not in passed]:
        expected = "a PASS for each projection, and for each table without one"
        found = f"none for {listed(lacking)}"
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
                figure |= compute(sandbox, options.sql, options.kind)
                look = {"note": options.note, "formats": list(_formats(options, figure))}
                computed.append(figure | look | origin)
            except Fault as fault:
                findings.append(fault.finding(f"figures.{options.name}"))
    if findings:
        raise Refusal(*findings)
    return computed


def _formats(options: Figure, figure: Mapping[str, Any]) -> Iterator[dict[str, Any] | None]:
    """That of each column, and None where it holds no numbers."""
    names = [""] if figure["kind"] == "number" else figure["value"]["columns"]
    numeric = [name for name, kind in zip(names, figure["types"], strict=True) if kind == "number"]
    for name in options.formats.keys() - numeric:
        expected = f"under `formats`, a column of numbers: {listed(numeric) or 'it has none'}"
        remedy = "Use `format` for a single number." if names == [""] else nearest(name, numeric)
        raise Fault("COLUMN_MISSING", expected, quote(name), remedy)
    for at, (name, kind) in enumerate(zip(names, figure["types"], strict=True)):
        style = options.format
        if (at == 0 and figure["kind"] in ("bar", "line")) or _IDENTIFIER.fullmatch(name):
            style = NumberFormat(thousands=False)  # A label, such as 2026, is no amount.
        yield vars(options.formats.get(name, style)) if kind == "number" else None


def _page(content: bytes) -> bytes:
    data, digest = json.loads(content), hashlib.sha256(content).hexdigest()
    if data["format_version"] == 1:
        return pages.render("report-1.html", **data, digest=digest, chart=charts_1.chart)
    whole = Speller(NumberFormat(), data["thousands_mark"] + data["decimal_mark"], ())
    template = f"report-{data['format_version']:d}.html"
    return pages.render(template, **data, digest=digest, view=charts.view, whole=whole)


def _wrong_values(folder: Path, data: Mapping[str, Any], snapshot: Snapshot) -> Iterator[Finding]:
    options = [Figure(f["name"], f["title"], f["query"], f["kind"]) for f in data["figures"]]
    again = {f["name"]: f for f in _figures(snapshot, options, data["snapshot"])}
    whole = _facts(snapshot)
    later = {key for key, since in _SINCE_VERSION.items() if since > data["format_version"]}
    # Its author chooses the note and the formats.
    unchecked = {"note", "formats", *later}
    parts = [("", whole, data), *((f"{f['name']}.", again[f["name"]], f) for f in data["figures"])]
    for prefix, expected, found in parts:
        keys = (key for key in expected if key not in unchecked)
        for key in (key for key in keys if json.dumps(expected[key]) != json.dumps(found[key])):
            wanted = f"{prefix}{key} as the snapshot gives it: {quote(expected[key])}"
            yield Finding(
                "FIGURE_MISMATCH", str(folder / FIGURES), wanted, quote(found[key]), _AGAIN
            )


def _edits(figures: Path, page_path: Path) -> Iterator[Finding]:
    content, page = figures.read_bytes(), page_path.read_bytes()
    if hashlib.sha256(content).hexdigest().encode() not in page:
        expected, found = f"the {FIGURES} whose digest the page holds", "one of the two was edited"
        yield Finding("RESULT_EDITED", str(figures), expected, found, _AGAIN)
    elif page != (made := _page(content)):
        pairs = zip([*made.splitlines(True), b""], [*page.splitlines(True), b""], strict=False)
        line, (ours, theirs) = next(item for item in enumerate(pairs, 1) if len(set(item[1])) > 1)
        expected, found = (quote(text.decode(errors="replace").lstrip()) for text in (ours, theirs))
        yield Finding("RESULT_EDITED", str(page_path), expected, found, _AGAIN, line)
