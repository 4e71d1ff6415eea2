"""Jobs that this process does not run: those that it submits, and those that `--touch` skips."""

from collections.abc import Sequence
from typing import Any

from snakemake_filecontract.host.descriptions import awaited_inputs
from snakemake_filecontract.host.guarded_job import GuardedJob, Postprocess
from snakemake_filecontract.host.seams import as_workflow_error
from snakemake_filecontract.lineage.job import Job, Output
from snakemake_filecontract.promotion import recovery
from snakemake_filecontract.promotion.journal_line import JobState


class RemoteJob(GuardedJob):
    """The worker checks and promotes. This process believes its journal, not the cluster."""

    is_detached = False
    _is_reported_successful = False

    def scheduled(self, group: Sequence[Any]) -> None:
        job = Job(
            self.rule, tuple(map(Output, self.paths)), awaited=awaited_inputs(self.job, group=group)
        )
        with as_workflow_error():
            self.run.supervisor.submit(self.number, job, self.is_detached)

    async def succeed(self, postprocess: Postprocess) -> None:
        self._is_reported_successful = True
        with self.failing_the_job():
            self.run.supervisor.require_success(self.number)
        with self.run.reviews.digests.touching(self.paths):
            await postprocess()
        self._collect()

    def _collect(self) -> None:
        with self.failing_the_job():
            ending = self.run.supervisor.collect(self.number)
        self.run.reviews.confirm(self.job)
        self.run.pending.stop_forcing(self.paths)
        self.run.report.warn(ending.findings)
        self.run.ended(ending)

    async def fail(self, postprocess: Postprocess) -> None:
        with as_workflow_error():
            has_succeeded = self.run.supervisor.has_succeeded(self.number)
        if has_succeeded and not self._is_reported_successful:
            # It was another job of its group that failed.
            await self.run.workflow.persistence.finished(self.job)
            self._collect()
        else:
            await super().fail(postprocess)

    def roll_back(self, state: JobState) -> None:
        with as_workflow_error():
            is_rejected = self._is_reported_successful and state is not JobState.INTERRUPTED
            ending = self.run.supervisor.withdraw(self.number, self.findings, is_rejected)
        if ending:
            self.run.ended(ending)


class DetachedJob(RemoteJob):
    """Under `--immediate-submit`, success only means that the job has been submitted."""

    is_detached = True

    async def succeed(self, postprocess: Postprocess) -> None:
        # Postprocessing would touch the old outputs.
        await self.run.workflow.persistence.finished(self.job)


class RelayedJob(GuardedJob):
    """Handed on to one more Snakemake, as by a SLURM job step. That one does all the work.

    Each task of a SLURM array takes itself for the array's first job, while it hands on another.
    So this process may not mark, wait for, touch or delete the outputs that it knows.
    """

    def scheduled(self, group: Sequence[Any]) -> None:
        self.run.markers.leave_to_another_process(self.job)

    async def succeed(self, postprocess: Postprocess) -> None:
        pass

    async def fail(self, postprocess: Postprocess) -> None:
        pass

    async def clean_up_unguarded(self, skip: Sequence[Any] = ()) -> None:
        pass


class TouchedJob(GuardedJob):
    """`--touch` is the user's word that the outputs are current. They were recovered before."""

    async def succeed(self, postprocess: Postprocess) -> None:
        with self.run.reviews.digests.touching(self.paths):
            await postprocess()
        with self.failing_the_job():
            recovery.forget(self.layout)
        self.run.reviews.confirm(self.job, waives=True)
        self.run.pending.stop_forcing(self.paths)
        self.run.pending.forget_earlier_attempts(self.paths)
