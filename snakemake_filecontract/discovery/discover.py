"""From the registry to the manifest."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from snakemake_filecontract import progress, stored
from snakemake_filecontract.checks.base import Candidate
from snakemake_filecontract.contract.entries import FILE_NAME, Contract
from snakemake_filecontract.contract.validation import validate_alone
from snakemake_filecontract.discovery import admission
from snakemake_filecontract.discovery.bindings import (
    Bindings,
    filesystem_time,
    signature,
    signature_of,
    wait_out_clock_tick,
)
from snakemake_filecontract.discovery.manifest import Manifest, Record, Rejection, Source
from snakemake_filecontract.discovery.policy import Policy
from snakemake_filecontract.discovery.projection import by_sample
from snakemake_filecontract.discovery.registry import Registry, Row
from snakemake_filecontract.findings import Finding, Refusal, counted, from_os_error, refuses
from snakemake_filecontract.reading.options import InvalidOption
from snakemake_filecontract.reading.streams import sha256

# Raised when a rule of admission changes, since it is part of the policy's identity.
RULES_VERSION = 1


@dataclass(frozen=True)
class Discovery:
    manifest: Manifest
    findings: list[Finding]
    """Any error among them means that the manifest must not be used."""


def discover(policy: Policy, state: Path | None = None) -> Discovery:
    """`state` is the file that keeps the bindings between runs."""
    contract = Contract.find(Path.cwd())
    inputs, registry_digest = inputs_digest(policy), sha256(policy.registry)
    registry = Registry.read(policy)
    bindings = Bindings.load(state)
    watched = {path: signature(path) for _, _, path in registry.named_files()}
    admission.check_ids(registry)
    present = admission.check_presence(registry)
    identity = contract.identity(present)
    admission.check_content(registry, _bind(present, bindings, contract, identity, state))
    schema = _check_columns(registry, policy)
    admission.check_siblings(registry)

    rules = {"id": registry.id, "unit": registry.unit, "files": list(registry.files)}
    rules |= {"on_reject": policy.on_reject, "schema": schema, "contract": identity}
    manifest = Manifest(
        {"path": str(policy.registry), "sha256": registry_digest},
        {**rules, "sha256": stored.digest_of([RULES_VERSION, rules, vars(policy.dialect)])},
        [_record(row, bindings, present) for row in registry.rows if not row.findings],
        [
            Rejection(row.sample, row.unit, row.line, row.columns, tuple(row.findings))
            for row in registry.rows
            if row.findings
        ],
    )
    findings = [*_verdict(manifest, policy), *registry.notes]
    if state:
        bindings.bind_samples(by_sample(manifest.accepted), filesystem_time(state))
        digest = hashlib.sha256(stored.to_bytes(manifest.to_json())).hexdigest()
        bindings.watched, bindings.inputs = watched, inputs
        bindings.manifest = "" if refuses(findings) else digest
        bindings.save(state)
    return Discovery(manifest, findings)


def inputs_digest(policy: Policy) -> str:
    """Of all that decides a discovery, but for the sources."""
    files = [policy.registry, FILE_NAME, *[policy.schema] * isinstance(policy.schema, str)]
    digests = [sha256(Path(str(file))) if os.path.isfile(str(file)) else None for file in files]
    return stored.digest_of([RULES_VERSION, repr(policy), digests])


def is_current(policy: Policy, manifest: Path, bindings: Bindings) -> bool:
    """Whether another discovery would write the same manifest. It reads no source."""
    return (
        manifest.is_file()
        and bindings.manifest == sha256(manifest)
        and bindings.inputs == inputs_digest(policy)
        and all(signature(path) == known for path, known in bindings.watched.items())
    )


def _bind(
    present: Mapping[str, os.stat_result],
    bindings: Bindings,
    contract: Contract,
    identity: str,
    state: Path | None,
) -> dict[str, list[Finding]]:
    """Hash and check each source that is not known to be good as it is."""

    def is_known(path: str) -> bool:
        binding = bindings.unchanged(path, signature_of(present[path]))
        return binding is not None and binding.passed == identity

    def examine(path: str) -> tuple[str, list[Finding]]:
        candidate, before = Candidate(Path(path), path, workdir), signature_of(present[path])
        try:
            known = bindings.unchanged(path, before)
            digest = known.sha256 if known else sha256(candidate.path)
        except OSError as error:
            return "", [from_os_error(error, path)]
        findings = validate_alone(candidate, contract.terms(path))
        if signature(path) != before:
            remedy = "Run again once it has been written in full."
            return "", [
                candidate.finding("SOURCE_CHANGED", "a finished file", "it changed", remedy)
            ]
        return digest, findings

    workdir = Path.cwd()
    paths = [path for path in present if not is_known(path)]
    wait_out_clock_tick(present[path] for path in paths)
    results = progress.map_files(examine, paths, [present[p].st_size for p in paths], "hashing")
    now = filesystem_time(state)
    for path, (digest, findings) in zip(paths, results, strict=True):
        if digest:
            bindings.bind(path, present[path], digest, now).passed = "" if findings else identity
    return {path: findings for path, (_, findings) in zip(paths, results, strict=True)}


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


def _record(row: Row, bindings: Bindings, present: Mapping[str, os.stat_result]) -> Record:
    files = (
        Source(column, path, bindings.files[path].sha256, present[path].st_size)
        for column, path in row.paths.items()
        if path
    )
    return Record(row.sample, row.unit, row.line, row.columns, tuple(files))


def _verdict(manifest: Manifest, policy: Policy) -> Iterable[Finding]:
    for rejection in manifest.rejected:
        for finding in rejection.findings:
            yield finding if policy.on_reject == "fail" else replace(finding, severity="warning")
    if not manifest.accepted:
        found = f"none, of {counted(len(manifest.rejected), 'row')}"
        remedy = "Add a row for each sample, or mend the rejected ones."
        yield Finding("NO_SAMPLES", str(policy.registry), "an accepted sample", found, remedy)


def unregistered(policy: Policy, folders: Iterable[Path] = ()) -> list[str]:
    """The files that are present but that no row names, by default beside those that one does."""
    named = [path for _, _, path in Registry.read(policy).named_files() if "\0" not in path]
    known = set(map(os.path.realpath, [*named, str(policy.registry)]))
    present = [path for folder in folders for path in folder.rglob("*")]
    for folder in () if folders else {Path(path).parent for path in named}:
        with suppress(OSError):
            present += folder.iterdir()
    return sorted(
        str(path)
        for path in present
        if path.is_file() and path.name[0] != "." and os.path.realpath(path) not in known
    )
