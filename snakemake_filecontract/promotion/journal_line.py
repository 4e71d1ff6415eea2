"""A line of a journal: all that another process needs to roll an attempt back."""

import hashlib
import json
import os
import stat
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal, Self

from snakemake_filecontract import durable
from snakemake_filecontract.access import OPEN, Access
from snakemake_filecontract.findings import Finding, require_format
from snakemake_filecontract.promotion.layout import LITTER, Layout
from snakemake_filecontract.promotion.version_2 import with_todays_names

FORMAT_VERSION = 3

Submission = Literal["local", "watched", "detached"]


class Placement(StrEnum):
    STAGED = "staged"
    IN_PLACE = "in_place"


class JobState(StrEnum):
    """What a journal says to other processes. `lifecycle.py` has the steps between these."""

    PENDING = "pending"
    RUNNING = "running"
    PROMOTING = "promoting"
    PROMOTED = "promoted"
    FAILED = "failed"
    REFUSED = "refused"
    INTERRUPTED = "interrupted"
    OUTDATED = "outdated"
    """Promoted, but an input changed while the job ran."""
    SUPERSEDED = "superseded"
    """Rebuilt without the plugin. Only journals of version 1 say this."""

    @property
    def needs_undo(self) -> bool:
        return self in (JobState.RUNNING, JobState.PROMOTING)

    @property
    def is_current(self) -> bool:
        return self in (JobState.PROMOTED, JobState.SUPERSEDED)

    @property
    def has_succeeded(self) -> bool:
        return self.is_current or self is JobState.OUTDATED


@dataclass(frozen=True)
class JournalEntry:
    """One path that the attempt replaces: an output, or a file written beside one."""

    folder: str
    name: str
    old: str | None
    """The fingerprint of what was at the path before, if anything was."""
    written_directly: bool = False
    was_folder: bool = False
    is_removed: bool = False
    """The job deleted this file beside its output."""
    is_foreign: bool = False
    """What is at the path now is not the job's, and no rollback may move it."""
    is_by_hand: bool = False
    """No job made what was at the path before."""

    @property
    def path(self) -> str:
        return os.path.join(self.folder, self.name)


@dataclass(frozen=True)
class JournalLine:
    rule: str
    outputs: tuple[str, ...]
    state: JobState
    placement: Placement | None = None
    reason: str = ""
    attempt: str = ""
    submission: Submission = "local"
    """Whether a main process waits for a remote job, and so needs to see how it ended."""
    owner: str = ""
    has_heartbeat: bool = False
    """The owner touches the journal while it lives. In version 1 it did not."""
    entries: tuple[JournalEntry, ...] = ()
    findings: tuple[Finding, ...] = ()
    mirrors: dict[str, str] = field(default_factory=dict)
    copies: dict[str, str | None] = field(default_factory=dict)
    """The old indexes that a staged job was shown as copies, each with its fingerprint."""
    logs: tuple[str, ...] = ()
    keep_incomplete: bool = False
    """The next attempt goes on with this one's `update()` outputs."""
    record: dict[str, Any] | None = None
    """Of the candidates, so that another process can complete their commit."""
    run: str = ""
    """The run of Snakemake that it belongs to."""
    workdir: str = ""
    """Empty before version 3."""
    elsewhere: dict[str, str] = field(default_factory=dict)
    """The job folder for each of its outputs' folders that has one on another filesystem."""
    access: Access = OPEN
    """To the previous outputs."""
    before: dict[str, Any] | None = None
    """If no job runs, as in `restore`: the line to which a rollback returns."""

    @classmethod
    def first(cls, layout: Layout, rule: str, state: JobState) -> Self:
        workdir = str(layout.written_in)
        return cls(rule, layout.outputs, state, workdir=workdir, elsewhere=layout.elsewhere)

    def layout(self, workdir: Path) -> Layout:
        written_in = Path(self.workdir or workdir)
        return Layout(workdir, self.outputs, written_in=written_in, elsewhere=self.elsewhere)

    @property
    def host(self) -> str:
        return self.owner.rpartition(" on ")[2]

    def to_json(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            **vars(self),
            "entries": [vars(entry) for entry in self.entries],
            "findings": [finding.to_json() for finding in self.findings],
        }

    def to_bytes(self) -> bytes:
        # The first newline ends a line that a crash has torn. The last keeps this one whole if a
        # power loss leaves zeros in place of the next.
        return b"\n" + json.dumps(self.to_json()).encode() + b"\n"

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        fields = {
            **{name: value for name, value in data.items() if name != "format_version"},
            "outputs": tuple(data["outputs"]),
            "state": JobState(data["state"]),
            "placement": data["placement"] and Placement(data["placement"]),
            "entries": tuple(JournalEntry(**entry) for entry in data["entries"]),
            "findings": tuple(map(Finding.from_json, data["findings"])),
            "logs": tuple(data.get("logs", ())),
            "access": Access(*data.get("access", ())),
        }
        return cls(**fields)

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """Return the last whole line of a journal, or None if there is none."""
        try:
            return cls.last_of(path.read_bytes(), path)
        except (FileNotFoundError, NotADirectoryError):
            return None

    @classmethod
    def last_of(cls, content: bytes, path: Path) -> Self | None:
        lines = content.splitlines()
        return next(filter(None, (cls.parse(line, path) for line in reversed(lines))), None)

    @classmethod
    def parse(cls, line: bytes, path: Path) -> Self | None:
        """None for a line that a crash has torn."""
        try:
            data = dict(json.loads(line))
            require_format(data, FORMAT_VERSION, "journal", path)
            if data["format_version"] < FORMAT_VERSION:
                data = with_todays_names(data)
            return cls.from_json(data)
        except (ValueError, KeyError, TypeError):
            return None


def fingerprint(root: Path) -> str | None:
    """Tell one version of a file or folder from another, without reading it. None if absent.

    Inode numbers are left out, since some network filesystems do not keep them.
    """
    if not os.path.lexists(root):
        return None
    digest = hashlib.sha256()
    for name, status in durable.statuses(root):
        if not name.rpartition("/")[2].startswith(LITTER):
            facts = () if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_mtime_ns)
            digest.update(ascii((name, facts)).encode())
    return digest.hexdigest()[:24]
