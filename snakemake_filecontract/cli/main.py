"""The `filecontract` command: one parser, one way to print, one way to fail."""

import argparse
import io
import json
import os
import sys
from collections.abc import Sequence

from snakemake_filecontract import __version__
from snakemake_filecontract.cli import (
    accept,
    adopt,
    audit,
    check,
    diff,
    discover,
    doctor,
    history,
    init,
    listing,
    parity,
    plan,
    publish,
    recover,
    restore,
    schema,
    status,
    verify,
    verify_parity,
    verify_report,
    why,
)
from snakemake_filecontract.cli.command import Command, Outcome, UsageError, aligned
from snakemake_filecontract.findings import Refusal, from_os_error, printable, refuses, render

FORMAT_VERSION = 1
COMMANDS = [
    module.COMMAND
    for module in (
        *(init, check, status, plan, why, history, restore, accept, adopt),
        *(recover, discover, publish, verify, diff, listing),
        *(parity, verify_parity, verify_report, audit, doctor, schema),
    )
]
_EXIT_CODES = "exit codes: 0 fine, 1 refused, 2 wrong usage"


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A terminal may know ASCII alone.
    arguments = _parser().parse_args(argv)
    try:
        outcome = _run(arguments)
        _print(outcome, arguments.json)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Or Python reports the closed pipe once more, when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return int(refuses(outcome.findings))


def _run(arguments: argparse.Namespace) -> Outcome:
    command: Command = arguments.command
    try:
        if arguments.directory:
            os.chdir(arguments.directory)
        return command.run(arguments)
    except UsageError as error:
        parser: argparse.ArgumentParser = arguments.parser
        parser.error(str(error))
    except Refusal as refusal:
        return Outcome(findings=refusal.findings)
    except OSError as error:
        return Outcome(findings=[from_os_error(error, ".")])


def _print(outcome: Outcome, as_json: bool) -> None:
    if outcome.findings:
        print(render(outcome.findings), file=sys.stderr)
    if as_json:
        common = {
            "format_version": FORMAT_VERSION,
            "ok": not refuses(outcome.findings),
            "findings": [finding.to_json() for finding in outcome.findings],
        }
        print(json.dumps({**common, **outcome.data}, indent=2))
    else:
        for line in outcome.lines:
            print(printable(line))
    sys.stdout.flush()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="filecontract",
        description="Checked outputs for Snakemake. To guard a workflow, run\n"
        "  snakemake --storage-provider filecontract",
        epilog=_epilog([(c.name, *next(iter(c.examples.items()))) for c in COMMANDS]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"filecontract {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        subparser = subparsers.add_parser(
            command.name,
            help=command.summary,
            description=command.summary,
            epilog=_epilog([(command.name, *example) for example in command.examples.items()]),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.add_arguments(subparser)
        subparser.add_argument("--json", action="store_true", help="print one JSON object")
        subparser.add_argument("-d", "--directory", metavar="DIR", help="work in this folder")
        subparser.set_defaults(command=command, parser=subparser)
    return parser


def _epilog(examples: Sequence[tuple[str, str, str]]) -> str:
    rows = [(f"  filecontract {name} {words}", f"# {effect}") for name, words, effect in examples]
    return "\n".join(("examples:", *aligned(rows), "", _EXIT_CODES))
