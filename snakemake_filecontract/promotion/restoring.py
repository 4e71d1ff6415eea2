"""Bringing back a job's earlier outputs together, and telling Snakemake what made them."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from snakemake_filecontract import durable
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.findings import Finding, Refusal, listed
from snakemake_filecontract.lineage import history, metadata
from snakemake_filecontract.lineage.earlier import earlier_outputs, verified
from snakemake_filecontract.lineage.record import Event, JobRecord, Role
from snakemake_filecontract.lineage.sidecars import Sidecars
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.lineage.tracing import Tracer
from snakemake_filecontract.promotion import recovery
from snakemake_filecontract.promotion.job import Options, Output, Run
from snakemake_filecontract.promotion.journal import still_running
from snakemake_filecontract.promotion.layout import folders_of
from snakemake_filecontract.promotion.lifecycle import Ending
from snakemake_filecontract.promotion.moves import indexes_of
from snakemake_filecontract.promotion.pending import Scratches
from snakemake_filecontract.promotion.single import promote_files
from snakemake_filecontract.promotion.transaction import Transaction


class Metadata(Protocol):
    """Snakemake's own, by each output as the workflow spells it."""

    def require_access(self, outputs: Sequence[str], needs_url: bool) -> None: ...
    def recorded_end(self, output: str) -> float | None: ...
    def read(self, output: str) -> Mapping[str, Any]: ...
    def write(self, output: str, fields: Mapping[str, Any]) -> None: ...
    def mark_complete(self, output: str) -> None: ...


@dataclass(frozen=True)
class Result:
    """What a command has done about one job."""

    action: str
    rule: str
    outputs: Sequence[str]
    made_at: float | None = None
    findings: Sequence[Finding] = ()


def restore(workdir: Path, path: str, sha256: str | None, snakemake: Metadata) -> Result:
    pending = pending_job(workdir, path, snakemake)
    tracer = Tracer(workdir)
    name = history.name_with_history(tracer, path)
    earlier = earlier_outputs(tracer, name, sha256)
    record, origin = earlier.record, tracer.origin(name)
    outputs = spelled_outputs(record, tracer.store)
    snakemake.require_access(outputs, needs_url(origin.job if origin else record))
    # These bytes were promoted once. Today's contract has no say in an undo.
    run = Run(workdir, Options(checks="skip"), Contract.find(workdir))
    run.recorder.keeps_all = True  # The two versions take no more room for changing places.
    promote = partial(bring_back, run, record, earlier.sources)
    findings = promote_and_tell(
        workdir, outputs, record if earlier.is_recorded else None, snakemake, promote
    )
    if pending:  # It may have had other outputs, and so another scratch folder.
        recovery.forget(pending.layout)
    findings += _old_sidecars(workdir, outputs, record, origin.job if origin else None)
    made_at = record.finished if earlier.is_recorded else earlier.version.at
    return Result("restored", record.method.rule, outputs, made_at, findings)


def copy_version(workdir: Path, path: str, sha256: str | None, target: Path) -> Result:
    tracer = Tracer(workdir)
    version = history.choose(tracer, history.name_with_history(tracer, path), sha256)
    source, job = verified(tracer, version), tracer.job(version)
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
    return Result("copied", job.method.rule if job else "", [str(target)], version.at)


def pending_job(workdir: Path, path: str, snakemake: Metadata) -> recovery.Job | None:
    """The pending job that makes a path or a folder around it, rolled back if it was killed."""
    scratches, name = Scratches(workdir), Store(workdir).name(path)
    found = next(filter(None, map(scratches.job_of, (name, *folders_of(name)))), None)
    if found and found.live:
        raise Refusal(still_running(found.layout))
    found = found and recovery.recover(found, snakemake.recorded_end)
    return found if found and not found.state.is_current else None


def spelled_outputs(record: JobRecord, store: Store) -> list[str]:
    """As the workflow spells them. An absolute path moves with the project."""
    spelled = {store.name(output): output for output in record.metadata.get("outputs", ())}
    moved = [path for path in spelled if os.path.isabs(path)]

    def after_a_move(name: str) -> str:
        return store.absolute(name) if any(path.endswith(f"/{name}") for path in moved) else name

    return [spelled.get(output.path) or after_a_move(output.path) for output in record.outputs]


def needs_url(record: JobRecord | None) -> bool:
    return bool(record and record.metadata.get("has_database_url"))


def bring_back(
    run: Run,
    record: JobRecord,
    sources: Mapping[str, Path],
    before_promotion: Callable[[], None] = lambda: None,
) -> Ending:
    """An output that is no link and has no source will be absent. Raises Refusal."""
    names = spelled_outputs(record, run.recorder.store)
    restored = (output._replace(event=output.event or Event.RESTORED) for output in record.outputs)
    record = replace(record, outputs=tuple(restored))
    recorded = dict(zip(names, record.outputs, strict=True))
    absent = [name for name, o in recorded.items() if o.path not in sources and not o.link]

    def supply(transaction: Transaction) -> None:
        for name, output in sorted(recorded.items()):
            candidate = transaction.candidate(name)
            if os.path.lexists(candidate):
                continue  # It came with the folder that holds it.
            if output.link:
                durable.symlink(output.link, candidate)
            elif name in absent:
                durable.write(candidate, b"")  # It displaces the other version's, and then goes.
            else:
                _link_or_copy(sources[output.path], candidate)

    def before_commit() -> None:
        for name in names:
            if name in absent:
                durable.remove(run.workdir / name)
            else:
                touch(run.workdir / name)

    outputs = [
        Output(name, o.path in sources and sources[o.path].is_dir(), is_placeholder=name in absent)
        for name, o in recorded.items()
    ]
    ending = promote_files(
        run, record.method.rule, outputs, supply, record, before_promotion, before_commit
    )
    for name, source in sources.items():
        if source != Path(run.recorder.store.absolute(name)):
            durable.remove(source)  # Or an edit of the output would reach it, as a hard link.
    return ending


def _link_or_copy(source: Path, target: Path) -> None:
    """The source stays, in case the transaction is rolled back."""
    if durable.is_folder(source):
        shutil.copytree(
            source,
            target,
            symlinks=True,
            copy_function=lambda a, b: _link_or_copy(Path(a), Path(b)),
        )
    elif not durable.link(source, target):
        durable.copy(source, target)


def touch(path: Path) -> None:
    """As Snakemake does, so that it finds outdated what was made from another version."""
    if durable.is_folder(path):
        path /= ".snakemake_timestamp"
        path.touch()
    os.utime(path, follow_symlinks=False)


def promote_and_tell(
    workdir: Path,
    outputs: Sequence[str],
    record: JobRecord | None,
    snakemake: Metadata,
    promote: Callable[[Callable[[], None]], Ending],
) -> list[Finding]:
    """Promote outputs, and give Snakemake the metadata of their job. None if that is unknown."""
    present = {output: snakemake.read(output) for output in outputs}

    def outdate() -> None:
        """Wherever this is interrupted, even plain Snakemake then makes the job again."""
        for output in outputs:
            snakemake.write(output, metadata.unknown(present[output]))

    ending = promote(outdate)
    findings = list(ending.findings)
    if error := ending.lineage.error:
        expected, remedy = "a record of the change", "Check the room and the rights in .snakemake."
        findings.append(
            Finding("IO_ERROR", outputs[0], expected, error, remedy, severity="warning")
        )
    for output in outputs:
        snakemake.mark_complete(output)
    if record is None or not record.metadata:
        remedy = "To declare it current instead, run: snakemake --touch"
        return [*findings, _will_run_again(outputs[0], "no record says what made it", remedy)]
    changed = list(_changed_since(Tracer(workdir), record))
    for output in outputs:
        fields = metadata.revealed(record, present[output], changed)
        if os.path.lexists(workdir / output):
            fields["endtime"] = durable.modified_ns(workdir / output) / 1e9
            fields["starttime"] = fields["endtime"] - (record.finished - record.started)
        snakemake.write(output, fields)
    if changed:
        found = f"it was made from other bytes of {listed(changed)}"
        remedy = "Put those back too, then run with --storage-filecontract-rerun content."
        findings.append(_will_run_again(outputs[0], found, remedy))
    elif metadata.UNKNOWN in (fields["code"], *fields["params"], *fields["input"]):
        found = "a part of its settings may hold a secret, and was not recorded"
        remedy = "To spare the job, run once with --storage-filecontract-rerun content."
        findings.append(_will_run_again(outputs[0], found, remedy))
    return findings


def _changed_since(tracer: Tracer, record: JobRecord) -> Iterator[str]:
    for read in record.inputs:
        exists = tracer.content(read.path).size is not None
        is_unchanged = read.role is not Role.FILE or tracer.is_unchanged(read)
        if is_unchanged is False or (is_unchanged is None and exists):
            yield read.path
    if script := tracer.changed_script(record):
        yield script


def _will_run_again(output: str, reason: str, remedy: str) -> Finding:
    expected, found = (
        "a job that Snakemake finds done",
        f"{reason}, so Snakemake will make it again",
    )
    return Finding("WILL_RUN_AGAIN", output, expected, found, remedy, severity="warning")


def _old_sidecars(
    workdir: Path, outputs: Sequence[str], record: JobRecord, replaced: JobRecord | None
) -> Iterator[Finding]:
    finals = [workdir / output for output in outputs]
    indexes = [index.name for final in finals for index in indexes_of(final) if index not in finals]
    sidecars = Sidecars(Store(workdir))
    written = [os.path.basename(p) for job in (record, replaced) if job for p in sidecars.of(job)]
    if names := sorted({*indexes, *written}):
        yield Finding(
            "SIDECAR_NOT_RESTORED",
            outputs[0],
            expected="that the files beside it fit this version",
            found=f"only the job's declared outputs came back, not {listed(names)}",
            remedy="Make those again, unless a rule does.",
            severity="warning",
        )
