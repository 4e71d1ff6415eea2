"""What Snakemake knows of a workflow, in a form that needs no Snakemake."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from snakemake_filecontract.findings import Finding

FORMAT_VERSION = 1


class PlannedJob(NamedTuple):
    rule: str
    wildcards: Mapping[str, str]
    inputs: Sequence[str]
    outputs: Sequence[str]
    upstream: Sequence[int]
    """The positions of the jobs that it depends on, all of which come before it."""
    is_finished: bool
    """It has been made in this very run."""


@dataclass(frozen=True)
class Workflow:
    rules: Mapping[str, str] = field(default_factory=dict)
    """The rule that last made each output, by Snakemake's metadata."""
    jobs: Sequence[PlannedJob] = ()
    """Those that lead to the publication. None are known outside the module."""
    findings: Sequence[Finding] = ()
    """About those of them whose outputs were made with other settings than today's."""
    stray_withdrawals: Mapping[str, Finding] = field(default_factory=dict)
    """Those of the configuration that have no effect, by their samples."""
    config: Mapping[str, Any] = field(default_factory=dict)
    """Its chosen keys as Snakemake reads them, where no job was compared with its rule."""

    def to_json(self) -> dict[str, Any]:
        findings = [finding.to_json() for finding in self.findings]
        strays = {sample: finding.to_json() for sample, finding in self.stray_withdrawals.items()}
        data = {"jobs": self.jobs, "findings": findings, "stray_withdrawals": strays}
        return {"format_version": FORMAT_VERSION, **data}

    @classmethod
    def from_json(cls, data: Mapping[str, Any], rules: Mapping[str, str]) -> Self:
        jobs = [PlannedJob(*job) for job in data["jobs"]]
        strays = {name: Finding.from_json(f) for name, f in data["stray_withdrawals"].items()}
        return cls(rules, jobs, list(map(Finding.from_json, data["findings"])), strays)
