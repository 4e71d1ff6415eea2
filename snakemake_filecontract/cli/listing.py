"""`filecontract list`: the snapshots under a root."""

import argparse
from dataclasses import replace
from pathlib import Path

from snakemake_filecontract.cli.command import Command, Outcome, aligned
from snakemake_filecontract.findings import listed


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "root", nargs="?", type=Path, default="publish", metavar="ROOT", help="default: publish"
    )


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract.snapshot.listing import snapshots_under
    from snakemake_filecontract.snapshot.verify import SHORT_DIGEST

    snapshots, faults = snapshots_under(arguments.root)
    rows = [
        (
            s.run_id,
            s.version,
            s.published_at or "",
            f"{s.samples:,}",
            s.digest[:SHORT_DIGEST],
            f"holds withdrawn: {listed(s.withdrawn)}" if s.withdrawn else "",
        )
        for s in snapshots
    ]
    header = "run id", "version", "published", "samples", "digest", ""
    return Outcome(
        {"snapshots": list(map(vars, snapshots))},
        aligned([header, *rows]) if rows else [f"No snapshot under {arguments.root}."],
        [replace(fault, severity="warning") for fault in faults],
    )


COMMAND = Command(
    "list",
    "List the snapshots under a root, oldest first. It does not verify them.",
    {"publish": "run ids, versions and digests"},
    _add_arguments,
    _run,
)
