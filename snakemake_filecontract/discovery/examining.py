"""Hashing and checking the sources that are not known to be good as they are."""

from collections.abc import Mapping
from pathlib import Path

from snakemake_filecontract import progress
from snakemake_filecontract.checks.base import Candidate
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.contract.validation import validate
from snakemake_filecontract.discovery import checksums
from snakemake_filecontract.discovery.bindings import Bindings, filesystem_time, signature
from snakemake_filecontract.findings import Finding, from_os_error, refuses
from snakemake_filecontract.lineage.digests import Digests, wait_out_clock_tick
from snakemake_filecontract.lineage.listing import Listing, listing_of
from snakemake_filecontract.lineage.store import Store


def examine(
    present: Mapping[str, Listing],
    stated: Mapping[str, str],
    contract: Contract,
    identity: str,
    bindings: Bindings,
    state: Path | None,
) -> dict[str, list[Finding]]:
    """Bind each source, and return its findings. `stated` are the registry's checksums."""
    workdir = Path.cwd()
    digests = Digests(Store(workdir), remember=state is not None)

    def checks_of(path: str) -> str:
        return identity + stated.get(path, "")

    def has_passed(path: str) -> bool:
        binding = bindings.unchanged(path, present[path].signature)
        return binding is not None and binding.passed == checks_of(path)

    def examine_one(path: str) -> tuple[str | None, list[Finding]]:
        candidate, listing = Candidate(Path(path), path, workdir), present[path]
        known = bindings.unchanged(path, listing.signature)
        digest = known.sha256 if known else None
        digest = digest or digests.of_listing(digests.store.name(path), listing).sha256
        try:
            findings = validate(candidate, contract, contract.terms(path))
            if digest is None:
                _open_each(path, listing)
            elif path in stated and listing.files is None:
                findings += _compare(candidate, stated[path], digest)
        except OSError as error:
            return None, [from_os_error(error, path)]
        if digest is None or signature(path) != listing.signature:
            remedy = "Run again once it has been written in full."
            changed = candidate.finding("SOURCE_CHANGED", "a finished file", "it changed", remedy)
            return None, [changed]
        return digest, findings

    paths = [path for path in present if not has_passed(path)]
    if paths:
        wait_out_clock_tick(max(present[path].changed_ns for path in paths))
    results = progress.map_files(examine_one, paths, [present[p].size for p in paths], "hashing")
    now = filesystem_time(state)
    for path, (digest, findings) in zip(paths, results, strict=True):
        if digest:
            binding = bindings.bind(path, present[path], digest, now)
            binding.is_valid = not refuses(findings)
            binding.passed = "" if findings else checks_of(path)
    return {path: findings for path, (_, findings) in zip(paths, results, strict=True)}


def _open_each(path: str, listing: Listing) -> None:
    """Raises the error that kept a source from being hashed, if there is one."""
    for member in listing.files or [""]:
        Path(path, member).open("rb").close()


def _compare(candidate: Candidate, stated: str, sha256: str) -> list[Finding]:
    if (found := checksums.of_file(candidate.name, stated, sha256)) == stated:
        return []
    remedy = "Fetch the file again. If that column means something else, set `checksums: false`."
    return [candidate.finding("DIGEST_MISMATCH", f"the registry's {stated}", found, remedy)]


def rebind_changed(bindings: Bindings) -> None:
    """For a dry run: hash again what was bound and has changed, and nothing that is new."""
    digests = Digests(Store(Path.cwd()), remember=False)
    for path, binding in list(bindings.files.items()):
        listing = listing_of(path)
        if listing is None or listing.signature == binding.signature:
            continue
        if digest := digests.of_listing(digests.store.name(path), listing).sha256:
            bindings.bind(path, listing, digest, filesystem_time(None))
