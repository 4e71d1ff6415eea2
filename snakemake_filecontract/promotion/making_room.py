"""Where a job's old and new outputs do not fit together: history and quarantine give way first."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.lineage.assess import assess
from snakemake_filecontract.lineage.job import Job
from snakemake_filecontract.lineage.origins import Origins
from snakemake_filecontract.lineage.present import Present
from snakemake_filecontract.lineage.verdict import Kind
from snakemake_filecontract.promotion import recovery, room
from snakemake_filecontract.promotion.layout import Layout
from snakemake_filecontract.promotion.run import Run
from snakemake_filecontract.promotion.transaction import Transaction


def before_job(run: Run, job: Job, layout: Layout) -> list[Finding]:
    """Raises Refusal if it is certain to find no room. Gives warnings."""
    shortages = room.shortages(layout)
    for give_way in (_free_history, _empty_quarantines):
        if sum(give_way(run, shortage.folder) for shortage in shortages):
            shortages = room.shortages(layout)
    if not shortages:
        return []
    fault = room.foreseen(layout.outputs[0], job.rule, shortages[0])
    if run.options.no_room == "replace":
        return _delete_previous(job, layout, replace(fault, found=fault.found.partition(";")[0]))
    if _would_repeat_itself(run, job):
        raise Refusal(fault)
    return []  # Its outputs may be smaller this time.


def is_possible(run: Run, job: Job, transaction: Transaction) -> bool:
    """After a job has run out of room: whether it gets more for a second run. It frees that."""
    folders = set(map(transaction.layout.job_folder, transaction.layout.folders))
    freed = [give_way(run, f) for f in folders for give_way in (_free_history, _empty_quarantines)]
    has_previous = any(transaction.previous(o.path) for o in job.guarded if not o.is_updated)
    return any(freed) or (run.options.no_room == "replace" and has_previous)


def after_job(run: Run, job: Job, layout: Layout, fault: Finding) -> list[Finding]:
    """Once the first run has been rolled back. Gives warnings."""
    if run.options.no_room == "replace" and (warnings := _delete_previous(job, layout, fault)):
        return warnings
    remedy = "None: kept versions and quarantined candidates were deleted to make room."
    return [replace(fault, remedy=remedy, severity="warning")]


def _free_history(run: Run, folder: Path) -> bool:
    return room.free_history(run.workdir, folder)


def _empty_quarantines(run: Run, folder: Path) -> bool:
    has_freed = False
    for other in recovery.unfinished_jobs(run.workdir):
        homes = {other.layout.job_folder(name).parent for name in other.layout.folders}
        if folder.parent in homes and not other.live:
            with suppress(OSError, Refusal):
                has_freed |= recovery.empty_quarantine(other, also_previous=False)
    return has_freed


def _delete_previous(job: Job, layout: Layout, fault: Finding) -> list[Finding]:
    finals = [layout.final(output.path) for output in job.guarded if not output.is_updated]
    existing = [final for final in finals if final.exists()]
    for final in existing:
        durable.remove(final)
    remedy = "None: as asked, the previous outputs were deleted first."
    return [replace(fault, remedy=remedy, severity="warning")] * bool(existing)


def _would_repeat_itself(run: Run, job: Job) -> bool:
    present = Present(Origins(run.digests), run.contract)
    origin = present.origins.origin(run.store.name(job.guarded[0].path))
    if origin is None or present.review(origin.record).workflow != job.workflow:
        return False
    # The Snakefile and its configuration are as they were, and so are the settings that it read.
    observed = origin.record.observed
    settings = {**observed.possible_settings, **observed.settings}
    verdict = assess(origin.record, present.with_job(job, settings.get))
    return not verdict.reasons and all(d.kind is Kind.UNOBSERVED for d in verdict.doubts)
