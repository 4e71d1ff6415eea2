"""The wraps of Snakemake's local executor, through which a job is started and shown its paths."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from snakemake_filecontract.host import observing
from snakemake_filecontract.host.guarded_job import GuardedJob
from snakemake_filecontract.host.local_job import LocalJob
from snakemake_filecontract.host.seams import unsupported, wrap
from snakemake_filecontract.host.spawned_job import SpawnedJob, telling_stage

Original = Callable[..., Any]


class GuardedExecutor:
    def __init__(self, scheduler: Any, attempts: Mapping[Any, GuardedJob]) -> None:
        executor = scheduler._local_executor or scheduler._executor
        if not hasattr(executor, "job_args_and_prepare"):
            raise unsupported(f"a local executor of another kind: {type(executor).__module__}")
        self._executor, self._attempts = executor, attempts
        self._prepare_unguarded = executor.job_args_and_prepare
        wrap(executor, "job_args_and_prepare", self._prepare)
        wrap(executor, "cached_or_run", self._cached_or_run)
        wrap(executor, "format_job_exec", self._format_job_exec)

    def _prepare(self, original: Original, job: Any) -> Sequence[Any]:
        attempt = self._attempts.get(job)
        if isinstance(attempt, LocalJob | SpawnedJob):
            return attempt.prepare(original)
        return tuple(original(job))

    def _cached_or_run(self, original: Original, job: Any, run: Original, *arguments: Any) -> None:
        attempt = self._attempts.get(job)
        if isinstance(attempt, LocalJob):
            is_spawned = run == self._executor.spawn_job
            prepare = None if is_spawned else self._prepare_unguarded
            attempt.execute(original, run, arguments, prepare, self._is_shutting_down)
        elif isinstance(attempt, SpawnedJob):
            with observing.observing(job, None):
                run(*arguments)  # The parent fills the cache, once the outputs are checked.
        else:
            original(job, run, *arguments)

    def _format_job_exec(self, original: Original, job: Any) -> str:
        attempt = self._attempts.get(job)
        stage = attempt.stage if isinstance(attempt, LocalJob) else None
        return observing.command_prefix() + telling_stage(original(job), stage)

    def _is_shutting_down(self) -> bool:
        try:
            self._executor.pool.submit(int).cancel()
        except RuntimeError:
            return True
        return False

    def wait_for_jobs(self) -> None:
        self._executor.pool.shutdown()
