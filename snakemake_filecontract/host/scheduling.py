"""Giving each job that Snakemake schedules the adapter for the place where it runs."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from snakemake.io import is_flagged
from snakemake_interface_executor_plugins.settings import ExecMode

from snakemake_filecontract.host.descriptions import declared_by
from snakemake_filecontract.host.executor import GuardedExecutor
from snakemake_filecontract.host.guarded_job import GuardedJob
from snakemake_filecontract.host.local_job import LocalJob
from snakemake_filecontract.host.other_storage import require_shared_outputs
from snakemake_filecontract.host.outputs import guarded_outputs
from snakemake_filecontract.host.remote_job import DetachedJob, RelayedJob, RemoteJob, TouchedJob
from snakemake_filecontract.host.run import GuardedRun
from snakemake_filecontract.host.seams import as_workflow_error, wrap
from snakemake_filecontract.host.spawned_job import SpawnedJob
from snakemake_filecontract.promotion.journal_line import JobState

Original = Callable[..., Any]


class Scheduling:
    def __init__(self, run: GuardedRun, every_rule: bool) -> None:
        self._run, self._workflow, self._every_rule = run, run.workflow, every_rule
        self._attempts: dict[Any, GuardedJob] = {}
        self._open: set[GuardedJob] = set()
        self._updated: set[Path] = set()
        self._executor: GuardedExecutor | None = None
        self._is_spawned = run.workflow.exec_mode == ExecMode.SUBPROCESS
        self._is_dag_new = self._is_dag_undeclared = True
        workflow = run.workflow
        wrap(workflow.dag, "register_running", self._register_running)
        # Snakemake's backup of an update() output would be a second copy, restored unsafely.
        for name in ("backup_output", "restore_output"):
            if hasattr(workflow.persistence, name):
                wrap(workflow.persistence, name, self._unless_updated_by_us)
        if workflow.local_exec and not workflow.touch and not self._is_spawned:
            run.start_supervisor()  # It starts up while Snakemake builds its DAG.

    def dag_has_changed(self) -> None:
        self._is_dag_new = self._is_dag_undeclared = True

    def _unless_updated_by_us(self, original: Original, path: Path) -> Any:
        return path not in self._updated and original(path)

    def _register_running(self, register_running: Original, scheduled: Any) -> None:
        """The last call before jobs start or are submitted, on every attempt."""
        if self._is_dag_new and self._run.options.is_main_process:
            self._is_dag_new = False
            self._run.pending.record_forced()
        for unit in scheduled:
            group = list(unit) if unit.is_group() else []
            for job in group or (unit,):
                self._run.commits.wait(job.input)
                outputs = guarded_outputs(job, self._every_rule)
                if outputs and (adapter := self._adapter(unit.is_local, outputs[0])):
                    if job not in self._attempts:
                        self._attach_to(job)
                    self._attempts[job] = attempt = adapter(self._run, job, outputs)
                    self._open.add(attempt)
                    self._updated.update(Path(o) for o in outputs if is_flagged(o, "update"))
                    attempt.scheduled(group)
        register_running(scheduled)

    def _adapter(self, is_local: bool, output: str) -> type[GuardedJob] | None:
        workflow = self._workflow
        is_immediate = workflow.remote_execution_settings.immediate_submit
        if workflow.touch:
            return TouchedJob
        if not is_local:
            require_shared_outputs(workflow, output)
            if not workflow.is_main_process:
                return RelayedJob
            return DetachedJob if is_immediate else RemoteJob
        if is_immediate:
            return None  # Snakemake skips it.
        self._executor = self._executor or GuardedExecutor(workflow.scheduler, self._attempts)
        if self._is_spawned:
            return SpawnedJob
        if self._is_dag_undeclared:
            self._is_dag_undeclared = False
            with as_workflow_error():
                self._run.supervisor.declare(declared_by(workflow), dict(os.environ))
        return LocalJob

    def _attach_to(self, job: Any) -> None:
        async def postprocess(original: Original, error: bool = False, **options: Any) -> None:
            attempt = self._attempts[job]
            end = attempt.fail if error else attempt.succeed
            await end(partial(original, error=error, **options))
            self._open.discard(attempt)

        wrap(job, "postprocess", postprocess)
        # The two places where Snakemake deletes outputs: before a job, and after its failure.
        wrap(job, "remove_existing_output", lambda _: self._attempts[job].remove_unguarded())
        wrap(job, "cleanup", lambda _, *skip: self._attempts[job].clean_up_unguarded(*skip))

    def close(self) -> None:
        """After Ctrl-C or an error of its own, Snakemake postprocesses no running job."""
        self._run.commits.flush()
        if self._executor:
            self._executor.wait_for_jobs()
        for attempt in self._open:
            attempt.roll_back(JobState.INTERRUPTED)
