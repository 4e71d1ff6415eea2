"""A job's inputs as they were when it started, and which of them changed while it ran."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from snakemake_filecontract.lineage.digests import SMALL, Digests, folder_digest
from snakemake_filecontract.lineage.listing import Listing, listing_of, signature_of
from snakemake_filecontract.lineage.record import Content, Input, JobSettings, Method, Role
from snakemake_filecontract.lineage.redaction import without_url_secrets
from snakemake_filecontract.values import digest


class Observed(NamedTuple):
    input: Input
    listing: Listing | None = None
    """None for an input that is not watched."""


def observe(settings: JobSettings, digests: Digests, defer: bool) -> Iterator[Observed]:
    store = digests.store
    for declared in dict.fromkeys(settings.inputs):
        path, role = declared.path, declared.role
        name = without_url_secrets(path) if role is Role.STORAGE else store.name(path)
        if role is Role.STREAM:
            yield Observed(Input(name, role, Content()))
        elif declared.copy:
            yield Observed(Input(name, role, digests.content(store.name(declared.copy), defer)))
        elif os.path.isdir(store.absolute(name)) and _holds_products(name, settings, digests):
            yield Observed(Input(name, Role.OWN, Content()))
        else:
            listing = listing_of(store.absolute(name))
            content = digests.of_listing(name, listing, defer)
            yield Observed(Input(name, role, content), None if role is Role.OWN else listing)


def attempt_of(method: Method, inputs: Iterable[Input]) -> str:
    """Two attempts at a job with the same digest had the same method and the same inputs."""
    contents = [(read.path, read.content.sha256 or read.content.signature) for read in inputs]
    return digest((method.identity, contents))[:32]


def _holds_products(folder: str, settings: JobSettings, digests: Digests) -> bool:
    store = digests.store
    inside = os.path.join(os.path.realpath(store.absolute(folder)), "")
    parents = {os.path.dirname(path) for path in (*settings.outputs, *settings.logs)}
    return any(f"{os.path.realpath(store.absolute(p))}/".startswith(inside) for p in parents)


def has_changed(observed: Observed, digests: Digests) -> bool:
    """Jobs move their inputs away, and write indexes into input folders: neither is a change."""
    (name, _, content), before = observed
    if before is None or (now := listing_of(digests.store.absolute(name))) is None:
        return False
    if before.files is None or now.files is None:
        if before.size > SMALL and now.signature == content.signature:
            return False
        if content.sha256 is None:
            return _looks_rewritten(before.status, now.status)
        return now.size != before.size or digests.of_listing(name, now).sha256 != content.sha256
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
