"""The earlier outputs of a job that belong together, and where their bytes lie."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.lineage import history
from snakemake_filecontract.lineage.digests import hash_anew
from snakemake_filecontract.lineage.listing import listing_of
from snakemake_filecontract.lineage.record import Content, Event, JobRecord, Output, Version
from snakemake_filecontract.lineage.tracing import Tracer


@dataclass(frozen=True)
class Earlier:
    record: JobRecord
    """With the outputs as they are to be. For unrecorded ones, of the job that replaced them."""
    sources: Mapping[str, Path]
    """Verified. Without links, which the record describes, and outputs that are to be absent."""
    version: Version
    """Of the path that was asked for."""

    @property
    def is_recorded(self) -> bool:
        return self.version.event is not Event.FOUND


def earlier_outputs(tracer: Tracer, name: str, sha256: str | None) -> Earlier:
    """Those with which `name` had this digest; or else the latest that are not all in place."""
    version = _previous(tracer, name) if sha256 is None else history.choose(tracer, name, sha256)
    job, together = _together(tracer, version)
    outputs, sources = [], {}
    for output in job.outputs:
        own = together.get(output.path)
        if version.event is Event.FOUND:
            output = Output(output.path, Content(), output.is_temporary, event=Event.FOUND)
        elif own and own.event is Event.EDITED:
            output = output._replace(event=Event.EDITED, link=None, members=None)
        outputs.append(output._replace(content=own.content) if own else output)
        if own and output.link:
            _verify_link(tracer, own, output.link, job)
        elif own and (history.whereabouts(tracer, own) or not output.is_temporary):
            sources[output.path] = verified(tracer, own)
    if name not in sources and not any(o.link for o in outputs if o.path == name):
        history.require_kept(tracer, version)  # A temp() file was asked for by name.
    return Earlier(replace(job, outputs=tuple(outputs)), sources, version)


def _previous(tracer: Tracer, name: str) -> Version:
    for version in reversed(tracer.log(name).versions):
        if not history.is_lost_latest(tracer, version):
            job, together = _together(tracer, version)
            lasting = {o.path for o in job.outputs if o.path == name or not o.is_temporary}
            others = [own for own in together.values() if own.path in lasting]
            if not any(history.is_lost_latest(tracer, own) for own in others) and not all(
                history.is_in_place(tracer, own) for own in others
            ):
                return version
    return history.choose(tracer, name, None)


def _together(tracer: Tracer, version: Version) -> tuple[JobRecord, dict[str, Version]]:
    """A version's job, and the version that each of the job's outputs had at that time."""
    versions = tracer.log(version.path).versions
    is_found = version.event is Event.FOUND
    if is_found:  # Its siblings are what the same job replaced.
        first = [v.content.sha256 or v for v in versions].index(version.content.sha256 or version)
        named_by = next((later for later in versions[first + 1 :] if later.job), version)
    else:
        named_by = version
    if (job := tracer.job(named_by)) is None:
        raise _damaged(version, "the record of its job is lost")
    together = {}
    for output in job.outputs:
        log = tracer.log(output.path).versions
        if is_found:
            own = [
                v
                for v, next_ in pairwise(log)
                if (next_.job, next_.at) == (named_by.job, named_by.at)
            ]
        elif not (own := [v for v in log if v.job == job.id]):
            raise _damaged(version, f"the record of {output.path}, of the same job, is lost")
        if own:
            together[output.path] = ([v for v in own if history.whereabouts(tracer, v)] or own)[-1]
    return job, together | {version.path: version}


def verified(tracer: Tracer, version: Version) -> Path:
    """Where a version's bytes lie. A kept copy may have been changed, or torn by a power loss."""
    place = history.require_kept(tracer, version)
    if history.is_in_place(tracer, version) or version.content == Content():
        return place
    # A kept link leads to its target only from where it was.
    folder = os.path.dirname(tracer.store.absolute(version.path))
    path = os.path.join(folder, os.readlink(place)) if place.is_symlink() else str(place)
    if not _has_bytes_of(tracer, version, path):
        raise _damaged(version, "a kept copy with other bytes")
    return place


def _has_bytes_of(tracer: Tracer, version: Version, path: str) -> bool:
    if sha256 := tracer.digests.resolve(version.path, version.content):
        return hash_anew(path).sha256 == sha256
    # Hashing was put off. Of a file's signature, the size and the time outlast a rename.
    signatures = tracer.log(version.path).signatures(version.content.signature)
    listing = listing_of(path)
    return bool(
        listing and listing.signature.split(":")[:2] in [s.split(":")[:2] for s in signatures]
    )


def _verify_link(tracer: Tracer, version: Version, link: str, job: JobRecord) -> None:
    path = os.path.join(os.path.dirname(tracer.store.absolute(version.path)), link)
    target = f"{tracer.store.name(path)}/"
    is_restored_too = any(target.startswith(f"{output.path}/") for output in job.outputs)
    if not is_restored_too and not _has_bytes_of(tracer, version, path):
        raise _damaged(version, f"it was a link to {link}, which no longer has those bytes")


def _damaged(version: Version, found: str) -> Refusal:
    expected = "an earlier version that is whole, and agrees with its record"
    remedy = f"Make it again with the params that `filecontract history {version.path}` shows."
    return Refusal(Finding("VERSION_DAMAGED", version.path, expected, found, remedy))
