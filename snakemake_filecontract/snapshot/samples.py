"""What discovery has left for a publication."""

import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from snakemake_filecontract.discovery.bindings import Bindings
from snakemake_filecontract.discovery.manifest import Manifest
from snakemake_filecontract.discovery.policy import Policy
from snakemake_filecontract.discovery.sources import SourceIndex
from snakemake_filecontract.findings import Finding


@dataclass(frozen=True)
class Samples:
    manifest: Manifest
    policy: Policy
    bindings: Bindings
    sheets: Sequence[str]
    """Every file that has the registry's rows: the manifest too."""
    warnings: Sequence[Finding] = ()
    current: Collection[str] = ()
    earlier: Collection[str] = ()
    """Both are digests of the sheets."""

    @classmethod
    def read(
        cls, path: Path, bindings: Path, policy: Policy | None, warnings: Sequence[Finding] = ()
    ) -> Self:
        manifest = Manifest.read(path)
        sheets = [sheet["path"] for sheet in (manifest.registry, *manifest.joined)]
        policy = policy or Policy(Path(sheets[0]), manifest.policy["id"])
        return cls(manifest, policy, Bindings.load(bindings), [*sheets, str(path)], warnings)

    @classmethod
    def none(cls) -> Self:
        return cls(Manifest({"path": ""}, {"id": "sample"}, (), ()), Policy(Path()), Bindings(), ())

    @functools.cached_property
    def sheet_index(self) -> SourceIndex:
        return SourceIndex(self.sheets)

    def is_sheet(self, path: str, sha256: str | None) -> bool:
        """By its path, or as a copy."""
        is_copy = sha256 in self.current or sha256 in self.earlier
        return is_copy or bool(self.sheet_index.find(path))

    @functools.cached_property
    def registered(self) -> set[str]:
        """Those that have a row, accepted or not."""
        return {*self.manifest.samples, *(row.sample for row in self.manifest.rejected)}

    @property
    def deleted(self) -> set[str]:
        """Those that had an accepted row once, and have none now."""
        return self.bindings.samples.keys() - self.registered
