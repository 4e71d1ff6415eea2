"""Results that were made before their sample's row changed. A script may have read that row."""

from collections.abc import Iterator, Mapping, Sequence

from snakemake_filecontract.discovery.bindings import Bindings
from snakemake_filecontract.discovery.manifest import Record
from snakemake_filecontract.discovery.policy import Policy
from snakemake_filecontract.findings import Finding, listed, quote
from snakemake_filecontract.snapshot.collecting import Collected
from snakemake_filecontract.snapshot.lineage import GAP, ChangedRow, Sources, State

_SHOWN = 10


def find(
    collected: Collected,
    sources: Sources,
    records: Sequence[Record],
    rows_of: Mapping[str, Sequence[Record]],
    bindings: Bindings,
) -> list[ChangedRow]:
    """A shared result concerns the samples that it derives from, or all if that is not known."""
    edited = {r.sample for r in records if len(bindings.samples.get(r.sample, ())) > 1}
    # A change of the sources themselves shows in their digests.
    of_sources = {source.column for record in records for source in record.files}
    of_sources |= {source.column for record in records for source in record.remote}
    lineage = collected.lineage
    owners = {
        name: {row.sample for row in rows_of[path]}
        for path, names in lineage.within(rows_of).items()
        for name in names
    }
    found: dict[tuple[str, ...], list[str]] = {}
    for name, file in lineage.files.items() if edited else ():
        if file.state is State.SOURCE:
            continue
        behind, made_at = sources.behind(file), collected.made_at(name)
        samples = edited & owners[name] if name in owners else edited
        if name not in owners and behind and GAP not in behind:
            digests = sources.of_sample
            samples = {s for s in edited if not (digests[s] and behind.isdisjoint(digests[s]))}
        for sample in samples:
            columns = [c for c in bindings.changed_columns(sample, made_at) if c not in of_sources]
            if columns:
                found.setdefault((sample, *columns), []).append(name)
    return [
        ChangedRow(sample, columns, found[sample, *columns]) for sample, *columns in sorted(found)
    ]


def findings(collected: Collected, policy: Policy, bindings: Bindings) -> Iterator[Finding]:
    lineage = collected.lineage
    for row in lineage.changed_rows:
        expected = f"a result of the row that {quote(row.sample)} has now"
        found = f"{listed(row.columns)} changed after {listed(row.files, _SHOWN)} was made"
        if any(policy.must_rebuild(column, None) for column in row.columns):
            remedy = "Run the workflow again: `rebuild_on` names that column."
            yield Finding("STALE_RESULT", row.files[0], expected, found, remedy)
        else:
            remedy = "If a rule reads that column, rebuild its results with -R. To have that done, "
            remedy += f"add `rebuild_on: [{listed(row.columns)}]` under `discovery`."
            yield Finding("ROW_CHANGED", row.files[0], expected, found, remedy, severity="warning")
    yield from _of_named_rules(collected, policy, bindings)


def _of_named_rules(collected: Collected, policy: Policy, bindings: Bindings) -> Iterator[Finding]:
    edited = [sample for sample, states in bindings.samples.items() if len(states) > 1]
    for id_, job in collected.lineage.jobs.items():
        if not policy.names_rule(job.rule):
            continue
        named, started = policy.sample_among(job.wildcards), collected.records[id_].started
        if changed := [
            f"{column} of {quote(sample)}"
            for sample in ([named] if named else edited)
            for column in bindings.changed_columns(sample, int(started * 1e9))
            if policy.must_rebuild(column, job.rule)
        ]:
            expected, place = "a result of today's rows", next(iter(job.outputs), job.rule)
            found = f"{listed(changed, _SHOWN)} changed after it was made"
            remedy = "Run the workflow again: `rebuild_on` names that rule."
            yield Finding("STALE_RESULT", place, expected, found, remedy, rule=job.rule)
