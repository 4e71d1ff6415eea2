"""The attempts of one Snakemake process, each known by a number."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from snakemake_filecontract.findings import Finding, Refusal, from_os_error
from snakemake_filecontract.lineage import reruns
from snakemake_filecontract.lineage.job import Job
from snakemake_filecontract.lineage.origins import Origins
from snakemake_filecontract.lineage.present import Present
from snakemake_filecontract.lineage.reuse import Reuse
from snakemake_filecontract.promotion import submission, supplying
from snakemake_filecontract.promotion.journal_line import JobState
from snakemake_filecontract.promotion.lifecycle import Attempt, Ending, Phase, Stage
from snakemake_filecontract.promotion.neighbours import Declared
from snakemake_filecontract.promotion.run import Run


class Supervisor:
    """Its methods are the events that an adapter reports. They raise Refusal or OSError."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._attempts: dict[int, Attempt] = {}

    def declare(self, declared: Declared, environment: Mapping[str, str]) -> None:
        self._run.recorder.observer.environment = environment
        self._run.declared = declared.normalised(self._run.workdir)

    def certainly_current(self, outputs: Iterable[str], workflow: str) -> set[str]:
        present = Present(Origins(self._run.digests), self._run.contract, workflow=workflow)
        return reruns.certainly_current(outputs, present)

    def start(self, number: int, job: Job) -> Stage:
        self._attempts[number] = attempt = Attempt(self._run, job)
        return attempt.start()

    def finish(self, number: int) -> Stage | Sequence[Finding]:
        """Check and promote. A piped job waits for `promote`, since its other end may yet fail."""
        attempt = self._attempt(number)
        outcome = attempt.check()
        if attempt.phase is Phase.CHECKED and not attempt.job.is_piped:
            attempt.promote()
        return outcome

    def second_chance(self, number: int) -> Stage | None:
        return self._attempt(number).second_chance()

    def bring_back(self, reuse: Reuse, finished: Mapping[str, float | None]) -> Ending:
        """In place of running a job, promote the kept outputs of an earlier run of it."""
        return supplying.bring_back(self._run, reuse.record, reuse.sources, finished)

    def promote(self, number: int) -> None:
        self._attempt(number).promote()

    def commit(self, numbers: Iterable[int]) -> list[Ending]:
        """Every rename of these jobs has happened, so one sync of a folder covers them all."""
        synced: set[Path] = set()
        endings: list[Ending | None] = []
        for number in numbers:
            attempt = self._attempt(number)
            try:
                endings.append(attempt.commit(synced))
                del self._attempts[number]
            except OSError as error:
                findings = [from_os_error(error, attempt.layout.outputs[0])]
                endings.append(self.fail(number, JobState.FAILED, findings))
        return list(filter(None, endings))

    def fail(self, number: int, state: JobState, findings: Sequence[Finding] = ()) -> Ending | None:
        attempt = self._attempts.pop(number, None)
        return attempt.fail(state, findings) if attempt else None

    def submit(self, number: int, job: Job, is_detached: bool) -> None:
        attempt = Attempt(self._run, job)
        attempt.submit(is_detached)
        if not is_detached:
            self._attempts[number] = attempt

    def has_succeeded(self, number: int) -> bool:
        return number in self._attempts and submission.has_succeeded(self._attempts[number].layout)

    def require_success(self, number: int) -> None:
        attempt = self._attempt(number)
        submission.require_success(self._run, attempt.layout, attempt.job.rule)

    def collect(self, number: int) -> Ending:
        ending = self._attempt(number).collect()
        del self._attempts[number]
        return ending

    def withdraw(
        self, number: int, findings: Sequence[Finding], is_rejected: bool
    ) -> Ending | None:
        attempt = self._attempts.pop(number, None)
        return attempt.withdraw(findings, is_rejected) if attempt else None

    def runs_in_place(self) -> bool:
        running = [a for a in list(self._attempts.values()) if a.phase is Phase.RUNNING]
        return any(not attempt.transaction.is_staged for attempt in running)

    def roll_back_all(self) -> list[Ending]:
        """When Snakemake has died. A submitted job lives on without it."""
        local = [n for n, a in list(self._attempts.items()) if a.phase is not Phase.SUBMITTED]
        return list(filter(None, (self.fail(number, JobState.INTERRUPTED) for number in local)))

    def tidy(self) -> None:
        with suppress(OSError):
            self._run.tidy()

    def close(self, waits: bool = True) -> None:
        with suppress(OSError, Refusal):
            self._run.close(waits)

    def _attempt(self, number: int) -> Attempt:
        if attempt := self._attempts.get(number):
            return attempt
        raise InterruptedError(0, "the job has been rolled back", os.curdir)
