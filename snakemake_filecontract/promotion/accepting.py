"""A user's word on an output: promote its candidate, keep the old one, or record an edit."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.checks.base import Candidate
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.contract.validation import validate
from snakemake_filecontract.findings import Finding, Refusal, listed, refuses
from snakemake_filecontract.lineage import history
from snakemake_filecontract.lineage.record import JobRecord
from snakemake_filecontract.lineage.recording import record_edit
from snakemake_filecontract.lineage.tracing import Tracer
from snakemake_filecontract.promotion import by_hand, quarantine, recovery
from snakemake_filecontract.promotion.job import Options, Output, Run
from snakemake_filecontract.promotion.lifecycle import Ending
from snakemake_filecontract.promotion.record import State
from snakemake_filecontract.promotion.restoring import (
    Metadata,
    Result,
    needs_url,
    pending_job,
    promote_and_tell,
    touch,
)
from snakemake_filecontract.promotion.single import promote_files
from snakemake_filecontract.promotion.transaction import Transaction

# These rest on what the Snakefile declares, so they cannot be checked again without it.
_OF_THE_SNAKEFILE = ("ENSURE_FAILED", "OUTPUT_WRONG_KIND")


def accept(workdir: Path, path: str, snakemake: Metadata, force: bool, kept: bool) -> Result:
    job = pending_job(workdir, path, snakemake)
    if job is None:
        return _accept_edit(workdir, path, force)
    by_hand_outputs = [move.entry.path for move in by_hand.changed_outputs(job.layout, job.record)]
    is_refused = job.state is State.REFUSED and bool(_candidates(job))
    if kept or (by_hand_outputs and not is_refused):
        return _accept_in_place(job, snakemake, () if force else by_hand_outputs)
    if by_hand_outputs:
        found = "both a refused candidate, and a file that has been put there since"
        remedy = "To accept that file, add --kept. To accept the candidate, move that file away."
        raise _nothing(by_hand_outputs[0], job, "one thing to accept", found, remedy)
    return _accept_candidates(job, snakemake, force)


def _candidates(job: recovery.Job) -> dict[tuple[str, str], Path]:
    """By folder and name: the outputs of the last attempt, and the files written beside them."""
    layout, attempt = job.layout, job.record.attempt
    homes = {layout.scratch(folder): folder for folder in layout.folders}
    return {
        (homes[next(p for p in path.parents if p in homes)], quarantine.real_name(path.name)): path
        for path in quarantine.quarantined(layout)
        if path.parent.name == f"{quarantine.CANDIDATES}-{attempt}"
    }


def _accept_candidates(job: recovery.Job, snakemake: Metadata, force: bool) -> Result:
    layout, record, candidates = job.layout, job.record, _candidates(job)
    _require_whole(job, candidates, force)
    lineage = JobRecord.from_json(record.lineage) if record.lineage else None
    snakemake.require_access(layout.outputs, needs_url(lineage))
    options = Options(checks="skip" if force else "enforce")
    run = Run(layout.workdir, options, Contract.find(layout.workdir))
    recorded = {output.path: output for output in lineage.outputs} if lineage else {}

    def is_folder(name: str) -> bool:
        if name in layout.roots:
            return candidates[layout.slot(name)].is_dir()
        output = recorded.get(run.recorder.store.name(name))
        return bool(output and output.members is not None)

    def supply(transaction: Transaction) -> None:
        for (folder, name), source in candidates.items():
            quarantine.take(source, layout.stage(folder, transaction.record.attempt) / name)

    def touch_all() -> None:
        for name in layout.outputs:
            touch(layout.final(name))

    def promote(before: Callable[[], None]) -> Ending:
        outputs = [Output(name, is_folder(name)) for name in layout.outputs]
        return promote_files(
            run, record.rule, outputs, supply, lineage, before, touch_all, job.state
        )

    findings = promote_and_tell(layout.workdir, layout.outputs, lineage, snakemake, promote)
    for name in layout.outputs if lineage else ():
        record_edit(layout.workdir, name)  # It may have been repaired in the quarantine.
    made_at = lineage.finished if lineage else None
    return Result("promoted", record.rule, layout.outputs, made_at, findings)


def _require_whole(job: recovery.Job, candidates: dict[tuple[str, str], Path], force: bool) -> None:
    layout, record = job.layout, job.record
    first, expected = layout.outputs[0], "the candidates of a job that ran to its end"
    otherwise = "Run the job again or, to go on with the previous outputs, add --kept."
    if missing := [name for name in layout.roots if layout.slot(name) not in candidates]:
        found = f"its last job is {job.state}, and no candidate of {listed(missing)} is left"
        raise _nothing(first, job, expected, found, otherwise)
    if not force and job.state is not State.REFUSED:
        found = f"its last job is {job.state}, so they may be partial"
        raise _nothing(first, job, expected, found, f"If they are whole, add --force. {otherwise}")
    if not force and (lasting := [f for f in record.findings if f.code in _OF_THE_SNAKEFILE]):
        remedy = "Only Snakemake can check this again. To overrule it, add --force."
        raise Refusal(*(replace(finding, remedy=remedy) for finding in lasting))


def _accept_in_place(job: recovery.Job, snakemake: Metadata, to_check: Sequence[str]) -> Result:
    """Snakemake's metadata is still that of the job which made them."""
    layout, workdir, rule = job.layout, job.layout.workdir, job.record.rule
    tracer = Tracer(workdir)
    origin = tracer.origin(tracer.store.name(layout.outputs[0]))
    temporary = {o.path for o in origin.job.outputs if o.is_temporary} if origin else set()
    gone = [name for name in layout.outputs if not layout.final(name).exists()]
    if missing := [name for name in gone if tracer.store.name(name) not in temporary]:
        found = f"there is no {listed(missing)}"
        raise _nothing(missing[0], job, "all outputs of the job", found, "Run the job again.")
    snakemake.require_access(layout.outputs, needs_url(origin and origin.job))
    findings = _check(workdir, to_check, rule, origin and origin.job)
    for name in layout.outputs:
        if os.path.lexists(layout.final(name)):
            durable.sync_tree(layout.final(name))
        record_edit(workdir, name)
        snakemake.mark_complete(name)
    recovery.forget(layout)
    return Result("kept", rule, layout.outputs, origin and origin.job.finished, findings)


def _accept_edit(workdir: Path, path: str, force: bool) -> Result:
    tracer = Tracer(workdir)
    name = history.name_with_history(tracer, path)
    if (origin := tracer.origin(name)) is None or not os.path.exists(workdir / name):
        expected = "a candidate in quarantine, or a recorded output that was edited"
        found = "it has been deleted" if origin else "no guarded job is known to have made it"
        remedy = "`filecontract status` lists the guarded jobs."
        raise Refusal(Finding("NOTHING_TO_ACCEPT", name, expected, found, remedy))
    rule = origin.job.method.rule
    if history.is_in_place(tracer, origin.version):
        return Result("unchanged", rule, [name], origin.job.finished)
    findings = _check(workdir, [] if force else [name], rule, origin.job)
    record_edit(workdir, name)
    return Result("edited", rule, [name], origin.job.finished, findings)


def _check(workdir: Path, names: Sequence[str], rule: str, job: JobRecord | None) -> list[Finding]:
    contract, wildcards = Contract.find(workdir), job.method.wildcards if job else {}

    def findings_of(name: str) -> Iterator[Finding]:
        candidate = Candidate(workdir / name, name, workdir, None, wildcards)
        for finding in validate(candidate, contract, contract.terms(name, rule)):
            yield replace(finding, rule=rule)

    if refuses(findings := [finding for name in names for finding in findings_of(name)]):
        raise Refusal(*findings)
    return findings


def _nothing(path: str, job: recovery.Job, expected: str, found: str, remedy: str) -> Refusal:
    return Refusal(
        Finding("NOTHING_TO_ACCEPT", path, expected, found, remedy, rule=job.record.rule)
    )
