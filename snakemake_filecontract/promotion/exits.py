"""What is made of a job's exit, before its outputs are checked."""

import os
from collections.abc import Iterator
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.findings import Finding
from snakemake_filecontract.lineage.job import Job
from snakemake_filecontract.observation import reader
from snakemake_filecontract.observation.seen import Expected, Observation
from snakemake_filecontract.promotion import room
from snakemake_filecontract.promotion.layout import normal
from snakemake_filecontract.promotion.placeholders import code_of, inputs_of
from snakemake_filecontract.promotion.placement import Misplacement, Placer
from snakemake_filecontract.promotion.run import Run
from snakemake_filecontract.promotion.transaction import Transaction


def observation(log: Path, job: Job, transaction: Transaction) -> Observation:
    shown = transaction.staged_paths
    expected = Expected(
        workdir=str(transaction.layout.workdir),
        inputs=(*inputs_of(job), *(declared.path for declared in job.inputs if declared.copy)),
        outputs={output.path: shown.get(output.path, output.path) for output in job.outputs},
        logs=job.logs_and_benchmark,
        script=job.script,
        params=code_of(job).params,
    )
    try:
        return reader.read(log, expected)
    except Exception as error:  # No fault in observing a job may cost its result.
        return Observation(unknown=(f"Its log could not be read: {error!r}",))
    finally:
        log.unlink(missing_ok=True)


def ran_out_of_room(transaction: Transaction, seen: Observation) -> bool:
    """Many tools ignore a write that fails, and exit with 0."""
    candidates = {
        path.parent: path for path in map(transaction.candidate, transaction.layout.roots)
    }
    return seen.ran_out_of_space or room.is_exhausted(candidates.values())


def races(run: Run, job: Job, seen: Observation) -> Iterator[Finding]:
    """Once for each rule."""
    for name in (normal(read.path, run.workdir) for read in seen.reads):
        is_new = name in run.declared.products and job.rule not in run.rules_warned
        if is_new and not run.contract.accepts_hidden_input(name, job.rule):
            run.rules_warned.add(job.rule)
            found = (
                "the job reads it. It is another job's output, so on a first build that is a race"
            )
            remedy = f"Add it to the inputs of rule {job.rule}."
            about = name, "a declared input", found, remedy
            yield Finding("HIDDEN_INPUT", *about, rule=job.rule, severity="warning")


def misplaced(
    job: Job, transaction: Transaction, placer: Placer, seen: Observation, has_failed: bool
) -> Misplacement | None:
    """What shows that a staged job should have run in place."""
    found, reached = None, set(seen.final_paths)
    direct = transaction.direct_writes()
    if has_failed:
        # One that wrote to the final path has not failed for lack of its outputs there.
        reached -= {os.path.normpath(move.final) for move in direct}
        return placer.reached_final_path(min(reached)) if reached else None
    if direct:
        is_adopted = transaction.adopt(direct)
        transaction.blame_the_job(() if is_adopted else direct)
        found = placer.written_directly(direct[0].entry.path, not is_adopted)
        reached -= {os.path.normpath(move.final) for move in direct}
    if reached and not (found and found.must_run_again):
        found = placer.reached_final_path(min(reached))
    for output in job.guarded:
        if output.is_touched and not os.path.lexists(path := transaction.candidate(output.path)):
            durable.make_folders(path if output.is_directory else path.parent)
            if not output.is_directory:
                durable.write(path, b"")
    return (transaction.is_staged and placer.misplaced_files(transaction)) or found
