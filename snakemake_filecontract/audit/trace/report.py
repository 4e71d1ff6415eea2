"""A trace as a whole: record, compare, and set aside what the contract accepts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from snakemake_filecontract.audit.trace.answers import Answers
from snakemake_filecontract.audit.trace.discrepancies import Discrepancy, condensed, discrepancies
from snakemake_filecontract.audit.trace.footprint import Footprint, Measurement
from snakemake_filecontract.audit.trace.recording import Recording, record
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.findings import Finding, counted, listed, quote


@dataclass(frozen=True)
class Trace:
    jobs: int
    skipped: int
    """Jobs that run nothing, and the module's own."""
    rules: list[Answers]
    found: list[Discrepancy]
    accepted: list[tuple[Discrepancy, str]]
    """Each with the contract's reason."""

    def to_json(self) -> dict[str, Any]:
        return {
            "tested": "workflow",
            "findings": [discrepancy.to_json() for discrepancy in self.found],
            "accepted": [d.to_json() | {"reason": reason} for d, reason in self.accepted],
            "jobs": self.jobs,
            "rules": list(map(asdict, self.rules)),
        }

    def lines(self) -> Iterator[str]:
        for answers in self.rules:
            yield from answers.lines()
        yield from dict.fromkeys(
            f"Accepted: {d.finding.code} {d.pattern or d.finding.path} "
            f"(rule {d.finding.rule}): {reason}"
            for d, reason in self.accepted
        )
        yield from (f"{f.code} {f.place}" for f in condensed(self.found) if f.refuses)
        if self.skipped:
            yield f"Not audited: {counted(self.skipped, 'job')} of the module, or with no code."
        errors = sum(discrepancy.finding.refuses for discrepancy in self.found)
        yield (
            f"Traced {counted(self.jobs, 'job')} of {counted(len(self.rules), 'rule')}: "
            f"{counted(errors, 'finding')}, {counted(len(self.found) - errors, 'note')}, "
            f"{len(self.accepted):,} accepted."
        )


def trace(arguments: Sequence[str]) -> Trace:
    contract = Contract.find(Path.cwd())
    with record(arguments) as recording:
        footprints = [Measurement(job, recording.root).footprint for job in recording.jobs]
    by_rule: dict[str, list[Footprint]] = defaultdict(list)
    for footprint in footprints:
        if footprint.declared.is_audited:
            by_rule[footprint.declared.rule].append(footprint)
    if footprints:
        contract = Contract.find(Path(footprints[0].declared.workdir))
    reasons = [(d, contract.reason_to_accept(d.finding)) for d in discrepancies(footprints)]
    found = [discrepancy for discrepancy, reason in reasons if reason is None]
    if recording.exit_code or recording.not_understood or recording.unattributed or not footprints:
        found.append(Discrepancy(_incomplete(footprints, recording), "."))
    return Trace(
        sum(map(len, by_rule.values())),
        sum(not footprint.declared.is_audited for footprint in footprints),
        [Answers.of(by_rule[rule], contract) for rule in sorted(by_rule)],
        found,
        [(discrepancy, reason) for discrepancy, reason in reasons if reason is not None],
    )


def _incomplete(footprints: Sequence[Footprint], recording: Recording) -> Finding:
    exit_code = recording.exit_code
    if recording.not_understood and not exit_code:
        expected, found = "lines of strace that can be read", quote(recording.not_understood[0])
        return Finding("TRACE_INCOMPLETE", ".", expected, found, "Report it, with strace -V.")
    if recording.unattributed and not exit_code:
        found = f"{recording.unattributed:,} that strace could not follow, as in a container"
        remedy = "Trace again, or run the jobs outside their containers."
        return Finding("TRACE_INCOMPLETE", ".", "processes whose job is known", found, remedy)
    expected = "a run in which every job starts and finishes"
    if not exit_code:
        remedy = "Leave out --dry-run, and any other option that runs no job."
        return Finding("TRACE_INCOMPLETE", ".", expected, "no job ran", remedy)
    failed = sorted({job.declared.rule for job in footprints if not job.finished})
    found = f"jobs of {listed(failed)} failed" if failed else f"Snakemake's exit code {exit_code}"
    remedy = "Correct what Snakemake reports above. The jobs that did not run were not audited."
    return Finding("TRACE_INCOMPLETE", ".", expected, found, remedy)
