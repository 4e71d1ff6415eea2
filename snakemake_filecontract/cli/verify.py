"""`filecontract verify`: every reason not to trust a snapshot."""

import argparse
from pathlib import Path

from snakemake_filecontract.cli.command import Command, Outcome
from snakemake_filecontract.findings import counted


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("snapshot", type=Path, metavar="DIR", help="the folder with the run id")
    parser.add_argument(
        "--digest", metavar="SHA256", help="require the very snapshot with this one"
    )


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract.snapshot.verify import verify

    result = verify(arguments.snapshot, digest=arguments.digest)
    lines = [f"{result.path} does not verify: {counted(len(result.findings), 'finding')}."]
    if result.ok and (description := result.description):
        lines = [
            f"{result.path} verifies: run {description.run_id}, version {description.version}, "
            f"{counted(len(description.published), 'sample')}, "
            f"{counted(len(result.files), 'file')}.",
            *(
                f"Excluded: {sample} ({reason})"
                for sample, reason in description.exclusions.items()
            ),
            *([f"Rejected: {counted(n, 'row')}"] if (n := len(description.rejected)) else ()),
            f"Digest: {result.digest}",
        ]
    return Outcome(result.summary(), lines, result.findings)


COMMAND = Command(
    "verify",
    "Verify a snapshot: every byte, and that published = accepted = complete.",
    {"publish/r1": "the run id is always explicit"},
    _add_arguments,
    _run,
)
