"""A verified snapshot, for those who use it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from snakemake_filecontract.discovery.manifest import Manifest
from snakemake_filecontract.discovery.projection import Accepted
from snakemake_filecontract.findings import Finding, Refusal, quote
from snakemake_filecontract.reading.settings_file import nearest
from snakemake_filecontract.snapshot import bag
from snakemake_filecontract.snapshot.description import Description
from snakemake_filecontract.snapshot.verify import verify


@dataclass(frozen=True, repr=False)
class VerifiedSnapshot:
    path: Path
    digest: str
    files: Mapping[str, str]
    """The SHA-256 of each file, by its path under data/."""
    description: Description
    manifest: Manifest | None

    @classmethod
    def open(cls, path: Path, digest: str | None = None, run_id: str | None = None) -> Self:
        """Verify every byte first. Raises Refusal with every reason."""
        if path.is_file():
            remedy = "Unpack it first. Only `verify` reads a zip as it is."
            raise Refusal(
                Finding("FILE_MISSING", str(path), "a snapshot's folder", "a file", remedy)
            )
        result = verify(path, run_id, digest)
        if result.findings or result.description is None:
            raise Refusal(*result.findings)
        return cls(path, result.digest, result.files, result.description, result.manifest)

    def __repr__(self) -> str:
        return f"<Snapshot {self.run_id}, version {self.version}, at {self.path}>"

    @property
    def run_id(self) -> str:
        return self.description.run_id

    @property
    def version(self) -> str:
        return self.description.version

    @property
    def warnings(self) -> list[Finding]:
        return self.description.warnings

    @property
    def parity(self) -> dict[str, Any] | None:
        return self.description.parity

    @property
    def accepted(self) -> Accepted:
        return Accepted(
            self.manifest.accepted if self.manifest else (), self.description.exclusions
        )

    @property
    def samples(self) -> list[str]:
        return self.accepted.samples

    def file(self, name: str) -> Path:
        """Where a published file lies, given the path that it had in the workflow."""
        if name not in self.files:
            remedy = nearest(name, self.files)
            raise Refusal(
                Finding("FILE_MISSING", str(self.path), "one of its files", quote(name), remedy)
            )
        return self.path / bag.PAYLOAD / name


@dataclass(frozen=True)
class Reference:
    """How a file outside a snapshot names the very one that it speaks of."""

    path: str
    from_here: str
    """From the folder of that file, so that the two can move together."""
    digest: str

    @classmethod
    def to(cls, snapshot: VerifiedSnapshot, folder: Path) -> Self:
        return cls(str(snapshot.path), os.path.relpath(snapshot.path, folder), snapshot.digest)

    def find(self, folder: Path) -> Path:
        beside = os.path.normpath(os.path.join(os.path.abspath(folder), self.from_here))
        for path in (Path(os.path.relpath(beside)), Path(self.path)):
            if path.is_dir():
                return path
        remedy = "If it has moved, name it with --snapshot."
        raise Refusal(Finding("FILE_MISSING", self.path, "the snapshot", "no folder", remedy))
