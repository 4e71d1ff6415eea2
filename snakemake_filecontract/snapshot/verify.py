"""Verifying a snapshot. It follows no link, executes nothing, and lists every reason."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from snakemake_filecontract import progress
from snakemake_filecontract.discovery.manifest import Manifest
from snakemake_filecontract.findings import Finding, Refusal, from_os_error, listed, quote
from snakemake_filecontract.snapshot import bag
from snakemake_filecontract.snapshot.contents import Contents, opened
from snakemake_filecontract.snapshot.description import DISCOVERY, Description
from snakemake_filecontract.snapshot.lineage import broken_links, mismatches
from snakemake_filecontract.snapshot.membership import Membership, expected_paths

SHORT_DIGEST = 12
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
    """Of a folder or a zip, under any name. `run_id` and `digest` pin the one that is meant."""
    result = Verification(path)
    try:
        with opened(path) as contents:
            _check(result, contents, run_id)
            if digest is not None:
                _check_digest(result, digest)
    except Refusal as refusal:
        result.findings += refusal.findings
    except OSError as error:
        result.findings.append(from_os_error(error, path))
    return result


def _check(result: Verification, contents: Contents, run_id: str | None) -> None:
    if not contents.sizes.keys() & {bag.MARKER, bag.TAG_MANIFEST, *bag.TAG_FILES}:
        found, remedy = "no file of a snapshot", "Name a snapshot's own folder, such as publish/r1."
        raise Refusal(Finding("NO_COMPLETE_MARKER", str(result.path), "a snapshot", found, remedy))
    for name, found in contents.irregular.items():
        result.add("UNSAFE_PATH", name, "a plain file or folder", found)
    try:
        _read_description(result, contents)
        listing = _listing(result, contents, run_id)
        sizes = _without_litter(result, contents.sizes, listing)
        damaged = _check_files(result, contents, sizes, listing)
        if result.description:
            _check_membership(result, result.description, contents.folder, sizes, damaged)
            _check_lineage(result, result.description)
    except Refusal as refusal:
        result.findings += refusal.findings
    # The files that were parsed of a zip lay in a temporary folder.
    for index, finding in enumerate(result.findings):
        if Path(finding.path).is_relative_to(contents.folder):
            place = result.path / Path(finding.path).relative_to(contents.folder)
            result.findings[index] = replace(finding, path=str(place))


def _check_digest(result: Verification, quoted: str) -> None:
    wanted = quoted.strip().lower().removeprefix("sha256:")
    if not re.fullmatch(f"[0-9a-f]{{{SHORT_DIGEST},64}}", wanted):
        expected = f"a digest, or at least its first {SHORT_DIGEST} characters"
        found, remedy = quote(quoted), "Copy it from the paper, or from `filecontract list`."
    elif not result.digest.startswith(wanted):
        expected, found = f"the snapshot {wanted}", result.digest or "none"
        remedy = "This is not the snapshot that was quoted. Check the digest and the version."
    else:
        return
    result.findings.append(Finding("DIGEST_MISMATCH", str(result.path), expected, found, remedy))


def _read_description(result: Verification, contents: Contents) -> None:
    try:
        if bag.DESCRIPTION in contents.sizes:
            result.description = Description.read(contents.folder / bag.DESCRIPTION)
    except Refusal as refusal:
        if refusal.findings[0].code == "FORMAT_TOO_NEW":
            raise  # Its other rules may differ too.
        result.findings += refusal.findings


def _listing(result: Verification, contents: Contents, run_id: str | None) -> dict[str, str | None]:
    """Every file that must be there, with the digest that it must have."""
    sizes, description = contents.sizes, result.description
    listing: dict[str, str | None] = dict.fromkeys((bag.TAG_MANIFEST, *bag.TAG_FILES))
    if description and description.lineage:
        listing[bag.CRATE] = None
    if description and description.terms:
        listing[bag.README] = None
    marker = bag.read_marker(contents.folder) if bag.MARKER in sizes else None
    if marker is None:
        found = "a damaged one" if bag.MARKER in sizes else "none"
        result.add("NO_COMPLETE_MARKER", bag.MARKER, "the marker of a finished publication", found)
    elif description and marker[0] != description.run_id:
        expected = f"the run id {quote(description.run_id)}, as in {bag.DESCRIPTION}"
        result.add("RUN_ID_MISMATCH", bag.MARKER, expected, quote(marker[0]))
    if description and run_id not in (None, description.run_id):
        about = str(result.path), f"the run id {quote(run_id)}", quote(description.run_id)
        remedy = "Ask for it by its own run id, in a folder of that name."
        result.findings.append(Finding("RUN_ID_MISMATCH", *about, remedy))
    for name, inside in ((bag.TAG_MANIFEST, ""), (bag.MANIFEST, _DATA)):
        for entry in bag.read_manifest(contents.folder / name, inside) if name in sizes else ():
            if isinstance(entry, Finding):
                result.findings.append(entry)
            elif inside or entry[0] in (*bag.TAG_FILES, bag.CRATE, bag.README):
                listing[entry[0]] = entry[1]
    if marker:
        listing[bag.TAG_MANIFEST] = result.digest = marker[1]
    return listing


def _without_litter(
    result: Verification, sizes: Mapping[str, int], listing: Collection[str]
) -> dict[str, int]:
    """Among the results it counts: BagIt allows no other file there, and a program may read it."""
    litter = {name for name in sizes if name not in listing and bag.is_litter(name)}
    for name in sorted(name for name in litter if name.startswith(_DATA)):
        about = "only files that a manifest lists", "one that a file manager has left"
        remedy = "Delete it: it is no part of the snapshot."
        result.findings.append(Finding("FILE_UNLISTED", str(result.path / name), *about, remedy))
    return {name: size for name, size in sizes.items() if name not in litter}


def _check_files(
    result: Verification,
    contents: Contents,
    sizes: Mapping[str, int],
    listing: Mapping[str, str | None],
) -> set[str]:
    """Return the files that are there, but not as they were published."""

    def digest_of(name: str) -> str | Finding:
        try:
            return contents.sha256(name)
        except OSError as error:
            return from_os_error(error, result.path / name)

    for name in sorted(listing.keys() - sizes.keys()):
        result.add("FILE_MISSING", name, "a file that the snapshot lists", "none")
    damaged = {name for name in sizes if not listing.get(name)} - {bag.MARKER, bag.TAG_MANIFEST}
    for name in sorted(damaged):
        about = str(result.path / name), "only files that a manifest lists", "one more"
        remedy = (
            "If you have put it there, move it out. Else restore the snapshot from a good copy."
        )
        result.findings.append(Finding("FILE_UNLISTED", *about, remedy))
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
    result: Verification,
    description: Description,
    folder: Path,
    sizes: Mapping[str, int],
    damaged: set[str],
) -> None:
    present = {name.removeprefix(_DATA) for name in sizes if name.startswith(_DATA)}
    reported = {finding.path for finding in result.findings}
    declared = set(description.shared)
    if description.accepted or description.per_sample or description.per_group:
        declared.add(DISCOVERY)
        if DISCOVERY in present:
            result.manifest = Manifest.read(folder / bag.PAYLOAD / DISCOVERY)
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
