"""Promoting files that no running job writes: stored by hand, accepted, or restored."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.lineage.record import JobRecord
from snakemake_filecontract.promotion.job import Job, Options, Output, Run
from snakemake_filecontract.promotion.layout import Layout
from snakemake_filecontract.promotion.lifecycle import Attempt, Ending
from snakemake_filecontract.promotion.record import State
from snakemake_filecontract.promotion.transaction import Transaction


def promote_files(
    run: Run,
    rule: str,
    outputs: Sequence[Output],
    supply: Callable[[Transaction], None],
    lineage: JobRecord | None = None,
    before_promotion: Callable[[], None] = lambda: None,
    before_commit: Callable[[], None] = lambda: None,
    state_if_stopped: State = State.FAILED,
) -> Ending:
    """`supply` puts a file at each `transaction.candidate(output)`. Raises Refusal."""
    wildcards = lineage.method.wildcards if lineage else {}
    attempt = Attempt(run, Job(rule, tuple(outputs), wildcards))
    attempt.lineage = lineage
    try:
        stage = attempt.start(keep_quarantine=True)
        supply(attempt.transaction)
        attempt.check()
        before_promotion()
        attempt.promote()
        before_commit()
        return replace(attempt.commit(set()), findings=[*stage.warnings, *attempt.warnings])
    except Refusal as refusal:
        attempt.fail(State.REFUSED, refusal.findings)
        raise
    except BaseException:
        attempt.fail(state_if_stopped)
        raise
    finally:
        run.ledger.close(compact=False)


def draft_path(layout: Layout) -> Path:
    """Where a user of the storage interface writes: beside the scratch, which promotion removes."""
    return layout.primary.with_suffix(".draft") / Path(layout.outputs[0]).name


def drop_draft(layout: Layout) -> None:
    durable.remove(draft_path(layout).parent)


def promote_draft(layout: Layout, draft: Path) -> None:
    (name,) = layout.outputs
    run = Run(layout.workdir, Options(), Contract.find(layout.workdir))
    # A copy: the interface wants the draft to stay, and a write through a link would reach both.
    supply = lambda transaction: durable.copy(draft, transaction.candidate(name))  # noqa: E731
    promote_files(run, "", [Output(name, draft.is_dir())], supply)
