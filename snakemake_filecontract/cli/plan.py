"""`filecontract plan`: what a run would do, and why."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from snakemake_filecontract.cli.command import Command, Outcome, aligned
from snakemake_filecontract.cli.terminal import cut, wrapped

if TYPE_CHECKING:
    from snakemake_filecontract.lineage.plan import Planned

_ACTIONS = ("run", "maybe", "skip")


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="list every job, with all its reasons")
    parser.add_argument(
        "snakemake", nargs="*", metavar="-- SNAKEMAKE_ARGS", help="those of the run"
    )


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract.host.asking import ask
    from snakemake_filecontract.lineage.plan import summary

    jobs, left = ask("plan", arguments.snakemake)
    lines = [*(_each(jobs) if arguments.all else _by_rule(jobs)), ""] if jobs else []
    lines += wrapped(f"{summary(jobs).capitalize()}." if jobs else "Nothing to be done.")
    lines += (line for text in left for line in wrapped(text, "", "  "))
    return Outcome({"jobs": [job._asdict() for job in jobs], "left": left}, lines)


def _by_rule(jobs: Sequence["Planned"]) -> Iterator[str]:
    from snakemake_filecontract.lineage.plan import duration

    groups = defaultdict(list)
    for job in jobs:
        groups[job.rule, job.action].append(job)
    rows = [("RULE", "ACTION", "JOBS", "LAST TIME", "WHY")]
    for (rule, action), own in sorted(groups.items(), key=lambda item: _ACTIONS.index(item[0][1])):
        reasons = Counter(job.reasons[0] for job in own)
        why = reasons.most_common(1)[0][0] + ", and others" * (len(reasons) > 1)
        known = [job.seconds for job in own if job.seconds is not None]
        rows.append((rule, action, f"{len(own):,}", duration(sum(known)) if known else "", why))
    return map(cut, aligned(rows))


def _each(jobs: Sequence["Planned"]) -> Iterator[str]:
    for job in jobs:
        yield from wrapped(f"{job.action}: {', '.join(job.outputs)} (rule {job.rule})", "", "    ")
        yield from (line for text in job.reasons for line in wrapped(text, "  - ", "    "))


COMMAND = Command(
    "plan",
    "Say which jobs a run would make, skip, or make only if an earlier job gives other bytes.",
    {"": "changes nothing", "-- results/a.tsv --config top=5": "with Snakemake's arguments"},
    _add_arguments,
    _run,
)
