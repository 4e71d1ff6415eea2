"""Bringing back a job's earlier outputs together, and telling Snakemake what made them."""

import os
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from snakemake_filecontract import durable
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.findings import Finding, Refusal, listed
from snakemake_filecontract.lineage import history, metadata
from snakemake_filecontract.lineage.assess import assess
from snakemake_filecontract.lineage.earlier import Earlier, earlier_outputs, last_run, verified
from snakemake_filecontract.lineage.origins import Origins
from snakemake_filecontract.lineage.present import Present
from snakemake_filecontract.lineage.record import Arrival, Content, Record
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.lineage.verdict import RERUNS, Kind, Likeness
from snakemake_filecontract.lineage.versions import replaced_by_hand
from snakemake_filecontract.promotion import recovery
from snakemake_filecontract.promotion.journal import still_running
from snakemake_filecontract.promotion.layout import folders_of
from snakemake_filecontract.promotion.lifecycle import Ending
from snakemake_filecontract.promotion.moves import indexes_of
from snakemake_filecontract.promotion.pending import UnfinishedJobs
from snakemake_filecontract.promotion.run import Options, Run
from snakemake_filecontract.promotion.supplying import bring_back, spelled_outputs


class Metadata(Protocol):
    """Snakemake's own, by each output as the workflow spells it."""

    def require_access(self, outputs: Sequence[str], needs_url: bool) -> None: ...
    def recorded_end(self, output: str) -> float | None: ...
    def read(self, output: str) -> Mapping[str, Any]: ...
    def write(self, output: str, fields: Mapping[str, Any]) -> None: ...
    def mark_complete(self, output: str) -> None: ...


@dataclass(frozen=True)
class Done:
    """What a command has done about one job."""

    action: str
    rule: str
    outputs: Sequence[str]
    made_at: float | None = None
    findings: Sequence[Finding] = ()


def restore(workdir: Path, path: str, sha256: str | None, snakemake: Metadata) -> Done:
    pending = pending_job(workdir, path, snakemake)
    origins = Origins.at(workdir)
    earlier = earlier_outputs(origins, history.name_with_history(origins, path), sha256)
    _require_replaceable(earlier, origins, snakemake)
    return _restore(workdir, earlier, pending, snakemake)


def restore_last_run(workdir: Path, snakemake: Metadata) -> list[Done]:
    """Changes nothing unless all of it can come back. If it is interrupted, it can be repeated."""
    for job in recovery.unfinished_jobs(workdir):
        pending_job(workdir, job.line.outputs[0], snakemake)
    origins, faults = Origins.at(workdir), list[Finding]()
    jobs = last_run(origins)
    for earlier in jobs:
        try:
            _require_replaceable(earlier, origins, snakemake)
        except Refusal as refusal:
            faults += refusal.findings
    if faults:
        raise Refusal(*faults)
    pending = (pending_job(workdir, earlier.version.path, snakemake) for earlier in jobs)
    return [_restore(workdir, *pair, snakemake) for pair in zip(jobs, pending, strict=True)]


def _require_replaceable(earlier: Earlier, origins: Origins, snakemake: Metadata) -> None:
    record, name = earlier.record, earlier.version.path
    outputs = spelled_outputs(record, origins.store)
    origin = origins.origin(name)
    snakemake.require_access(list(outputs.values()), needs_url(origin.record if origin else record))
    for made, spelled in outputs.items():
        require_unprotected(
            origins.store.workdir, spelled, f"filecontract restore {name} --to FILE"
        )
        now = origins.origin(made)
        rule = snakemake.read(spelled).get("rule") or (now and now.record.job.rule)
        if rule and rule != record.job.rule:
            expected, found = (
                f"an output of rule {record.job.rule}",
                f"rule {rule} has made it since",
            )
            remedy = f"To copy the earlier version out: filecontract restore {name} --to FILE"
            raise Refusal(Finding("OUTPUT_OF_ANOTHER_RULE", made, expected, found, remedy))


def require_unprotected(workdir: Path, output: str, alternative: str | None = None) -> None:
    """As Snakemake does before a job, but also for root."""
    path = workdir / output
    if path.exists() and not path.is_symlink() and not path.stat().st_mode & stat.S_IWUSR:
        expected, found = (
            "an output that may be replaced",
            "it is write-protected, as by protected()",
        )
        remedy = f"If it may go, first run: chmod -R u+w {output}"
        remedy += f"\nTo leave it: {alternative}" if alternative else ""
        raise Refusal(Finding("OUTPUT_PROTECTED", output, expected, found, remedy))


def _restore(
    workdir: Path, earlier: Earlier, pending: recovery.Unfinished | None, snakemake: Metadata
) -> Done:
    origins = Origins.at(workdir)
    origin = origins.origin(earlier.version.path)
    record = _displacing_indexes(earlier.record, origin.record if origin else None)
    outputs = list(spelled_outputs(record, origins.store).values())
    finished = {output: snakemake.recorded_end(output) for output in outputs}
    with closing(Run(workdir, Options(), Contract.find(workdir))) as run:
        run.versions.keeps_all = True  # The two versions take no more room for changing places.
        promote = partial(bring_back, run, record, earlier.sources, finished)
        known = record if earlier.is_recorded else None
        findings = promote_and_tell(workdir, outputs, known, snakemake, promote)
    if pending:  # It may have had other outputs, and so another job folder.
        recovery.forget(pending.layout)
    findings += _files_left_beside(workdir, outputs, record, origin.record if origin else None)
    made_at = record.finished if earlier.is_recorded else earlier.version.at
    return Done("restored", record.job.rule, outputs, made_at, findings)


def _displacing_indexes(record: Record, replaced: Record | None) -> Record:
    """An index that only the other version has would give wrong answers beside this one."""
    own = {made.path for made in record.outputs}
    others = (
        (m for m in replaced.outputs if not m.is_declared and m.path not in own) if replaced else ()
    )
    absent = (made._replace(content=Content(), link=None, event=Arrival.FOUND) for made in others)
    return record._replace(outputs=(*record.outputs, *absent))


def copy_version(workdir: Path, path: str, sha256: str | None, target: Path) -> Done:
    origins = Origins.at(workdir)
    version = history.choose(origins, history.name_with_history(origins, path), sha256)
    source, record = verified(origins, version), origins.record(version)
    if source.is_symlink():
        source = (workdir / version.path).parent / source.readlink()
    if os.path.lexists(target):
        remedy = "Name a new file, since a copy replaces nothing."
        raise Refusal(Finding("TARGET_EXISTS", str(target), "a free name", "it is taken", remedy))
    draft = target.with_name(f".{os.urandom(4).hex()}.part")
    try:
        durable.make_folders(target.parent)
        durable.copy(source.resolve(), draft)
        durable.rename(draft, target)
    finally:
        durable.remove(draft)
    return Done("copied", record.job.rule if record else "", [str(target)], version.at)


def pending_job(workdir: Path, path: str, snakemake: Metadata) -> recovery.Unfinished | None:
    """The pending job that makes a path or a folder around it, rolled back if it was killed."""
    unfinished, name = UnfinishedJobs(workdir), Store(workdir).name(path)
    found = next(filter(None, map(unfinished.job_of, (name, *folders_of(name)))), None)
    if found and found.live:
        raise Refusal(still_running(found.layout))
    found = found and recovery.recover(found, snakemake.recorded_end)
    return found if found and not found.state.is_current else None


def needs_url(record: Record | None) -> bool:
    return bool(record and record.job.metadata.get("has_database_url"))


def promote_and_tell(
    workdir: Path,
    outputs: Sequence[str],
    record: Record | None,
    snakemake: Metadata,
    promote: Callable[[Callable[[], None]], Ending],
) -> list[Finding]:
    """Promote outputs, and give Snakemake the metadata of their job. None if that is unknown."""
    earlier = {output: snakemake.read(output) for output in outputs}

    def outdate() -> None:
        """Wherever this is interrupted, even plain Snakemake then makes the job again."""
        for output in outputs:
            snakemake.write(output, metadata.unknown(earlier[output]))

    ending = promote(outdate)
    findings = list(ending.findings)
    findings += (replaced_by_hand(name) for name in ending.committed.by_hand)
    if error := ending.committed.error:
        expected, remedy = "a record of the change", "Check the room and the rights in .snakemake."
        findings.append(
            Finding("IO_ERROR", outputs[0], expected, error, remedy, severity="warning")
        )
    for output in outputs:
        snakemake.mark_complete(output)
    if record is None or not record.job.metadata:
        remedy = "To declare it current instead, run: snakemake --touch"
        return [*findings, _will_run_again(outputs[0], "no record says what made it", remedy)]
    present = Present.at(workdir)
    declared = {read.path for read in (*record.inputs, record.script) if read}
    verdict = assess(record, present)
    reasons = [
        r for r in (*verdict.reasons, *verdict.doubts) if r.kind in (*RERUNS, Kind.UNCOMPARED)
    ]
    changed = [reason.subject for reason in reasons if reason.subject in declared]
    hidden = {read.path for read in record.observed.reads}
    for output in outputs:
        fields = metadata.revealed(record, earlier[output], changed)
        if os.path.lexists(workdir / output):
            fields["endtime"] = durable.modified_ns(workdir / output) / 1e9
            fields["starttime"] = fields["endtime"] - (record.finished - record.started)
        snakemake.write(output, fields)
    if changed := changed + [reason.subject for reason in reasons if reason.subject in hidden]:
        found = f"it was made from other bytes of {listed(changed)}"
        remedy = "Put those back too, and the next run with the plugin spares the job."
        findings.append(_will_run_again(outputs[0], found, remedy))
    elif metadata.UNKNOWN in (fields["code"], *fields["params"], *fields["input"]):
        found = "a part of its settings may hold a secret, and was not recorded"
        remedy = "A run with the plugin spares the job, if it was observed."
        findings.append(_will_run_again(outputs[0], found, remedy))
    return findings


def _will_run_again(output: str, reason: str, remedy: str) -> Finding:
    expected, found = (
        "a job that Snakemake finds done",
        f"{reason}, so Snakemake will schedule it again",
    )
    return Finding("WILL_RUN_AGAIN", output, expected, found, remedy, severity="warning")


def _files_left_beside(
    workdir: Path, outputs: Sequence[str], record: Record, replaced: Record | None
) -> Iterator[Finding]:
    present, restored = Present.at(workdir), {made.path for made in record.outputs}
    name_of, folders = present.store.name, {os.path.dirname(name) for name in restored}
    names = {name_of(index) for output in outputs for index in indexes_of(workdir / output)}
    names |= {one.path for one in replaced.observed.written} if replaced else set()
    for written in record.observed.written:
        is_same = present.compare(written, record) is Likeness.SAME
        (names.discard if is_same else names.add)(written.path)
    if left := sorted(name for name in names - restored if os.path.dirname(name) in folders):
        yield Finding(
            "SIDECAR_NOT_RESTORED",
            outputs[0],
            expected="that the files beside it fit this version",
            found=f"the job's outputs and their indexes came back, but not {listed(left)}",
            remedy="Make those again, unless a rule does.",
            severity="warning",
        )
