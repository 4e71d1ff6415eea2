"""The audit of a workflow as a whole, with what the contract accepts set aside."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

from snakemake_filecontract.audit.answers import Answers
from snakemake_filecontract.audit.discrepancies import Discrepancy, condensed, discrepancies
from snakemake_filecontract.audit.footprint import Footprint
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.findings import Finding, counted


@dataclass(frozen=True)
class WorkflowAudit:
    jobs: list[Footprint]
    skipped: int
    """Jobs that run nothing, and the module's own."""
    rules: list[Answers]
    found: list[Discrepancy]
    accepted: list[tuple[Discrepancy, str]]
    """Each with the contract's reason."""

    @classmethod
    def of(
        cls,
        footprints: Sequence[Footprint],
        contract: Contract,
        answer: Callable[[Sequence[Footprint]], Answers],
        incomplete: Finding | None,
    ) -> Self:
        """No contract can accept `incomplete`, which is about the audit itself."""
        jobs = [job for job in footprints if job.declared.is_audited]
        by_rule = defaultdict(list)
        for job in jobs:
            by_rule[job.declared.rule].append(job)
        reasons = [(d, contract.reason_to_accept(d.finding)) for d in discrepancies(footprints)]
        found = [discrepancy for discrepancy, reason in reasons if reason is None]
        return cls(
            jobs,
            len(footprints) - len(jobs),
            [answer(by_rule[rule]) for rule in sorted(by_rule)],
            [*found, Discrepancy(incomplete, ".")] if incomplete else found,
            [(discrepancy, reason) for discrepancy, reason in reasons if reason is not None],
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "tested": "workflow",
            "findings": [discrepancy.to_json() for discrepancy in self.found],
            "accepted": [d.to_json() | {"reason": reason} for d, reason in self.accepted],
            "jobs": len(self.jobs),
            "rules": list(map(asdict, self.rules)),
        }

    def lines(self, verb: str) -> Iterator[str]:
        yield from dict.fromkeys(
            f"Accepted: {d.finding.code} {d.pattern or d.finding.path} "
            f"(rule {d.finding.rule}): {reason}"
            for d, reason in self.accepted
        )
        yield from (f"{f.code} {f.place}" for f in condensed(self.found) if f.refuses)
        if self.skipped:
            yield f"Not audited: {counted(self.skipped, 'job')} of the module, or with no code."
        if unobserved := sum(bool(job.unobserved) for job in self.jobs):
            yield f"Not fully observed: {counted(unobserved, 'job')}."
        if edited := sum(bool(job.edits) for job in self.jobs):
            yield f"Recorded before an edit: {counted(edited, 'job')}."
        errors = sum(discrepancy.finding.refuses for discrepancy in self.found)
        yield (
            f"{verb} {counted(len(self.jobs), 'job')} of {counted(len(self.rules), 'rule')}: "
            f"{counted(errors, 'finding')}, {counted(len(self.found) - errors, 'note')}, "
            f"{len(self.accepted):,} accepted."
        )
