"""`filecontract parity`: do independent implementations read what the sources say?"""

import argparse
import os
from pathlib import Path

from snakemake_filecontract.cli.command import Command, Outcome, aligned, positive
from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.reading.options import InvalidOption


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("snapshot", type=Path, metavar="DIR", help="the folder with the run id")
    add("--projection", required=True, metavar="NAME", help="or a whole canonical table")
    add(
        "--implementation",
        action="append",
        dest="implementations",
        metavar="NAME",
        help="duckdb, polars or NAME=COMMAND; give two or more; default: the first two",
    )
    add("--repetitions", type=positive, metavar="N", help="how often each is timed; default: 1")
    add("--timeout", type=positive, metavar="SECONDS", help="for each run; default: 3600")
    add("--output", type=Path, metavar="FILE", help="default: under artifacts/parity/RUN_ID")


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract.release.config import parity_result
    from snakemake_filecontract.tables import extra

    extra.require()
    from snakemake_filecontract.tables.parity.options import ParityOptions
    from snakemake_filecontract.tables.parity.result import parity

    keys = ("implementations", "repetitions", "timeout")
    try:
        options = ParityOptions.parse({k: value for k in keys if (value := getattr(arguments, k))})
    except InvalidOption as error:
        finding = Finding("BAD_OPTION", "implementation", error.expected, error.found, error.remedy)
        raise Refusal(finding) from None
    run_id, name = os.path.basename(os.path.abspath(arguments.snapshot)), arguments.projection
    output = arguments.output or parity_result(Path("artifacts", "parity", run_id), name)
    outcome = parity(arguments.snapshot, name, options, output)
    data = outcome.data
    rows = [("gate", gate["name"], gate["result"], "") for gate in data["gates"]]
    for entry in data["implementations"]:
        label = f"{entry['name']} {entry.get('version') or ''}"
        seconds = f"{min(entry['seconds']):.2f} s" if entry.get("seconds") else ""
        rows.append(("implementation", label, entry["result"], seconds))
    lines = [*aligned(rows), f"{data['result']}: projection {name} of {arguments.snapshot}"]
    if data["rows"] is not None:
        lines[-1] += f", version {data['version']}, {data['rows']:,} rows against the oracle"
        lines.append(f"The result is in {output}")
    return Outcome(data, lines, outcome.findings)


COMMAND = Command(
    "parity",
    "Compare implementations, row by row, with an oracle that reads a snapshot's sources.",
    {
        "publish/r1 --projection seo": "with DuckDB and Polars",
        "DIR --projection seo --implementation polars --implementation a=./a.pl": "with yours",
    },
    _add_arguments,
    _run,
)
