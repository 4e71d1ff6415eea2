"""`snapshot.json`: what a snapshot claims about itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from snakemake_filecontract import stored
from snakemake_filecontract.discovery.policy import Policy
from snakemake_filecontract.findings import Finding
from snakemake_filecontract.snapshot.lineage import Lineage

FORMAT_VERSION = 3
DISCOVERY = "discovery.json"
"""The name of the discovery manifest under data/."""


@dataclass(frozen=True)
class Description:
    run_id: str
    version: str
    per_sample: list[str]
    """Patterns of the files that each sample must have."""
    shared: list[str]
    """Every other file under data/."""
    sources: list[dict[str, Any]]
    accepted: list[str]
    published: list[str]
    complete: list[str]
    exclusions: dict[str, str]
    rejected: list[dict[str, Any]]
    tables: dict[str, Any]
    provenance: dict[str, Any]
    per_group: list[str] = field(default_factory=list)
    """Patterns that hold for the samples that have a value in each of their columns."""
    withdrawn: list[str] = field(default_factory=list)
    """Those of the exclusions from which no file derives."""
    lineage: Lineage | None = None
    """None in version 1."""
    warnings: list[Finding] = field(default_factory=list)
    """Those of its publication, since version 3."""
    parity: dict[str, Any] | None = None
    """What was compared before its tables were published. None without tables, or before 3."""
    terms: dict[str, Any] | None = None
    """Its `license`, `authors` and `config_keys`. None before version 3."""

    @property
    def samples_in_wildcards(self) -> set[str]:
        """Without a registry, nothing else tells whose results these are."""
        jobs = self.lineage.jobs.values() if self.lineage else ()
        return {sample for job in jobs if (sample := Policy(Path()).sample_among(job.wildcards))}

    def to_bytes(self) -> bytes:
        data = vars(self) | {"lineage": self.lineage and self.lineage.to_json()}
        data["warnings"] = [warning.to_json() for warning in self.warnings]
        return stored.to_bytes({"format_version": FORMAT_VERSION, **data})

    @classmethod
    def read(cls, path: Path) -> Self:
        data = stored.read(path, "snapshot", FORMAT_VERSION)
        try:
            fields = {name: _typed(data, name, kind) for name, kind in _KINDS.items()}
            if data["format_version"] > 1:
                fields |= {n: _typed(data, n, (list, str)) for n in ("per_group", "withdrawn")}
                fields["lineage"] = Lineage.from_json(data["lineage"])
            if data["format_version"] > 2:
                warnings = _typed(data, "warnings", (list, dict))
                fields["warnings"] = list(map(Finding.from_json, warnings))
                fields["terms"] = _typed(data, "terms", (dict, str))
                fields["parity"] = data["parity"] and _typed(data, "parity", (dict, str))
            return cls(**fields)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise stored.malformed(path, "snapshot description", error) from error


# Each field's type, and that of its items.
_KINDS: dict[str, tuple[type, type]] = {
    **dict.fromkeys(("run_id", "version"), (str, str)),
    **dict.fromkeys(("per_sample", "shared", "accepted", "published", "complete"), (list, str)),
    **dict.fromkeys(("sources", "rejected"), (list, dict)),
    **dict.fromkeys(("exclusions", "tables", "provenance"), (dict, str)),
}


def _typed(data: Mapping[str, Any], name: str, kind: tuple[type, type]) -> Any:
    value = data[name]
    if type(data[name]) is not kind[0] or not all(isinstance(item, kind[1]) for item in value):
        raise TypeError(f"`{name}` of another type")
    return value
