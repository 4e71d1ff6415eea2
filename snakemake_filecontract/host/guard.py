"""The guard of one workflow: what it does before the DAG is built, and when a run ends."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snakemake_filecontract.findings import Finding
from snakemake_filecontract.host import deletion, locks, other_storage, report
from snakemake_filecontract.host.added_jobs import AddedJobs
from snakemake_filecontract.host.pending import PendingJobs
from snakemake_filecontract.host.reviews import Reviews
from snakemake_filecontract.host.seams import as_workflow_error, wrap
from snakemake_filecontract.host.settings import Settings, arguments_for_jobs
from snakemake_filecontract.host.snakefile_reads import SnakefileReads
from snakemake_filecontract.lineage.upgrade import prepare_store
from snakemake_filecontract.promotion import recovery

# Imported where they are used, since a dry run needs none of them.
if TYPE_CHECKING:
    from snakemake_filecontract.host.run import GuardedRun
    from snakemake_filecontract.host.scheduling import Scheduling

Original = Callable[..., Any]
_MANY_JOBS = 500


class Guard:
    def __init__(self, workflow: Any, settings: Settings, every_rule: bool) -> None:
        self.workflow = workflow
        self.every_rule = every_rule
        self.settings = settings
        """An untagged `storage` directive replaces them."""
        self.run: GuardedRun | None = None
        """None unless jobs may run. Without it, the guard changes nothing on disk."""
        self._scheduling: Scheduling | None = None
        self._added: AddedJobs | None = None
        self._closing_line: str | None = None
        self._snakefile_reads = SnakefileReads()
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
            # A handler that archives the results must not meet our folders.
            stack.callback(wrap(workflow, "_onsuccess", self._after_commits))
            stack.callback(wrap(workflow, "_onerror", self._after_commits))
            stack.callback(self._close)
            self._is_executing = True
            result = execute(*arguments, **options)
            self._wait_for_commits()
            if self._closing_line:
                report.info(self._closing_line)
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
            if self._has_dag:
                deletion.free_versions_of_removed(self.workflow.dag, self.workdir)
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
            if runs_jobs:
                prepare_store(self.workdir)
            self.reviews = Reviews(workflow, self.workdir, self._snakefile_reads.stop(), runs_jobs)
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
        if self._added and workflow.dryrun:
            from snakemake_filecontract.host.dry_run import conclude

            with as_workflow_error():
                self._closing_line = conclude(self._added, self.pending, self.every_rule)

    def _guard_jobs(self) -> None:
        from snakemake_filecontract.host import observing
        from snakemake_filecontract.host.run import GuardedRun
        from snakemake_filecontract.host.scheduling import Scheduling
        from snakemake_filecontract.promotion.run import Options

        execution_settings = self.workflow.execution_settings
        options = Options(
            mode=self.settings.mode,
            mode_set_by=self.settings.mode_set_by,
            checks=self.settings.checks,
            accept_shrink=self.settings.accept_shrink,
            defer_hashing=self.settings.defer_hashing,
            observes=self.settings.observe == "on",
            no_room=self.settings.no_room,
            run_id=f"{time.time_ns():x}-{os.urandom(2).hex()}",
            latency_wait=float(execution_settings.latency_wait),
            keep_incomplete=bool(execution_settings.keep_incomplete),
            is_main_process=bool(self.workflow.is_main_process),
        )
        if options.observes:
            observing.attach(self.workflow)
        self.run = GuardedRun(self.workflow, options, self.pending, self.reviews)
        self._scheduling = Scheduling(self.run, self.every_rule)

    def _attach_to_main_process(self, dag: Any, persistence: Any) -> None:
        rules = list(self.workflow.rules)
        outputs = {rule.name: list(map(str, rule.output)) for rule in rules}
        directories = [str(o) for rule in rules for o in rule.output if o.is_directory]
        report.warn(self.reviews.contract.unmatched(outputs, directories))
        report.warn(other_storage.requests_without_effect(self.workflow, self.every_rule))
        # Before Snakemake decides what to run, also for the jobs that a checkpoint adds.
        wrap(dag, "check_incomplete", self._after_scan)
        wrap(dag, "update_needrun", self._update_needrun)
        wrap(persistence, "incomplete", self._incomplete)
        wrap(dag, "clean", partial(deletion.clean, dag, self.workdir, self.every_rule))
        self._added = self._closing_line = None
        if self._is_executing:
            by_content = self.settings.rerun == "content"
            self._added = AddedJobs(self.reviews, self.pending, self.every_rule, by_content)
            if by_content and self.run and not self.workflow.touch:
                from snakemake_filecontract.host.skipping import Skipping

                Skipping(self.run, self._added, self.every_rule)
        if self.run:
            lifted = locks.lift_locks_of_dead_runs(self.workdir, persistence)
            if lifted.dead_runs:
                report.warn(
                    locks.survivors(lifted.dead_runs, recovery.unfinished_jobs(self.workdir))
                )
                self.pending.recover_known()
            wrap(persistence, "lock", partial(self._lock, lifted.left))

    def _lock(self, left: Sequence[Finding], lock: Original) -> AbstractContextManager[None]:
        persistence = self.workflow.persistence
        if left and self.workflow.execution_settings.lock and persistence.locked:
            report.warn(left)  # Snakemake's own error, which follows, names no owner.
        return locks.lock_with_owner(lock, persistence, self.workdir)

    def _wait_for_commits(self) -> None:
        if self.run:
            self.run.commits.wait()

    def _after_commits(self, handler: Original, *arguments: Any) -> None:
        if self.run:
            self.run.tidy()
        handler(*arguments)

    async def _after_scan(self, original: Original, *arguments: Any, **options: Any) -> Any:
        self._wait_for_commits()
        with as_workflow_error():
            finished = self.pending.scan()
        if self.run and self._scheduling:
            self._scheduling.dag_has_changed()
            if self._added and len(self.workflow.dag.jobs) > _MANY_JOBS:
                self._added.sort_out_meanwhile(self.run.supervisor)
            for job in finished:  # Their Snakemake was killed before it could drop its marker.
                with self.run.markers.recording_no_metadata(job):
                    await self.workflow.persistence.finished(job)
        return await original(*arguments, **options)

    async def _update_needrun(self, update: Original, *arguments: Any, **options: Any) -> None:
        """Snakemake decides first, so that only the jobs that it leaves have to be compared."""
        await self._after_scan(update, *arguments, **options)
        with as_workflow_error():
            while self._added and self._added.add():
                await update()
        if self._added:
            self._added.announce()

    async def _incomplete(self, incomplete: Original, job: Any) -> Any:
        return [] if self.pending.has_journal(job) else await incomplete(job)


def _with_our_flag(general_args: Original, *arguments: Any, **options: Any) -> str:
    """Spawned and remote jobs must load the guard too, and our view of the settings hides it."""
    return f"{general_args(*arguments, **options)} --default-storage-provider filecontract"
