"""The terms of a release: what its publisher chose, besides its files. A run id has one set."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from snakemake_filecontract.findings import listed, quote
from snakemake_filecontract.snapshot import bag
from snakemake_filecontract.snapshot.description import Description
from snakemake_filecontract.snapshot.release import ALL, Release

_NO_LICENCE = "No licence is stated."


def of_release(release: Release) -> dict[str, Any]:
    keys = release.config_keys
    return {
        "license": release.license,
        "authors": [dict(author) for author in release.authors],
        "config_keys": ALL if keys == ALL else sorted(keys),
    }


def differences(old: Description, new: Description, folder: Path) -> Iterator[str]:
    """How the snapshot in `folder` differs from one that would be published now."""
    assert new.terms is not None
    terms = old.terms or _of_earlier_format(old, new.terms, folder)
    if old.version != new.version:
        yield f"it has version {quote(old.version)}"
    for name, value in new.terms.items():
        if terms.get(name) != value:
            yield f"it has the `{name}` {quote(terms[name]) if terms.get(name) else 'none'}"
    if old.exclusions.keys() != new.exclusions.keys() or old.withdrawn != new.withdrawn:
        yield "it has other exclusions or withdrawals"
    elif reworded := [s for s, reason in old.exclusions.items() if new.exclusions[s] != reason]:
        yield f"it gives another reason for leaving out {listed(reworded)}"
    before, after = old.provenance, new.provenance
    if before.get("references") != after.get("references") and old.terms:
        yield "it has other references"
    # The module's own section also says what is to follow the publication, such as figures.
    chosen = set(new.terms["config_keys"]) - {"filecontract"} if terms["config_keys"] != ALL else ()
    shared = before.get("config", {}).keys() & after.get("config", {}).keys() & set(chosen)
    if changed := sorted(key for key in shared if before["config"][key] != after["config"][key]):
        yield f"it records another value of {listed(changed)}"


def _of_earlier_format(old: Description, new: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Formats 1 and 2 did not store their terms, and by default recorded every key."""
    licence = None
    if old.lineage:
        graph = json.loads((folder / bag.CRATE).read_bytes())["@graph"]
        licence = next(entity["license"] for entity in graph if entity["@id"] == "./")
    is_listed = new["config_keys"] not in ([], ALL)
    keys = sorted(old.provenance.get("config", ())) if is_listed else new["config_keys"]
    return {
        "license": None if licence == _NO_LICENCE else licence,
        "authors": [],
        "config_keys": keys,
    }
