"""`filecontract audit`: this folder's workflow by its records or a trace, or else the specimen."""

import argparse
from pathlib import Path

from snakemake_filecontract.cli.command import Command, Outcome, UsageError


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    way = parser.add_mutually_exclusive_group().add_argument
    way("--records", action="store_true", help="audit this folder's workflow by its real runs")
    way("--trace", action="store_true", help="audit it by running each job again under strace")
    add("--mutation", metavar="NAME", help="take a cause out of the specimen, to see a FAIL")
    add("--bundle", type=Path, metavar="DIR", help="default: artifacts/audit/file-contracts")
    add("snakemake", nargs="*", metavar="-- SNAKEMAKE_ARGS", help="for the traced run")


def _run(arguments: argparse.Namespace) -> Outcome:
    return _workflow(arguments) if arguments.records or arguments.trace else _specimen(arguments)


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


def _workflow(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract.audit.discrepancies import condensed
    from snakemake_filecontract.audit.records import audit_records
    from snakemake_filecontract.audit.trace.report import trace

    if arguments.mutation or arguments.bundle:
        raise UsageError("--mutation and --bundle are for the specimen, not for your workflow")
    if arguments.records:
        if arguments.snakemake:
            raise UsageError(
                f"--records runs nothing; {' '.join(arguments.snakemake)} needs --trace"
            )
        done = audit_records(Path.cwd())
        lines = list(done.lines("Read the records of"))
    else:
        done = trace(arguments.snakemake)
        lines = [*(line for rule in done.rules for line in rule.lines()), *done.lines("Traced")]
    return Outcome(done.to_json(), lines, condensed(done.found))


COMMAND = Command(
    "audit",
    "Test your workflow's rules with --records or --trace. Otherwise only a specimen is tested.",
    {
        "--records": "find what real runs read and wrote without declaring it",
        "--trace": "the same and more, from a run under strace",
        "--trace -- results/a.txt --cores 4": "with a target and other Snakemake arguments",
        "": "experiments on the specimen; says nothing of your workflow",
        "--mutation undeclare-registry": "see the audit fail",
    },
    _add_arguments,
    _run,
)
