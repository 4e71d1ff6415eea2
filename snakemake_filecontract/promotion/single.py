"""Promoting one path outside any job, for users of the storage interface."""

from contextlib import closing
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.checks.base import Candidate
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.contract.validation import validate
from snakemake_filecontract.findings import Refusal, refuses
from snakemake_filecontract.promotion.layout import Layout
from snakemake_filecontract.promotion.record import Placement, State
from snakemake_filecontract.promotion.transaction import Transaction


def draft_path(layout: Layout) -> Path:
    """Where the caller writes. It lies beside the job's scratch, which promotion removes."""
    return layout.primary.with_suffix(".draft") / Path(layout.outputs[0]).name


def drop_draft(layout: Layout) -> None:
    durable.remove(draft_path(layout).parent)


def promote_draft(layout: Layout, draft: Path) -> None:
    """Check the draft and promote it. The interface wants it to exist afterwards as well."""
    (name,) = layout.outputs
    contract = Contract.find(layout.workdir)
    with closing(Transaction.open(layout, rule="")) as transaction:
        try:
            transaction.begin(Placement.STAGED, "stored through the storage interface")
            path = transaction.candidate(name)
            durable.rename(draft, path)
            candidate = Candidate(path, name, layout.workdir, transaction.previous(name))
            if refuses(findings := validate(candidate, contract, contract.terms(name))):
                raise Refusal(*findings)
            # A copy, since a later write through a link would change the promoted file.
            durable.copy(path, draft)
            transaction.seal()
            transaction.promote()
            transaction.commit()
        except Refusal as refusal:
            transaction.roll_back(State.REFUSED, refusal.findings)
            raise
        except BaseException:
            transaction.roll_back(State.FAILED)
            raise
        transaction.clean_up()
