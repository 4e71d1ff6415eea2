"""Making Snakemake run the jobs that earlier runs have left unfinished."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from snakemake.io import IOFile

from snakemake_filecontract.findings import Refusal, counted, listed
from snakemake_filecontract.host import report
from snakemake_filecontract.host.descriptions import finished_at
from snakemake_filecontract.promotion import recovery
from snakemake_filecontract.promotion.forced import ForcedRuns
from snakemake_filecontract.promotion.journal import still_running
from snakemake_filecontract.promotion.journal_line import JobState
from snakemake_filecontract.promotion.pending import Backlog

_ENDINGS = {
    JobState.RUNNING: "is still running",
    JobState.PENDING: "never started",
    JobState.FAILED: "failed",
    JobState.OUTDATED: "read an input that changed while it ran",
}


class PendingJobs:
    def __init__(self, workflow: Any, workdir: Path, read_only: bool, finish_forced: bool) -> None:
        self._workflow, self._dag = workflow, workflow.dag
        self._backlog = Backlog(workdir, self._recorded_end, read_only)
        self._forced_runs = ForcedRuns(workdir)
        self.not_reached = self._forced_runs.not_reached() if workflow.is_main_process else set()
        """What an interrupted run was forced to make. If it is scheduled, it is not skipped."""
        self._finishes_forced = finish_forced
        self._scanned: set[Any] = set()
        self._with_journal: set[str] = set()
        self.forced_by_user: set[str] = set(self._dag.forcefiles)
        """Besides the outputs of `dag.forcerules`."""
        self.forced_by_guard: set[str] = set()
        """As pending, or as outdated."""
        self.unfinished: dict[Any, recovery.Unfinished] = {}
        """What the last attempt of each pending job has left."""
        self.forced_by_module: set[str] = set()
        """For a reason that is in no record, so they are never skipped."""

    def has_journal(self, job: Any) -> bool:
        """Whether we know how the job's last attempt ended, so that Snakemake need not ask."""
        return not self._with_journal.isdisjoint(job.output)

    def recover_known(self) -> None:
        """After a crash, before the DAG is built on files that are aside or partial."""
        for found in self._backlog.abandoned():
            self._settle(found)

    def scan(self) -> list[Any]:
        """Force the DAG's pending jobs. Return those that ended well, unseen by a main process."""
        finished, new = [], self._dag.jobs - self._scanned
        self._scanned |= new
        for job in new:
            if self._finishes_forced and not self.not_reached.isdisjoint(job.output):
                self.forced_by_user.update(job.output)
                self._dag.forcefiles.update(job.output)
            found = self._backlog.jobs_of(job.output)
            if found and not self.has_journal(job):
                self._with_journal.update(job.output)
                pending = [now for now in map(self._settle, found) if not now.state.is_current]
                if pending:
                    self._make_again(job, pending[0])
                else:
                    finished.append(job)
        return finished

    def _settle(self, found: recovery.Unfinished) -> recovery.Unfinished:
        settled = self._backlog.settle(found)
        if found.is_abandoned and not settled.is_abandoned and not settled.live:
            # What Snakemake has cached of these folders is no longer true.
            self._workflow.iocache.deactivate()
            if settled.state is JobState.INTERRUPTED:
                report.info(f"rolled back the interrupted job for {listed(found.layout.outputs)}")
        if settled.live and self._workflow.touch:
            raise Refusal(still_running(settled.layout))
        return settled

    def force(self, job: Any) -> None:
        outputs = set(map(str, job.output)) - self._dag.forcefiles
        self.forced_by_guard |= outputs
        self._dag.forcefiles.update(outputs)

    def _make_again(self, job: Any, found: recovery.Unfinished) -> None:
        self.force(job)
        self.unfinished[job] = found
        ending = _ENDINGS.get(found.state, f"was {found.state}")
        report.info(f"{job.output[0]} (rule {job.rule.name}) is pending: its last job {ending}")

    def _recorded_end(self, output: str) -> float | None:
        return finished_at(IOFile(output), self._workflow)

    def stop_forcing(self, outputs: Iterable[str]) -> None:
        """After a checkpoint, Snakemake decides anew what has to run."""
        self._dag.forcefiles.difference_update(self.forced_by_guard.intersection(outputs))

    def forget_earlier_attempts(self, outputs: Iterable[str]) -> None:
        self._backlog.replaced(outputs)

    def record_forced(self) -> None:
        dag = self._dag
        if dag.forcerules or self.forced_by_user:
            self._forced_runs.add(
                str(output)
                for job in dag.needrun_jobs()
                if job.rule in dag.forcerules or not self.forced_by_user.isdisjoint(job.output)
                for output in job.output
            )

    def tell_of_unfinished_forced_runs(self) -> None:
        jobs = self._dag.jobs if self.not_reached and not self._finishes_forced else ()
        left = [job for job in jobs if not self.not_reached.isdisjoint(job.output)]
        flag = "--storage-filecontract-finish-forced"
        if names := sorted(str(job.output[0]) for job in left if not self._dag.needrun(job)):
            report.warning(
                f"a forced run was interrupted before it reached {counted(len(names), 'job')}, so "
                f"old and new results are mixed. Still the old ones: {listed(names, 5)}. "
                f"To make them, add {flag}."
            )
        elif unstarted := [job for job in left if job not in self.unfinished]:
            count = counted(len(unstarted), "job")
            report.info(f"this run makes the {count} that a forced run left, even without {flag}")

    def close(self) -> None:
        self._forced_runs.drop_finished()
