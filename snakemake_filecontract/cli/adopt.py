"""`filecontract adopt`: records for the results that a project already has."""

import argparse
from collections import Counter

from snakemake_filecontract.cli.command import Command, Outcome, aligned
from snakemake_filecontract.findings import Finding, counted


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("snakemake", nargs="*", metavar="-- SNAKEMAKE_ARGS", help="those of a run")


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract.host.asking import ask
    from snakemake_filecontract.lineage.adoption import adopt

    workdir, up_to_date, products, outdated = ask("adopt", arguments.snakemake)
    jobs, errors = adopt(workdir, up_to_date, products)
    rules = Counter(job.rule for job in jobs)
    lines = aligned([(rule, counted(count, "job")) for rule, count in rules.items()])
    lines.append(f"Adopted {counted(len(jobs), 'job')}. They count as observed once they have run.")
    if outdated:
        lines.append(f"Left out {counted(outdated, 'job')} that Snakemake would run.")
    remedy = "Check the room and the rights in .snakemake."
    findings = [Finding("IO_ERROR", ".snakemake", "a stored record", e, remedy) for e in errors[:1]]
    data = [{"rule": job.rule, "outputs": [o.path for o in job.outputs]} for job in jobs]
    return Outcome({"jobs": data}, lines, findings)


COMMAND = Command(
    "adopt",
    "Record the existing results that Snakemake finds up to date, without running their jobs.",
    {
        "": "hashes their inputs and outputs once",
        "-- --configfile lab.yaml": "with Snakemake's arguments",
    },
    _add_arguments,
    _run,
)
