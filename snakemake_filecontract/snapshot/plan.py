"""What a publication would hold, and every reason why it must not happen."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from snakemake_filecontract import durable, names, progress
from snakemake_filecontract.checks.base import Candidate
from snakemake_filecontract.contract.entries import FILE_NAME, Contract
from snakemake_filecontract.contract.validation import validate_alone
from snakemake_filecontract.discovery.bindings import Bindings, Signature, signature
from snakemake_filecontract.discovery.manifest import AcceptedRow, Manifest
from snakemake_filecontract.findings import Finding, Refusal, listed, quote, refuses
from snakemake_filecontract.snapshot import (
    bag,
    changed_rows,
    disclosure,
    downloads,
    settings,
    staleness,
    withdrawal,
)
from snakemake_filecontract.snapshot.collecting import Collected, collect
from snakemake_filecontract.snapshot.description import DISCOVERY
from snakemake_filecontract.snapshot.lineage import Lineage, LineageState, Sources, mismatches
from snakemake_filecontract.snapshot.listing import withdrawals_for
from snakemake_filecontract.snapshot.membership import (
    Membership,
    expected_paths,
    rows_by_path,
    with_folders,
)
from snakemake_filecontract.snapshot.release import ALL, Release
from snakemake_filecontract.snapshot.samples import Samples
from snakemake_filecontract.snapshot.sheets import Sheets
from snakemake_filecontract.snapshot.withdrawal_list import WithdrawalList
from snakemake_filecontract.snapshot.workflow import Workflow

_NOT_RESULTS = (".snakemake_timestamp", ".filecontract-")
_MAKE = "Make it, or correct its path."
_MAKE_OR_EXCLUDE = "Make the missing files, or list each sample with a reason under `exclude`."


@dataclass(frozen=True)
class Extras:
    """Files that the product adds to a snapshot, by their paths under data/."""

    files: Mapping[str, Path] = field(default_factory=dict)
    digests: Mapping[str, str] = field(default_factory=dict)
    """What they were bound to."""
    tables: dict[str, Any] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    """Those of the registry that are needed to verify them."""
    gate: Callable[[Path], None] = lambda snapshot: None
    """It raises Refusal if the snapshot, whole but still in scratch, must not be published."""
    warnings: tuple[Finding, ...] = ()
    """They are published as they are, so they must quote nothing that is not."""
    parity: dict[str, Any] | None = None


@dataclass
class PublicationPlan:
    release: Release
    manifest: Manifest | None
    """As it is published."""
    membership: Membership
    files: dict[str, Path]
    """Where each file lies now, by its path under data/."""
    shared: list[str]
    signatures: dict[str, Signature]
    """As they were before the files were checked."""
    warnings: list[Finding]
    lineage: Lineage = field(default_factory=Lineage)
    published_warnings: list[Finding] = field(default_factory=list)
    is_sheet: Callable[[str], bool] = lambda path: False
    withdrawals: WithdrawalList | None = None
    from_registry: list[str] = field(default_factory=list)


def plan(
    release: Release,
    samples: Samples,
    extras: Extras,
    workflow: Workflow,
    config: Mapping[str, Any],
    has_registry: bool,
) -> PublicationPlan:
    """Raises Refusal with every reason. `config` is the part that is to be published.

    Without a registry, `samples` are what an earlier discovery has left. They are not published,
    but they tell what must not be.
    """
    accepted = samples.manifest.accepted if has_registry else ()
    records = [record for record in accepted if record.sample not in release.exclude]
    rows_of = rows_by_path(records, release.per_sample, release.per_group)
    findings: list[Finding] = []
    members = {path: list(_members(path, findings)) for path in {*rows_of, *release.shared}}
    findings.sort(key=lambda finding: finding.path)
    if not has_registry:
        findings = [replace(f, remedy=_MAKE) if f.code == "FILE_MISSING" else f for f in findings]
    results = {name: Path(name) for name in sorted(chain(*members.values()))}
    shared = {name for path in release.shared for name in members[path]} | extras.files.keys()
    files = results | dict(extras.files)
    signatures = {name: signature(path) for name, path in files.items()}
    rules = {os.path.normpath(o): job.rule for job in workflow.jobs for o in job.outputs}
    rules |= {os.path.normpath(output): rule for output, rule in workflow.rules.items()}
    sources = [source.path for row in accepted for source in row.files]
    collected = collect(list(results), sources, rules, samples)
    lineage, sheets = collected.lineage, Sheets(samples, collected)

    withdrawals = withdrawals_for(release.root)
    removed: set[str] = set()
    if has_registry:
        removed = samples.deleted | withdrawal.strangers(lineage, release, samples, rows_of)
        findings += withdrawals.findings(release, samples.registered)
    # The row of a sample that is left out may be rejected or deleted by now.
    gone = removed | (
        release.withdraw & samples.registered.union(withdrawals.decisions, withdrawals.inherited)
    )
    exclusions = release.exclude.keys() - gone.difference(samples.manifest.samples)
    membership = Membership.derive(
        accepted, release.per_sample, exclusions, results, shared, per_group=release.per_group
    )
    findings += membership.differences(str(release.path), _MAKE_OR_EXCLUDE)
    if accepted and not records:
        found, remedy = "every sample is excluded", "Publish once there is one."
        findings.append(
            Finding("NO_SAMPLES", str(release.path), "a sample to publish", found, remedy)
        )
    for path in (path for path in release.references if not os.path.exists(path)):
        findings.append(
            Finding("FILE_MISSING", path, "a reference", "nothing", "Correct the path.")
        )
    findings += _bad_names(results, [*extras.files, *([DISCOVERY] if has_registry else [])])
    known = samples.registered | samples.deleted | removed
    findings += (f for sample, f in workflow.stray_withdrawals.items() if sample in known)
    remembered = withdrawals.not_repeated(release)
    # Where a withdrawal must be repeated, that has been said.
    strict = release.withdrawing(remembered.keys() - (samples.registered if has_registry else ()))
    findings += withdrawal.findings(lineage, strict, samples, sheets, workflow, removed)

    lineage.undeclared_references.extend(
        staleness.undeclared_references(lineage, release.references)
    )
    findings[:0] = *staleness.against_records(collected, members), *workflow.findings
    findings += settings.against_config(collected, workflow.config)
    findings += staleness.against_references(collected, release.references)
    if has_registry:
        findings += _of_samples(records, samples, rows_of, collected)
    findings += _check(lineage, rules | collected.rules(), sources)
    findings += extras.warnings
    findings += _absent_keys(release, config)
    if refuses(findings):
        raise Refusal(*findings)
    # Only now: it would repeat what has been said of a stale result.
    remedy = "Correct the rule's inputs or the registry, and rebuild it with -f. If it is "
    remedy += "meant to be of other samples, list it under `shared`."
    expected = expected_paths(records, release.per_sample, release.per_group)
    if wrong := list(mismatches(lineage, accepted, expected, remedy)):
        raise Refusal(*findings, *wrong)

    hidden = disclosure.hidden_columns(samples.manifest, release, extras.columns)
    manifest = disclosure.of_manifest(samples.manifest, release, hidden) if has_registry else None
    named = {*chain(*map(with_folders, results)), *release.references, FILE_NAME}
    told = [disclosure.of_warning(finding, named) for finding in findings]
    told += (disclosure.of_registry(f, samples.manifest) for f in samples.warnings)
    return PublicationPlan(
        release,
        manifest,
        membership,
        files,
        sorted(shared),
        signatures,
        findings,
        disclosure.of_lineage(collected, strict, sheets, hidden, manifest, config),
        [finding for finding in told if finding.severity == "warning"],
        sheets.lie_at,
        withdrawals,
        sheets.results(lineage),
    )


def _of_samples(
    records: list[AcceptedRow],
    samples: Samples,
    rows_of: Mapping[str, list[AcceptedRow]],
    collected: Collected,
) -> Iterator[Finding]:
    lineage, bindings = collected.lineage, samples.bindings
    sources = Sources(lineage, samples.manifest.accepted)
    yield from _changed_sources(records, bindings, collected)
    yield from staleness.against_sources(collected, sources, records, rows_of, bindings)
    yield from downloads.findings(collected, records, rows_of)
    changes = changed_rows.find(collected, sources, records, rows_of, bindings)
    lineage.changed_rows.extend(changed_rows.by_row(changes))
    yield from changed_rows.findings(changes, samples.policy)
    yield from changed_rows.of_named_rules(collected, samples.policy, bindings)


def _absent_keys(release: Release, config: Mapping[str, Any]) -> Iterator[Finding]:
    keys = () if release.config_keys == ALL else release.config_keys
    if absent := [key for key in keys if key not in config]:
        expected, found = "top-level keys of the configuration", f"no {listed(absent)}"
        about = "publish.config_keys", expected, found, "Correct the name, or remove it."
        yield Finding("CONFIG_INVALID", *about, severity="warning")


def _members(path: str, findings: list[Finding]) -> Iterator[str]:
    """A declared file, or the files in a declared folder. A link stands for its file."""
    root = Path(path).resolve()
    count = 0
    for member, _ in durable.walk(root) if root.exists() else ():
        parts = member.relative_to(root).parts
        name = os.path.join(path, *parts)
        is_ours = any(part.startswith(_NOT_RESULTS) for part in parts)
        if is_ours or bag.is_litter("/".join(parts)) or durable.is_folder(member):
            continue
        if member.is_file():
            count += 1
            yield name
        else:
            found, remedy = "a link to a folder or to nothing, or a pipe", "Replace or remove it."
            findings.append(Finding("UNSAFE_PATH", name, "a plain file", found, remedy))
    if not count:
        found = "a folder with no file" if root.exists() else "nothing"
        findings.append(Finding("FILE_MISSING", path, "a declared result", found, _MAKE_OR_EXCLUDE))


def _bad_names(results: Collection[str], own: Collection[str]) -> Iterator[Finding]:
    for name in (name for name in (*results, *own) if "%25" in name):
        expected = "a name without %25, which a strict reader of BagIt takes for %"
        yield Finding("BAD_FILE_NAME", name, expected, quote(name), "Rename the file.")
    reserved = {names.caseless(name.partition("/")[0]) for name in own}
    seen: dict[str, str] = {}
    for name in results:
        other = seen.setdefault(names.caseless(name), name)
        if not bag.is_portable(name):
            expected = "UTF-8 without control characters, %0A, %0D or a final space"
        elif other != name:
            expected = f"a name that differs from {quote(other)} in more than case"
        elif names.caseless(name.partition("/")[0]) in reserved:
            expected = f"none of the snapshot's own names: {', '.join(sorted(reserved))}"
        else:
            continue
        yield Finding("BAD_FILE_NAME", name, expected, quote(name), "Rename the file.")


def _changed_sources(
    records: Iterable[AcceptedRow], bindings: Bindings, collected: Collected
) -> Iterator[Finding]:
    """One that is gone has gone to an archive: discovery has said so, and its digest stands."""
    bound = {source.path: source for record in records for source in record.files}

    def digest_of(path: str) -> str | None:
        known = bindings.unchanged(path, signature(path))
        return known.sha256 if known else collected.digest_now(path)

    paths = list(filter(os.path.exists, bound))
    found = progress.map_files(digest_of, paths, [bound[path].bytes for path in paths], "sources")
    for path, digest in zip(paths, found, strict=True):
        if digest != bound[path].sha256:
            expected = f"the source that was bound, {bound[path].sha256}"
            remedy = "Run the workflow again: it binds the new bytes and rebuilds their results."
            yield Finding("STALE_RESULT", path, expected, digest or "it cannot be read", remedy)


def _check(lineage: Lineage, rules: Mapping[str, str], sources: list[str]) -> Iterator[Finding]:
    workdir, results = Path.cwd(), list(lineage.files)
    contract = Contract.find(workdir)
    # A folder has checks of its own, such as for its members.
    folders = {folder for name in results for folder in with_folders(name)}.difference(results)
    paths = [*results, *(f for f in sorted(folders) if contract.terms(f, rules.get(f)).checks)]

    def check_one(name: str) -> list[Finding]:
        return validate_alone(
            Candidate(Path(name), name, workdir), contract.terms_within(name, rules)
        )

    verdicts = progress.map_files(check_one, paths, list(map(os.path.getsize, paths)), "checking")
    yield from chain(*verdicts)
    yield from contract.unapplied(rules, [*paths, *sources])
    unknown = [
        name for name in lineage.named(LineageState.UNRECORDED) if not lineage.files[name].rule
    ]
    if unknown and any(entry.rule and entry.checks for entry in contract.entries):
        expected = "the rule that made it, to apply the contract's `rule:` entries"
        found = f"none is known for {listed(unknown, 10)}"
        remedy = "None, if no rule makes it. Else publish with the module, or give a `path:`."
        yield Finding("NOT_CHECKED", unknown[0], expected, found, remedy, severity="warning")
