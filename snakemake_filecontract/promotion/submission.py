"""A job that another process runs. Whoever submits it believes its journal, not the cluster."""

import time
from collections.abc import Sequence
from contextlib import closing, suppress

from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.promotion import liveness, recovery
from snakemake_filecontract.promotion.journal import StillRunning, read_line
from snakemake_filecontract.promotion.journal_line import JobState, JournalLine
from snakemake_filecontract.promotion.layout import Layout
from snakemake_filecontract.promotion.moves import access_to_outputs
from snakemake_filecontract.promotion.run import Run
from snakemake_filecontract.promotion.transaction import Transaction

_POLL_SECONDS = 0.2
# The cluster has said that the job is over, so a few missed heartbeats confirm it.
_SILENCE = 5 * liveness.HEARTBEAT_SECONDS


def submit(run: Run, layout: Layout, rule: str, is_detached: bool) -> None:
    """Make the job pending before it leaves. A living attempt has done that already."""
    with suppress(StillRunning), closing(Transaction.open(layout, rule)) as transaction:
        submission = "detached" if is_detached else "watched"
        facts = {"run": run.options.run_id, "access": access_to_outputs(layout)}
        transaction.set_state(JobState.PENDING, submission=submission, findings=(), **facts)


def has_succeeded(layout: Layout) -> bool:
    line = read_line(layout)
    return line is None or line.state.has_succeeded


def require_success(run: Run, layout: Layout, rule: str) -> None:
    """For a job that the cluster reports as successful."""
    deadline = time.monotonic() + run.options.latency_wait
    while (line := read_line(layout)) and not line.state.has_succeeded:
        if time.monotonic() >= deadline:
            expected = "a job that is reported as successful has promoted its outputs"
            found = f"its journal says {line.state}"
            remedy = "See the cluster's log; on a slow filesystem, raise --latency-wait."
            path = layout.outputs[0]
            raise Refusal(Finding("JOB_DID_NOT_FINISH", path, expected, found, remedy, rule=rule))
        time.sleep(_POLL_SECONDS)


def collect(run: Run, layout: Layout) -> JournalLine | None:
    line = read_line(layout)
    if line and line.state is JobState.PROMOTED:
        with suppress(OSError, StillRunning):  # The record says done; the next run clears it.
            recovery.forget(layout, run.options.latency_wait, run.versions)
    return line


def roll_back(
    run: Run, layout: Layout, rule: str, findings: Sequence[Finding], is_rejected: bool
) -> JournalLine | None:
    """`findings` are the submitter's own."""
    wait = max(run.options.latency_wait, _POLL_SECONDS)
    with closing(Transaction.open(layout, rule, wait, _SILENCE)) as transaction:
        line = transaction.line
        if line.state.has_succeeded and not is_rejected:
            return None
        if line.state.has_succeeded or (findings and not line.findings):
            transaction.roll_back(JobState.FAILED, findings)
        return transaction.line
