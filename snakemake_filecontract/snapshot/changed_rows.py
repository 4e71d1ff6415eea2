"""Results that were made before their sample's row changed. A script may have read that row."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from snakemake_filecontract.discovery.bindings import Bindings
from snakemake_filecontract.discovery.manifest import AcceptedRow
from snakemake_filecontract.discovery.policy import Policy
from snakemake_filecontract.findings import Finding, listed, quote
from snakemake_filecontract.snapshot.collecting import Collected
from snakemake_filecontract.snapshot.lineage import GAP, ChangedRow, LineageState, Sources

_SHOWN = 10


class RowEdit(NamedTuple):
    sample: str
    columns: tuple[str, ...]
    file: str
    is_derived: bool
    """The file is known to be of that sample. Any other may still have read the whole sheet."""


def find(
    collected: Collected,
    sources: Sources,
    records: Sequence[AcceptedRow],
    rows_of: Mapping[str, Sequence[AcceptedRow]],
    bindings: Bindings,
) -> list[RowEdit]:
    """A shared result concerns the samples that it derives from, or all if that is not known."""
    edited = bindings.edited_samples.intersection(record.sample for record in records)
    # A change of the sources themselves shows in their digests.
    of_sources = {source.column for record in records for source in record.files}
    of_sources |= {source.column for record in records for source in record.remote}
    lineage, digests, found = collected.lineage, sources.of_sample, []
    owners = {
        name: {row.sample for row in rows_of[path]}
        for path, names in lineage.within(rows_of).items()
        for name in names
    }
    for name, file in lineage.files.items() if edited else ():
        if file.state is LineageState.SOURCE:
            continue
        behind, made_at = sources.behind(file), collected.made_at(name)
        for sample in edited & owners[name] if name in owners else edited:
            is_derived = name in owners or not behind.isdisjoint(digests[sample])
            is_of_others = behind and GAP not in behind and digests[sample] and not is_derived
            columns = [c for c in bindings.changed_columns(sample, made_at) if c not in of_sources]
            if columns and not is_of_others:
                found.append(RowEdit(sample, tuple(columns), name, is_derived))
    return sorted(found)


def by_row(changes: Iterable[RowEdit]) -> list[ChangedRow]:
    files: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for change in changes:
        files.setdefault((change.sample, change.columns), []).append(change.file)
    return [ChangedRow(sample, list(columns), names) for (sample, columns), names in files.items()]


def findings(changes: Sequence[RowEdit], policy: Policy) -> Iterator[Finding]:
    def must_rebuild(change: RowEdit) -> bool:
        return change.is_derived and any(policy.must_rebuild(c, None) for c in change.columns)

    for row in by_row(filter(must_rebuild, changes)):
        remedy = "`rebuild_on` names that column: run the workflow again, or rebuild it with -f."
        yield Finding("STALE_RESULT", *_about(row), remedy)
    for row in by_row(change for change in changes if not must_rebuild(change)):
        remedy = "If a rule reads that column, rebuild its results with -R. To have that done, "
        remedy += f"name it under `discovery`, as in `rebuild_on: {{{row.columns[0]}: [RULE]}}`."
        yield Finding("ROW_CHANGED", *_about(row), remedy, severity="warning")


def _about(row: ChangedRow) -> tuple[str, str, str]:
    found = f"{listed(row.columns)} changed after {listed(row.files, _SHOWN)} was made"
    return row.files[0], f"a result of the row that {quote(row.sample)} has now", found


def of_named_rules(collected: Collected, policy: Policy, bindings: Bindings) -> Iterator[Finding]:
    edited = sorted(bindings.edited_samples)
    for id_, job in collected.lineage.jobs.items():
        if not policy.names_rule(job.rule):
            continue
        named, started = policy.sample_among(job.wildcards), collected.started(id_)
        if changed := [
            f"{column} of {quote(sample)}"
            for sample in ([named] if named else edited)
            for column in bindings.changed_columns(sample, started)
            if policy.must_rebuild(column, job.rule)
        ]:
            expected, place = "a result of today's rows", next(iter(job.outputs), job.rule)
            found = f"{listed(changed, _SHOWN)} changed after it was made"
            remedy = "Run the workflow again: `rebuild_on` names that rule."
            yield Finding("STALE_RESULT", place, expected, found, remedy, rule=job.rule)
