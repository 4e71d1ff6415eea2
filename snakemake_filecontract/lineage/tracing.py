"""Which job made a file, and whether that still holds, all the way up to the raw files."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from snakemake_filecontract.lineage.digests import Digests
from snakemake_filecontract.lineage.methods import changes
from snakemake_filecontract.lineage.record import (
    Content,
    Event,
    Input,
    JobRecord,
    Output,
    Role,
    Version,
)
from snakemake_filecontract.lineage.store import Log, Store


class Kind(StrEnum):
    PENDING = "pending"
    DELETED = "deleted"
    MODIFIED = "modified"
    INPUT = "input"
    SCRIPT = "script"
    UPSTREAM = "upstream"
    """An input has the recorded bytes, but is itself not current."""


class Reason(NamedTuple):
    """Why a file is not current."""

    kind: Kind
    path: str
    """The file at fault."""
    text: str


@dataclass
class Verdict:
    reasons: list[Reason] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """What could not be compared, or does not count."""
    is_uncertain: bool = False
    """Hashing was put off, and a file here or upstream has another signature since."""


class Origin(NamedTuple):
    """The version that some bytes at a path belong to. For a file in a folder, the folder's."""

    version: Version
    job: JobRecord
    content: Content


class Tracer:
    """It remembers what it has read, so use one for each question."""

    def __init__(
        self, workdir: Path, pending: Callable[[str], str | None] = lambda _: None
    ) -> None:
        """`pending` gives the state of an output's job, unless that job is current."""
        self.store = Store(workdir)
        self.digests = Digests(self.store)
        self._pending = pending
        self._logs: dict[str, Log] = {}
        self._records: dict[str | None, JobRecord | None] = {}
        self._contents: dict[str, Content] = {}
        self._outputs: dict[str, dict[str, Output]] = {}
        self._jobs: dict[str, Verdict] = {}

    def log(self, name: str) -> Log:
        if name not in self._logs:
            self._logs[name] = self.store.read(name)
        return self._logs[name]

    def job(self, version: Version) -> JobRecord | None:
        if version.job not in self._records:
            self._records[version.job] = self.store.job(version, self.log(version.path))
        return self._records[version.job]

    def content(self, name: str) -> Content:
        """What is at a path now. A large file is hashed only when a comparison needs it."""
        if name not in self._contents:
            self._contents[name] = self.digests.content(name, defer=True)
        return self._contents[name]

    def locate(self, path: str | os.PathLike[str]) -> str:
        """The name under which a path is recorded, though a link or `..` may lead to it."""
        name = self.store.name(path)
        if self.origin(name) or self.log(name).versions:
            return name
        absolute = os.path.normpath(self.store.absolute(name))
        real = os.path.join(os.path.realpath(os.path.dirname(absolute)), os.path.basename(name))
        others = self.store.name(real), absolute, os.path.relpath(absolute, self.store.workdir)
        return next((other for other in others if self.origin(other)), name)

    def origin(self, name: str, content: Content | None = None) -> Origin | None:
        """The latest version of a path, or the latest with this content. None if unrecorded."""
        holder = name
        while not self.log(holder).versions:
            if (holder := os.path.dirname(holder)) in ("", "/"):
                return None
        for version in reversed(self.log(holder).versions):
            job, made = self.job(version), None
            if job and holder == name:
                made = version.content
            elif job and (members := self.output(job, holder).members):
                member = name[len(holder) + 1 :]
                made = Content(members[member]) if member in members else None
            if job and made and (content is None or self._is_same(name, made, content)):
                return Origin(version, job, made)
            if content is None:
                break
        return None

    def output(self, job: JobRecord, name: str) -> Output:
        if job.id not in self._outputs:
            self._outputs[job.id] = {output.path: output for output in job.outputs}
        return self._outputs[job.id][name]

    def _is_same(self, name: str, recorded: Content, other: Content) -> bool | None:
        if recorded.size is None and recorded.sha256:  # A member of a folder.
            sha256 = self.digests.resolve(name, other)
            return sha256 == recorded.sha256 if sha256 else None
        return self.digests.is_same(name, recorded, other)

    def verdict(self, name: str) -> Verdict:
        """Of a file and its job. For an input that is not current, ask again."""
        own, origin = self.verdict_of_file(name), self.origin(name)
        if origin is None:
            return own
        job = self.verdict_of_job(origin.job)
        uncertain = own.is_uncertain or job.is_uncertain
        return Verdict(own.reasons + job.reasons, own.remarks + job.remarks, uncertain)

    def causes(self, name: str) -> list[Reason]:
        """Every first cause of a file's not being current, nearest first."""
        causes: dict[Reason, None] = {}
        waiting, seen = [name], {name}
        for path in waiting:
            for reason in self.verdict(path).reasons:
                is_deleted_input = reason.kind is Kind.DELETED and path != name
                if reason.kind is not Kind.UPSTREAM and not is_deleted_input:
                    causes[reason] = None
                if reason.kind in (Kind.UPSTREAM, Kind.INPUT) and reason.path not in seen:
                    seen.add(reason.path)
                    waiting.append(reason.path)
        return list(causes)

    def verdict_of_file(self, name: str) -> Verdict:
        """Of the bytes at a path against its record, whatever has become of its job's inputs."""
        verdict, origin = Verdict(), self.origin(name)
        if state := self._pending(origin.version.path if origin else name):
            text = f"{name} is pending: the state of its last job is {state}"
            verdict.reasons.append(Reason(Kind.PENDING, name, text))
        if origin is None:
            return verdict
        if not os.path.lexists(self.store.absolute(name)):
            if not self.output(origin.job, origin.version.path).is_temporary:
                verdict.reasons.append(Reason(Kind.DELETED, name, f"{name} has been deleted"))
            return verdict
        is_same = self._is_same(name, origin.content, self.content(name))
        if is_same is False:
            text = f"{name} differs from its record: it was edited, or made without the plugin"
            verdict.reasons.append(Reason(Kind.MODIFIED, name, text))
        elif is_same is None:
            verdict.is_uncertain = True
            verdict.remarks.append(
                f"{name} cannot be compared with its record, for lack of a digest"
            )
        elif origin.version.event is Event.EDITED:
            verdict.remarks.append(f"{name} was edited by hand, and the edit was accepted")
        return verdict

    def verdict_of_job(self, job: JobRecord) -> Verdict:
        # Without recursion, since a chain may be thousands of jobs long.
        waiting, entered = [job], set()
        while waiting:
            if (top := waiting[-1]).id in self._jobs:
                waiting.pop()
            elif top.id in entered:
                self._jobs[top.id] = self._assess(top)
            else:
                entered.add(top.id)
                origins = (self.origin(read.path) for read in top.inputs if read.role is Role.FILE)
                waiting += [o.job for o in origins if o and o.job.id not in entered]
        return self._jobs[job.id]

    def _assess(self, job: JobRecord) -> Verdict:
        verdict, made = Verdict(), job.outputs[0].path
        if script := self.changed_script(job):
            text = f"the script {script} has changed since {made} was made"
            verdict.reasons.append(Reason(Kind.SCRIPT, script, text))
        for read in job.inputs:
            if read.role is Role.STORAGE:
                verdict.remarks.append(f"{read.path} is in remote storage, and was not compared")
            elif read.role is Role.ANCIENT and self.is_unchanged(read) is False:
                verdict.remarks.append(f"{read.path} has changed, but is declared ancient()")
            elif read.role is Role.FILE:
                self._assess_input(read, made, verdict)
        return verdict

    def changed_script(self, job: JobRecord) -> str | None:
        script = job.method.script
        sha256 = script and self.digests.resolve(script, self.content(script))
        return script if sha256 and sha256 != job.method.code else None

    def _assess_input(self, read: Input, made: str, verdict: Verdict) -> None:
        name, origin = read.path, self.origin(read.path)
        is_unchanged = self.is_unchanged(read)
        if read.content.size is None:
            text = f"{name} changed, or could not be read, while {made} was made"
            if self.content(name).size is not None:
                verdict.reasons.append(Reason(Kind.INPUT, name, text))
        elif is_unchanged is False:
            text = f"{name} has changed since {made} was made"
            verdict.reasons.append(Reason(Kind.INPUT, name, text))
            return
        elif is_unchanged is None and self.content(name).size is None:
            verdict.remarks.append(f"{name} is gone, and was not compared")
        elif is_unchanged is None:
            verdict.is_uncertain = True
            verdict.remarks.append(f"{name} cannot be compared, since it was not hashed")
        own = self.verdict_of_file(name)
        upstream = self._jobs.get(origin.job.id, Verdict()) if origin else Verdict()
        verdict.is_uncertain |= own.is_uncertain or upstream.is_uncertain
        if upstream.reasons or any(reason.kind is not Kind.DELETED for reason in own.reasons):
            verdict.reasons.append(Reason(Kind.UPSTREAM, name, f"its input {name} is not current"))

    def is_unchanged(self, read: Input) -> bool | None:
        """Whether an input has the bytes that a job read. One that is gone counts as recorded."""
        if (now := self.content(read.path)).size is not None:
            return self.digests.is_same(read.path, read.content, now)
        latest, then = self.origin(read.path), self.origin(read.path, read.content)
        if latest is None or then is None:
            return None
        # A temp() file that was made again in the same way may hold another date, and no more.
        return latest.version == then.version or not changes(then.job, latest.job, self.digests)

    def ancestors(self, name: str) -> Iterator[tuple[Input, Origin | None]]:
        """Each input that went into a file, at any distance, once, with the job that made it."""
        origin = self.origin(name)
        jobs = [origin.job] if origin else []
        seen: set[object] = set()
        for job in jobs:
            for read in job.inputs:
                if (key := (read.path, read.content.sha256 or read.content)) not in seen:
                    seen.add(key)
                    yield read, (source := self.origin(read.path, read.content))
                    if source and source.job.id not in seen:
                        seen.add(source.job.id)
                        jobs.append(source.job)
