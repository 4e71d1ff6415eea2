"""Verifying a snapshot. It follows no link, executes nothing, and lists every reason."""

import os
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from snakemake_filecontract import durable, progress
from snakemake_filecontract.discovery.manifest import Manifest
from snakemake_filecontract.findings import Finding, Refusal, from_os_error, listed, quote
from snakemake_filecontract.reading.streams import sha256
from snakemake_filecontract.snapshot import bag
from snakemake_filecontract.snapshot.description import DISCOVERY, Description
from snakemake_filecontract.snapshot.lineage import broken_links, mismatches
from snakemake_filecontract.snapshot.membership import Membership, expected_paths

_RESTORE = "Restore the snapshot from a good copy, or publish again under a new run id."
_DATA = f"{bag.PAYLOAD}/"


@dataclass
class Verification:
    """Only if there are no findings can the rest be trusted."""

    path: Path
    findings: list[Finding] = field(default_factory=list)
    description: Description | None = None
    manifest: Manifest | None = None
    digest: str = ""
    """Of the tag manifest, and so of every byte of the snapshot."""
    files: dict[str, str] = field(default_factory=dict)
    """The digest of each file, by its path under data/."""

    @property
    def ok(self) -> bool:
        return not self.findings

    def add(self, code: str, name: str, expected: str, found: str) -> None:
        self.findings.append(Finding(code, str(self.path / name), expected, found, _RESTORE))

    def summary(self) -> dict[str, object]:
        return {
            "format_version": 1,
            "run_id": self.description and self.description.run_id,
            "version": self.description and self.description.version,
            "path": str(self.path),
            "digest": self.digest or None,
        }


def verify(path: Path, run_id: str | None = None, digest: str | None = None) -> Verification:
    """`run_id` is the folder's name unless given. `digest` pins the snapshot that is meant."""
    result = Verification(path)
    run_id = run_id or os.path.basename(os.path.abspath(path))
    try:
        if not path.is_dir():
            remedy = "Name the snapshot's own folder, such as publish/r1."
            raise Refusal(Finding("FILE_MISSING", str(path), "a snapshot", "no folder", remedy))
        sizes = dict(_plain_files(result))
        if not sizes.keys() & {bag.MARKER, bag.TAG_MANIFEST, *bag.TAG_FILES}:
            found, remedy = (
                "no file of a snapshot",
                "Name a snapshot's own folder, with its run id.",
            )
            raise Refusal(Finding("NO_COMPLETE_MARKER", str(path), "a snapshot", found, remedy))
        _read_description(result, sizes)
        listing = _listing(result, sizes, run_id)
        damaged = _check_files(result, sizes, listing)
        if result.description:
            _check_membership(result, result.description, sizes, damaged)
            _check_lineage(result, result.description)
        if digest and digest.lower() != result.digest:
            result.add("DIGEST_MISMATCH", "", f"the snapshot {digest}", result.digest or "none")
    except Refusal as refusal:
        result.findings += refusal.findings
    except OSError as error:
        result.findings.append(from_os_error(error, path))
    return result


def _plain_files(result: Verification) -> Iterator[tuple[str, int]]:
    root = result.path.resolve()
    for path, status in durable.walk(root):
        name = str(path)[len(str(root)) + 1 :]
        if stat.S_ISREG(status.st_mode):
            yield name, status.st_size
        elif not stat.S_ISDIR(status.st_mode):
            found = f"a link to {os.readlink(path)}" if path.is_symlink() else "a pipe or a device"
            result.add("UNSAFE_PATH", name, "a plain file or folder", found)


def _read_description(result: Verification, sizes: Mapping[str, int]) -> None:
    try:
        if bag.DESCRIPTION in sizes:
            result.description = Description.read(result.path / bag.DESCRIPTION)
    except Refusal as refusal:
        if refusal.findings[0].code == "FORMAT_TOO_NEW":
            raise  # Its other rules may differ too.
        result.findings += refusal.findings


def _listing(result: Verification, sizes: Mapping[str, int], run_id: str) -> dict[str, str | None]:
    """Every file that must be there, with the digest that it must have."""
    listing: dict[str, str | None] = dict.fromkeys((bag.TAG_MANIFEST, *bag.TAG_FILES))
    if result.description and result.description.lineage:
        listing[bag.CRATE] = None
    marker = bag.read_marker(result.path) if bag.MARKER in sizes else None
    if marker is None:
        found = "a damaged one" if bag.MARKER in sizes else "none"
        result.add("NO_COMPLETE_MARKER", bag.MARKER, "the marker of a finished publication", found)
    for name, claimed in {
        bag.MARKER: marker and marker[0],
        bag.DESCRIPTION: result.description and result.description.run_id,
    }.items():
        if claimed is not None and claimed != run_id:
            expected = f"the run id {quote(run_id)}, as in the folder's name"
            remedy = "A snapshot's folder keeps the run id as its name: rename it back."
            place = str(result.path / name)
            result.findings.append(
                Finding("RUN_ID_MISMATCH", place, expected, quote(claimed), remedy)
            )
    for name, inside in ((bag.TAG_MANIFEST, ""), (bag.MANIFEST, _DATA)):
        for entry in bag.read_manifest(result.path / name, inside) if name in sizes else ():
            if isinstance(entry, Finding):
                result.findings.append(entry)
            elif inside or entry[0] in (*bag.TAG_FILES, bag.CRATE):
                listing[entry[0]] = entry[1]
    if marker:
        listing[bag.TAG_MANIFEST] = result.digest = marker[1]
    return listing


def _check_files(
    result: Verification, sizes: Mapping[str, int], listing: Mapping[str, str | None]
) -> set[str]:
    """Return the files that are there, but not as they were published."""

    def digest_of(name: str) -> str | Finding:
        try:
            return sha256(result.path / name)
        except OSError as error:
            return from_os_error(error, result.path / name)

    for name in sorted(listing.keys() - sizes.keys()):
        result.add("FILE_MISSING", name, "a file that the snapshot lists", "none")
    damaged = {name for name in sizes if not listing.get(name)} - {bag.MARKER, bag.TAG_MANIFEST}
    for name in sorted(damaged):
        result.add("FILE_UNLISTED", name, "only files that a manifest lists", "one more")
    # The largest first, so that the cores finish together.
    names = sorted(filter(listing.get, sizes), key=sizes.__getitem__, reverse=True)
    digests = progress.map_files(digest_of, names, [sizes[name] for name in names], "verifying")
    for name, found in sorted(zip(names, digests, strict=True)):
        if isinstance(found, Finding):
            result.findings.append(found)
        elif found != listing[name]:
            result.add("DIGEST_MISMATCH", name, f"sha256 {listing[name]}", found)
        elif name.startswith(_DATA):
            result.files[name.removeprefix(_DATA)] = found
        if found != listing[name]:
            damaged.add(name)
    return damaged


def _check_membership(
    result: Verification, description: Description, sizes: Mapping[str, int], damaged: set[str]
) -> None:
    present = {name.removeprefix(_DATA) for name in sizes if name.startswith(_DATA)}
    reported = {finding.path for finding in result.findings}
    declared = set(description.shared)
    if description.accepted or description.per_sample or description.per_group:
        declared.add(DISCOVERY)
        if DISCOVERY in present:
            result.manifest = Manifest.read(result.path / bag.PAYLOAD / DISCOVERY)
    membership = Membership.derive(
        result.manifest.accepted if result.manifest else (),
        description.per_sample,
        description.exclusions,
        present,
        declared,
        {name.removeprefix(_DATA) for name in damaged},
        description.per_group,
    )
    lacking = {path for paths in membership.lacking.values() for path in paths} | declared - present
    for code, names, expected, found in (
        ("FILE_MISSING", lacking, f"a file that {bag.DESCRIPTION} requires", "none"),
        ("FILE_UNLISTED", membership.undeclared, f"only what {bag.DESCRIPTION} declares", "more"),
    ):
        for name in sorted(names):
            if str(result.path / bag.PAYLOAD / name) not in reported:
                result.add(code, _DATA + name, expected, found)
    differences = list(membership.differences(str(result.path), _RESTORE))
    result.findings += differences
    for name in () if differences else ("accepted", "published", "complete"):
        if other := getattr(membership, name) ^ set(getattr(description, name)):
            expected, found = (
                f"the samples that are {name}",
                f"it differs in {listed(sorted(other))}",
            )
            result.add("MEMBERSHIP_MISMATCH", bag.DESCRIPTION, expected, found)


def _check_lineage(result: Verification, description: Description) -> None:
    if (lineage := description.lineage) is None:
        return
    for path, found in broken_links(lineage, result.files):
        result.add("LINEAGE_MISMATCH", _DATA + path, "the bytes that its job made", found)
    accepted = result.manifest.accepted if result.manifest else ()
    records = [record for record in accepted if record.sample not in description.exclusions]
    expected = expected_paths(records, description.per_sample, description.per_group)
    for path, names in lineage.within(
        path for paths in expected.values() for path in paths
    ).items():
        if path in result.files and not names:
            result.add("LINEAGE_MISMATCH", _DATA + path, "an entry in the lineage", "none")
    for finding in mismatches(lineage, accepted, expected, _RESTORE):
        place = result.path / bag.PAYLOAD / finding.path
        result.findings.append(replace(finding, path=str(place)))
