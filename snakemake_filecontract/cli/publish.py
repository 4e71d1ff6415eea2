"""`filecontract publish`: a snapshot from results that exist, without Snakemake."""

import argparse
from pathlib import Path

from snakemake_filecontract.cli.command import Command, Outcome
from snakemake_filecontract.cli.verify import caveats, lineage_fields
from snakemake_filecontract.findings import counted


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", type=Path, metavar="CONFIG", help="the workflow's configuration")


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract import api
    from snakemake_filecontract.release.config import Config
    from snakemake_filecontract.tables import extra

    config = Config.read(arguments.config)
    if config.layers.tables:
        extra.tune_own_process()
    publication = api.publish(config)
    snapshot = publication.snapshot
    verb = "Published" if publication.is_new else "Already published, with the same content:"
    lines = [f"{verb} {snapshot.path} ({counted(len(snapshot.files), 'file')})"]
    lines += caveats(snapshot.description) if snapshot.description else ()
    data = snapshot.summary() | lineage_fields(snapshot.description)
    return Outcome(data | {"new": publication.is_new}, lines, publication.warnings)


COMMAND = Command(
    "publish",
    "Discover, then publish the results that exist as a snapshot. It runs no job.",
    {"config.yaml": "by its `filecontract` section"},
    _add_arguments,
    _run,
)
