"""The SHA-256 of files and folders. Each is hashed once, and known by its signature after that."""

import hashlib
import os
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from snakemake_filecontract import values
from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.lineage.listing import Listing, listing_of
from snakemake_filecontract.lineage.record import Content, Read
from snakemake_filecontract.lineage.store import Store

SMALL = 64 << 10
"""Up to this size, reading a file costs no more than looking its digest up."""
LARGE = 64 << 20
"""Above this size, no job waits for a digest."""
_GZIP_NAME = 0x08
_SECOND = 10**9
_WORTH_A_THREAD = 256 << 10


class Digests:
    """Safe to share between threads."""

    def __init__(self, store: Store, remember: bool = True) -> None:
        self.store = store
        self._may_write = remember
        self._known: dict[tuple[str, str], str] = {}
        self.meanings: dict[tuple[str, str], list[Any] | None] = {}
        """What `scripts.py` has found, by path and SHA-256."""
        self._locks: dict[str, threading.RLock] = {}

    def content(self, name: str, defer: bool = False) -> Content:
        """What is at a path now. With `defer`, only small files are read."""
        return self.of_listing(name, self.listing(name), defer)

    def listing(self, name: str) -> Listing | None:
        """Of a folder, without the indexes and the like that later jobs have written into it."""
        listing = listing_of(self.store.absolute(name))
        if listing and listing.files is not None:
            with suppress(Refusal):
                return listing.without(self.store.read(name).gained)
        return listing

    def of_listing(self, name: str, listing: Listing | None, defer: bool = False) -> Content:
        if listing is None:
            return Content()
        signature, sha256 = listing.signature, None
        with suppress(OSError):
            if listing.files is None and listing.size <= SMALL:
                sha256 = hash_file(self.store.absolute(name))
            elif os.path.islink(path := self.store.absolute(name)):
                target = self.store.name(os.path.realpath(path))
                sha256 = self._recall(name, signature) or self._large(target, listing, defer)
            else:
                sha256 = self._large(name, listing, defer)
        return Content(sha256, listing.size, signature)

    def resolve(self, name: str, recorded: Content) -> str | None:
        """The digest of a recorded content, also if hashing was put off at the time."""
        if recorded.sha256 or not recorded.signature:
            return recorded.sha256
        signatures = self._signatures(name, recorded)
        if known := next(filter(None, (self._recall(name, s) for s in signatures)), None):
            return known
        listing = self.listing(name)
        if listing is None or listing.signature not in signatures:
            return None
        sha256 = self.of_listing(name, listing).sha256
        if not self._recall(name, listing.signature):  # It is small, or a link.
            self.remember(name, Content(sha256, listing.size, listing.signature))
        return sha256

    def _signatures(self, name: str, content: Content) -> list[str]:
        try:
            return self.store.read(name).signatures(content.signature)
        except Refusal:
            return []

    @contextmanager
    def touching(self, paths: Iterable[str]) -> Iterator[None]:
        """Around a change of these outputs' times or modes, so that none is hashed again."""
        listings = {name: self.listing(name) for name in map(self.store.name, paths)}
        yield
        for name, before in listings.items():
            # A small file is read again. An empty one has nothing but its signature to know it by.
            if before is None or 0 < before.size <= SMALL:
                continue
            after = self.listing(name)
            # On NFS, the first look may still have shown the file that this one replaced.
            is_same_file = after and os.path.samestat(before.status, after.status)
            if after and is_same_file and after.size == before.size:
                self.store.try_to_append(name, ("touched", (before.signature, after.signature)))

    def is_untouched(self, name: str, recorded: Content, now: Content) -> bool:
        """Whether it is the very file that was recorded, touched at most by Snakemake."""
        return now.signature in self._signatures(name, recorded)

    def is_same(self, name: str, recorded: Content, now: Content) -> bool | None:
        """Whether two contents of a path have the same bytes. None if that cannot be told."""
        if recorded.size is None or now.size is None:
            return None
        if recorded.size != now.size:
            return False
        if recorded.sha256 and now.sha256:
            return recorded.sha256 == now.sha256
        if self.is_untouched(name, recorded, now):
            return True
        first = self.resolve(name, recorded)
        second = first and self.resolve(name, now)
        return first == second if second else None

    def members(self, name: str, listing: Listing, defer: bool = False) -> dict[str, str | None]:
        return {
            member: self.of_listing(f"{name}/{member}", Listing(status), defer).sha256
            for member, status in (listing.files or {}).items()
        }

    def remember(self, name: str, content: Content) -> None:
        if content.signature and content.sha256:
            self._known[name, content.signature] = content.sha256
            if self._may_write:
                self.store.try_to_append(name, ("seen", (content.signature, content.sha256)))

    def is_same_but_for_gzip_header(self, name: str, read: Read, now: Content) -> bool:
        """Hash it as it would be with the header that it had: a time and a name are no content."""
        path, old_header = self.store.absolute(name), bytes.fromhex(read.gzip_header or "")
        header = bytes.fromhex(gzip_header(path) or "")
        sizes = (read.content.size or 0) - len(old_header), (now.size or 0) - len(header)
        if not header or not old_header or header == old_header or sizes[0] != sizes[1]:
            return False
        key = f"{now.signature} {read.gzip_header}"
        if not (sha256 := self._recall(name, key)):
            with suppress(OSError), open(path, "rb") as file:
                file.seek(len(header))
                sha256 = hashlib.file_digest(file, lambda: hashlib.sha256(old_header)).hexdigest()
                self.remember(name, Content(sha256, None, key))
        return sha256 is not None and sha256 == self.resolve(name, read.content)

    def is_slow(self, name: str, recorded: Content) -> bool:
        """Whether `is_same` would have to hash what is at a path now."""
        now = self.content(name, defer=True)
        if now.sha256 or now.size != recorded.size or self.is_untouched(name, recorded, now):
            return False
        return self.resolve(name, recorded) is not None

    def _recall(self, name: str, signature: str) -> str | None:
        if (name, signature) not in self._known:
            with suppress(Refusal, KeyError):
                self._known[name, signature] = self.store.read(name).seen[signature]
        return self._known.get((name, signature))

    def _large(self, name: str, listing: Listing, defer: bool) -> str | None:
        signature = listing.signature
        # Jobs that start together wait for the first, rather than all read the file.
        with self._locks.setdefault(name, threading.RLock()):
            if known := self._recall(name, signature):
                return known
            if defer and listing.size > SMALL:
                return None
            wait_out_clock_tick(listing.changed_ns)
            path = self.store.absolute(name)
            if listing.files is None:
                sha256: str | None = hash_file(path)
            else:
                sha256 = folder_digest(self.members(name, listing), listing.others)
            after = self.listing(name)
            if after is None or after.signature != signature:
                return None
            self.remember(name, Content(sha256, listing.size, signature))
            return sha256


class BackgroundHash:
    """SHA-256 of a stream. A large chunk is hashed on another core while its check goes on."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self._thread: threading.Thread | None = None

    def update(self, chunk: bytes) -> None:
        self._wait()
        if len(chunk) < _WORTH_A_THREAD:
            self._hash.update(chunk)
        else:
            self._thread = threading.Thread(target=self._hash.update, args=(chunk,))
            self._thread.start()

    def hexdigest(self) -> str:
        self._wait()
        return self._hash.hexdigest()

    def _wait(self) -> None:
        if self._thread:
            self._thread.join()
            self._thread = None


def hash_file(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size <= SMALL:
            return hashlib.sha256(file.read()).hexdigest()
    from snakemake_filecontract.reading.streams import sha256

    return sha256(Path(path))


def gzip_header(path: str) -> str | None:
    """In hexadecimal, if it holds no more than a time and a name (RFC 1952, section 2.3)."""
    if path.endswith((".gz", ".tgz")):
        with suppress(OSError, ValueError), open(path, "rb") as file:
            start = file.read(1024)
            if start[:4] == b"\x1f\x8b\x08\0":
                return start[:10].hex()
            if start[:4] == b"\x1f\x8b\x08" + bytes([_GZIP_NAME]):
                return start[: start.index(0, 10) + 1].hex()
    return None


def folder_digest(members: Mapping[str, str | None], others: Sequence[str]) -> str | None:
    """From each file's SHA-256 by its path within, and the `others` of the folder's listing."""
    if None in members.values():
        return None
    return values.digest((sorted(members.items()), tuple(others)))


def hash_anew(path: str, without: Collection[str] = ()) -> Content:
    """For a file or folder that lies elsewhere than under its name, or that must not be trusted."""
    if (listing := listing_of(path)) is None:
        return Content()
    listing = listing.without(without)
    with suppress(OSError):
        if listing.files is None:
            return Content(hash_file(path), listing.size)
        members = {member: hash_file(f"{path}/{member}") for member in listing.files}
        return Content(folder_digest(members, listing.others), listing.size)
    return Content(None, listing.size)


def wait_out_clock_tick(changed_ns: int) -> None:
    """An edit within the same tick as the last one would leave the signature as it is."""
    tick = clock_tick(changed_ns)
    if (rest := changed_ns + tick - time.time_ns()) > 0:
        time.sleep(min(tick, rest) / _SECOND)


def clock_tick(changed_ns: int) -> int:
    """In nanoseconds, of the filesystem that gave this time."""
    return 2 * _SECOND if changed_ns % _SECOND == 0 else _SECOND // 50
