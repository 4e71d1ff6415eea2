"""`filecontract recover`: what the next run would do first, on request."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from snakemake_filecontract.cli import status
from snakemake_filecontract.cli.command import Command, Outcome
from snakemake_filecontract.findings import counted, from_os_error, sized
from snakemake_filecontract.host import locks
from snakemake_filecontract.host.metadata import recorded_end
from snakemake_filecontract.promotion import recovery
from snakemake_filecontract.promotion.journal import StillRunning, still_running
from snakemake_filecontract.promotion.journal_line import JobState
from snakemake_filecontract.promotion.layout import Layout
from snakemake_filecontract.promotion.overview import unfinished_to_json

_MOST_NAMED = 5


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    status.add_folders(parser)
    parser.add_argument(
        "--empty-quarantine",
        action="store_true",
        help="also delete the refused and partial candidates; their jobs stay pending",
    )


def _run(arguments: argparse.Namespace) -> Outcome:
    workdir = Path.cwd()
    lifted = locks.lift_locks_of_dead_runs(workdir)
    jobs: list[dict[str, Any]] = []
    running: list[Layout] = []
    recovered, freed = [], 0
    unfinished = recovery.unfinished_jobs(workdir, [workdir, *arguments.folders])
    findings = [*lifted.left, *locks.survivors(lifted.dead_runs, unfinished)]
    for found in unfinished:
        job = found
        try:
            # Also one that looks alive: only this asks the file server's clock, not this host's.
            if found.line.state.needs_undo:
                job = recovery.recover(found, partial(recorded_end, workdir))
            elif found.state is JobState.PROMOTED and found.line.submission == "local":
                recovery.forget(found.layout)
            if arguments.empty_quarantine and not job.live:
                size = sum(
                    candidate["bytes"] for candidate in unfinished_to_json(job)["quarantine"]
                )
                recovery.empty_quarantine(job)
                freed += size
        except StillRunning:
            job = recovery.Unfinished(found.layout, found.line, live=True)
        except OSError as error:
            findings.append(from_os_error(error, found.layout.primary))
        running += [job.layout] * job.live
        is_recovered = found.line.state.needs_undo and not job.line.state.needs_undo
        jobs.append(unfinished_to_json(job) | {"recovered": is_recovered})
        if jobs[-1]["recovered"]:
            recovered.append(jobs[-1])
    findings += (replace(still_running(one), severity="warning") for one in running[:_MOST_NAMED])
    pending = sum(job["pending"] for job in jobs)
    lines = [
        *(status.table(recovered) if recovered else ()),
        f"Recovered {counted(len(recovered), 'job')}; {pending:,} pending.",
    ]
    if running:
        lines.append(f"Left {counted(len(running), 'job')} alone that may be running.")
    if lifted.dead_runs:
        lines.append(f"Lifted Snakemake's lock of {counted(len(lifted.dead_runs), 'dead run')}.")
    if arguments.empty_quarantine:
        lines.append(f"Emptied the quarantine: {sized(freed)} freed.")
    return Outcome({"jobs": jobs, "freed_bytes": freed}, lines, findings)


COMMAND = Command(
    "recover",
    "Roll back interrupted jobs, so that their previous outputs are in place again.",
    {"": "running jobs are left alone", "--empty-quarantine": "and delete refused candidates"},
    _add_arguments,
    _run,
)
