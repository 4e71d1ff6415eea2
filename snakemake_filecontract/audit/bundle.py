"""The specimen audit as a whole: fresh copies in, one bundle out."""

import csv
import io
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from snakemake_filecontract import __version__, durable, pages, stored
from snakemake_filecontract.audit.claims import CLAIMS, NOT_PROVEN
from snakemake_filecontract.audit.evidence import perform
from snakemake_filecontract.audit.experiments import EXPERIMENTS, Experiment
from snakemake_filecontract.audit.mutations import mutation_named
from snakemake_filecontract.audit.review import Judgement, graphs, review
from snakemake_filecontract.bundled import SPECIMEN, specimen_files
from snakemake_filecontract.findings import Finding, Refusal, listed

FORMAT_VERSION = 1
TESTED = "Tested: the specimen that comes with filecontract. Your workflow was not read or run."
NEXT = "To test the rules of your own workflow: filecontract audit --trace"
ROUTE = {
    "route.txt": "this page",
    "summary.tsv": "each finding, with its result and its decision",
    "specimen/Snakefile": "the rules that were run; copy the folder to try them",
    "report.json": "each decision with its checks and its ledger; report.html shows the same",
    "evidence/": "the raw commands, exit codes, output and file contents",
}
_MEMBERS = ("route.txt", "specimen", "evidence", "report.html", "report.json", "summary.tsv")
_COLUMNS = ("finding", "result", "decision", "rule", "claim", "observation", "evidence")


@dataclass(frozen=True)
class Audit:
    report: dict[str, Any]
    failures: list[Finding]

    def lines(self, bundle: Path) -> list[str]:
        """What was tested comes first, so that nobody takes a PASS for one of their own."""
        header = _COLUMNS[:3]
        rows = [header, *(tuple(f[key] for key in header) for f in self.report["findings"])]
        width = max(len(row[0]) for row in rows)
        table = (f"{name:{width}}  {result:6}  {decision}" for name, result, decision in rows)
        return [TESTED, "", *table, "", f"Start with {bundle / 'route.txt'}", NEXT]


def fresh_specimen(folder: Path, mutation: str | None = None) -> Path:
    for name in specimen_files():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        durable.copy_content(SPECIMEN / name, folder / name)
    if mutation is not None:
        mutation_named(mutation).apply(folder)
    return folder


def audit(bundle: Path, mutation: str | None = None) -> Audit:
    """The bundle is written whatever the verdicts are."""
    if mutation is not None:
        mutation_named(mutation)
    _require_ours(bundle)
    durable.make_folders(bundle)
    with tempfile.TemporaryDirectory(prefix=".filecontract-audit-", dir=bundle) as name:
        scratch = Path(name).absolute()
        specimen, evidence = fresh_specimen(scratch / "specimen", mutation), scratch / "evidence"

        def run(experiment: Experiment) -> None:
            perform(experiment, specimen, scratch / "copies" / experiment.name, evidence)

        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
            list(pool.map(run, EXPERIMENTS.values()))
        verdicts = [review(claim, evidence) for claim in CLAIMS]
        report = _report(verdicts, evidence, mutation)
        _write(scratch, report)
        # The summary goes first and comes last, so that it never stands beside other evidence.
        for member in reversed(_MEMBERS[1:]):
            durable.remove(bundle / member)
        for member in _MEMBERS:
            durable.rename(scratch / member, bundle / member)
    return Audit(report, [finding for verdict in verdicts for finding in verdict.failures(bundle)])


def _require_ours(bundle: Path) -> None:
    taken = [member for member in _MEMBERS if os.path.lexists(bundle / member)]
    route = bundle / "route.txt"
    if taken and not (route.is_file() and route.read_bytes().startswith(b"The filecontract audit")):
        expected, remedy = "a folder for the audit alone", "Choose another `audit: dir`."
        found = f"{listed(taken)}, which no audit wrote"
        raise Refusal(Finding("FOLDER_TAKEN", str(bundle), expected, found, remedy))


def _report(verdicts: list[Judgement], evidence: Path, mutation: str | None) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "tested": "specimen",
        "result": "PASS" if all(verdict.result == "PASS" for verdict in verdicts) else "FAIL",
        "mutation": mutation,
        "versions": {"snakemake": version("snakemake"), "filecontract": __version__},
        "findings": [verdict.to_json() for verdict in verdicts],
        "graphs": graphs(evidence),
        "not_proven": list(NOT_PROVEN),
    }


def _write(folder: Path, report: dict[str, Any]) -> None:
    summary = io.StringIO()
    writer = csv.DictWriter(
        summary, _COLUMNS, extrasaction="ignore", delimiter="\t", lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows(finding | finding["ledger"] for finding in report["findings"])
    files = {
        "route.txt": pages.render("route.txt", route=ROUTE, next_step=NEXT, **report),
        "summary.tsv": summary.getvalue().encode(),
        "report.json": stored.to_bytes(report),
        "report.html": pages.render("audit.html", statement=TESTED, **report),
    }
    for name, data in files.items():
        durable.write(folder / name, data)
