"""From the registry to the manifest."""

import hashlib
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from snakemake_filecontract import stored
from snakemake_filecontract.contract.entries import FILE_NAME, Contract
from snakemake_filecontract.discovery import admission, presence
from snakemake_filecontract.discovery.bindings import Bindings, filesystem_time
from snakemake_filecontract.discovery.examining import examine
from snakemake_filecontract.discovery.joining import join
from snakemake_filecontract.discovery.manifest import (
    AcceptedRow,
    BoundSource,
    Manifest,
    Rejection,
    Remote,
)
from snakemake_filecontract.discovery.policy import Policy
from snakemake_filecontract.discovery.projection import by_sample, column_named
from snakemake_filecontract.discovery.registry import Registry, Row
from snakemake_filecontract.findings import Finding, Refusal, counted, refuses
from snakemake_filecontract.lineage.listing import Listing, listing_of
from snakemake_filecontract.reading.options import InvalidOption
from snakemake_filecontract.reading.streams import sha256

# Raised when a row that was accepted would be rejected, since it is part of the policy's identity.
RULES_VERSION = 1


@dataclass(frozen=True)
class Survey:
    """All that decides a discovery, found without reading a source."""

    registry: Registry
    listings: Mapping[str, Listing | None]
    """Of every local source that is named, there or not."""
    digests: Mapping[str, str]
    """Of the sheets, the contract and the schema."""
    stamp: str

    @classmethod
    def take(cls, policy: Policy, bound: Collection[str] = ()) -> Self:
        schema = [policy.schema] if isinstance(policy.schema, str) else []
        files = map(str, [policy.registry, *policy.join, FILE_NAME, *schema])
        digests = {file: sha256(Path(file)) for file in files if os.path.isfile(file)}
        registry = Registry.read(policy, bound)
        listings = {path: listing_of(path) for _, _, path in registry.named_files()}
        signatures = [listing and listing.signature for listing in listings.values()]
        places = [repr(row.places) for row in registry.rows]
        stamp = stored.digest_of([RULES_VERSION, repr(policy), digests, places, signatures])
        return cls(registry, listings, digests, stamp)


@dataclass(frozen=True)
class Discovery:
    manifest: Manifest
    findings: list[Finding]
    """Any error among them means that the manifest must not be used."""
    registry: Registry


def discover(policy: Policy, state: Path | None = None, may_write: bool = True) -> Discovery:
    """`state` is the file that keeps the bindings between runs."""
    contract = Contract.find(Path.cwd())
    bindings = Bindings.load(state)
    state = state if may_write else None
    bound = bindings.valid_paths
    survey = Survey.take(policy, bound)
    registry = survey.registry
    for path in policy.join:
        join(registry, path, policy.dialect)
    for column in policy.rebuild_on:
        column_named(column, tuple(registry.columns), "discovery.rebuild_on")
    admission.merge_indexes(registry)
    admission.number_runs(registry)
    admission.check_ids(registry)
    present = presence.check_presence(registry, survey.listings, bound)
    presence.check_duplicates(registry, present)
    stated = admission.read_checksums(registry) if policy.checksums else {}
    members = (f"{path}/{name}" for path, at in present.items() for name in at.files or ())
    identity = contract.identity([*present, *members, *bound.intersection(survey.listings)])
    admission.check_content(registry, examine(present, stated, contract, identity, bindings, state))
    presence.check_same_content(registry, bindings.files)
    schema = _check_columns(registry, policy)
    admission.check_siblings(registry)

    layout = registry.layout
    rules: dict[str, object] = {"id": layout.id, "unit": layout.unit, "files": layout.specs}
    rules |= {"on_reject": policy.on_reject, "schema": schema, "contract": identity}
    rules |= {"shared": sorted(layout.shared)} if layout.shared else {}
    sheets = [{"path": p, "sha256": survey.digests[p]} for p in map(str, policy.sheets)]
    manifest = Manifest(
        sheets[0],
        {**rules, "sha256": stored.digest_of([RULES_VERSION, rules, vars(policy.dialect)])},
        [_record(row, bindings) for row in registry.rows if not row.findings],
        [
            Rejection(row.sample, row.unit, row.line, row.columns, tuple(row.findings))
            for row in registry.rows
            if row.findings
        ],
        sheets[1:],
    )
    findings = [*_verdict(manifest, policy), *registry.remarks]
    if state:
        _bind_samples(bindings, manifest, policy, present, filesystem_time(state))
        digest = hashlib.sha256(stored.to_bytes(manifest.to_json())).hexdigest()
        bindings.stamp, bindings.manifest = survey.stamp, "" if refuses(findings) else digest
        bindings.save(state)
    return Discovery(manifest, findings, registry)


def is_current(survey: Survey, manifest: Path, bindings: Bindings) -> bool:
    """Whether another discovery would write the same manifest."""
    is_written = manifest.is_file() and bindings.manifest == sha256(manifest)
    return is_written and bindings.has_accepted(survey.stamp)


def _bind_samples(
    bindings: Bindings, manifest: Manifest, policy: Policy, present: Mapping[str, Listing], now: int
) -> None:
    edited = max(sheet.stat().st_ctime_ns for sheet in policy.sheets)
    for sample, records in by_sample(manifest.accepted).items():
        listings = [present[s.path] for r in records for s in r.files if s.path in present]
        times = (max(listing.changed_ns, listing.status.st_ctime_ns) for listing in listings)
        bindings.bind_sample(sample, records, min(now, max([edited, *times])))


def _check_columns(registry: Registry, policy: Policy) -> str | None:
    """Return the digest of the schema."""
    if policy.schema is None:
        return None
    from snakemake_filecontract.checks.documents import validator_for

    try:
        validator = validator_for(policy.schema, Path.cwd())
    except InvalidOption as error:
        place = "discovery.schema", error.expected, error.found, error.remedy
        raise Refusal(Finding("CONFIG_INVALID", *place)) from error
    admission.check_columns(registry, validator)
    return stored.digest_of(validator.schema)


def _record(row: Row, bindings: Bindings) -> AcceptedRow:
    files, remote = [], []
    for column, place in row.sources():
        if place.is_remote:
            remote.append(Remote(column, place.path, row.checksums.get(column)))
        else:
            binding = bindings.files[place.path]
            files.append(
                BoundSource(column, place.path, binding.sha256, binding.bytes, binding.members)
            )
    return AcceptedRow(
        row.sample, row.unit, row.line, row.columns, tuple(files), tuple(remote), tuple(row.groups)
    )


def _verdict(manifest: Manifest, policy: Policy) -> Iterable[Finding]:
    for rejection in manifest.rejected:
        for finding in rejection.findings:
            yield finding if policy.on_reject == "fail" else replace(finding, severity="warning")
    if not manifest.accepted:
        found = f"none, of {counted(len(manifest.rejected), 'row')}"
        remedy = "Add a row for each sample, or correct the rejected ones."
        yield Finding("NO_SAMPLES", str(policy.registry), "an accepted sample", found, remedy)


def unregistered(policy: Policy, registry: Registry, folders: Collection[Path] = ()) -> list[str]:
    """The files that are present but that no row names, by default beside those that one does."""
    named = [path for _, _, path in registry.named_files() if "\0" not in path]
    known = {Path(path).resolve() for path in (*map(Path, named), *policy.sheets)}
    present = [path for folder in folders for path in folder.rglob("*")]
    for folder in () if folders else {Path(path).parent for path in named}:
        with suppress(OSError):
            present += folder.iterdir()
    files = (path for path in present if path.is_file() and path.name[0] != ".")
    return sorted(str(p) for p in files if known.isdisjoint((p.resolve(), *p.resolve().parents)))
