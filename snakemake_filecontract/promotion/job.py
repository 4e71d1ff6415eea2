"""A job and a run as promotion sees them, whoever describes them."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.lineage.record import JobSettings
from snakemake_filecontract.lineage.recording import Recorder
from snakemake_filecontract.promotion.evidence import Evidence
from snakemake_filecontract.promotion.ledger import Ledger
from snakemake_filecontract.promotion.neighbours import Declared
from snakemake_filecontract.promotion.pending import Scratches
from snakemake_filecontract.promotion.recipe import Recipe


@dataclass(frozen=True)
class Output:
    path: str
    is_directory: bool = False
    is_touched: bool = False
    is_updated: bool = False
    is_placeholder: bool = False
    """It only displaces what is at its path, and is not checked."""
    ensures_non_empty: bool = False
    checksum: tuple[str, str] | None = None
    """From `ensure()`: the algorithm, and the digest that it must give."""
    pattern: str = ""
    """As its rule spells it."""


@dataclass(frozen=True)
class Job:
    rule: str
    outputs: tuple[Output, ...]
    wildcards: Mapping[str, str] = field(default_factory=dict)
    recipe: Recipe | None = None
    """None where filecontract itself supplies the files. Those are always staged."""
    settings: JobSettings | None = None
    """For its lineage record."""
    finished_inputs: Sequence[str] = ()
    """The inputs whose own jobs must have finished."""
    is_piped: bool = False
    """It runs together with the other end of a pipe or a service, and cannot run again alone."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Those of its `Options` that are not the run's."""


@dataclass(frozen=True)
class Options:
    """The settings of a run that promotion needs."""

    mode: str = "auto"
    mode_set_by: str = "--storage-filecontract-mode"
    checks: str = "enforce"
    accept_shrink: bool = False
    defer_hashing: bool = False
    latency_wait: float = 0
    keep_incomplete: bool = False
    is_main_process: bool = True


class Run:
    """What the jobs of one process share."""

    def __init__(self, workdir: Path, options: Options, contract: Contract) -> None:
        self.workdir = workdir
        self.options = options
        self.contract = contract
        self.declared = Declared()
        self.scratches = Scratches(workdir)
        self.ledger = Ledger(workdir)
        self.evidence = Evidence(workdir)
        self.recorder = Recorder(workdir, contract, options.defer_hashing)

    def as_seen_by(self, job: Job) -> Self:
        if not job.options:
            return self
        run = copy.copy(self)
        run.options = replace(self.options, **job.options)
        return run
