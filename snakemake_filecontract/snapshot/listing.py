"""The snapshots under a root, as they describe themselves. No payload is read."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from snakemake_filecontract.findings import Finding, Refusal, from_os_error
from snakemake_filecontract.snapshot import bag
from snakemake_filecontract.snapshot.description import Description
from snakemake_filecontract.snapshot.release import Release
from snakemake_filecontract.snapshot.withdrawal_list import NAME, WithdrawalList


@dataclass(frozen=True)
class ListedSnapshot:
    run_id: str
    version: str
    digest: str
    path: str
    published_at: str | None
    samples: int
    withdrawn: list[str]
    """The samples that it holds, and that have been withdrawn since."""


class _Sealed(NamedTuple):
    folder: Path
    digest: str
    description: Description


def snapshots_under(root: Path) -> tuple[list[ListedSnapshot], list[Finding]]:
    """Oldest first, and why each other folder that looks like one is left out."""
    if not root.is_dir():
        remedy = "Name the folder that `publish.root` gives."
        raise Refusal(Finding("FILE_MISSING", str(root), "a folder of snapshots", "none", remedy))
    sealed, faults = _sealed_under(root)
    withdrawn = WithdrawalList.read(root, (one.description for one in sealed)).withdrawn
    found = []
    for folder, digest, description in sealed:
        time = description.provenance.get("published_at")
        about = description.run_id, description.version, digest, str(folder), time and str(time)
        held = sorted(withdrawn.keys() & _samples_in(description))
        found.append(ListedSnapshot(*about, len(description.published), held))
    return sorted(found, key=lambda listed: listed.published_at or ""), faults


def withdrawals_for(root: Path) -> WithdrawalList:
    """Its own, and those of the default root and of each root that it lies in."""
    others = (o for o in (Release.root, *reversed(root.parents)) if (o / NAME).is_file())
    inherited = {s: one for o in others if o != root for s, one in _under(o).withdrawn.items()}
    return replace(_under(root), inherited=inherited)


def _under(root: Path) -> WithdrawalList:
    sealed = _sealed_under(root)[0] if root.is_dir() else []
    return WithdrawalList.read(root, (one.description for one in sealed))


def _samples_in(description: Description) -> set[str]:
    """An excluded sample's cells are published."""
    named = description.samples_in_wildcards
    return named.union(description.accepted).difference(description.withdrawn)


def _sealed_under(root: Path) -> tuple[list[_Sealed], list[Finding]]:
    found: list[_Sealed] = []
    faults: list[Finding] = []
    for folder in sorted(root.iterdir()):
        is_candidate = any(os.path.exists(folder / n) for n in (bag.MARKER, bag.DESCRIPTION))
        if is_candidate and not folder.name.startswith(".") and not folder.is_symlink():
            try:
                found.append(_sealed(folder))
            except Refusal as refusal:
                faults += refusal.findings
            except OSError as error:
                faults.append(from_os_error(error, folder))
    return found, faults


def _sealed(folder: Path) -> _Sealed:
    marker = bag.read_marker(folder)
    if marker is None or not (folder / bag.DESCRIPTION).is_file():
        expected, remedy = "a sealed snapshot", f"Run `filecontract verify {folder}`."
        raise Refusal(Finding("NO_COMPLETE_MARKER", str(folder), expected, "none", remedy))
    return _Sealed(folder, marker[1], Description.read(folder / bag.DESCRIPTION))
