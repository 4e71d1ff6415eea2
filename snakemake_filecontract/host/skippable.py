"""The jobs of Snakemake's DAG as `lineage/` needs to see them to decide about skipping."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from snakemake.io import is_flagged

from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.host.added_jobs import AddedJobs
from snakemake_filecontract.host.descriptions import text
from snakemake_filecontract.host.outputs import guarded_outputs
from snakemake_filecontract.host.pending import PendingJobs
from snakemake_filecontract.host.reviews import has_its_inputs
from snakemake_filecontract.lineage.present import Present
from snakemake_filecontract.lineage.record import Content
from snakemake_filecontract.lineage.reuse import Circumstances, Reuse, because, reusable
from snakemake_filecontract.lineage.store import record_from_json
from snakemake_filecontract.lineage.verdict import Reason
from snakemake_filecontract.promotion.journal_line import JobState


class Skippable:
    def __init__(self, added: AddedJobs, pending: PendingJobs, every_rule: bool) -> None:
        self._added, self._pending, self._every_rule = added, pending, every_rule
        self.reviews, self._dag = added.reviews, added.reviews.workflow.dag
        self.is_immediate = bool(self._dag.workflow.remote_execution_settings.immediate_submit)
        self.skipped: set[Any] = set()
        self.must_run: set[Any] = set()

    def _is_unfinished(self, job: Any) -> bool:
        if job in self.skipped:
            return False
        # With --immediate-submit, a job counts as finished once it is submitted.
        return self.is_immediate if self._dag.finished(job) else bool(self._dag.needrun(job))

    def upstream(self, job: Any) -> list[Any]:
        return list(filter(self._is_unfinished, self._dag.dependencies[job]))

    def readers(self, job: Any) -> list[Any]:
        gone = set() if job in self.must_run else self.gone(job)
        depending = self._dag.depending[job].items() if gone else ()
        return [other for other, files in depending if gone & files and self._is_unfinished(other)]

    def gone(self, job: Any) -> set[str]:
        """Its temp() outputs that have been deleted, unless they could yet be asked for."""
        dag = self._dag
        may_grow = dag.checkpoint_jobs or dag.queue_input_jobs
        if may_grow or job in dag.targetjobs or dag.workflow.storage_settings.notemp:
            return set()
        return {name for name in job.temp_output if not os.path.lexists(name)}

    def plain_reason(self, job: Any) -> str | None:
        """Why it must run, as far as that takes no record to tell."""
        if missing := [f for f in job.output if not os.path.lexists(f) and f not in self.gone(job)]:
            return f"{missing[0]} is missing"  # Whoever has deleted it wants a fresh run.
        if self._is_forced(job):
            return "it is forced"
        if not 0 < len(job.output) == len(guarded_outputs(job, self._every_rule)):
            return "not all that it makes is guarded"
        if any(is_flagged(output, "update") for output in job.output):
            return "it updates its output"
        found = self._pending.unfinished.get(job)
        if found and (
            found.state not in (JobState.FAILED, JobState.REFUSED) or not found.line.record
        ):
            return f"its last job is {found.state}"
        return None

    def answer(
        self, job: Any, present: Present, assumed: Mapping[str, Content]
    ) -> Reuse | list[Reason]:
        if reason := self.plain_reason(job):
            return [because(reason)]
        job.reset_params_and_resources()  # They may date from before its inputs were made.
        known = (
            self.reviews.with_job(job, present, assumed=assumed) if has_its_inputs(job) else None
        )
        if known is None:
            return [because("its params or inputs cannot be worked out yet")]
        found = self._pending.unfinished.get(job)
        read = {name for files in self._dag.depending[job].values() for name in files}
        with suppress(Refusal):  # A later release wrote one of the records.
            circumstances = Circumstances(
                failed=record_from_json(found.line.record) if found else None,
                gone=list(map(text, self.gone(job))),
                is_log_read=not read <= set(job.output),
                is_left_by_snakemake=job in self._added.left_by_snakemake
                and job not in self._added.outdated,
            )
            return reusable(known, circumstances)
        return [because("its record cannot be read")]

    def slow_files(self, job: Any, present: Present) -> list[str]:
        """Those that would have to be hashed first."""
        with suppress(Refusal):
            if record := present.origins.latest_record(job.output[0]):
                return present.unhashed(record)
        return []

    def _is_forced(self, job: Any) -> bool:
        forced = {str(name) for name in job.products() if name in self._dag.forcefiles}
        by_others = forced - self._pending.forced_by_guard
        is_rule_forced = job.rule in self._dag.forcerules
        was_forced = not self._pending.not_reached.isdisjoint(job.output)
        by_module = forced & self._pending.forced_by_module
        return bool(is_rule_forced or was_forced or by_others or by_module)
