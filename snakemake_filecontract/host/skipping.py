"""Skipping the jobs that `lineage/` finds needless: this only tells the scheduler."""

from collections.abc import Callable, Collection, Coroutine, Mapping
from threading import Thread
from typing import Any

from snakemake import common

from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.host import report
from snakemake_filecontract.host.added_jobs import AddedJobs
from snakemake_filecontract.host.descriptions import finished_at, text
from snakemake_filecontract.host.run import GuardedRun
from snakemake_filecontract.host.seams import as_workflow_error, wrap
from snakemake_filecontract.host.skippable import Skippable
from snakemake_filecontract.lineage import reruns
from snakemake_filecontract.lineage.lookahead import look_ahead
from snakemake_filecontract.lineage.record import Content
from snakemake_filecontract.lineage.reuse import Reuse
from snakemake_filecontract.promotion.supplying import touch_indexes

Original = Callable[..., Any]
_MOST_HASHED_AT_ONCE = 2


class _StillHashing(Exception):
    """The scheduler is woken when that has ended."""


class Skipping(Skippable):
    """Finishes a job before the scheduler can select it, so it takes no slot and no submission."""

    def __init__(self, run: GuardedRun, added: AddedJobs, every_rule: bool) -> None:
        super().__init__(added, run.pending, every_rule)
        self._run, self._workflow = run, run.workflow
        self._awaited: dict[Any, list[Any]] = {}
        self._has_matched: set[Any] = set()
        self._released: set[Any] = set()
        self._just_skipped: list[Any] = []
        self._hashed: set[str] = set()
        self._hashing: set[str] = set()
        # The one call that every release makes between creating its scheduler and starting it.
        self._detach = wrap(self._dag, "stats", self._attach_to_scheduler)

    def _attach_to_scheduler(self, stats: Original) -> Any:
        self._detach()
        wrap(self._workflow.scheduler, "job_selector", self._select)
        return stats()

    def _select(self, select: Original, ready: set[Any]) -> Any:
        scheduler, is_hashing = self._workflow.scheduler, False
        if undecided := ready - self._released:
            self._present = self.reviews.present()
        for unit in undecided:
            try:
                self._decide(unit)
            except _StillHashing:
                is_hashing = True
        if self._just_skipped:
            self._finish_skipped()
            scheduler._open_jobs.release()  # Other jobs are ready now, so it has to look again.
            return set()
        released = ready & self._released if undecided else ready
        if not released and not scheduler.running and not is_hashing:
            for unit in (released := ready):  # What they wait for has failed.
                self._release(unit)
        return select(released) if released else set()

    def _decide(self, unit: Any) -> None:
        """Of a group, the jobs that wait for no other. The rest may form a new group."""
        members = _members(unit)
        first = [job for job in members if not self.upstream(job)]
        for job in first:
            if job not in self.skipped and job not in self.must_run:
                self._plan(job)
        is_waiting = first and self.must_run.isdisjoint(first) and not self.is_immediate
        if not is_waiting and self.skipped.isdisjoint(members):
            self._release(unit)

    def _plan(self, job: Any) -> None:
        awaited = self._awaited.get(job, [])
        while awaited and self._dag.finished(awaited[-1]):
            awaited.pop()
        if awaited:
            if job not in self._has_matched and self.reuse(job, {}) is None:
                self.must_run.add(job)
            self._has_matched.add(job)
            return
        outlook = look_ahead(job, self)
        self.must_run |= outlook.needed
        self._awaited |= dict.fromkeys(outlook.undecided, outlook.awaited)
        if not self._skip(outlook.skipped):
            self.must_run.add(job)

    def reuse(self, job: Any, assumed: Mapping[str, Content]) -> Reuse | None:
        if job in self.must_run or self.plain_reason(job):
            return None
        self._run.commits.wait(f for files in self._dag.dependencies[job].values() for f in files)
        if slow := set(self.slow_files(job, self._present)) - self._hashed:
            self._hash_in_background(slow)
            raise _StillHashing
        answer = self.answer(job, self._present, assumed)
        return answer if isinstance(answer, Reuse) else None

    def _hash_in_background(self, names: Collection[str]) -> None:
        def hash_one(name: str) -> None:
            try:
                self.reviews.digests.content(name)
            finally:
                self._hashed.add(name)
                self._hashing.discard(name)
                self._workflow.scheduler._open_jobs.release()

        for name in set(names) - self._hashing:
            if len(self._hashing) < _MOST_HASHED_AT_ONCE:
                self._hashing.add(name)
                Thread(target=hash_one, args=(name,), daemon=True).start()

    def _release(self, unit: Any) -> None:
        self._released.add(unit)
        self.must_run.update(_members(unit))

    def _skip(self, planned: Mapping[Any, Reuse]) -> bool:
        for job, reuse in planned.items():
            try:
                self._make_current(job, reuse)
            except Exception as error:  # Running it is always right, and shows any fault as usual.
                reason = error.findings[0].found if isinstance(error, Refusal) else repr(error)
                report.info(f"{job.output[0]} (rule {job.rule.name}) cannot be skipped: {reason}")
                self.must_run.add(job)
                return False
        self.skipped.update(planned)
        self._just_skipped += planned
        for job, reuse in planned.items():
            self._dag.forcefiles.difference_update(job.output)
            with as_workflow_error():
                self._run.pending.forget_earlier_attempts(map(str, job.output))
            seconds = reuse.record.seconds or 0
            self._run.report.skipped(job.rule.name, job.output[0], not reuse.is_in_place, seconds)
        return True

    def _make_current(self, job: Any, reuse: Reuse) -> None:
        """Snakemake touches the outputs and writes its metadata, as if the job had run."""
        if not reuse.is_in_place:
            finished = {text(output): finished_at(output, self._workflow) for output in job.output}
            self._run.report.warn_of_own_work(self._run.supervisor.bring_back(reuse, finished))
            self._present = self.reviews.present()
        self._run.markers.defer(job)  # Or its run time would reach back to when it really ran.
        with self.reviews.digests.touching(made.path for made in reuse.record.outputs):
            gone = list(self.gone(job))
            self._await(job.postprocess(handle_touch=False, ignore_missing_output=gone))
            touch_indexes(reuse.record, self._present.store)
        reruns.confirm(reuse.record, self._present)

    def _finish_skipped(self) -> None:
        dag, skipped, self._just_skipped = self._dag, self._just_skipped, []
        new_group, resources = dag.group_job_factory.new, self._workflow.global_resources
        dag._ready_jobs.difference_update(skipped)
        regrouped = []
        for group in {dag._group.pop(job) for job in skipped if job in dag._group}:
            dag._ready_jobs.discard(group)
            if rest := group.jobs - self.skipped:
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
