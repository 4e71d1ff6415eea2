"""Adding a promoted job to the history of each of its outputs, and keeping what it replaced."""

import errno
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from snakemake_filecontract import durable
from snakemake_filecontract.access import OPEN, Access
from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.lineage import kept
from snakemake_filecontract.lineage.digests import SMALL, Digests, folder_digest, hash_anew
from snakemake_filecontract.lineage.listing import Listing, listing_of
from snakemake_filecontract.lineage.record import Arrival, Content, Made, Record, Version
from snakemake_filecontract.lineage.store import REMEMBERED_VERSIONS, Fact, Log, Store
from snakemake_filecontract.observation.seen import signature_of

if TYPE_CHECKING:
    from snakemake_filecontract.contract.entries import Contract

_STAMP = ".snakemake_timestamp"


class Previous(NamedTuple):
    """Where a replaced output lies."""

    path: Path
    is_by_hand: bool = False
    """Unless it turns out to have the bytes of a record."""


@dataclass
class Committed:
    rebuilt: list[str] = field(default_factory=list)
    """The outputs whose earlier bytes are known."""
    changed: list[str] = field(default_factory=list)
    """Those of them that now have other bytes."""
    by_hand: list[str] = field(default_factory=list)
    """Those at which it replaced a user's own work, which is now a kept version."""
    not_kept: list[str] = field(default_factory=list)
    """Those at which it replaced bytes that no record explains, and that found no room."""
    error: str | None = None
    """Why the record could not be stored. The outputs are good all the same."""

    def compare(self, old: Version, new: Version) -> None:
        if old.content.sha256 and new.content.sha256:
            self.rebuilt.append(new.path)
            self.changed.extend([new.path] if old.content.sha256 != new.content.sha256 else [])
        if old.is_by_hand and old.content.sha256 != new.content.sha256:
            self.by_hand.append(new.path)


class Versions:
    """One for each process, and safe to share between threads. No method raises for a record that
    is damaged or cannot be written."""

    def __init__(self, digests: Digests, contract: "Contract", defer_hashing: bool = False) -> None:
        self.digests, self.store = digests, digests.store
        self._contract, self._defer = contract, defer_hashing
        self._keeper = kept.Keeper(self.store.workdir, contract.history_bytes)
        self.keeps_all = False
        """Keep what is replaced, whatever the contract and the budget say."""

    def commit(
        self,
        record: Record,
        previous: Mapping[str, Previous],
        run: str | None = None,
        access: Access = OPEN,
        is_fresh: bool = False,
    ) -> Committed:
        """Store a record whose outputs are in place. `access` is that to the previous ones.

        It may be interrupted anywhere, and called again by another process. `is_fresh` says that
        the outputs have only just been hashed.
        """
        previous = {self.store.name(output): one for output, one in previous.items()}
        record = record._replace(outputs=tuple(self._in_place(o, is_fresh) for o in record.outputs))
        for output in record.outputs:
            access &= self.store.access(output.path)
        try:
            try:
                return self._commit(record, previous, run, access)
            except OSError as error:
                is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
                if not is_full or not kept.free(self.store.workdir, also_by_hand=False):
                    raise
                return self._commit(record, previous, run, access)
        except OSError as error:
            return Committed(error=str(error))
        except Refusal as refusal:
            return Committed(error=refusal.findings[0].found)

    def compared(self, outputs: list[str]) -> Committed:
        """What `commit` gave in the process that has just made these outputs."""
        committed = Committed()
        with suppress(Refusal):
            for found in (self.store.read(self.store.name(o)).versions for o in outputs):
                if len(found) > 1:
                    committed.compare(*found[-2:])
        return committed

    def _in_place(self, output: Made, is_fresh: bool) -> Made:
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

    def _commit(
        self, record: Record, previous: Mapping[str, Previous], run: str | None, access: Access
    ) -> Committed:
        committed, replaced, expired = Committed(), {}, []
        now = round(time.time(), 3)  # The same for all, which shows that they belong together.
        for output in record.outputs:
            name, log = output.path, self.store.read(output.path)
            new = self._version(record, output, now, run)
            is_stored = _is_stored(new, log.latest)
            earlier = log.versions[: -1 if is_stored else None]
            old = self._replaced(name, log, earlier, previous.get(name))
            if not is_stored:
                found = old if old and old not in earlier else None
                self._append(record, output, [found, new] if found else [new], log, access)
            elif earlier:  # Whoever stored it may have been killed before the sync.
                self.store.append(name, (), True, access)
            if old is None:
                continue
            keep = max(self._contract.terms(name, record.job.rule).keep, self.keeps_all)
            is_same = old.content.sha256 is not None and old.content.sha256 == new.content.sha256
            if output.is_declared:
                committed.compare(old, new)
            if not is_same and name in previous and os.path.lexists(source := previous[name].path):
                if old.is_by_hand:
                    kept.put(source, kept.location(self.store.workdir, old), access)
                elif keep:
                    replaced[old] = source
                    _drop_members(source, log.gained)
            expired += self._expired([*earlier, old], new, keep)
            if len(log.versions) > 2 * (remembered := max(REMEMBERED_VERSIONS, keep + 1)):
                self._shorten(name, remembered, access)
        self._keeper.discard(expired)
        if not self._keeper.keep(replaced, access, self.keeps_all) and self._keeper.budget:
            committed.not_kept = [v.path for v in replaced if v.event is Arrival.FOUND]
        return committed

    def _version(self, record: Record, output: Made, at: float, run: str | None) -> Version:
        event, modified = Arrival(output.event or Arrival.MADE), None
        with suppress(OSError):
            modified = durable.modified_ns(Path(self.store.absolute(output.path)))
        job, home = (None, None) if event is Arrival.FOUND else (record.id, record.outputs[0].path)
        is_by_hand = output.is_by_hand
        return Version(output.path, event, at, output.content, job, home, run, modified, is_by_hand)

    def _append(
        self, record: Record, output: Made, added: list[Version], log: Log, access: Access
    ) -> None:
        facts: list[Fact] = []
        if added[-1].home == output.path and record.id not in log.jobs:
            facts.append(("job", record.to_json()))
        facts += [("version", version) for version in added]
        facts += [("written", True)] * (not output.is_declared)
        # A first record that is lost leaves the file unrecorded, which is true. A later one would
        # leave it looking edited by hand.
        self.store.append(output.path, facts, bool(log.versions), access)
        log.versions += added

    def _replaced(
        self, name: str, log: Log, earlier: list[Version], previous: Previous | None
    ) -> Version | None:
        """The version that has been replaced: the last recorded one, unless it has other bytes."""
        last = earlier[-1] if earlier else None
        if previous is None or not os.path.lexists(path := previous.path):
            return last
        if os.path.islink(path) or (listing := listing_of(str(path))) is None:
            return last or Version(name, Arrival.FOUND, os.lstat(path).st_mtime, Content())
        listing = listing.without(log.gained)
        is_by_hand = previous.is_by_hand or _is_filled_by_hand(path, listing)
        if has_last_size := last is not None and listing.size == last.content.size:
            # Renaming a file has changed the rest of its signature.
            times = f"{listing.size}:{listing.status.st_mtime_ns}:"
            signatures = log.signatures(last.content.signature) if listing.size > SMALL else []
            if any(signature.startswith((times, listing.signature)) for signature in signatures):
                return last
        is_cheap = listing.size <= max(SMALL, 0 if self._defer else self._keeper.budget)
        if (
            has_last_size
            and not is_by_hand
            and not (last and last.content.sha256 and (is_cheap or self.keeps_all))
        ):
            return last
        if is_cheap or self.keeps_all or (is_by_hand and has_last_size):
            content = hash_anew(str(path), log.gained)
        else:
            content = Content(None, listing.size, listing.signature)
        same = [
            v
            for v in earlier
            if content.sha256 and self.digests.resolve(name, v.content) == content.sha256
        ]
        if same and (same[-1] is last or same[-1].job):
            return same[-1]
        at = round(listing.status.st_mtime, 3)
        return Version(name, Arrival.FOUND, at, content, is_by_hand=is_by_hand)

    def _expired(self, earlier: list[Version], new: Version, keep: int) -> list[Version]:
        workdir = self.store.workdir
        places = {kept.location(workdir, v): v for v in reversed(earlier) if not v.is_by_hand}
        now_in_place = places.pop(kept.location(workdir, new), None)
        return [*list(places.values())[keep:], *([now_in_place] if now_in_place else [])]

    def _shorten(self, name: str, remembered: int, access: Access) -> None:
        """Forget the oldest versions, but none that is kept."""
        log = self.store.read(name)
        oldest = {kept.location(self.store.workdir, v): v for v in log.versions[:-remembered]}
        staying = {version for place, version in oldest.items() if os.path.lexists(place)}
        with suppress(OSError):
            versions = [v for v in log.versions[:-remembered] if v in staying]
            self.store.shorten(name, log, versions + log.versions[-remembered:], access)


def replaced_by_hand(name: str) -> Finding:
    expected = "that what is replaced was made by a job"
    found = "it had been edited or put there by hand; it is kept until you free it"
    remedy = f"`filecontract history {name}` lists it, and `restore` brings it back."
    return Finding("OUTPUT_CHANGED", name, expected, found, remedy, severity="warning")


def _is_filled_by_hand(path: Path, listing: Listing) -> bool:
    """Snakemake stamps each folder that a job has made, after all else in it."""
    if listing.files is None:
        return False
    if not (path / _STAMP).exists():
        return True
    stamped = (path / _STAMP).stat().st_mtime_ns
    return any(status.st_mtime_ns > stamped for status in listing.files.values())


def _drop_members(folder: Path, names: list[str]) -> None:
    """What later jobs wrote into a folder is no part of its version."""
    for name in names:
        durable.remove(folder / name)


def _is_stored(new: Version, latest: Version | None) -> bool:
    """By an earlier call that was interrupted."""
    if latest is None or (latest.job, latest.event) != (new.job, new.event):
        return False
    return new.event is Arrival.MADE or (latest.content.sha256, latest.run) == (
        new.content.sha256,
        new.run,
    )


def record_edit(workdir: Path, path: str | Path) -> bool:
    """Record that an output was edited by hand. False if it has no record, or equals it."""
    store = Store(workdir)
    digests, name = Digests(store), store.name(path)
    last, content = store.read(name).latest, digests.content(name)
    if last is None or content.sha256 in (None, digests.resolve(name, last.content)):
        return False
    at = round(time.time(), 3)
    edited = last._replace(event=Arrival.EDITED, at=at, content=content, run=None, is_by_hand=True)
    store.append(name, [("version", edited)], sync=True)
    return True
