"""Telling Snakemake of the jobs that `lineage/reruns.py` finds outdated, and of hidden races."""

import os
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from snakemake.jobs import Reason

from snakemake_filecontract.findings import listed, printable
from snakemake_filecontract.host import report
from snakemake_filecontract.host.descriptions import text
from snakemake_filecontract.host.outputs import guarded_outputs
from snakemake_filecontract.host.pending import PendingJobs
from snakemake_filecontract.host.reviews import (
    Reviews,
    has_its_inputs,
    lacks_a_checkpoint,
)
from snakemake_filecontract.lineage import plan, reruns
from snakemake_filecontract.lineage.present import Present
from snakemake_filecontract.lineage.store import FOLDER, without_collection
from snakemake_filecontract.lineage.verdict import RERUNS, Kind

if TYPE_CHECKING:
    from snakemake_filecontract.promotion.supervisor import Supervisor

_MOST_WARNINGS = 10


class _Explained(Reason):  # type: ignore[misc]
    """In place of "Forced execution". Snakemake's class has no room for another attribute."""

    __slots__ = ()

    def __str__(self) -> str:
        return str(self.cleanup_metadata_instructions or super().__str__())

    def get_names(self) -> Iterator[str]:
        yield "a change that filecontract has seen"


class AddedJobs:
    def __init__(
        self, reviews: Reviews, pending: PendingJobs, every_rule: bool, by_content: bool
    ) -> None:
        """Unless `by_content`, jobs are only compared with their rules, for `why` and `publish`."""
        self.reviews, self._pending, self._every_rule = reviews, pending, every_rule
        self.by_content, self._dag = by_content, reviews.workflow.dag
        named = set(map(str, reviews.workflow.dag_settings.rerun_triggers))
        self._triggers = [kind for kind in RERUNS if kind in named and by_content]
        self.outdated: dict[Any, reruns.Outdated] = {}
        self.left_by_snakemake: set[Any] = set()
        self.unable: dict[Any, str] = {}
        """What is said of the outdated jobs that cannot run."""
        self._seen: set[Any] = set()
        self._unannounced: list[reruns.Outdated] = []
        self._hidden: dict[Any, reruns.HiddenInputs | None] = {}
        self._current: Future[set[str]] | None = None
        self.has_records = os.path.isdir(reviews.workdir / FOLDER)

    def sort_out_meanwhile(self, supervisor: "Supervisor") -> None:
        """While Snakemake decides what runs, the supervisor sorts out the jobs that are fine."""
        if self._current is None and self.has_records:
            outputs = [text(job.output[0]) for job in self._dag.jobs if job.output]
            arguments = outputs, self.reviews.workflow_digest
            self._current = ThreadPoolExecutor(1).submit(supervisor.certainly_current, *arguments)

    @without_collection()
    def add(self) -> bool:
        """After Snakemake has decided what runs. True if it has to decide again."""
        dag, count = self._dag, len(self.outdated)
        if not self.has_records:
            return False
        # After a checkpoint, jobs have run since the supervisor looked.
        current = self._current.result() if self._current and not self._seen else ()
        new = [job for job in dag.jobs - self._seen if has_its_inputs(job)]
        self._seen.update(new)
        present = self.reviews.present()
        for job in (job for job in new if job.output and not job.is_norun):
            if not dag.finished(job) and not dag.needrun(job):
                self.left_by_snakemake.add(job)
                if job.output[0] not in current:
                    self._compare(job, present)
        for job in dag.jobs - self._seen - self.outdated.keys() - self.unable.keys():
            if self._triggers and job.output and not dag.needrun(job) and lacks_a_checkpoint(job):
                self._compare_upstream(job, present)
        return self._order_after_hidden_makers(present) or len(self.outdated) > count

    def _compare(self, job: Any, present: Present) -> None:
        reviews = self.reviews
        if not self._triggers:
            reviews.review(job, present)
        elif record := reruns.record_in_place(job.output[0], present):
            found = reruns.outdated(
                record, reviews.left(job), present, self._triggers, reviews.may_write
            )
            if found and guarded_outputs(job, self._every_rule):
                self._force(job, found)

    def _compare_upstream(self, job: Any, present: Present) -> None:
        if not (record := reruns.record_in_place(job.output[0], present)):
            return
        if self._dag.workflow.touch:
            for one in reruns.with_upstream(record, present) if self.reviews.may_write else ():
                reruns.confirm(one, present, waives=True)
        elif found := reruns.outdated_upstream(record, present, self._triggers):
            self._force(job, found)

    def _force(self, job: Any, found: reruns.Outdated) -> None:
        reasons = listed([reason.text for reason in found.reasons], 5)
        if obstacle := found.obstacle or self._obstacle(job):
            about = f"{job.output[0]} (rule {job.rule.name}) is outdated: {reasons}"
            self.unable[job] = f"{about}. It is left as it is, since {obstacle}."
            if len(self.unable) <= _MOST_WARNINGS:
                report.warning(self.unable[job])
            return
        self._pending.force(job)
        self.outdated[job] = found
        self._unannounced.append(found)
        reason = self._dag.reason(job)
        reason.__class__, reason.cleanup_metadata_instructions = _Explained, printable(reasons)

    def _obstacle(self, job: Any) -> str | None:
        """Snakemake would end the whole run with an error."""
        dag = self._dag
        if dag.workflow.touch:
            return None
        for other in dag.bfs(dag.depending, job):
            if any(map(reruns.is_protected, other.output)):
                return (
                    "its outputs are protected"
                    if other is job
                    else f"{other.output[0]}, which is made from it, is protected"
                )
        return None

    def _order_after_hidden_makers(self, present: Present) -> bool:
        """A job that read another's output without declaring it is made to depend on that job."""
        dag, has_changed = self._dag, False
        if Kind.INPUT not in self._triggers or not any(dag.needrun_jobs()):
            return False
        for job in (job for job in self._seen - self._hidden.keys() if job.output):
            self._hidden[job] = reruns.hidden_inputs(job.output[0], present)
        if not any(self._hidden.values()):
            return False
        by_folder: dict[str, dict[str, tuple[Any, Any]]] = defaultdict(dict)
        for job in dag.jobs:
            for output in job.output:
                folder, name = os.path.split(self.reviews.digests.store.name(output))
                by_folder[folder or os.curdir][name] = job, output
        for reader, hidden in self._hidden.items():
            if not hidden or reader not in dag.jobs or dag.finished(reader):
                continue
            for maker, output in hidden.among(by_folder):
                is_due = dag.needrun(maker) or (dag.needrun(reader) and not os.path.exists(output))
                is_due = is_due and not dag.finished(maker)
                if (
                    is_due
                    and maker not in dag.dependencies[reader]
                    and self._may_follow(reader, maker)
                ):
                    dag.dependencies[reader][maker].add(output)
                    dag.depending[maker][reader].add(output)
                    has_changed = True
        return has_changed

    def _may_follow(self, reader: Any, maker: Any) -> bool:
        dag = self._dag
        # Snakemake forms its groups from the declared inputs, here and on the cluster.
        is_grouped = not dag.workflow.local_exec and reader.group and reader.group == maker.group
        is_piped = any(f.flags.get("pipe") or f.flags.get("service") for f in maker.output)
        is_circle = maker in dag.bfs(dag.depending, reader)
        return not (is_grouped or is_piped or is_circle or self._obstacle(reader))

    def announce(self) -> None:
        added, self._unannounced = self._unannounced, []
        for line in plan.announcement(added) if added and not self._dag.workflow.touch else ():
            report.warning(line)
