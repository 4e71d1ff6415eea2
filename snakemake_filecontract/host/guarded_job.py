"""What all guarded jobs share, wherever they run: Snakemake must not delete their outputs."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from snakemake.io import is_flagged

from snakemake_filecontract.findings import Finding, Refusal, from_os_error
from snakemake_filecontract.host.run import GuardedRun
from snakemake_filecontract.host.seams import FilecontractError
from snakemake_filecontract.promotion import recovery
from snakemake_filecontract.promotion.journal_line import JobState
from snakemake_filecontract.promotion.layout import Layout, is_inside
from snakemake_filecontract.promotion.lifecycle import ending_of
from snakemake_filecontract.promotion.supervisor_process import SupervisorLost

Postprocess = Callable[..., Awaitable[None]]


class GuardedJob:
    """One attempt at a job, as one Snakemake process sees it. Subclasses report its events."""

    def __init__(self, run: GuardedRun, job: Any, outputs: Sequence[Any]) -> None:
        self.run = run
        self.job = job
        self.rule: str = job.rule.name
        self.outputs = outputs
        self.paths = tuple(map(str.__str__, outputs))
        self.number = next(run.numbers)
        self.findings: Sequence[Finding] = ()

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.run.workdir, self.paths)

    def scheduled(self, group: Sequence[Any]) -> None:
        """Called before the job starts or is submitted, with the jobs of its group."""

    async def succeed(self, postprocess: Postprocess) -> None:
        await postprocess()

    async def fail(self, postprocess: Postprocess) -> None:
        # Snakemake first, since it creates missing logs, and those may lie inside an output.
        # It must not create an empty log inside an old output that a worker has put back.
        inside = any(is_inside(log, output) for log in self.job.log for output in self.outputs)
        try:
            with self.run.markers.recording_no_metadata(self.job):
                await postprocess(handle_log=not inside)
        finally:
            is_refused = any(finding.code != "IO_ERROR" for finding in self.findings)
            self.roll_back(JobState.REFUSED if is_refused else JobState.FAILED)

    def roll_back(self, state: JobState) -> None:
        """Roll back whatever is still open. Safe to call again."""

    def report_failure(self, state: JobState) -> None:
        try:
            ending = self.run.supervisor.fail(self.number, state, self.findings)
        except SupervisorLost:
            record = recovery.roll_back_unsupervised(self.layout, self.findings)
            ending = ending_of(self.layout, record) if record else None
        if ending:
            self.run.ended(ending)

    async def remove_unguarded(self) -> None:
        """Stands in for `job.remove_existing_output`."""
        for path in (*self._unguarded(), *self.job.log):
            if not is_flagged(path, "update"):
                await path.remove(remove_non_empty_dir=False)

    def _unguarded(self) -> list[Any]:
        guarded = set(self.outputs)
        return [output for output in self.job.output if output not in guarded]

    async def clean_up_unguarded(self, skip: Sequence[Any] = ()) -> None:
        """Stands in for `job.cleanup`, which deletes the outputs of a failed job."""
        for output in self._unguarded():
            if output not in skip and await output.exists():
                await output.remove()

    @contextmanager
    def failing_the_job(self) -> Iterator[None]:
        """Turn our errors into a failure of this job alone. The details follow its rollback."""
        try:
            yield
        except Refusal as refusal:
            self.findings = refusal.findings
        except OSError as error:
            self.findings = [from_os_error(error, self.paths[0])]
        else:
            return
        faults = (f"{f.code} {f.path}" for f in self.findings if f.refuses)
        summary = ", ".join(list(dict.fromkeys(faults))[:5])
        raise FilecontractError(f"filecontract: rule {self.rule} was not promoted: {summary}")
