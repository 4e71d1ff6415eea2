"""The guard of one workflow: every wrap of Snakemake's objects, and why it is there."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from snakemake.settings.types import SharedFSUsage
from snakemake_interface_executor_plugins.settings import ExecMode

from snakemake_filecontract.contract.entries import MODES, Contract
from snakemake_filecontract.findings import Finding, quote
from snakemake_filecontract.host import locks, report
from snakemake_filecontract.host.finisher import Finisher
from snakemake_filecontract.host.guarded_job import GuardedJob
from snakemake_filecontract.host.local_job import LocalJob
from snakemake_filecontract.host.markers import Markers
from snakemake_filecontract.host.outputs import guarded_outputs
from snakemake_filecontract.host.pending import PendingJobs
from snakemake_filecontract.host.remote_job import RemoteJob, TouchedJob
from snakemake_filecontract.host.seams import as_workflow_error, unsupported, workflow_error, wrap
from snakemake_filecontract.host.spawned_job import ATTEMPT_VARIABLE, SpawnedJob
from snakemake_filecontract.promotion import recovery
from snakemake_filecontract.promotion.layout import Layout
from snakemake_filecontract.promotion.ledger import Ledger

Original = Callable[..., Any]


class Guard:
    def __init__(self, workflow: Any, settings: Any, every_rule: bool) -> None:
        self.workflow = workflow
        self.every_rule = every_rule
        self.mode: str = settings.mode or "auto"
        self.accept_shrink: bool = settings.accept_shrink
        self.report = report.Report()
        self.contract = Contract()
        self.finisher = Finisher()
        self._attempts: dict[Any, GuardedJob] = {}
        self._updated: set[Path] = set()
        self._without_metadata: set[Any] = set()
        self._local_executor: Any = None
        self._began = False
        if self.mode not in MODES:
            expected = f"one of {', '.join(MODES)}"
            remedy = "Name targets before this flag, since it takes every word that follows."
            flag = "--storage-filecontract-mode"
            raise workflow_error(Finding("BAD_OPTION", flag, expected, quote(self.mode), remedy))
        wrap(workflow, "_build_dag", self._build_dag)
        wrap(workflow, "execute", self._execute)

    @property
    def is_head(self) -> bool:
        return bool(self.workflow.is_main_process)

    @property
    def _is_spawned(self) -> bool:
        return bool(self.workflow.exec_mode == ExecMode.SUBPROCESS)

    @property
    def latency_wait(self) -> int:
        return int(self.workflow.execution_settings.latency_wait)

    @property
    def _dry_run(self) -> bool:
        # The second covers `--delete-all-output -n`, which has no executor.
        return bool(self.workflow.dryrun or self.workflow.output_settings.dryrun)

    def _execute(self, execute: Original, *arguments: Any, **options: Any) -> Any:
        if self.every_rule:
            # Spawned and remote jobs must load the guard too, and our settings view hides it.
            wrap(
                self.workflow.spawned_job_args_factory,
                "general_args",
                lambda original, *a, **k: (
                    f"{original(*a, **k)} --default-storage-provider filecontract"
                ),
            )
        try:
            result = execute(*arguments, **options)
            self.finisher.wait()
            return result
        finally:
            self.finisher.flush()
            # After Ctrl-C or an error of its own, Snakemake postprocesses no running job.
            if self._local_executor:
                self._local_executor.pool.shutdown()
            for attempt in self._attempts.values():
                attempt.abandon()
            if self._began:
                self.ledger.close(compact=self.is_head)
            if self._began and self.is_head and not self._dry_run and not self.workflow.touch:
                self.report.close()

    def _build_dag(self, build_dag: Original) -> None:
        # Only now has a `workdir:` directive taken effect.
        self.workdir = Path.cwd()
        dag, persistence = self.workflow.dag, self.workflow.persistence
        self.ledger = Ledger(self.workdir)
        self.markers = Markers(persistence)
        self.pending = PendingJobs(self.workflow, self.workdir, read_only=self._dry_run)
        with as_workflow_error():
            if not self._is_spawned:
                self.contract = Contract.find(self.workdir)
            if self.is_head:
                self._attach_to_head(dag, persistence)
        if not self._dry_run:
            wrap(dag, "register_running", self._register_running)
            wrap(persistence, "finished", self._finished)
            # Snakemake's backup of an update() output would be a second copy, restored unsafely.
            for name in ("backup_output", "restore_output"):
                if hasattr(persistence, name):
                    wrap(persistence, name, lambda f, path: path not in self._updated and f(path))
        build_dag()
        self._began = True

    def _attach_to_head(self, dag: Any, persistence: Any) -> None:
        rules = list(self.workflow.rules)
        outputs = {rule.name: list(map(str, rule.output)) for rule in rules}
        directories = [str(o) for rule in rules for o in rule.output if o.is_directory]
        report.warn(self.contract.unmatched(outputs, directories))
        # Before Snakemake decides what to run, also for the jobs that a checkpoint adds.
        wrap(dag, "check_incomplete", self._after_scan)
        wrap(dag, "update_needrun", self._after_scan)
        wrap(persistence, "incomplete", self._incomplete)
        if not self._dry_run:
            if dead := locks.lift_locks_of_dead_runs(self.workdir):
                report.warn(locks.survivors(dead, recovery.known_jobs(self.workdir)))
                self.pending.recover_known()
            wrap(persistence, "lock", lambda f: locks.lock_with_owner(f, persistence, self.workdir))
            wrap(dag, "clean", self._clean)
            # A handler that archives the results must not meet scratch folders.
            wrap(self.workflow, "_onsuccess", self._after_finishing)
            wrap(self.workflow, "_onerror", self._after_finishing)

    def _after_finishing(self, handler: Original, *arguments: Any) -> None:
        self.finisher.wait()
        handler(*arguments)

    async def _after_scan(self, original: Original, *arguments: Any, **options: Any) -> Any:
        self.finisher.wait()
        with as_workflow_error():
            finished = self.pending.scan()
        if self.workflow.execution_settings and not self._dry_run:
            for job in finished:  # Their head was killed before it could drop its marker.
                with self.recording_no_metadata(job):
                    await self.workflow.persistence.finished(job)
        return await original(*arguments, **options)

    async def _incomplete(self, incomplete: Original, job: Any) -> Any:
        return [] if self.pending.is_marked(job) else await incomplete(job)

    async def _clean(self, clean: Original, only_temp: bool = False, dryrun: bool = False) -> None:
        """Deliberate deletion takes the quarantine with it."""
        await clean(only_temp=only_temp, dryrun=dryrun)
        for job in () if dryrun else self.workflow.dag.jobs:
            outputs = list(map(str, guarded_outputs(job, self.every_rule)))
            if outputs and not any(output.is_temp < only_temp for output in job.output):
                with as_workflow_error():
                    recovery.forget(Layout(self.workdir, outputs))

    @contextmanager
    def recording_no_metadata(self, job: Any) -> Iterator[None]:
        """A failed job's metadata would make the old output that we keep look current."""
        self._without_metadata.add(job)
        try:
            yield
        finally:
            self._without_metadata.discard(job)

    async def _finished(self, finished: Original, job: Any) -> None:
        settings = self.workflow.execution_settings
        keep_metadata = settings.keep_metadata
        if job not in self._without_metadata:
            await finished(job)
            return
        settings.keep_metadata = False
        try:
            await finished(job)
        finally:
            settings.keep_metadata = keep_metadata

    def succeeded(self, layout: Layout) -> None:
        self.report.promoted(layout)
        self.pending.clear(layout.outputs)

    def _register_running(self, register_running: Original, scheduled: Any) -> None:
        """The last call before jobs start or are submitted, on every attempt."""
        for unit in scheduled:
            for job in unit if unit.is_group() else (unit,):
                self.finisher.wait(job.input)
                outputs = guarded_outputs(job, self.every_rule)
                if outputs and (kind := self._kind_of_job(unit.is_local, outputs[0])):
                    if job not in self._attempts:
                        self._attach_to_job(job)
                    self._attempts[job] = attempt = kind(self, job, outputs)
                    self._updated.update(Path(o) for o in outputs if o.flags.get("update"))
                    attempt.mark_pending()
        register_running(scheduled)

    def _kind_of_job(self, is_local: bool, output: str) -> type[GuardedJob] | None:
        if self.workflow.touch:
            return TouchedJob
        if not is_local:
            self._require_shared_filesystem(output)
            return RemoteJob
        if self.workflow.remote_execution_settings.immediate_submit:
            return None  # Snakemake skips it.
        self._attach_to_executor()
        return SpawnedJob if self._is_spawned else LocalJob

    def _require_shared_filesystem(self, output: str) -> None:
        if SharedFSUsage.INPUT_OUTPUT not in self.workflow.storage_settings.shared_fs_usage:
            raise workflow_error(
                Finding(
                    "NO_SHARED_FILESYSTEM",
                    output,
                    expected="outputs on a filesystem that the head and the workers share",
                    found="--shared-fs-usage without input-output",
                    remedy="Add input-output, or use a storage plugin that transfers files.",
                )
            )

    def _attach_to_job(self, job: Any) -> None:
        async def postprocess(original: Original, error: bool = False, **options: Any) -> None:
            attempt = self._attempts[job]
            end = attempt.fail if error else attempt.succeed
            await end(partial(original, error=error, **options))

        wrap(job, "postprocess", postprocess)
        # The two places where Snakemake deletes outputs: before a job, and after its failure.
        job.remove_existing_output = lambda: self._attempts[job].remove_unguarded()
        job.cleanup = lambda *skip: self._attempts[job].clean_up_unguarded(*skip)

    def _attach_to_executor(self) -> None:
        if self._local_executor is not None:
            return
        scheduler = self.workflow.scheduler
        executor = scheduler._local_executor or scheduler._executor
        if not hasattr(executor, "job_args_and_prepare"):
            raise unsupported(f"a local executor of another kind: {type(executor).__module__}")
        self._local_executor = executor
        job_args_and_prepare = executor.job_args_and_prepare

        def prepare(original: Original, job: Any) -> Any:
            attempt = self._attempts.get(job)
            if isinstance(attempt, LocalJob) and not attempt.in_group:
                return ()  # Done in the job's thread, so that no fsync holds up the scheduler.
            if isinstance(attempt, LocalJob | SpawnedJob):
                return attempt.prepare(original)
            return original(job)

        def cached_or_run(original: Original, job: Any, run: Original, *arguments: Any) -> None:
            attempt = self._attempts.get(job)
            if isinstance(attempt, LocalJob):
                spawned = run == executor.spawn_job
                attempt.run(original, run, arguments, None if spawned else job_args_and_prepare)
            elif isinstance(attempt, SpawnedJob):
                run(*arguments)  # The parent fills the cache, once it has judged the outputs.
            else:
                original(job, run, *arguments)

        def format_job_exec(original: Original, job: Any) -> str:
            attempt = self._attempts.get(job)
            staged = attempt.staged_attempt if isinstance(attempt, LocalJob) else ""
            return f"export {ATTEMPT_VARIABLE}={staged} && {original(job)}"

        wrap(executor, "job_args_and_prepare", prepare)
        wrap(executor, "cached_or_run", cached_or_run)
        wrap(executor, "format_job_exec", format_job_exec)
