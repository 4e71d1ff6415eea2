"""Recording a job: its inputs when it starts, and its outputs once they are promoted."""

import errno
import getpass
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.lineage import inputs, metadata, versions
from snakemake_filecontract.lineage.digests import SMALL, Digests, folder_digest, hash_anew
from snakemake_filecontract.lineage.listing import Listing, listing_of, signature_of
from snakemake_filecontract.lineage.methods import Methods
from snakemake_filecontract.lineage.record import (
    Content,
    Event,
    JobRecord,
    JobSettings,
    Method,
    Output,
    Version,
)
from snakemake_filecontract.lineage.store import REMEMBERED_VERSIONS, Line, Log, Store

if TYPE_CHECKING:
    from snakemake_filecontract.contract.entries import Contract


@dataclass
class Started:
    settings: JobSettings
    method: Method
    inputs: list[inputs.Observed]
    at: float
    changed: list[str] | None = None


@dataclass
class Committed:
    rebuilt: list[str] = field(default_factory=list)
    """The outputs whose earlier bytes are known."""
    changed: list[str] = field(default_factory=list)
    """Those of them that now have other bytes."""
    error: str | None = None
    """Why the record could not be stored. The outputs are good all the same."""

    def compare(self, old: Version, new: Version) -> None:
        if old.content.sha256 and new.content.sha256:
            self.rebuilt.append(new.path)
            self.changed.extend([new.path] if old.content.sha256 != new.content.sha256 else [])


class Recorder:
    """One for each process, and safe to share between threads. No method raises for a record that
    is damaged or cannot be written."""

    def __init__(self, workdir: Path, contract: "Contract", defer_hashing: bool = False) -> None:
        self.store = Store(workdir)
        self.digests = Digests(self.store)
        self.methods = Methods(self.digests)
        self._contract, self._defer = contract, defer_hashing
        self._keeper = versions.Keeper(workdir, contract.history_bytes)
        self._host, self._user = os.uname().nodename, _user()
        self._just_hashed: set[str] = set()
        self.keeps_all = False
        """Keep what is replaced, whatever the contract and the budget say."""

    def start(self, settings: JobSettings) -> Started:
        observed = list(inputs.observe(settings, self.digests, self._defer))
        method = self.methods.of(settings)
        if settings.outputs and self.store.has(name := self.store.name(settings.outputs[0])):
            # Should it fail, this tells whether a later run has returned to the record's settings.
            attempt = inputs.attempt_of(method, (read for read, _ in observed))
            with suppress(OSError):
                self.store.append(name, [("attempt", attempt)])
        return Started(settings, method, observed, time.time())

    def changed_inputs(self, started: Started) -> list[str]:
        changed = (o for o in started.inputs if inputs.has_changed(o, self.digests))
        started.changed = [observed.input.path for observed in changed]
        return started.changed

    def finish(
        self,
        started: Started,
        outputs: Sequence[str],
        digests: Mapping[str, str],
        *,
        paths: Mapping[str, Path] | None = None,
    ) -> JobRecord:
        """`digests` are by final path; `paths` says where an output lies, if not there."""
        changed = set(self.changed_inputs(started) if started.changed is None else started.changed)
        known = {self.store.name(path): sha256 for path, sha256 in digests.items()}
        temporary = set(started.settings.temporary)
        made = {}
        for output in outputs:
            name = self.store.name(output)
            lies_at = self.store.absolute(os.fspath((paths or {}).get(output, output)))
            made[name] = _output(name, lies_at, known)._replace(is_temporary=output in temporary)
        record = JobRecord(
            id=os.urandom(12).hex(),
            method=started.method,
            # Nobody knows which bytes the job read of an input that changed under it.
            inputs=tuple(
                read._replace(content=Content()) if read.path in changed else read
                for read, _ in started.inputs
            ),
            outputs=tuple(made.values()),
            logs=started.settings.logs,
            host=self._host,
            user=self._user,
            started=round(started.at, 3),
            finished=round(time.time(), 3),
            metadata=metadata.concealed(started.settings, started.method),
        )
        self._just_hashed.add(record.id)
        return record

    def commit(self, record: JobRecord, previous: Mapping[str, Path]) -> Committed:
        """Store a record whose outputs are in place, and keep what they replaced.

        It may be interrupted anywhere, and called again by another process.
        """
        previous = {self.store.name(output): path for output, path in previous.items()}
        is_fresh = record.id in self._just_hashed
        self._just_hashed.discard(record.id)
        record = replace(record, outputs=tuple(self._in_place(o, is_fresh) for o in record.outputs))
        try:
            try:
                return self._commit(record, previous)
            except OSError as error:
                is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
                if not is_full or not versions.free(self.store.workdir):
                    raise
                return self._commit(record, {})
        except OSError as error:
            return Committed(error=str(error))
        except Refusal as refusal:
            return Committed(error=refusal.findings[0].found)

    def compared(self, outputs: Sequence[str]) -> Committed:
        """What `commit` gave in the process that has just made these outputs."""
        committed = Committed()
        with suppress(Refusal):
            for found in (self.store.read(self.store.name(o)).versions for o in outputs):
                if len(found) > 1:
                    committed.compare(*found[-2:])
        return committed

    def _in_place(self, output: Output, is_fresh: bool) -> Output:
        """Add the signature, and whatever digest the checks did not give."""
        name, (sha256, size, _) = output.path, output.content
        if (listing := listing_of(self.store.absolute(name))) is None:
            return output
        if sha256 is None:
            if listing.files is None:
                return output._replace(content=self.digests.of_listing(name, listing, self._defer))
            members = {
                member: (output.members or {}).get(member)
                or self.digests.of_listing(f"{name}/{member}", Listing(status), self._defer).sha256
                for member, status in listing.files.items()
            }
            sha256 = folder_digest(members, listing.others)
            output = output._replace(members=members)
        elif not is_fresh or listing.size != size:
            # It may have been edited since it was hashed, so this signature vouches for nothing.
            return output._replace(content=Content(sha256, size))
        for member, status in listing.files.items() if listing.files and is_fresh else ():
            if status.st_size > SMALL and output.members:
                content = Content(output.members.get(member), None, signature_of(status))
                self.digests.remember(f"{name}/{member}", content)
        return output._replace(content=Content(sha256, listing.size, listing.signature))

    def _commit(self, record: JobRecord, previous: Mapping[str, Path]) -> Committed:
        committed, replaced, expired = Committed(), {}, []
        now = round(time.time(), 3)
        for output in record.outputs:
            name, log = output.path, self.store.read(output.path)
            home = record.outputs[0].path
            event = Event(output.event or Event.MADE)
            new = Version(name, event, now, output.content, record.id, home)
            if new.event is Event.FOUND:
                new = new._replace(job=None, home=None)
            is_stored = _is_stored(new, log.latest)
            earlier = log.versions[: -1 if is_stored else None]
            old = self._replaced(name, log, earlier, previous.get(name))
            if not is_stored:
                self._append(record, new, log, old if old and old not in earlier else None)
            if old is None:
                continue
            keep = max(self._contract.terms(name, record.method.rule).keep, self.keeps_all)
            is_same = old.content.sha256 is not None and old.content.sha256 == new.content.sha256
            committed.compare(old, new)
            if keep and not is_same and name in previous and os.path.lexists(previous[name]):
                replaced[old] = previous[name]
            expired += self._expired([*earlier, old], new, keep)
            if len(log.versions) > 2 * (remembered := max(REMEMBERED_VERSIONS, keep + 1)):
                self._shorten(name, log, remembered)
        self._keeper.discard(expired)
        self._keeper.keep(replaced, whatever_size=self.keeps_all)
        return committed

    def _append(self, record: JobRecord, new: Version, log: Log, found: Version | None) -> None:
        lines: list[Line] = []
        if new.home == new.path and record.id not in log.jobs:
            lines.append(("job", log.jobs.setdefault(record.id, record.to_json())))
        added = [found, new] if found else [new]
        # A first record that is lost leaves the file unrecorded, which is true. A later one would
        # leave it looking edited by hand.
        is_later = bool(log.versions)
        self.store.append(new.path, lines + [("version", version) for version in added], is_later)
        log.versions += added

    def _replaced(
        self, name: str, log: Log, earlier: list[Version], path: Path | None
    ) -> Version | None:
        """The version that lies at `path`: the last recorded one, unless it has other bytes."""
        last = earlier[-1] if earlier else None
        if path is None or not os.path.lexists(path):
            return last
        if os.path.islink(path) or (listing := listing_of(str(path))) is None:
            return last or Version(name, Event.FOUND, os.lstat(path).st_mtime, Content())
        if last and listing.size == last.content.size:
            # Renaming has changed the rest of its signature.
            times = f"{listing.size}:{listing.status.st_mtime_ns}:"
            signatures = log.signatures(last.content.signature) if listing.size > SMALL else []
            is_untouched = any(signature.startswith(times) for signature in signatures)
            if is_untouched or last.content.sha256 is None:
                return last
        if self.keeps_all or listing.size <= max(SMALL, 0 if self._defer else self._keeper.budget):
            content = hash_anew(str(path))
        elif last and listing.size == last.content.size:
            return last
        else:
            content = Content(None, listing.size, listing.signature)
        if last and content.sha256 and content.sha256 == last.content.sha256:
            return last
        return Version(name, Event.FOUND, round(listing.status.st_mtime, 3), content)

    def _expired(self, earlier: list[Version], new: Version, keep: int) -> list[Version]:
        places = {versions.location(self.store.workdir, v): v for v in reversed(earlier)}
        now_in_place = places.pop(versions.location(self.store.workdir, new), None)
        return [*list(places.values())[keep:], *([now_in_place] if now_in_place else [])]

    def _shorten(self, name: str, log: Log, remembered: int) -> None:
        """Forget the oldest versions, but none that is kept."""
        oldest = {versions.location(self.store.workdir, v): v for v in log.versions[:-remembered]}
        kept = {version for place, version in oldest.items() if os.path.lexists(place)}
        with suppress(OSError):
            staying = [v for v in log.versions[:-remembered] if v in kept]
            self.store.shorten(name, log, staying + log.versions[-remembered:])


def _is_stored(new: Version, latest: Version | None) -> bool:
    """By an earlier call that was interrupted."""
    if latest is None or (latest.job, latest.event) != (new.job, new.event):
        return False
    return new.event is Event.MADE or latest.content.sha256 == new.content.sha256


def record_edit(workdir: Path, path: str | Path) -> bool:
    """Record that an output was edited by hand. False if it has no record, or equals it."""
    store = Store(workdir)
    digests, name = Digests(store), store.name(path)
    last, content = store.read(name).latest, digests.content(name)
    if last is None or content.sha256 in (None, digests.resolve(name, last.content)):
        return False
    edited = last._replace(event=Event.EDITED, at=round(time.time(), 3), content=content)
    store.append(name, [("version", edited)], sync=True)
    return True


def _output(name: str, lies_at: str, known: Mapping[str, str]) -> Output:
    if os.path.islink(lies_at):
        return Output(name, Content(), link=os.readlink(lies_at))  # It is followed once in place.
    if (listing := listing_of(lies_at)) is None:
        return Output(name, Content())
    if listing.files is None:
        return Output(name, Content(known.get(name), listing.size))
    members = {member: known.get(f"{name}/{member}") for member in listing.files}
    has_links = any(" -> " in other for other in listing.others)
    sha256 = None if has_links else folder_digest(members, listing.others)
    return Output(name, Content(sha256, listing.size), members=members)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # In a container, the user may have no name.
        return str(os.getuid())
