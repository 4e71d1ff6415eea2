"""A user's word on an output: promote its candidate, keep the old one, or record an edit."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.checks.base import Candidate
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.contract.validation import validate
from snakemake_filecontract.findings import Finding, Refusal, listed, refuses
from snakemake_filecontract.lineage import history
from snakemake_filecontract.lineage.job import Job, Output
from snakemake_filecontract.lineage.origins import Origins
from snakemake_filecontract.lineage.record import Record
from snakemake_filecontract.lineage.store import record_from_json
from snakemake_filecontract.lineage.versions import record_edit
from snakemake_filecontract.promotion import quarantine, recovery
from snakemake_filecontract.promotion.journal_line import JobState
from snakemake_filecontract.promotion.lifecycle import Ending
from snakemake_filecontract.promotion.moves import changed_since_rollback, stage_folder
from snakemake_filecontract.promotion.restoring import (
    Done,
    Metadata,
    needs_url,
    pending_job,
    promote_and_tell,
    require_unprotected,
)
from snakemake_filecontract.promotion.run import Options, Run
from snakemake_filecontract.promotion.supplying import promote_files
from snakemake_filecontract.promotion.transaction import Transaction

# These rest on what the Snakefile declares or on how the job ran, so they cannot be checked again.
_OF_THE_RUN = ("ENSURE_FAILED", "OUTPUT_WRONG_KIND", "NO_SPACE", "NO_ROOM_FOR_BOTH")


def accept(workdir: Path, path: str, snakemake: Metadata, force: bool, kept: bool) -> Done:
    job = pending_job(workdir, path, snakemake)
    if job is None:
        return _accept_edit(workdir, path, force)
    by_hand_outputs = changed_since_rollback(job.layout, job.line)
    is_refused = job.state is JobState.REFUSED and bool(
        quarantine.candidates(job.layout, job.line.attempt)
    )
    if kept or (by_hand_outputs and not is_refused):
        return _accept_in_place(job, snakemake, () if force else by_hand_outputs)
    if by_hand_outputs:
        found = "both a refused candidate, and a file that has been put there since"
        remedy = "To accept that file, add --kept. To accept the candidate, move that file away."
        raise _nothing(by_hand_outputs[0], job, "one thing to accept", found, remedy)
    return _accept_candidates(job, snakemake, force)


def _accept_candidates(job: recovery.Unfinished, snakemake: Metadata, force: bool) -> Done:
    layout, line, workdir = job.layout, job.line, job.layout.workdir
    candidates = quarantine.candidates(layout, line.attempt)
    _require_whole(job, candidates, force)
    record = record_from_json(line.record) if line.record else None
    snakemake.require_access(layout.outputs, needs_url(record))
    for name in layout.outputs:
        require_unprotected(workdir, name)
    run = Run(workdir, Options(checks="skip" if force else "enforce"), Contract.find(workdir))
    folders = {made.path for made in record.outputs if made.members is not None} if record else ()

    def output(name: str) -> Output:
        is_folder = run.store.name(name) in folders
        if name in layout.roots:
            is_folder = candidates[layout.slot(name)].is_dir()
        return Output(name, is_folder, finished_at=snakemake.recorded_end(name))

    def supply(transaction: Transaction) -> None:
        for (folder, name), source in candidates.items():
            stage = stage_folder(layout, transaction.line, folder)
            quarantine.lend(source, Path(os.path.normpath(stage / name)))

    def promote(before: Callable[[], None]) -> Ending:
        outputs, wildcards = (
            tuple(map(output, layout.outputs)),
            record.job.wildcards if record else {},
        )
        return promote_files(
            run, Job(line.rule, outputs, wildcards=wildcards), supply, record, before
        )

    with closing(run):
        findings = promote_and_tell(workdir, layout.outputs, record, snakemake, promote)
    for name in layout.outputs if record else ():
        record_edit(workdir, name)  # It may have been repaired in the quarantine.
    return Done("promoted", line.rule, layout.outputs, record and record.finished, findings)


def _require_whole(
    job: recovery.Unfinished, candidates: dict[tuple[str, str], Path], force: bool
) -> None:
    layout, line = job.layout, job.line
    first, expected = layout.outputs[0], "the candidates of a job that ran to its end"
    otherwise = "Run the job again or, to go on with the previous outputs, add --kept."
    if missing := [name for name in layout.roots if layout.slot(name) not in candidates]:
        found = f"its last job is {job.state}, and no candidate of {listed(missing)} is left"
        raise _nothing(first, job, expected, found, otherwise)
    if not force and job.state is not JobState.REFUSED:
        found = f"its last job is {job.state}, so they may be partial"
        raise _nothing(first, job, expected, found, f"If they are whole, add --force. {otherwise}")
    if not force and (lasting := [f for f in line.findings if f.code in _OF_THE_RUN]):
        remedy = "Only a run can check this again. To overrule it, add --force."
        raise Refusal(*(replace(finding, remedy=remedy) for finding in lasting))


def _accept_in_place(
    job: recovery.Unfinished, snakemake: Metadata, to_check: Sequence[str]
) -> Done:
    """Snakemake's metadata is still that of the job which made them."""
    layout, workdir, rule = job.layout, job.layout.workdir, job.line.rule
    origins = Origins.at(workdir)
    origin = origins.origin(origins.store.name(layout.outputs[0]))
    temporary = {o.path for o in origin.record.outputs if o.is_temporary} if origin else set()
    gone = [name for name in layout.outputs if not layout.final(name).exists()]
    if missing := [name for name in gone if origins.store.name(name) not in temporary]:
        found = f"there is no {listed(missing)}"
        raise _nothing(missing[0], job, "all outputs of the job", found, "Run the job again.")
    snakemake.require_access(layout.outputs, needs_url(origin and origin.record))
    findings = _check(workdir, to_check, rule, origin and origin.record)
    for name in layout.outputs:
        if os.path.lexists(layout.final(name)):
            durable.sync_tree(layout.final(name))
        record_edit(workdir, name)
        snakemake.mark_complete(name)
    recovery.forget(layout)
    return Done("kept", rule, layout.outputs, origin and origin.record.finished, findings)


def _accept_edit(workdir: Path, path: str, force: bool) -> Done:
    origins = Origins.at(workdir)
    name = history.name_with_history(origins, path)
    if (origin := origins.origin(name)) is None or not os.path.exists(workdir / name):
        expected = "a candidate in quarantine, or a recorded output that was edited"
        found = "it has been deleted" if origin else "no guarded job is known to have made it"
        remedy = "`filecontract status` lists the guarded jobs."
        raise Refusal(Finding("NOTHING_TO_ACCEPT", name, expected, found, remedy))
    rule = origin.record.job.rule
    if history.is_in_place(origins, origin.version):
        return Done("unchanged", rule, [name], origin.record.finished)
    findings = _check(workdir, [] if force else [name], rule, origin.record)
    record_edit(workdir, name)
    return Done("edited", rule, [name], origin.record.finished, findings)


def _check(workdir: Path, names: Sequence[str], rule: str, record: Record | None) -> list[Finding]:
    contract, wildcards = Contract.find(workdir), record.job.wildcards if record else {}

    def findings_of(name: str) -> Iterator[Finding]:
        candidate = Candidate(workdir / name, name, workdir, None, wildcards)
        for finding in validate(candidate, contract, contract.terms(name, rule)):
            yield replace(finding, rule=rule)

    if refuses(findings := [finding for name in names for finding in findings_of(name)]):
        raise Refusal(*findings)
    return findings


def _nothing(
    path: str, job: recovery.Unfinished, expected: str, found: str, remedy: str
) -> Refusal:
    return Refusal(Finding("NOTHING_TO_ACCEPT", path, expected, found, remedy, rule=job.line.rule))
