"""The audit of a workflow by a traced run."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from snakemake_filecontract.audit.answers import Answers
from snakemake_filecontract.audit.footprint import Footprint
from snakemake_filecontract.audit.report import WorkflowAudit
from snakemake_filecontract.audit.trace.measurement import Measurement
from snakemake_filecontract.audit.trace.recording import Recording, record
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.findings import Finding, listed, quote


def trace(arguments: Sequence[str]) -> WorkflowAudit:
    contract = Contract.find(Path.cwd())
    with record(arguments) as recording:
        footprints = [Measurement(job, recording.root).footprint for job in recording.jobs]
    if footprints:
        contract = Contract.find(Path(footprints[0].declared.workdir))
    incomplete = None
    if recording.exit_code or recording.not_understood or recording.unattributed or not footprints:
        incomplete = _incomplete(footprints, recording)
    answer = partial(Answers.of_trace, contract=contract)
    return WorkflowAudit.of(footprints, contract, answer, incomplete)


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
