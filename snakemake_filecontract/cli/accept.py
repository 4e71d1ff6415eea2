"""`filecontract accept`: using what a job has made, without running it again."""

import argparse
from pathlib import Path

from snakemake_filecontract.cli.command import Command, Outcome
from snakemake_filecontract.cli.restore import add_database_url, for_each_job


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="an output, by its final path")
    parser.add_argument(
        "--force", action="store_true", help="skip the checks, and take a failed job's candidates"
    )
    parser.add_argument(
        "--kept",
        action="store_true",
        help="declare a pending job's previous outputs good, and delete its candidates",
    )
    add_database_url(parser)


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract.host.metadata_writer import MetadataWriter
    from snakemake_filecontract.promotion.accepting import accept

    workdir, force, kept = Path.cwd(), arguments.force, arguments.kept
    snakemake = MetadataWriter(workdir, arguments.url)
    return for_each_job(arguments.paths, lambda path: accept(workdir, path, snakemake, force, kept))


COMMAND = Command(
    "accept",
    "Check a refused candidate again and promote it, or record that an output was edited by hand.",
    {
        "results/a.tsv": "after the contract was corrected",
        "results/a.tsv --force": "without the checks",
        "results/a.tsv --kept": "go on with the output that a failed job left in place",
    },
    _add_arguments,
    _run,
)
