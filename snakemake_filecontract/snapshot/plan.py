"""What a publication would hold, and every reason why it must not happen."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from snakemake_filecontract import durable, names, progress
from snakemake_filecontract.checks.base import Candidate
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.contract.validation import validate_alone
from snakemake_filecontract.discovery.bindings import Bindings, Signature, signature
from snakemake_filecontract.discovery.manifest import Manifest, Record
from snakemake_filecontract.findings import Finding, Refusal, quote, refuses
from snakemake_filecontract.reading.streams import sha256
from snakemake_filecontract.snapshot import bag
from snakemake_filecontract.snapshot.description import DISCOVERY
from snakemake_filecontract.snapshot.membership import Membership, expected_paths, with_folders
from snakemake_filecontract.snapshot.release import Release

_NOT_RESULTS = (".snakemake_timestamp", ".filecontract-")
_MAKE_OR_EXCLUDE = "Make the missing files, or list each sample with a reason under `exclude`."


@dataclass(frozen=True)
class Extras:
    """Files that the product adds to a snapshot, by their paths under data/."""

    files: Mapping[str, Path] = field(default_factory=dict)
    digests: Mapping[str, str] = field(default_factory=dict)
    """What they were bound to."""
    tables: dict[str, Any] = field(default_factory=dict)


@dataclass
class Plan:
    release: Release
    manifest: Manifest | None
    membership: Membership
    files: dict[str, Path]
    """Where each file lies now, by its path under data/."""
    shared: list[str]
    signatures: dict[str, Signature]
    """As they were before the files were checked."""
    warnings: list[Finding]


def plan(
    release: Release,
    manifest_path: Path | None,
    bindings: Bindings,
    extras: Extras,
    rules: Mapping[str, str],
) -> Plan:
    """Raises Refusal with every reason. `rules` names the rule that made each output."""
    manifest = Manifest.read(manifest_path) if manifest_path else None
    accepted = manifest.accepted if manifest else ()
    records = [record for record in accepted if record.sample not in release.exclude]
    expected = expected_paths(records, release.per_sample)
    declared = dict.fromkeys(
        (*(path for paths in expected.values() for path in paths), *release.shared)
    )
    findings: list[Finding] = []
    members = {path: list(_members(path, findings)) for path in declared}
    results = {name: Path(name) for names_ in members.values() for name in names_}
    own = {**extras.files, **({DISCOVERY: manifest_path} if manifest_path else {})}
    shared = sorted(
        {name for path in release.shared for name in members[path]} | extras.files.keys()
    )
    membership = Membership.derive(
        accepted, release.per_sample, release.exclude, results, {*shared}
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
    findings += _bad_names(results, own)
    findings += _stale(records, expected, bindings)
    files = results | own
    signatures = {name: signature(path) for name, path in files.items()}
    findings += _judge(list(results), rules)
    if refuses(findings):
        raise Refusal(*findings)
    return Plan(release, manifest, membership, files, shared, signatures, findings)


def _members(path: str, findings: list[Finding]) -> Iterator[str]:
    """A declared file, or the files in a declared folder. A link stands for its file."""
    root = Path(path).resolve()
    count = 0
    for member, _ in durable.walk(root) if root.exists() else ():
        parts = member.relative_to(root).parts
        name = os.path.join(path, *parts)
        if any(part.startswith(_NOT_RESULTS) for part in parts) or durable.is_folder(member):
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


def _bad_names(results: Iterable[str], own: Iterable[str]) -> Iterator[Finding]:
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


def _stale(
    records: Iterable[Record], expected: Mapping[str, list[str]], bindings: Bindings
) -> Iterator[Finding]:
    sources = {source.path: source.sha256 for record in records for source in record.files}

    def digest_of(path: str) -> str | None:
        known = bindings.unchanged(path, signature(path))
        return known.sha256 if known else sha256(Path(path)) if os.path.isfile(path) else None

    sizes = [os.path.getsize(path) if os.path.exists(path) else 0 for path in sources]
    digests = progress.map_files(digest_of, list(sources), sizes, "sources")
    for (path, bound), digest in zip(sources.items(), digests, strict=True):
        if digest != bound:
            found = f"now {digest}" if digest else "the file is gone"
            remedy = "Run the workflow again: it binds the new bytes and rebuilds their results."
            yield Finding(
                "STALE_RESULT", path, f"the source that was bound, {bound}", found, remedy
            )
    for sample, paths in expected.items():
        since = max(
            (
                b.since
                for a, b in pairwise(bindings.samples.get(sample, ()))
                if a.sources != b.sources
            ),
            default=0,
        )
        for path in (path for path in paths if path not in sources and os.path.exists(path)):
            if durable.modified_ns(Path(path)) < since:
                expected_ = f"a result that is newer than the sources of {quote(sample)}"
                remedy = "Rebuild it with -f. If you know that it is current, touch it."
                yield Finding("STALE_RESULT", path, expected_, "they have changed since", remedy)


def _judge(results: list[str], rules: Mapping[str, str]) -> list[Finding]:
    workdir = Path.cwd()
    contract = Contract.find(workdir)
    # A folder has checks of its own, such as for its members.
    folders = {folder for name in results for folder in with_folders(name)}.difference(results)
    paths = [*results, *(f for f in sorted(folders) if contract.terms(f, rules.get(f)).checks)]

    def judge(name: str) -> list[Finding]:
        return validate_alone(
            Candidate(Path(name), name, workdir), contract.terms_within(name, rules)
        )

    verdicts = progress.map_files(judge, paths, list(map(os.path.getsize, paths)), "checking")
    return [finding for verdict in verdicts for finding in verdict]
