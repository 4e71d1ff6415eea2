"""`filecontract diff`: which samples and files differ between two snapshots."""

import argparse
from dataclasses import asdict
from pathlib import Path

from snakemake_filecontract.cli.command import Command, Outcome, aligned


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", type=Path, metavar="A")
    parser.add_argument("second", type=Path, metavar="B")


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract import api

    data = asdict(api.diff(arguments.first, arguments.second))
    rows = [
        (kind, subject[:-1], name)
        for subject in ("samples", "files")
        for kind, names in data[subject].items()
        for name in names
    ]
    lines = []
    for (_, subject, name), line in zip(rows, aligned(rows), strict=True):
        reasons = data["reasons"].get(name, ()) if subject == "file" else ()
        lines += [line, *(f"    {reason}" for reason in reasons)]
    return Outcome(data | {"same": not rows}, lines or ["The same samples and files."])


COMMAND = Command(
    "diff",
    "Verify two snapshots, and say which samples and files differ, and why.",
    {"publish/r1 publish/r2": "what the correction changed"},
    _add_arguments,
    _run,
)
