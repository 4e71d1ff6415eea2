"""`--storage-filecontract-rerun content`: `lineage/` decides, and this tells the scheduler."""

from collections.abc import Callable, Collection, Coroutine, Mapping
from typing import Any

from snakemake import common

from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.host import report
from snakemake_filecontract.host.run import GuardedRun
from snakemake_filecontract.host.seams import as_workflow_error, wrap
from snakemake_filecontract.host.unfinished import ChangedInputs, UnfinishedJobs
from snakemake_filecontract.lineage.lookahead import plan_for
from snakemake_filecontract.lineage.reuse import Reuse
from snakemake_filecontract.promotion.job import Run
from snakemake_filecontract.promotion.restoring import bring_back

Original = Callable[..., Any]


class Skipping:
    """Finishes a job before the scheduler can select it, so it takes no slot and no submission."""

    def __init__(self, run: GuardedRun, changed: ChangedInputs, every_rule: bool) -> None:
        self._run, self._workflow, self._dag = run, run.workflow, run.workflow.dag
        self._promotion = Run(run.workdir, run.options, Contract.find(run.workdir))
        self._jobs = UnfinishedJobs(run, self._promotion.recorder, changed, every_rule)
        self._awaited: dict[Any, list[Any]] = {}
        self._has_matched: set[Any] = set()
        self._released: set[Any] = set()
        self._just_skipped: list[Any] = []
        # The one call that every release makes between creating its scheduler and starting it.
        self._detach = wrap(self._dag, "stats", self._attach_to_scheduler)

    def _attach_to_scheduler(self, stats: Original) -> Any:
        self._detach()
        wrap(self._workflow.scheduler, "job_selector", self._select)
        return stats()

    def _select(self, select: Original, ready: Collection[Any]) -> Any:
        scheduler = self._workflow.scheduler
        for unit in ready:
            if unit not in self._released:
                self._decide(unit)
        if self._just_skipped:
            self._finish_skipped()
            scheduler._open_jobs.release()  # Other jobs are ready now, so it has to look again.
            return set()
        if not scheduler.running and self._released.isdisjoint(ready):
            for unit in ready:  # What they wait for has failed.
                self._release(unit)
        released = self._released.intersection(ready)
        return select(released) if released else set()

    def _decide(self, unit: Any) -> None:
        """Of a group, the jobs that wait for no other. The rest may form a new group."""
        jobs, members = self._jobs, _members(unit)
        first = [job for job in members if not jobs.upstream(job)]
        for job in first:
            if job not in jobs.skipped and job not in jobs.must_run:
                self._plan(job)
        is_waiting = first and jobs.must_run.isdisjoint(first) and not jobs.is_immediate
        if not is_waiting and jobs.skipped.isdisjoint(members):
            self._release(unit)

    def _plan(self, job: Any) -> None:
        jobs, awaited = self._jobs, self._awaited.get(job, [])
        while awaited and self._dag.finished(awaited[-1]):
            awaited.pop()
        if awaited:
            if job not in self._has_matched and jobs.reuse(job, {}) is None:
                jobs.must_run.add(job)
            self._has_matched.add(job)
            return
        plan = plan_for(job, jobs)
        jobs.must_run |= plan.needed
        self._awaited |= dict.fromkeys(plan.undecided, plan.awaited)
        if not self._skip(plan.skipped):
            jobs.must_run.add(job)

    def _release(self, unit: Any) -> None:
        self._released.add(unit)
        self._jobs.must_run.update(_members(unit))

    def _skip(self, planned: Mapping[Any, Reuse]) -> bool:
        for job, reuse in planned.items():
            try:
                self._make_current(job, reuse)
            except Exception as error:  # Running it is always right, and shows any fault as usual.
                reason = error.findings[0].found if isinstance(error, Refusal) else repr(error)
                report.info(f"{job.output[0]} (rule {job.rule.name}) cannot be skipped: {reason}")
                self._jobs.must_run.add(job)
                return False
        self._jobs.skipped.update(planned)
        self._just_skipped += planned
        for job, reuse in planned.items():
            self._dag.forcefiles.difference_update(job.output)
            with as_workflow_error():
                self._run.pending.forget_earlier_attempts(map(str, job.output))
            self._run.report.skipped(job.rule.name, job.output[0], not reuse.is_in_place)
        return True

    def _make_current(self, job: Any, reuse: Reuse) -> None:
        """Snakemake touches the outputs and writes its metadata, as if the job had run."""
        if not reuse.is_in_place:
            bring_back(self._promotion, reuse.record, reuse.sources)
        self._run.markers.defer(job)  # Or its run time would reach back to when it really ran.
        gone = list(self._jobs.gone(job))
        with self._promotion.recorder.digests.touching(map(str, job.output)):
            self._await(job.postprocess(handle_touch=False, ignore_missing_output=gone))

    def _finish_skipped(self) -> None:
        dag, skipped, self._just_skipped = self._dag, self._just_skipped, []
        new_group, resources = dag.group_job_factory.new, self._workflow.global_resources
        dag._ready_jobs.difference_update(skipped)
        regrouped = []
        for group in {dag._group.pop(job) for job in skipped if job in dag._group}:
            dag._ready_jobs.discard(group)
            if rest := group.jobs - self._jobs.skipped:
                dag._group |= dict.fromkeys(rest, new := new_group(group.groupid, rest, resources))
                new.finalize()
                regrouped += rest
        self._workflow.scheduler.finished_jobs += len(skipped)
        # As one group, so that Snakemake updates its DAG once, however many are checkpoints.
        dag._running.add(together := new_group("skipped", skipped, resources))
        self._await(dag.finish(together))
        dag.update_ready([job for job in regrouped if job in dag._group])

    def _await(self, coroutine: Coroutine[Any, Any, Any]) -> None:
        (getattr(self._workflow, "async_run", None) or common.async_run)(coroutine)


def _members(unit: Any) -> list[Any]:
    return list(unit) if unit.is_group() else [unit]
