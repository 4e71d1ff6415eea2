"""A job's declared inputs as they were when it started, and what became of them while it ran."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from snakemake_filecontract.lineage.digests import LARGE, SMALL, Digests, folder_digest, gzip_header
from snakemake_filecontract.lineage.job import Input, Job, Role
from snakemake_filecontract.lineage.listing import Listing
from snakemake_filecontract.lineage.record import Content, Read
from snakemake_filecontract.lineage.redaction import without_url_secrets
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.observation.seen import signature_of


class Watched(NamedTuple):
    read: Read
    listing: Listing | None = None
    """None for an input whose changes do not count."""


def name_of(declared: Input, store: Store) -> str:
    if declared.role is Role.STORAGE:
        return without_url_secrets(declared.path)
    return store.name(declared.path)


def watch(job: Job, digests: Digests, defer: bool) -> Iterator[Watched]:
    """A large input has no digest yet, unless it is known."""
    store = digests.store
    for declared in dict.fromkeys(job.inputs):
        name, role = name_of(declared, store), declared.role
        if role is Role.STREAM:
            yield Watched(Read(name, role, Content()))
        elif declared.copy:
            yield Watched(Read(name, role, digests.content(store.name(declared.copy), defer)))
        elif os.path.isdir(store.absolute(name)) and _holds_products(name, job, store):
            yield Watched(Read(name, Role.OWN, Content()))
        else:
            listing = digests.listing(name)
            content = digests.of_listing(
                name, listing, defer or bool(listing and listing.size > LARGE)
            )
            read = Read(name, role, content, gzip_header(store.absolute(name)))
            yield Watched(read, None if role is Role.OWN else listing)


def _holds_products(folder: str, job: Job, store: Store) -> bool:
    inside = os.path.join(os.path.realpath(store.absolute(folder)), "")
    parents = {os.path.dirname(path) for path in (*(o.path for o in job.outputs), *job.logs)}
    return any(f"{os.path.realpath(store.absolute(p))}/".startswith(inside) for p in parents)


def has_changed(watched: Watched, digests: Digests) -> bool:
    """Jobs move their inputs away, and write indexes into input folders: neither is a change."""
    (name, _, content, *_), before = watched
    if before is None or (now := digests.listing(name)) is None:
        return False
    if before.files is None or now.files is None:
        if before.size > SMALL and now.signature == content.signature:
            return False
        if (sha256 := digests.resolve(name, content)) is None:
            return _looks_rewritten(before.status, now.status)
        return now.size != before.size or digests.of_listing(name, now).sha256 != sha256
    remaining = {member: now.files[member] for member in before.files if member in now.files}
    pairs = [(before.files[member], status) for member, status in remaining.items()]
    if all(signature_of(old) == signature_of(new) for old, new in pairs):
        return False
    if content.sha256 is None or len(remaining) < len(before.files):
        return any(_looks_rewritten(old, new) for old, new in pairs)
    members = digests.members(name, now._replace(files=remaining))
    return folder_digest(members, before.others) != content.sha256


def _looks_rewritten(old: os.stat_result, new: os.stat_result) -> bool:
    """Without a digest from the start, a mere `touch` cannot be told from an edit."""
    return (old.st_size, old.st_mtime_ns) != (new.st_size, new.st_mtime_ns)
