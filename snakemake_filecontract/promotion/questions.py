"""Lineage together with what only promotion knows: which jobs are pending."""

from pathlib import Path

from snakemake_filecontract.lineage.tracing import Tracer
from snakemake_filecontract.promotion.pending import Scratches
from snakemake_filecontract.promotion.record import State


def may_still_run(workdir: Path, output: str) -> bool:
    """Whether an earlier run's job, on a cluster or in its queue, may yet replace an output."""
    found = Scratches(workdir).job_of(output)
    return found is None or found.state in (State.PENDING, State.RUNNING) or found.is_abandoned


def tracer_of(workdir: Path) -> Tracer:
    """It looks for scratch only beside the files that it is asked about."""
    scratches = Scratches(workdir)

    def pending(name: str) -> str | None:
        job = scratches.job_of(name)
        return str(job.state) if job and not job.state.is_current else None

    return Tracer(workdir, pending)
