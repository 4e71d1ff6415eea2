"""The discovery manifest: the only authority on membership downstream."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from snakemake_filecontract import stored
from snakemake_filecontract.findings import Finding

FORMAT_VERSION = 2


@dataclass(frozen=True)
class BoundSource:
    column: str
    path: str
    sha256: str
    bytes: int
    members: int | None = None
    """How many files it holds, if it is a folder."""

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class Remote:
    """A source that a rule will download. Discovery never reads it."""

    column: str
    location: str
    """A URL or an accession."""
    checksum: str | None = None
    """Such as `md5:0cc1...`, if the registry states one."""


@dataclass(frozen=True)
class AcceptedRow:
    """An accepted row."""

    sample: str
    unit: str
    line: int
    columns: Mapping[str, str]
    files: tuple[BoundSource, ...]
    remote: tuple[Remote, ...] = ()
    groups: tuple[Mapping[str, str], ...] = ()
    """If a joined table has the sample in several groups: the cells that differ, for each."""

    def to_json(self) -> dict[str, Any]:
        later = {"remote": list(map(vars, self.remote)), "groups": list(self.groups)}
        return {
            **{name: value for name, value in vars(self).items() if name not in later},
            "files": [source.to_json() for source in self.files],
            **{name: value for name, value in later.items() if value},
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        files = tuple(BoundSource(**source) for source in data["files"])
        return cls(
            str(data["sample"]),
            str(data["unit"]),
            data["line"],
            _cells(data["columns"]),
            files,
            tuple(Remote(**remote) for remote in data.get("remote", ())),
            tuple(map(_cells, data.get("groups", ()))),
        )


def _cells(data: Mapping[str, Any]) -> dict[str, str]:
    return {name: str(cell) for name, cell in data.items()}


@dataclass(frozen=True)
class Rejection:
    sample: str
    unit: str
    line: int
    columns: Mapping[str, str]
    findings: tuple[Finding, ...]

    @property
    def code(self) -> str:
        return self.findings[0].code

    def to_json(self) -> dict[str, Any]:
        return {"code": self.code, **vars(self), "findings": [f.to_json() for f in self.findings]}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        findings = tuple(map(Finding.from_json, data["findings"]))
        return cls(data["sample"], data["unit"], data["line"], data["columns"], findings)


@dataclass(frozen=True)
class Manifest:
    """It holds no time and no host, so the same inputs give the same bytes."""

    registry: Mapping[str, str]
    policy: Mapping[str, Any]
    accepted: Sequence[AcceptedRow]
    rejected: Sequence[Rejection]
    joined: Sequence[Mapping[str, str]] = ()

    @property
    def samples(self) -> list[str]:
        return list(dict.fromkeys(record.sample for record in self.accepted))

    def to_json(self) -> dict[str, Any]:
        """In version 1 if that can hold it, so that an upgrade leaves its bytes as they were."""
        is_version_2 = self.joined or any(
            record.remote or any(source.members for source in record.files)
            for record in self.accepted
        )
        return {
            "format_version": FORMAT_VERSION if is_version_2 else 1,
            "registry": self.registry,
            **({"joined": self.joined} if self.joined else {}),
            "policy": self.policy,
            "accepted": [record.to_json() for record in self.accepted],
            "rejected": [rejection.to_json() for rejection in self.rejected],
        }

    @classmethod
    def read(cls, path: Path) -> Self:
        data = stored.read(path, "discovery manifest", FORMAT_VERSION)
        try:
            return cls(
                data["registry"],
                data["policy"],
                list(map(AcceptedRow.from_json, data["accepted"])),
                list(map(Rejection.from_json, data["rejected"])),
                data.get("joined", ()),
            )
        except (KeyError, TypeError, AttributeError) as error:
            raise stored.malformed(path, "discovery manifest", error) from error
