"""`filecontract verify-report`: does each figure still follow from the snapshot?"""

import argparse
from pathlib import Path

from snakemake_filecontract.cli.command import Command, Outcome
from snakemake_filecontract.findings import counted


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("report", type=Path, metavar="DIR", help="the folder with report.html")
    parser.add_argument("--snapshot", type=Path, metavar="DIR", help="where it lies, if it moved")
    parser.add_argument("--page", type=Path, metavar="FILE", help="a copy that was sent out")


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract.tables import extra

    extra.require()
    from snakemake_filecontract.tables.figures.report import verify_report

    folder, page = arguments.report, arguments.page
    if folder.is_file():
        folder, page = folder.parent, page or (None if folder.suffix == ".json" else folder)
    data = verify_report(folder, arguments.snapshot, page)
    figures = len(data["figures"])
    line = (
        f"{page or folder} verifies: {counted(figures, 'figure')} recomputed "
        f"from run {data['run_id']}, version {data['version']}."
    )
    return Outcome(
        {"run_id": data["run_id"], "version": data["version"], "figures": figures}, [line]
    )


COMMAND = Command(
    "verify-report",
    "Verify a report: its snapshot, every figure, and that neither file was edited.",
    {"reports/r1": "recomputes every figure", "reports/r1 --page sent.html": "any edition"},
    _add_arguments,
    _run,
)
