"""Whether each result is what its record says, and was made from today's inputs and settings."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.discovery.bindings import Bindings, SampleState
from snakemake_filecontract.discovery.manifest import AcceptedRow
from snakemake_filecontract.discovery.projection import by_sample
from snakemake_filecontract.discovery.sources import SourceIndex
from snakemake_filecontract.findings import Finding, listed, quote
from snakemake_filecontract.lineage.job import Role
from snakemake_filecontract.lineage.record import Arrival, Record
from snakemake_filecontract.lineage.verdict import RERUNS, Kind, Likeness, Reason
from snakemake_filecontract.lineage.verdicts import Verdicts
from snakemake_filecontract.snapshot.collecting import Collected
from snakemake_filecontract.snapshot.lineage import GAP, Lineage, LineageState, Sources
from snakemake_filecontract.snapshot.membership import with_folders

_SHOWN = 10
_RUN_AGAIN = "Run the workflow again, with the plugin. If Snakemake finds nothing to do, add"
_BY_KIND = {
    Kind.PENDING: ("RESULT_PENDING", "the result of a job that succeeded"),
    Kind.PARAMS: ("STALE_RESULT", "a result of today's settings"),
    Kind.CODE: ("STALE_RESULT", "a result of today's code"),
    Kind.UNREVIEWED: ("STALE_RESULT", "a result that is known to fit today's workflow"),
    Kind.MODIFIED: ("RESULT_MODIFIED", "the bytes that its job made"),
}


def against_records(collected: Collected, declared: Collection[str]) -> Iterator[Finding]:
    """One finding for each first cause, however many results it has reached."""
    verdicts = collected.verdicts
    reached: dict[Reason, list[str]] = {}
    uncertain: dict[Reason, list[str]] = {}
    for name, recorded_as in collected.names.items():
        for reason in verdicts.causes(recorded_as):
            reached.setdefault(reason, []).append(name)
        for doubt in verdicts.of_file(recorded_as).doubts:
            if doubt.kind is Kind.UNREVIEWED:
                reached.setdefault(doubt, []).append(name)
            elif doubt.kind is Kind.UNCOMPARED:
                uncertain.setdefault(doubt, []).append(name)
    folders = {folder for name in collected.names for folder in with_folders(name)}
    for folder in sorted(folders - collected.names.keys()):
        for reason in _of_folder(verdicts, folder, folder in declared):
            reached.setdefault(reason, [folder])
    of_jobs = _jobs_at_fault(collected) if reached else {}
    for reason, names in reached.items():
        code, expected = _BY_KIND.get(reason.kind, ("STALE_RESULT", "a result of today's inputs"))
        record = of_jobs.get(reason)
        place, rule = (record.outputs[0].path, record.job.rule) if record else (names[0], None)
        found = reason.text + _others([name for name in names if name != place])
        yield Finding(code, place, expected, found, _remedy(reason, place, rule), rule=rule)
    for doubt, names in uncertain.items():
        remedy = "Rebuild it to be sure: a file was touched before it was ever hashed."
        expected, found = "digests of all that it was made from", doubt.text + _others(names[1:])
        yield Finding("NOT_CHECKED", names[0], expected, found, remedy, severity="warning")


def _others(names: Sequence[str]) -> str:
    return f"\nthat also concerns {listed(names, _SHOWN)}" if names else ""


def _jobs_at_fault(collected: Collected) -> dict[Reason, Record]:
    """For each reason to run a job again, the first job that has it."""
    found: dict[Reason, Record] = {}
    for record in sorted(collected.records.values(), key=lambda one: one.outputs[0].path):
        collected.verdicts.add(record)
        for reason in collected.verdicts.of_job(record.id).reasons:
            if reason.kind in RERUNS:
                found.setdefault(reason, record)
    return found


def _of_folder(verdicts: Verdicts, folder: str, is_published_whole: bool) -> Iterator[Reason]:
    """What its files cannot show. One that has been added is merely unrecorded."""
    if (origin := verdicts.origins.origin(folder)) is None:
        yield from verdicts.of_file(folder).reasons
    elif is_published_whole and origin.version.event is not Arrival.EDITED:
        members = verdicts.origins.output(origin.record, origin.version.path).members or ()
        if gone := [name for name in members if not os.path.lexists(f"{folder}/{name}")]:
            yield Reason(Kind.MODIFIED, folder, f"{folder} has lost {listed(gone, _SHOWN)}")


def _remedy(reason: Reason, result: str, rule: str | None) -> str:
    if reason.kind is Kind.PENDING:
        return "Run the workflow until that job succeeds. `filecontract status` says why it failed."
    if reason.kind is Kind.MODIFIED:
        accept = f"filecontract accept {reason.subject}"
        return f"Rebuild it with the plugin and -f, or publish it as edited after `{accept}`."
    if reason.kind is Kind.UNREVIEWED:
        return f"Run Snakemake for {result} with the plugin. It makes only what has to be made."
    return f"{_RUN_AGAIN} `-R {rule or 'RULE'}`; or return to what it was made from."


def against_references(collected: Collected, references: Sequence[str]) -> Iterator[Finding]:
    """The provenance is about to name today's bytes, also of one that is declared ancient()."""
    named = SourceIndex(references)
    for job in collected.records.values():
        for read in job.inputs:
            is_claimed = read.role is Role.ANCIENT and named.find(read.path)
            if is_claimed and collected.verdicts.present.compare(read, job) is Likeness.OTHER:
                place, rule = job.outputs[0].path, job.job.rule
                expected, remedy = "a result of today's references", f"{_RUN_AGAIN} `-R {rule}`."
                found = f"{read.path} has changed since it was made"
                yield Finding("STALE_RESULT", place, expected, found, remedy, rule=rule)
    lineage = collected.lineage
    if lineage.jobs and not any(file.is_gap for file in lineage.every_file()):
        for path in lineage.undeclared_references:
            expected, found = "a reference that a job has declared", "none did, of those recorded"
            remedy = "Declare it as an input of the rule that reads it, or correct `references`."
            yield Finding("NOT_CHECKED", path, expected, found, remedy, severity="warning")


def undeclared_references(lineage: Lineage, references: Sequence[str]) -> list[str]:
    named, paths = SourceIndex(references), {file.path for file in lineage.every_file()}
    used = {one for path in paths for one in (named.find(path), *named.inside(path))}
    return [path for path in references if path not in used]


def against_sources(
    collected: Collected,
    sources: Sources,
    records: Sequence[AcceptedRow],
    rows_of: Mapping[str, Sequence[AcceptedRow]],
    bindings: Bindings,
) -> Iterator[Finding]:
    """What no record shows: a source that a job did not declare, or that has been added since.

    `rows_of` has the rows that each path of a sample or a group is for.
    """
    samples, undeclared = by_sample(records), []
    for path, names in collected.lineage.within(rows_of).items():
        if not names or (file := collected.lineage.files[names[0]]).state is LineageState.SOURCE:
            continue
        behind = sources.behind(file)
        if file.job and not behind and any(row.files for row in rows_of[path]):
            undeclared.append(path)
        made_at = collected.made_at(names[0]) if file.job else durable.modified_ns(Path(path))
        for sample, rows in by_sample(rows_of[path]).items():
            then = bindings.state_at(sample, made_at)
            is_whole = len(rows) == len(samples[sample])
            is_traced = not behind.isdisjoint(sources.of_sample[sample]) and GAP not in behind
            if then and (found := _changes(then, rows, is_whole, behind if is_traced else None)):
                expected = f"a result of the sources that {quote(sample)} has now"
                remedy = "Rebuild it with -f."
                remedy += "" if file.job else " If you know that it is current, touch it."
                yield Finding("STALE_RESULT", path, expected, found, remedy)
    if undeclared:
        found = f"none among the declared inputs of {listed(undeclared, _SHOWN)}"
        remedy = "Declare the sample's files as inputs of the rule that reads them."
        about = undeclared[0], "a lineage that leads to the sample's sources", found, remedy
        yield Finding("NOT_CHECKED", *about, severity="warning")


def _changes(
    then: SampleState, rows: Sequence[AcceptedRow], is_whole: bool, behind: frozenset[str] | None
) -> str | None:
    """How these rows' sources differ from those that their sample had. A moved file is the same."""
    before = {digest or place for place, digest in then.sources.items()}
    now = {digest or place: place for place, digest in SampleState.of(rows, 0).sources.items()}
    new = {key: place for key, place in now.items() if key not in before}
    if behind is not None:  # The record vouches for those that it names.
        new = {key: place for key, place in new.items() if place not in then.sources}
        new = new if behind.isdisjoint(new) else {}
    if new:
        return f"it is older than {listed(list(new.values()), _SHOWN)}, as now registered"
    gone = [place for place, digest in then.sources.items() if (digest or place) not in now]
    if gone and is_whole and behind is None:
        return f"it was made while the sample also had {listed(gone, _SHOWN)}"
    return None
