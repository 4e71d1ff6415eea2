"""What the jobs of one process share."""

import copy
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from snakemake_filecontract import durable
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.lineage.digests import Digests
from snakemake_filecontract.lineage.job import Job
from snakemake_filecontract.lineage.recording import Recorder
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.lineage.versions import Versions
from snakemake_filecontract.promotion.evidence import Evidence
from snakemake_filecontract.promotion.neighbours import Declared
from snakemake_filecontract.promotion.pending import UnfinishedJobs


@dataclass(frozen=True)
class Options:
    """The settings of a run that promotion needs."""

    mode: str = "auto"
    mode_set_by: str = "--storage-filecontract-mode"
    checks: str = "enforce"
    accept_shrink: bool = False
    defer_hashing: bool = False
    observes: bool = False
    no_room: str = "fail"
    latency_wait: float = 0
    keep_incomplete: bool = False
    is_main_process: bool = True
    run_id: str = ""
    """Empty for a command. Later runs sort after earlier ones."""


class Run:
    def __init__(self, workdir: Path, options: Options, contract: Contract) -> None:
        self.workdir = workdir
        self.options = options
        self.contract = contract
        self.store = Store(workdir)
        self.digests = Digests(self.store)
        self.recorder = Recorder(self.digests, options.defer_hashing)
        self.versions = Versions(self.digests, contract, options.defer_hashing)
        self.declared = Declared()
        self.unfinished = UnfinishedJobs(workdir)
        self.evidence = Evidence(self.store)
        self.rules_warned: set[str] = set()
        self.homes: set[Path] = set()
        """Those that its jobs have used."""
        # On the node's own disk, since a job appends to its log for each file that it opens.
        self.logs = Path(tempfile.mkdtemp(prefix="filecontract-")) if options.observes else None

    def as_seen_by(self, job: Job) -> Self:
        if not job.options:
            return self
        run = copy.copy(self)
        run.options = replace(self.options, **job.options)
        run.logs = self.logs if run.options.observes else None
        return run

    def tidy(self) -> None:
        """A home stays while jobs come and go, which spares each of them its fsync."""
        for home in list(self.homes):
            durable.remove_empty_folder(home)

    def close(self, waits: bool = True) -> None:
        """With `waits`, large inputs are hashed to their end."""
        self.recorder.close(waits)
        if self.logs:
            durable.remove(self.logs)
        self.tidy()
