"""The snapshots under a root, as they describe themselves. No payload is read."""

import os
from dataclasses import dataclass
from pathlib import Path

from snakemake_filecontract.findings import Finding, Refusal, from_os_error
from snakemake_filecontract.snapshot import bag
from snakemake_filecontract.snapshot.description import Description


@dataclass(frozen=True)
class Listed:
    run_id: str
    version: str
    digest: str
    path: str
    published_at: str | None
    samples: int


def snapshots_under(root: Path) -> tuple[list[Listed], list[Finding]]:
    """Oldest first, and why each other folder that looks like one is left out."""
    if not root.is_dir():
        remedy = "Name the folder that `publish.root` gives."
        raise Refusal(Finding("FILE_MISSING", str(root), "a folder of snapshots", "none", remedy))
    found: list[Listed] = []
    faults: list[Finding] = []
    for folder in sorted(root.iterdir()):
        is_candidate = any(os.path.exists(folder / n) for n in (bag.MARKER, bag.DESCRIPTION))
        if is_candidate and not folder.name.startswith(".") and not folder.is_symlink():
            try:
                found.append(_listed(folder))
            except Refusal as refusal:
                faults += refusal.findings
            except OSError as error:
                faults.append(from_os_error(error, folder))
    return sorted(found, key=lambda listed: listed.published_at or ""), faults


def _listed(folder: Path) -> Listed:
    marker = bag.read_marker(folder)
    if marker is None or marker[0] != folder.name or not (folder / bag.DESCRIPTION).is_file():
        expected, remedy = (
            "a sealed snapshot under its run id",
            f"Run `filecontract verify {folder}`.",
        )
        raise Refusal(Finding("NO_COMPLETE_MARKER", str(folder), expected, "none", remedy))
    description = Description.read(folder / bag.DESCRIPTION)
    time = description.provenance.get("published_at")
    count = len(description.published)
    return Listed(marker[0], description.version, marker[1], str(folder), time and str(time), count)
