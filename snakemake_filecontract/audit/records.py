"""The audit of a workflow from the records of its real runs. Nothing is run."""

import os
from collections.abc import Iterator
from pathlib import Path

from snakemake_filecontract import bundled
from snakemake_filecontract.audit.answers import Answers
from snakemake_filecontract.audit.footprint import Declaration, File, Files, Footprint
from snakemake_filecontract.audit.report import WorkflowAudit
from snakemake_filecontract.findings import Finding
from snakemake_filecontract.lineage.assess import assess
from snakemake_filecontract.lineage.job import Role
from snakemake_filecontract.lineage.present import Present
from snakemake_filecontract.lineage.record import Record
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.lineage.verdict import Kind
from snakemake_filecontract.observation.places import paths_named
from snakemake_filecontract.promotion.overview import latest_records
from snakemake_filecontract.promotion.placeholders import strings_in

_OUR_SCRIPTS = f"{Path(bundled.snakefile()).parent}/", f"{bundled.bundled('wrappers')}/"


def audit_records(workdir: Path) -> WorkflowAudit:
    present = Present.at(workdir)
    footprints = list(_footprints(present))
    incomplete = None
    if all(job.unobserved for job in footprints):
        expected = "the record of a job that was observed"
        found = "none was fully observed" if footprints else "no record in this working folder"
        remedy = "Run the workflow here with --storage-provider filecontract, or use --trace."
        incomplete = Finding("TRACE_INCOMPLETE", ".", expected, found, remedy)
    return WorkflowAudit.of(footprints, present.contract, Answers.of_records, incomplete)


def _footprints(present: Present) -> Iterator[Footprint]:
    records = list(latest_records(present.origins))
    outputs = {present.store.name(o.path) for record in records for o in record.job.outputs}
    for record in records:
        verdict = assess(record, present)
        unreviewed = [doubt.text for doubt in verdict.doubts if doubt.kind is Kind.UNREVIEWED]
        if unreviewed and all(present.size(made.path) is None for made in record.outputs):
            continue  # Nothing is left of it, and its rule may be gone too.
        of_the_rule = {subject for _, subject, *_ in present.review(record).reasons}
        edits = [r.text for r in verdict.reasons if r.kind is Kind.CODE or r.subject in of_the_rule]
        footprint = _footprint(record, present.store)
        footprint.edits = [*edits, *unreviewed]
        streams = {read.path for read in record.inputs if read.role is Role.STREAM} - outputs
        footprint.unobserved += (
            f"The job that writes to {s} has no record." for s in sorted(streams)
        )
        yield footprint


def _footprint(record: Record, store: Store) -> Footprint:
    declared, observed, absolute = _declaration(record, store), record.observed, store.absolute
    footprint = Footprint(
        declared,
        finished=True,
        hidden={absolute(read.path) for read in observed.reads if read.role is Role.DATA},
        missing={absolute(name) for name, size in observed.probed.items() if size is None},
        named=paths_named(declared.params, declared.workdir),
        listed={absolute(folder.path) for folder in observed.listed if not folder.suffix},
        unobserved=list(observed.unknown),
    )
    deeds = dict.fromkeys(map(absolute, observed.appended), "writes")
    for name, _, content, *_ in observed.written:
        is_deleted = content.size is None and not os.path.islink(absolute(name))
        deeds[absolute(name)] = "deletes" if is_deleted else "writes"
    inputs = Files(declared.inputs)
    for path, deed in deeds.items():
        (footprint.changed if inputs.holding(path) else footprint.undeclared)[path] = deed
    return footprint


def _declaration(record: Record, store: Store) -> Declaration:
    job = record.job

    def file(name: str) -> File:
        return File(name, [store.absolute(store.name(name))])

    return Declaration(
        rule=job.rule,
        workdir=str(store.workdir),
        wildcards=dict(job.wildcards),
        params=list(strings_in(job.params)),
        inputs=[file(read.path) for read in record.inputs],
        outputs=[file(output.path) for output in job.outputs],
        logs=list(map(file, job.logs)),
        placement=record.placement,
        is_audited=not store.absolute(job.script or "").startswith(_OUR_SCRIPTS),
    )
