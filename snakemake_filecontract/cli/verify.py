"""`filecontract verify`: every reason not to trust a snapshot."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snakemake_filecontract.cli.command import Command, Outcome
from snakemake_filecontract.findings import counted, listed

if TYPE_CHECKING:
    from snakemake_filecontract.snapshot.description import Description

_SHOWN = 5
_LABELS = {
    "unrecorded": "Unrecorded",
    "edited": "Edited by hand",
    "undeclared_references": "References that no record shows to have been read",
}


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("snapshot", type=Path, metavar="PATH", help="its folder, or a zip of it")
    parser.add_argument(
        "--digest", metavar="SHA256", help="require the snapshot with this one; 12 digits will do"
    )


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract.snapshot.verify import verify

    result = verify(arguments.snapshot, digest=arguments.digest)
    lines = [f"{result.path} does not verify: {counted(len(result.findings), 'finding')}."]
    if result.ok and (description := result.description):
        lines = [
            f"{result.path} verifies: run {description.run_id}, version {description.version}, "
            f"{counted(len(description.published), 'sample')}, "
            f"{counted(len(result.files), 'file')}.",
            *caveats(description),
            *(f"Published with a warning: {w.code} {w.place}" for w in description.warnings),
            f"Digest: {result.digest}",
        ]
    warnings = [w.to_json() for w in result.description.warnings] if result.description else []
    data = result.summary() | lineage_fields(result.description) | {"warnings": warnings}
    return Outcome(data, lines, result.findings)


def lineage_fields(description: "Description | None") -> dict[str, Any]:
    """Each is None for a snapshot of version 1, which has no lineage."""
    from snakemake_filecontract.snapshot.lineage import LineageState

    lineage = description.lineage if description else None
    return {
        "unrecorded": lineage and lineage.named(LineageState.UNRECORDED),
        "edited": lineage and lineage.named(LineageState.EDITED),
        "changed_rows": lineage and list(map(vars, lineage.changed_rows)),
        "undeclared_references": lineage and lineage.undeclared_references,
    }


def caveats(description: "Description") -> Iterator[str]:
    for sample, reason in description.exclusions.items():
        label = "Withdrawn" if sample in description.withdrawn else "Excluded"
        yield f"{label}: {sample} ({reason})"
    if description.rejected:
        yield f"Rejected: {counted(len(description.rejected), 'row')}"
    fields = lineage_fields(description)
    for name, label in _LABELS.items():
        if fields[name]:
            yield f"{label}: {listed(fields[name], _SHOWN)}"
    rows = [f"{row['sample']} ({listed(row['columns'])})" for row in fields["changed_rows"] or ()]
    if rows:
        yield f"Rows that changed after a result was made: {listed(rows, _SHOWN)}"


COMMAND = Command(
    "verify",
    "Verify a snapshot: every byte, its lineage, and that published = accepted = complete.",
    {
        "publish/r1": "a folder, under any name",
        "supplement.zip --digest 3f1c09a2b7de": "the one that was quoted",
    },
    _add_arguments,
    _run,
)
