"""Which samples and files differ between two snapshots."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from snakemake_filecontract.snapshot.description import DISCOVERY
from snakemake_filecontract.snapshot.membership import expected_paths, with_folders
from snakemake_filecontract.snapshot.reader import VerifiedSnapshot
from snakemake_filecontract.snapshot.reasons import Reasons


@dataclass(frozen=True)
class Changes:
    added: list[str]
    removed: list[str]
    changed: list[str]

    @classmethod
    def between(cls, first: Mapping[str, object], second: Mapping[str, object]) -> Self:
        changed = (name for name in first.keys() & second.keys() if first[name] != second[name])
        return cls(
            sorted(second.keys() - first.keys()),
            sorted(first.keys() - second.keys()),
            sorted(changed),
        )


@dataclass(frozen=True)
class Difference:
    samples: Changes
    """A sample has changed if its sources, its files or a column that both publish have."""
    files: Changes
    reasons: dict[str, list[str]]
    """Why each changed file did."""
    tables: Mapping[str, Any] = field(default_factory=dict)
    """The rows and cells that differ in each changed file that is a table."""

    @classmethod
    def between(cls, first: VerifiedSnapshot, second: VerifiedSnapshot) -> Self:
        columns = _columns(first) & _columns(second)
        samples = Changes.between(_samples(first, columns), _samples(second, columns))
        files = Changes.between(first.files, second.files)
        why = Reasons(first.description.lineage, second.description.lineage)
        reasons = {name: why.of(name) for name in files.changed}
        if (lineage := second.description.lineage) and second.description.tables:
            # No job made a table or its copy of an export, and their rows tell more.
            reasons |= {name: [] for name in reasons if name not in lineage.files}
        if DISCOVERY in reasons:
            reasons[DISCOVERY] = ["the registry, its sources or the options of discovery changed"]
        return cls(samples, files, reasons)


def _columns(snapshot: VerifiedSnapshot) -> set[str]:
    return {name for record in snapshot.accepted.records for name in record.columns}


def _samples(snapshot: VerifiedSnapshot, compared: set[str]) -> dict[str, set[object]]:
    records, description = snapshot.accepted.records, snapshot.description
    expected = expected_paths(records, description.per_sample, description.per_group)
    digests: dict[str, list[tuple[str, str]]] = {}
    for name, digest in snapshot.files.items():
        for path in with_folders(name):
            digests.setdefault(path, []).append((name, digest))
    facts: dict[str, set[object]] = {
        sample: {file for path in paths for file in digests[path]}
        for sample, paths in expected.items()
    }
    for record in records:
        columns = frozenset(
            (n, cell) for n, cell in record.columns.items() if cell and n in compared
        )
        facts[record.sample].add((columns, tuple(source.sha256 for source in record.files)))
    return facts
