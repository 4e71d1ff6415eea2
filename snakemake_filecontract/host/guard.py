"""The guard of one workflow: what it does before the DAG is built, and when a run ends."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.findings import Finding
from snakemake_filecontract.host import locks, other_storage, report
from snakemake_filecontract.host.outputs import guarded_outputs
from snakemake_filecontract.host.pending import PendingJobs
from snakemake_filecontract.host.seams import as_workflow_error, wrap
from snakemake_filecontract.host.settings import Settings, arguments_for_jobs
from snakemake_filecontract.promotion import recovery
from snakemake_filecontract.promotion.layout import Layout

# Imported where they are used, since a dry run needs none of them.
if TYPE_CHECKING:
    from snakemake_filecontract.host.run import GuardedRun
    from snakemake_filecontract.host.scheduling import Scheduling
    from snakemake_filecontract.host.unfinished import ChangedInputs

Original = Callable[..., Any]


class Guard:
    def __init__(self, workflow: Any, settings: Settings, every_rule: bool) -> None:
        self.workflow = workflow
        self.every_rule = every_rule
        self.settings = settings
        """An untagged `storage` directive replaces them."""
        self.run: GuardedRun | None = None
        """None unless jobs may run. Without it, the guard changes nothing on disk."""
        self._scheduling: Scheduling | None = None
        self._changed_inputs: ChangedInputs | None = None
        self._is_executing = False
        wrap(workflow, "_build_dag", self._build_dag)
        wrap(workflow, "execute", self._execute)

    def _execute(self, execute: Original, *arguments: Any, **options: Any) -> Any:
        workflow = self.workflow
        with ExitStack() as stack:
            factory, ours = workflow.spawned_job_args_factory, partial(arguments_for_jobs, workflow)
            stack.callback(wrap(factory, "get_storage_provider_args", ours))
            if self.every_rule:
                stack.callback(wrap(factory, "general_args", _with_our_flag))
            # A handler that archives the results must not meet scratch folders.
            stack.callback(wrap(workflow, "_onsuccess", self._after_commits))
            stack.callback(wrap(workflow, "_onerror", self._after_commits))
            stack.callback(self._close)
            self._is_executing = True
            result = execute(*arguments, **options)
            self._wait_for_commits()
            return result

    def _close(self) -> None:
        run, scheduling = self.run, self._scheduling
        self.run, self._scheduling, self._is_executing = None, None, False
        if run is None or scheduling is None:
            return
        try:
            scheduling.close()
        finally:
            run.close()
        if self.workflow.is_main_process:
            run.pending.close()
            if self._has_dag and not self.workflow.touch:
                run.report.close()

    def _build_dag(self, build_dag: Original) -> None:
        workflow = self.workflow
        # Only now has a `workdir:` directive taken effect.
        self.workdir, self._has_dag = Path.cwd(), False
        runs_jobs = self._is_executing and not workflow.dryrun
        if runs_jobs and self.every_rule and workflow.is_main_process and not workflow.local_exec:
            other_storage.require_shared_filesystem(workflow)
        with as_workflow_error():
            finish_forced = self.settings.finish_forced
            self.pending = PendingJobs(workflow, self.workdir, not runs_jobs, finish_forced)
            if runs_jobs:
                self._guard_jobs()
            if workflow.is_main_process:
                self._attach_to_main_process(workflow.dag, workflow.persistence)
        build_dag()
        self._has_dag = True
        if self._is_executing:
            self.pending.tell_of_unfinished_forced_runs()

    def _guard_jobs(self) -> None:
        from snakemake_filecontract.host.run import GuardedRun
        from snakemake_filecontract.host.scheduling import Scheduling
        from snakemake_filecontract.promotion.job import Options

        execution_settings = self.workflow.execution_settings
        options = Options(
            mode=self.settings.mode,
            mode_set_by=self.settings.mode_set_by,
            checks=self.settings.checks,
            accept_shrink=self.settings.accept_shrink,
            defer_hashing=self.settings.defer_hashing,
            latency_wait=float(execution_settings.latency_wait),
            keep_incomplete=bool(execution_settings.keep_incomplete),
            is_main_process=bool(self.workflow.is_main_process),
        )
        self.run = GuardedRun(self.workflow, self.workdir, options, self.pending)
        self._scheduling = Scheduling(self.run, self.every_rule)

    def _attach_to_main_process(self, dag: Any, persistence: Any) -> None:
        rules = list(self.workflow.rules)
        outputs = {rule.name: list(map(str, rule.output)) for rule in rules}
        directories = [str(o) for rule in rules for o in rule.output if o.is_directory]
        report.warn(Contract.find(self.workdir).unmatched(outputs, directories))
        report.warn(other_storage.requests_without_effect(self.workflow, self.every_rule))
        # Before Snakemake decides what to run, also for the jobs that a checkpoint adds.
        wrap(dag, "check_incomplete", self._after_scan)
        wrap(dag, "update_needrun", self._after_scan)
        wrap(persistence, "incomplete", self._incomplete)
        wrap(dag, "clean", self._clean)
        self._changed_inputs = None
        if self.settings.rerun == "content" and not self.workflow.touch:
            self._compare_content(dag)
        if self.run:
            lifted = locks.lift_locks_of_dead_runs(self.workdir, persistence)
            if lifted.dead_runs:
                report.warn(locks.survivors(lifted.dead_runs, recovery.known_jobs(self.workdir)))
                self.pending.recover_known()
            wrap(persistence, "lock", partial(self._lock, lifted.left))

    def _compare_content(self, dag: Any) -> None:
        from snakemake_filecontract.host.skipping import Skipping
        from snakemake_filecontract.host.unfinished import ChangedInputs

        self._changed_inputs = ChangedInputs(dag, self.workdir)
        if self.run:
            Skipping(self.run, self._changed_inputs, self.every_rule)

    def _lock(self, left: Sequence[Finding], lock: Original) -> AbstractContextManager[None]:
        persistence = self.workflow.persistence
        if left and self.workflow.execution_settings.lock and persistence.locked:
            report.warn(left)  # Snakemake's own error, which follows, names no owner.
        return locks.lock_with_owner(lock, persistence, self.workdir)

    def _wait_for_commits(self) -> None:
        if self.run:
            self.run.commits.wait()

    def _after_commits(self, handler: Original, *arguments: Any) -> None:
        self._wait_for_commits()
        handler(*arguments)

    async def _after_scan(self, original: Original, *arguments: Any, **options: Any) -> Any:
        self._wait_for_commits()
        with as_workflow_error():
            finished = self.pending.scan()
            if self._changed_inputs:
                self._changed_inputs.scan()
        if self.run and self._scheduling:
            self._scheduling.dag_has_changed()
            for job in finished:  # Their Snakemake was killed before it could drop its marker.
                with self.run.markers.recording_no_metadata(job):
                    await self.workflow.persistence.finished(job)
        return await original(*arguments, **options)

    async def _incomplete(self, incomplete: Original, job: Any) -> Any:
        return [] if self.pending.has_journal(job) else await incomplete(job)

    async def _clean(self, clean: Original, only_temp: bool = False, dryrun: bool = False) -> None:
        """Deliberate deletion takes the quarantine with it."""
        deleted = [
            Layout(self.workdir, map(str, outputs))
            for job in (() if dryrun else self.workflow.dag.jobs)
            if (outputs := guarded_outputs(job, self.every_rule))
            and (not only_temp or all(output.is_temp for output in job.output))
        ]
        with as_workflow_error():
            for layout in deleted:  # Or the outputs that a killed job has set aside would be back.
                recovery.roll_back_if_abandoned(layout)
            self.workflow.iocache.deactivate()
            await clean(only_temp=only_temp, dryrun=dryrun)
            for layout in deleted:
                recovery.forget(layout)


def _with_our_flag(general_args: Original, *arguments: Any, **options: Any) -> str:
    """Spawned and remote jobs must load the guard too, and our view of the settings hides it."""
    return f"{general_args(*arguments, **options)} --default-storage-provider filecontract"
