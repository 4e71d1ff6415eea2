"""`filecontract init`: a starter contract and the profiles. It overwrites nothing."""

import argparse
import os
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.bundled import bundled
from snakemake_filecontract.cli.command import Command, Outcome
from snakemake_filecontract.contract.entries import FILE_NAME

PROFILES = ("filecontract", "audit")
_STARTER = """\
# What this workflow's outputs must satisfy before they replace the previous ones.
# Without any entry, files are still checked by their extension for being whole.
version: 1
outputs:
#  - path: results/{sample}.tsv          # a Snakemake pattern; or `rule: name`
#    checks:
#      - table: {columns: {gene: string, count: integer}, key: [gene], min_rows: 1}
#      - max_shrink: {rows: 20%}
#  - path: mapped/{sample}.bam
#    checks:
#      - command: samtools quickcheck {path}
"""


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--user", action="store_true", help="put the profiles where Snakemake finds them anywhere"
    )


def _run(arguments: argparse.Namespace) -> Outcome:
    from platformdirs import user_config_path

    home = user_config_path("snakemake", "snakemake") if arguments.user else Path()
    contents = {Path(FILE_NAME): _STARTER.encode()}
    for profile in PROFILES:
        folder = bundled("workflow-profile") / profile
        contents |= {home / profile / file.name: file.read_bytes() for file in folder.iterdir()}
    kept = [str(path) for path in contents if os.path.lexists(path)]
    written = [str(path) for path in contents if str(path) not in kept]
    for name in written:
        durable.replace(Path(name), contents[Path(name)])
    lines = [
        *(f"Wrote {name}" for name in written),
        *(f"Kept {name}, which was there" for name in kept),
        "Run your workflow with: snakemake --cores 1 --profile filecontract",
        "Test its rules with: filecontract audit --trace",
        "See the audit's method on a built-in specimen with: snakemake --profile audit",
    ]
    return Outcome({"files": written, "kept": kept}, lines)


COMMAND = Command(
    "init",
    "Write a starter contract and the profiles. Nothing is overwritten.",
    {"": "for the workflow in this folder", "--user": "profiles for all your workflows"},
    _add_arguments,
    _run,
)
