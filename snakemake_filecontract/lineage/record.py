"""What is known of a job: before it runs, and once it has been promoted."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, NamedTuple, Self

from snakemake_filecontract.findings import require_format

FORMAT_VERSION = 1


class Role(StrEnum):
    """How far an input's bytes can be held against the job."""

    FILE = "file"
    ANCIENT = "ancient"
    """The workflow asks that a later change should not outdate the job."""
    STORAGE = "storage"
    """Only a copy was seen."""
    STREAM = "stream"
    OWN = "own"
    """The job itself writes to it, or into it."""


class DeclaredInput(NamedTuple):
    path: str
    role: Role = Role.FILE
    copy: str | None = None
    """Where the job reads it, if that is not `path`."""


@dataclass(frozen=True)
class Software:
    """The environment that a rule asks for, and where it is installed."""

    conda_spec: str | None = None
    conda_prefix: str | None = None
    container: str | None = None
    container_image: str | None = None
    modules: tuple[str, ...] = ()
    wrapper: str | None = None


@dataclass(frozen=True)
class JobSettings:
    """A job as its workflow describes it. It holds secrets, so it is never stored."""

    rule: str
    wildcards: Mapping[str, str] = field(default_factory=dict)
    params: Mapping[str, Any] = field(default_factory=dict)
    """As `values.plain` gives them."""
    derived_params: tuple[str, ...] = ()
    """Those computed from paths, threads or resources."""
    command: str | None = None
    code: str = ""
    """The digest of the shell template, the `run` block or the script."""
    script: str | None = None
    """The path of a local script, whose SHA-256 is `code`."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """The digest of each configuration key or global variable that the code names."""
    context: str = ""
    """Whatever else the code can read: configuration, names of files, the shell's prefix."""
    software: Software = Software()
    inputs: tuple[DeclaredInput, ...] = ()
    outputs: tuple[str, ...] = ()
    temporary: tuple[str, ...] = ()
    logs: tuple[str, ...] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """What Snakemake will store to compare later runs with. `restore` must put it back."""
    secrets: tuple[str, ...] = ()
    unknowns: tuple[str, ...] = ()
    """What cannot be compared between two runs. With any, the job is never skipped."""
    written: Mapping[str, Any] | None = None
    """As `host.rule_text` gives it."""


@dataclass(frozen=True)
class Method:
    """How a job makes its outputs: readable without secrets, and comparable by digests."""

    rule: str
    wildcards: Mapping[str, str]
    params: Mapping[str, Any]
    param_digests: Mapping[str, str]
    derived_params: list[str]
    command: str | None
    code: str
    script: str | None
    variables: Mapping[str, str]
    software: Mapping[str, Any]
    environment: str
    """The digest of the software, under which the store lists its conda packages."""
    identity: str | None
    """One digest over all that decides the outputs but the inputs' bytes. None if unknown."""
    written: Mapping[str, Any] | None = None
    """The `params`, `expressions` and `command` that the rule wrote. None in earlier records."""


class Content(NamedTuple):
    """The bytes of a file, or of all files in a folder."""

    sha256: str | None = None
    """None if there was nothing to read, or if hashing was put off."""
    size: int | None = None
    signature: str | None = None
    """Size, times and inode. While they stay, so do the bytes."""


class Input(NamedTuple):
    path: str
    role: Role
    content: Content


class Output(NamedTuple):
    path: str
    content: Content
    is_temporary: bool = False
    link: str | None = None
    members: Mapping[str, str | None] | None = None
    """For a folder, the SHA-256 of each file, by its path within."""
    event: str | None = None
    """Only while it is being restored: how it came by these bytes."""


@dataclass(frozen=True)
class JobRecord:
    id: str
    method: Method
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    logs: tuple[str, ...]
    host: str
    user: str
    started: float
    finished: float
    metadata: Mapping[str, Any]
    """As `metadata.concealed` gives it."""

    def to_json(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **vars(self), "method": vars(self.method)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        require_format(data, FORMAT_VERSION, "job record", data.get("id"))
        return cls(
            id=data["id"],
            method=Method(**data["method"]),
            inputs=tuple(Input(p, Role(r), Content(*c)) for p, r, c in data["inputs"]),
            outputs=tuple(Output(p, Content(*c), *rest) for p, c, *rest in data["outputs"]),
            logs=tuple(data["logs"]),
            host=data["host"],
            user=data["user"],
            started=data["started"],
            finished=data["finished"],
            metadata=data["metadata"],
        )

    def public(self) -> dict[str, Any]:
        """What may leave the project. Guesses at a short secret could be tried against a digest
        of the params or of a shell template, so those stay behind."""
        method = self.method
        return {
            "rule": method.rule,
            "wildcards": dict(method.wildcards),
            "params": dict(method.params),
            "command": method.command,
            "script": method.script and {"path": method.script, "sha256": method.code},
            "software": dict(method.software),
            "started_at": timestamp(self.started),
            "made_at": timestamp(self.finished),
        }


class Event(StrEnum):
    MADE = "made"
    RESTORED = "restored"
    EDITED = "edited"
    """By hand, and then accepted."""
    FOUND = "found"
    """A job replaced these bytes, and no record says what made them."""


class Version(NamedTuple):
    """One entry in the history of a path."""

    path: str
    event: Event
    at: float
    content: Content
    job: str | None = None
    home: str | None = None
    """The path under which the job's record is stored, once for all its outputs."""


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
