"""Promoting files that no running job writes: kept versions, candidates, and drafts."""

import os
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.lineage.job import Job, Output
from snakemake_filecontract.lineage.record import Arrival, Record
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.promotion.journal_line import JobState
from snakemake_filecontract.promotion.layout import Layout
from snakemake_filecontract.promotion.lifecycle import Attempt, Ending
from snakemake_filecontract.promotion.moves import stage_folder
from snakemake_filecontract.promotion.run import Options, Run
from snakemake_filecontract.promotion.transaction import Transaction


def promote_files(
    run: Run,
    job: Job,
    supply: Callable[[Transaction], None],
    record: Record | None = None,
    before_promotion: Callable[[], None] = lambda: None,
    is_draft: bool = False,
) -> Ending:
    """`supply` puts a file at each `transaction.candidate(output)`. Raises Refusal.

    Unless they are drafts, the files come from where they also stay. So if this fails or is killed,
    all is as before, and it can be repeated.
    """
    attempt = Attempt(run, job)
    try:
        supply(attempt.start_without_job(record, leaves_no_trace=not is_draft))
        attempt.check()
        before_promotion()
        attempt.promote()
        for output in job.outputs:
            final = attempt.layout.final(output.path)
            (durable.remove if output.is_placeholder else touch)(final)
        if record:
            touch_indexes(record, run.store)
        return replace(attempt.commit(set()), findings=attempt.warnings)
    except Refusal as refusal:
        attempt.fail(JobState.REFUSED, refusal.findings)
        raise
    except BaseException:
        attempt.fail(JobState.FAILED)
        raise


def touch(path: Path) -> None:
    """As if its job had just run, so that Snakemake finds outdated what was made from another
    version. After a checkpoint, those are the files in a folder."""
    if durable.is_folder(path):
        for name, _ in durable.statuses(path):
            os.utime(f"{path}{name}", follow_symlinks=False)
        path /= ".snakemake_timestamp"
        if not path.exists():
            durable.write(path, b"")
    os.utime(path, follow_symlinks=False)


def touch_indexes(record: Record, store: Store) -> None:
    """After their outputs, since tools distrust an index that is older than its file."""
    for made in record.outputs:
        if not made.is_declared and os.path.isfile(path := store.absolute(made.path)):
            os.utime(path, follow_symlinks=False)


def spelled_outputs(record: Record, store: Store) -> dict[str, str]:
    """Each declared one by its name, as the workflow spells it. An absolute path moves with the
    project."""
    spelled = {store.name(output.path): output.path for output in record.job.outputs}

    def after_a_move(name: str) -> str:
        has_moved = any(os.path.isabs(path) and path.endswith(f"/{name}") for path in spelled)
        return store.absolute(name) if has_moved else name

    names = [made.path for made in record.outputs if made.is_declared]
    return {name: spelled.get(name) or after_a_move(name) for name in names}


def bring_back(
    run: Run,
    record: Record,
    sources: Mapping[str, Path],
    finished: Mapping[str, float | None],
    before_promotion: Callable[[], None] = lambda: None,
) -> Ending:
    """An output that is no link and has no source will be absent. Raises Refusal.

    `finished` has the time that Snakemake's metadata gives each output that is there now.
    """
    store, spelled = run.store, spelled_outputs(record, run.store)
    restored = tuple(made._replace(event=made.event or Arrival.RESTORED) for made in record.outputs)

    def supply(transaction: Transaction) -> None:
        layout = transaction.layout
        folders = {store.name(layout.place(folder)): folder for folder in layout.folders}
        for made in sorted(restored):
            if made.is_declared:
                candidate = transaction.candidate(spelled[made.path])
            elif (folder := folders.get(os.path.dirname(made.path) or os.curdir)) is None:
                continue
            elif made.path not in sources:
                transaction.remove_beside(folder, os.path.basename(made.path))
                continue
            else:
                stage = stage_folder(layout, transaction.line, folder)
                candidate = stage / os.path.basename(made.path)
            if os.path.lexists(candidate):
                continue  # It came with the folder that holds it.
            if made.link:
                durable.symlink(made.link, candidate)
            elif made.path in sources:
                durable.link_or_copy(sources[made.path], candidate)
            else:
                durable.write(candidate, b"")  # It displaces the other version's, and then goes.

    outputs = tuple(
        Output(
            spelled[made.path],
            is_directory=made.path in sources and sources[made.path].is_dir(),
            is_placeholder=made.path not in sources and not made.link,
            finished_at=finished.get(spelled[made.path]),
        )
        for made in restored
        if made.is_declared
    )
    # These bytes were promoted once. Today's contract has no say in their return.
    job = Job(record.job.rule, outputs, options={"checks": "skip"})
    ending = promote_files(run, job, supply, record._replace(outputs=restored), before_promotion)
    for name, source in sources.items():
        if source != Path(store.absolute(name)):
            durable.remove(source)  # Or an edit of the output would reach it, as a hard link.
    return ending


def draft_path(layout: Layout) -> Path:
    """Where a user of the storage interface writes: beside the scratch, which promotion removes."""
    return layout.scratches[0].with_suffix(".draft") / Path(layout.outputs[0]).name


def drop_draft(layout: Layout) -> None:
    durable.remove(draft_path(layout).parent)


def promote_draft(layout: Layout, draft: Path) -> None:
    (name,) = layout.outputs

    def supply(transaction: Transaction) -> None:
        # The interface wants the draft to stay, and a write through a link would reach both.
        durable.copy(draft, transaction.candidate(name))

    with closing(Run(layout.workdir, Options(), Contract.find(layout.workdir))) as run:
        promote_files(run, Job("", (Output(name, draft.is_dir()),)), supply, is_draft=True)
