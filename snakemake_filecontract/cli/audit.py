"""`filecontract audit`: the experiments on the specimen, or a trace of this folder's workflow."""

import argparse
from pathlib import Path

from snakemake_filecontract.cli.command import Command, Outcome, UsageError


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--trace", action="store_true", help="audit this folder's workflow, not the specimen")
    add("--mutation", metavar="NAME", help="take a cause out of the specimen, to see a FAIL")
    add("--bundle", type=Path, metavar="DIR", help="default: artifacts/audit/file-contracts")
    add("snakemake", nargs="*", metavar="-- SNAKEMAKE_ARGS", help="for the traced run")


def _run(arguments: argparse.Namespace) -> Outcome:
    return _trace(arguments) if arguments.trace else _specimen(arguments)


def _specimen(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract.audit.bundle import audit
    from snakemake_filecontract.release.config import Config

    passed = argparse.ArgumentParser(prog="filecontract audit --", add_help=False)
    passed.add_argument("--config", "-C", nargs="*", action="extend", default=[])
    passed.add_argument("--cores", "-c", "--jobs", "-j")
    known, others = passed.parse_known_args(arguments.snakemake)
    config = dict(word.partition("=")[::2] for word in known.config)
    mutation = config.pop("mutation", arguments.mutation)
    if others or config:
        words = " ".join((*others, *config))
        raise UsageError(f"the specimen takes only --config mutation=NAME; {words} needs --trace")
    bundle = arguments.bundle or Config.parse({}).audit
    done = audit(bundle, mutation)
    data = {key: done.report[key] for key in ("tested", "result", "mutation", "findings")}
    return Outcome(data | {"bundle": str(bundle)}, done.lines(bundle), done.failures)


def _trace(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract.audit.trace.discrepancies import condensed
    from snakemake_filecontract.audit.trace.report import trace

    if arguments.mutation or arguments.bundle:
        raise UsageError("--mutation and --bundle are for the specimen, not for --trace")
    done = trace(arguments.snakemake)
    return Outcome(done.to_json(), list(done.lines()), condensed(done.found))


COMMAND = Command(
    "audit",
    "Test your workflow's rules with --trace. Without it, only a built-in specimen is tested.",
    {
        "--trace": "compare what each job opens with what it declares",
        "--trace -- results/a.txt --cores 4": "with a target and other Snakemake arguments",
        "": "experiments on the specimen; says nothing of your workflow",
        "--mutation undeclare-registry": "see the audit fail",
    },
    _add_arguments,
    _run,
)
