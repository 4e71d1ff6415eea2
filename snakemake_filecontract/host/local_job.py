"""A job that this process runs, in a thread or in a Snakemake that it spawns."""

import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NoReturn

from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.host import report, shadow
from snakemake_filecontract.host.descriptions import describe
from snakemake_filecontract.host.guarded_job import GuardedJob, Postprocess
from snakemake_filecontract.host.observing import observing
from snakemake_filecontract.host.run import GuardedRun
from snakemake_filecontract.promotion.journal import make_job_folder
from snakemake_filecontract.promotion.journal_line import JobState
from snakemake_filecontract.promotion.lifecycle import Stage

_WAIT_FOR_KILLED_WRITER = 10
_OUTPUT_ARGUMENT = 2

Prepare = Callable[[Any], Sequence[Any]]


class _RunAgain(Exception):
    """Staging was the wrong placement, or room has been made."""


def _is_interruption(error: BaseException | None) -> bool:
    """Whether Ctrl-C or a kill has ended the job's command."""
    while error:
        code = getattr(error, "returncode", 0) or 0
        if (
            abs(code) % 128 in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)
            and not 0 < code < 128
        ):
            return True
        error = error.__cause__ or error.__context__
    return False


def show_paths(job: Any, arguments: Sequence[Any], staged: dict[str, str]) -> tuple[Any, ...]:
    """The arguments of Snakemake's `run_wrapper`, with staged paths for the outputs."""
    if job.shadow_dir:
        shadow.mirror_stage(job, staged.values())
    plain = arguments[_OUTPUT_ARGUMENT]
    shown = type(plain)(toclone=plain, custom_map=lambda path: staged.get(path, path))
    return (*arguments[:_OUTPUT_ARGUMENT], shown, *arguments[_OUTPUT_ARGUMENT + 1 :])


class LocalJob(GuardedJob):
    def __init__(self, run: GuardedRun, job: Any, outputs: Sequence[Any]) -> None:
        super().__init__(run, job, outputs)
        # Locally, only the ends of a pipe or of a service form a group.
        self.is_piped = job.dag.get_job_group(job) is not None
        self.stage: Stage | None = None
        self._awaits_exit = False
        # The scheduler ends a piped job, whose own thread may still be running.
        self._reporting_exit = threading.Lock()
        self._thread_is_idle = threading.Event()
        self._thread_is_idle.set()

    def scheduled(self, group: Sequence[Any]) -> None:
        # Our folder must come before Snakemake's marker, which alone asks for --rerun-incomplete.
        is_wholly_guarded = len(self.outputs) == len(self.job.output) and not self.is_piped
        can_defer = is_wholly_guarded and self.run.options.is_main_process
        if not (can_defer and self.run.markers.defer(self.job)):
            with suppress(OSError):  # `start` meets the same error, and reports it for this job.
                make_job_folder(self.layout.primary)

    def prepare(self, prepare: Prepare) -> Sequence[Any]:
        """In the scheduler's thread. Empty arguments leave the preparing to the job's own thread.

        That is slower, since there each system call waits for the interpreter lock. But starting
        may take long, and must come first where Snakemake would meet the old outputs.
        """
        if self.is_piped:
            self._start()
        elif self.job.is_shadow or self._has_outputs_that_hold_other_files():
            return ()
        return prepare(self.job)

    def _has_outputs_that_hold_other_files(self) -> bool:
        is_also_a_log = not set(self.outputs).isdisjoint(self.job.log)
        return is_also_a_log or any(output.is_directory for output in self.outputs)

    def execute(
        self,
        cached_or_run: Callable[..., None],
        run: Callable[..., None],
        arguments: Sequence[Any],
        prepare: Prepare | None,
        is_run_ending: Callable[[], bool],
    ) -> None:
        """In a worker thread. `prepare` is None for a job that is spawned."""

        def run_and_report(*arguments: Any) -> None:
            try:
                with observing(self.job, self._start().log, is_spawned=prepare is None):
                    run(*arguments)
            except Exception as error:
                if not self.is_piped and not _is_interruption(error) and not is_run_ending():
                    self._report_failure()
                raise
            self._report_exit()  # Before Snakemake puts the outputs in its cache.

        self._thread_is_idle.clear()
        try:
            while True:
                shown, staged = arguments, self._start().paths
                if prepare:
                    shown = show_paths(self.job, arguments or prepare(self.job), staged)
                with suppress(_RunAgain):
                    cached_or_run(self.job, run_and_report, *shown)
                    return self._report_exit()  # After a cache hit.
                arguments = () if prepare else arguments
        finally:
            self._thread_is_idle.set()

    def _start(self) -> Stage:
        if self.stage:
            return self.stage
        described = describe(
            self.job, self.run.reviews.workflow_digest, self.outputs, self.is_piped
        )
        with self.failing_the_job():
            return self._enter(self.run.supervisor.start(self.number, described))

    def _enter(self, stage: Stage) -> Stage:
        self.stage, self._awaits_exit = stage, True
        if stage.touches_final_paths:
            self.run.markers.write(self.job)
        self.run.report.warn(stage.warnings)
        return stage

    def _report_exit(self) -> None:
        with self._reporting_exit, self.failing_the_job():
            if not (self.stage and self._awaits_exit):
                return
            if self.job.shadow_dir:
                shadow.leave_shadow(self.job, self.stage.paths)
            outcome = self.run.supervisor.finish(self.number)
            self._awaits_exit = False
            if isinstance(outcome, Stage):
                self._run_again(outcome)
            self.run.report.warn(outcome)

    def _report_failure(self) -> None:
        with self._reporting_exit, self.failing_the_job():
            if stage := self.run.supervisor.second_chance(self.number):
                self._run_again(stage)

    def _run_again(self, stage: Stage) -> NoReturn:
        self._enter(stage)
        report.running_again(self.rule, self.paths)
        raise _RunAgain

    async def succeed(self, postprocess: Postprocess) -> None:
        if self.is_piped:
            self._report_exit()  # A service is terminated, so its thread never gets that far.
            with self.failing_the_job():
                self.run.supervisor.promote(self.number)
        await postprocess()
        self.run.pending.stop_forcing(self.paths)
        # Snakemake goes on at once to read a checkpoint's outputs, or to delete temporary ones.
        is_used_at_once = self.job.is_checkpoint or any(output.is_temp for output in self.outputs)
        if self.run.options.is_main_process and not is_used_at_once:
            self.run.commits.add(self.number, self.paths)
            return
        with self.failing_the_job():
            if faults := self.run.commit([self.number]):
                raise Refusal(*faults)

    def roll_back(self, state: JobState) -> None:
        if self.stage and not self.stage.paths:
            # A writer at the final path should be gone before the old output is back there.
            self._thread_is_idle.wait(_WAIT_FOR_KILLED_WRITER)
        self.report_failure(state)
