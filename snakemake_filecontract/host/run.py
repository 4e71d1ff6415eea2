"""What the guarded jobs of one Snakemake run share."""

import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from snakemake_filecontract.findings import Finding
from snakemake_filecontract.host.commits import Commits
from snakemake_filecontract.host.markers import Markers
from snakemake_filecontract.host.pending import PendingJobs
from snakemake_filecontract.host.report import Report
from snakemake_filecontract.lineage.digests import Digests
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.promotion.job import Options
from snakemake_filecontract.promotion.lifecycle import Ending
from snakemake_filecontract.promotion.record import State
from snakemake_filecontract.promotion.supervisor import Supervisor
from snakemake_filecontract.promotion.supervisor_process import SupervisorProcess


class GuardedRun:
    def __init__(self, workflow: Any, workdir: Path, options: Options, pending: PendingJobs):
        self.workflow = workflow
        self.workdir = workdir
        self.options = options
        self.pending = pending
        self.report = Report()
        self.digests = Digests(Store(workdir))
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
        if ending.state is State.PROMOTED:
            self.pending.forget_earlier_attempts(ending.outputs)

    def close(self) -> None:
        if self._process:
            self._process.close()
