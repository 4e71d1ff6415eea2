"""A job's record: its description, with what it was seen to read and what it made."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, NamedTuple

from snakemake_filecontract.lineage.job import NOTHING, Job, Output, Role

FORMAT_VERSION = 2
_RECORDED_FIELDS = [name for name in Job._fields[: Job._fields.index("code")] if name != "inputs"]
_ROLES = {role.value: role for role in Role}


class Content(NamedTuple):
    """The bytes of a file, or of all files in a folder."""

    sha256: str | None = None
    """None if there was nothing to read, or if hashing was put off."""
    size: int | None = None
    signature: str | None = None
    """Size, times and inode. While they stay, so do the bytes."""


class Read(NamedTuple):
    """A file as a job found it. It has no content if it changed while the job ran."""

    path: str
    role: Role
    content: Content
    gzip_header: str | None = None
    """In hexadecimal. With it, a file whose header alone differs can be told."""
    target: str | None = None
    """Where an undeclared link led."""


class Made(NamedTuple):
    path: str
    content: Content
    is_temporary: bool = False
    link: str | None = None
    members: Mapping[str, str | None] | None = None
    """For a folder, the SHA-256 of each file, by its path within."""
    event: str | None = None
    """Only while it is being restored: how it came by these bytes."""
    is_declared: bool = True
    """False for an index or a checksum that the job wrote beside an output."""
    is_by_hand: bool = False
    """Only while it is being restored, as of `Version`."""


class Listed(NamedTuple):
    """A folder that a job listed."""

    path: str
    digest: str
    """Of the names in it, or of those that end in `suffix`."""
    suffix: str = ""
    pattern: tuple[str, str] | None = None
    """How the names of the data files that the job read there start and end."""
    names: Sequence[str] = ()
    """Those that fit the pattern."""


class Observed(NamedTuple):
    """What a job did without declaring it."""

    reads: Sequence[Read] = ()
    written: Sequence[Read] = ()
    """As it left them. Not those that it only appended to."""
    listed: Sequence[Listed] = ()
    probed: Mapping[str, int | None] = NOTHING
    """What it looked for and did not read: the size of each, or None if it was not there."""
    software: str | None = None
    """Its programs and packages, which the store holds once for all jobs."""
    variables: Mapping[str, str | None] = NOTHING
    settings: Mapping[str, str] = NOTHING
    possible_settings: Mapping[str, str] = NOTHING
    project: str | None = None
    """Of an adopted job: all files that the project had, in the store."""
    unknown: Sequence[str] = ()
    """Why this may not be all."""
    appended: Sequence[str] = ()
    """Undeclared files that it only added to, as to a shared log."""


class Record(NamedTuple):
    id: str
    job: Job
    """Its inputs are in `inputs`."""
    inputs: tuple[Read, ...]
    script: Read | None
    observed: Observed
    outputs: tuple[Made, ...]
    host: str
    user: str
    started: float
    finished: float
    placement: str | None = None
    placement_reason: str = ""

    @property
    def is_observed(self) -> bool:
        return not self.observed.unknown

    @property
    def seconds(self) -> float | None:
        """How long its job took. Nobody knows that of one that was adopted."""
        return None if self.observed.project else round(self.finished - self.started, 3)

    def to_json(self) -> dict[str, Any]:
        job = {name: value for name in _RECORDED_FIELDS if (value := getattr(self.job, name))}
        job["outputs"] = [output.path for output in self.job.outputs]
        observed = {name: value for name, value in self.observed._asdict().items() if value}
        return {**self._asdict(), "job": job, "observed": observed}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Record":
        job, observed = dict(data["job"]), dict(data["observed"])
        job["outputs"] = tuple(map(Output, job["outputs"]))
        for name in observed.keys() & ("reads", "written"):
            observed[name] = reads_from_json(observed[name])
        if "listed" in observed:
            observed["listed"] = [Listed(*listed) for listed in observed["listed"]]
        return cls(
            data["id"],
            Job(**job),
            reads_from_json(data["inputs"]),
            data["script"] and reads_from_json([data["script"]])[0],
            Observed(**observed),
            tuple(
                [Made(path, Content(*content), *rest) for path, content, *rest in data["outputs"]]
            ),
            data["host"],
            data["user"],
            data["started"],
            data["finished"],
            data["placement"],
            data["placement_reason"],
        )

    def public(self) -> dict[str, Any]:
        """What may leave the project. Guesses at a short secret could be tried against a digest
        of the params or of a shell template, so those stay behind."""
        job, script = self.job, self.script
        return {
            "rule": job.rule,
            "wildcards": dict(job.wildcards),
            "params": dict(job.params),
            "command": job.command,
            "script": script and {"path": script.path, "sha256": script.content.sha256},
            "software": dict(job.software),
            "started_at": timestamp(self.started),
            "made_at": timestamp(self.finished),
        }


def reads_from_json(rows: Sequence[Any]) -> tuple[Read, ...]:
    return tuple([Read(path, _ROLES[role], Content(*c), *rest) for path, role, c, *rest in rows])


class Review(NamedTuple):
    """What a later run, which did not run the job, found when it compared it with its workflow."""

    workflow: str | None
    reasons: Sequence[Sequence[str]] = ()
    waived: Sequence[str] = ()
    """The keys of the reasons that, by `--touch`, rerun nothing."""
    modified_ns: int | None = None
    """When Snakemake last touched the outputs under the guard."""


class Arrival(StrEnum):
    """How a path came by a version."""

    MADE = "made"
    RESTORED = "restored"
    EDITED = "edited"
    """By hand, and then accepted."""
    FOUND = "found"
    """A job replaced these bytes, and no record says what made them."""


class Version(NamedTuple):
    """One entry in the history of a path."""

    path: str
    event: Arrival
    at: float
    content: Content
    job: str | None = None
    home: str | None = None
    """The path under which the job's record is stored, once for all its outputs."""
    run: str | None = None
    """The run of Snakemake that put it there. Later ones sort after earlier ones."""
    modified_ns: int | None = None
    is_by_hand: bool = False
    """No job can make it again, so it is kept until its owner frees it."""


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
