"""What a dry run knows: its closing line, and the answers for `plan` and `adopt`."""

import os
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from snakemake_filecontract.host.added_jobs import AddedJobs
from snakemake_filecontract.host.asking import ANSWER_VARIABLE
from snakemake_filecontract.host.descriptions import describe, products_of, text
from snakemake_filecontract.host.outputs import guarded_outputs
from snakemake_filecontract.host.pending import PendingJobs
from snakemake_filecontract.host.reviews import Reviews, has_its_inputs
from snakemake_filecontract.host.skippable import Skippable
from snakemake_filecontract.lineage import plan
from snakemake_filecontract.lineage.job import Job
from snakemake_filecontract.lineage.record import Content, Record
from snakemake_filecontract.lineage.reuse import Reuse, because
from snakemake_filecontract.lineage.verdict import Reason


def conclude(added: AddedJobs, pending: PendingJobs, every_rule: bool) -> str | None:
    """Once the DAG is built. Gives the line that the dry run is to end with."""
    question, _, file = os.environ.pop(ANSWER_VARIABLE, "").partition(":")
    if question == "adopt":
        Path(file).write_bytes(pickle.dumps(_up_to_date(added.reviews, every_rule)))
        return None
    jobs = _Scheduled(added, pending, every_rule, may_hash=bool(question))
    steps = plan.plan(jobs.in_order(), jobs) if question or added.has_records else []
    if question:
        Path(file).write_bytes(pickle.dumps((steps, list(added.unable.values()))))
    return plan.summary(steps) if steps else None


def _up_to_date(reviews: Reviews, every_rule: bool) -> tuple[Path, list[Job], list[str], int]:
    dag = reviews.workflow.dag
    digest = reviews.digest_workflow(may_write=True)
    left = (job for level in dag.toposorted() for job in level if not dag.needrun(job))
    jobs = [
        describe(job, digest, guarded)
        for job in left
        if has_its_inputs(job)
        and 0 < len(guarded := guarded_outputs(job, every_rule)) == len(job.output)
    ]
    products = [name for job in dag.jobs for name in products_of(job)]
    return reviews.workdir, jobs, products, sum(bool(job.output) for job in dag.needrun_jobs())


class _Scheduled(Skippable):
    def __init__(
        self, added: AddedJobs, pending: PendingJobs, every_rule: bool, may_hash: bool
    ) -> None:
        super().__init__(added, pending, every_rule)
        self._may_hash, self._present = may_hash, self.reviews.present()

    def in_order(self) -> list[Any]:
        levels = self._dag.toposorted(set(self._dag.needrun_jobs()))
        return [job for level in levels for job in level if not job.is_norun or job.output]

    def judge(self, job: Any, assumed: Mapping[str, Content]) -> Reuse | list[Reason] | None:
        if not self._added.by_content or not job.output:
            return [because(str(self._dag.reason(job)))]
        if not self.plain_reason(job):
            is_slow = not self._may_hash and self.slow_files(job, self._present)
            if is_slow or not has_its_inputs(job):
                return None
        answer = self.answer(job, self._present, assumed)
        found = self._added.outdated.get(job)
        return found.reasons if found and not isinstance(answer, Reuse) else answer

    def about(self, job: Any) -> tuple[str, list[str], float | None]:
        record = self._latest_record(job)
        return job.rule.name, list(map(text, job.output)), record and record.seconds

    def made_by(self, job: Any) -> set[str]:
        record = self._latest_record(job)
        undeclared = {written.path for written in record.observed.written} if record else set()
        return undeclared.union(map(self._present.store.name, products_of(job)))

    def _latest_record(self, job: Any) -> Record | None:
        return self._present.origins.latest_record(job.output[0]) if job.output else None
