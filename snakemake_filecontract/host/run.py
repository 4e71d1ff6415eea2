"""What the guarded jobs of one Snakemake run share."""

import itertools
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from snakemake_filecontract.findings import Finding
from snakemake_filecontract.host.commits import Commits
from snakemake_filecontract.host.markers import Markers
from snakemake_filecontract.host.pending import PendingJobs
from snakemake_filecontract.host.report import Report
from snakemake_filecontract.host.reviews import Reviews
from snakemake_filecontract.promotion.journal_line import JobState
from snakemake_filecontract.promotion.lifecycle import Ending
from snakemake_filecontract.promotion.run import Options
from snakemake_filecontract.promotion.supervisor import Supervisor
from snakemake_filecontract.promotion.supervisor_process import SupervisorLost, SupervisorProcess


class GuardedRun:
    def __init__(self, workflow: Any, options: Options, pending: PendingJobs, reviews: Reviews):
        self.workflow = workflow
        self.workdir = reviews.workdir
        self.options = options
        self.pending = pending
        self.report = Report()
        self.reviews = reviews
        self.markers = Markers(workflow)
        self.commits = Commits(self.commit)
        self.numbers = itertools.count()
        self._process: SupervisorProcess | None = None

    def start_supervisor(self) -> SupervisorProcess:
        self._process = self._process or SupervisorProcess(self.workdir, self.options)
        return self._process

    @property
    def supervisor(self) -> Supervisor:
        return self.start_supervisor().calls

    def commit(self, numbers: Iterable[int]) -> list[Finding]:
        """Gives the faults of the jobs that had to be rolled back instead."""
        endings = self.supervisor.commit(list(numbers))
        for ending in endings:
            self.ended(ending)
        return [f for ending in endings if not ending.state.has_succeeded for f in ending.findings]

    def ended(self, ending: Ending) -> None:
        self.report.ended(ending)
        if ending.state is JobState.PROMOTED:
            self.pending.forget_earlier_attempts(ending.outputs)

    def tidy(self) -> None:
        if self._process:
            self.commits.wait()
            with suppress(SupervisorLost):  # Its jobs have reported that.
                self.supervisor.tidy()

    def close(self) -> None:
        if self._process:
            self._process.close()
