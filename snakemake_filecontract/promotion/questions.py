"""Lineage together with what only promotion knows: which jobs are pending."""

import os
from pathlib import Path

from snakemake_filecontract.lineage.tracing import Tracer
from snakemake_filecontract.promotion import recovery
from snakemake_filecontract.promotion.pending import Scratches
from snakemake_filecontract.promotion.record import State


def may_still_run(workdir: Path, output: str) -> bool:
    """Whether an earlier run's job, on a cluster or in its queue, may yet replace an output."""
    found = Scratches(workdir).job_of(output)
    return found is None or found.state in (State.PENDING, State.RUNNING) or found.is_abandoned


def tracer_of(workdir: Path) -> Tracer:
    """It looks for scratch only beside the files that it is asked about."""
    folders: dict[str, dict[str, str]] = {}

    def pending(name: str) -> str | None:
        if (folder := os.path.dirname(name)) not in folders:
            names = recovery.scratch_names(workdir / folder)
            jobs = (recovery.load(workdir, workdir / folder / scratch) for scratch in names)
            folders[folder] = {
                tracer.store.name(output): str(job.state)
                for job in jobs
                if job and not job.state.is_current
                for output in job.layout.outputs
            }
        return folders[folder].get(name)

    tracer = Tracer(workdir, pending)
    return tracer
