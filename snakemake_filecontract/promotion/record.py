"""The undo record: all that another process needs to roll an attempt back."""

import hashlib
import json
import os
import stat
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal, Self

from snakemake_filecontract import durable
from snakemake_filecontract.findings import Finding, require_format
from snakemake_filecontract.promotion.layout import LITTER

FORMAT_VERSION = 2

Submission = Literal["local", "watched", "detached"]


class Placement(StrEnum):
    STAGED = "staged"
    IN_PLACE = "in_place"


class State(StrEnum):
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
        return self in (State.RUNNING, State.PROMOTING)

    @property
    def is_current(self) -> bool:
        return self in (State.PROMOTED, State.SUPERSEDED)

    @property
    def has_succeeded(self) -> bool:
        return self.is_current or self is State.OUTDATED


@dataclass(frozen=True)
class Entry:
    """One path that the attempt replaces: an output, or a file written beside one."""

    folder: str
    name: str
    old: str | None
    """The fingerprint of what was at the path before, if anything was."""
    written_directly: bool = False
    was_folder: bool = False
    is_removed: bool = False
    """The job deleted this file beside its output."""
    is_anothers: bool = False
    """What is at the path now is not the job's, and no rollback may move it."""

    @property
    def path(self) -> str:
        return os.path.join(self.folder, self.name)


@dataclass(frozen=True)
class Record:
    rule: str
    outputs: tuple[str, ...]
    state: State
    placement: Placement | None = None
    reason: str = ""
    attempt: str = ""
    submission: Submission = "local"
    """Whether a main process waits for a remote job, and so needs to see how it ended."""
    owner: str = ""
    has_heartbeat: bool = False
    """The owner touches the journal while it lives. In version 1 it did not."""
    entries: tuple[Entry, ...] = ()
    findings: tuple[Finding, ...] = ()
    mirrors: dict[str, str] = field(default_factory=dict)
    copies: dict[str, str | None] = field(default_factory=dict)
    """The old indexes that a staged job was shown as copies, each with its fingerprint."""
    logs: tuple[str, ...] = ()
    keep_incomplete: bool = False
    """The next attempt goes on with this one's `update()` outputs."""
    lineage: dict[str, Any] | None = None
    """The lineage record of the candidates, so that another process can complete their commit."""

    @property
    def host(self) -> str:
        return self.owner.rpartition(" on ")[2]

    def to_line(self) -> bytes:
        data = {
            "format_version": FORMAT_VERSION,
            **vars(self),
            "entries": [vars(entry) for entry in self.entries],
            "findings": [finding.to_json() for finding in self.findings],
        }
        # The first newline ends a line that a crash has torn. The last keeps this one whole if a
        # power loss leaves zeros in place of the next.
        return b"\n" + json.dumps(data).encode() + b"\n"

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
            return cls(
                rule=data["rule"],
                outputs=tuple(data["outputs"]),
                state=State(data["state"]),
                placement=data["placement"] and Placement(data["placement"]),
                reason=data["reason"],
                attempt=data["attempt"],
                submission=data["submission"],
                owner=data["owner"],
                has_heartbeat=data.get("has_heartbeat", False),
                entries=tuple(Entry(**entry) for entry in data["entries"]),
                findings=tuple(map(Finding.from_json, data["findings"])),
                mirrors=data.get("mirrors", {}),
                copies=data.get("copies", {}),
                logs=tuple(data.get("logs", ())),
                keep_incomplete=data.get("keep_incomplete", False),
                lineage=data.get("lineage"),
            )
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
