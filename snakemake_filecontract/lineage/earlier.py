"""The earlier outputs of a job that belong together, and where their bytes lie."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.lineage import history
from snakemake_filecontract.lineage.digests import hash_anew
from snakemake_filecontract.lineage.listing import listing_of
from snakemake_filecontract.lineage.origins import Origins
from snakemake_filecontract.lineage.record import Arrival, Content, Made, Record, Version


@dataclass(frozen=True)
class Earlier:
    record: Record
    """With the outputs as they are to be. For unrecorded ones, of the job that replaced them."""
    sources: Mapping[str, Path]
    """Verified. Without links, which the record describes, and outputs that are to be absent."""
    version: Version
    """Of the path that was asked for."""

    @property
    def is_recorded(self) -> bool:
        return self.version.event is not Arrival.FOUND


def earlier_outputs(origins: Origins, name: str, sha256: str | None) -> Earlier:
    """Those with which `name` had this digest; or else the latest that are not all in place."""
    version = _previous(origins, name) if sha256 is None else history.choose(origins, name, sha256)
    return outputs_of(origins, version)


def outputs_of(origins: Origins, version: Version, others: Collection[str] = ()) -> Earlier:
    """`others` are the outputs of other jobs that come back with these."""
    name = version.path
    job, together = _together(origins, version)
    outputs, sources = [], {}
    for output in job.outputs:
        own = together.get(output.path)
        if version.event is Arrival.FOUND:
            output = Made(
                output.path, Content(), output.is_temporary, is_declared=output.is_declared
            )
            output = output._replace(event=Arrival.FOUND)
        elif own and own.event is Arrival.EDITED:
            output = output._replace(event=Arrival.EDITED, link=None, members=None)
        if own:
            output = output._replace(content=own.content, is_by_hand=own.is_by_hand)
        if own and not output.is_declared and not history.whereabouts(origins, own):
            continue  # An index that is not kept must not hold up the rest.
        outputs.append(output)
        if own and output.link:
            _verify_link(origins, own, output.link, [*others, *(o.path for o in job.outputs)])
        elif own and (history.whereabouts(origins, own) or not output.is_temporary):
            sources[output.path] = verified(origins, own)
    if name not in sources and not any(o.link for o in outputs if o.path == name):
        history.require_kept(origins, version)  # A temp() file was asked for by name.
    return Earlier(job._replace(outputs=tuple(outputs)), sources, version)


def last_run(origins: Origins) -> list[Earlier]:
    """What the last run that promoted anything has replaced, upstream first."""
    run, replacing = "", dict[str | None, tuple[Version, list[Version]]]()
    for log in origins.store.logs():
        newest = max((version.run or "" for version in log.versions), default="")
        if newest > run:
            run, replacing = newest, {}
        own = [index for index, version in enumerate(log.versions) if version.run == run]
        # One that has been restored since is left as it is.
        if run and own and own[0] and (new := log.versions[-1]).run == run:
            replacing.setdefault(new.job, (new, []))[1].append(log.versions[own[0] - 1])
    found, faults = [], list[Finding]()
    names = [old.path for _, replaced in replacing.values() for old in replaced]
    for new, replaced in sorted(replacing.values(), key=lambda pair: pair[0].at):
        record = origins.record(new)
        lasting = (
            {m.path for m in record.outputs if m.is_declared and not m.is_temporary}
            if record
            else ()
        )
        try:
            if version := next((old for old in replaced if old.path in lasting), None):
                found.append(outputs_of(origins, version, names))
        except Refusal as refusal:
            faults += refusal.findings
    if faults:
        raise Refusal(*faults)
    if not found:
        expected, remedy = (
            "outputs that the last run has replaced",
            "`filecontract status` lists its jobs.",
        )
        raise Refusal(
            Finding("NO_SUCH_VERSION", ".", expected, "none, or they have been restored", remedy)
        )
    return found


def _previous(origins: Origins, name: str) -> Version:
    for version in reversed(origins.log(name).versions):
        if not history.is_lost(origins, version):
            job, together = _together(origins, version)
            lasting = {
                o.path
                for o in job.outputs
                if o.path == name or (o.is_declared and not o.is_temporary)
            }
            others = [own for own in together.values() if own.path in lasting]
            if not any(history.is_lost(origins, own) for own in others) and not all(
                history.is_in_place(origins, own) for own in others
            ):
                return version
    return history.choose(origins, name, None)


def _together(origins: Origins, version: Version) -> tuple[Record, dict[str, Version]]:
    """A version's job, and the version that each of the job's outputs had at that time."""
    versions = origins.log(version.path).versions
    is_found = version.event is Arrival.FOUND
    if is_found:  # Its siblings are what the same job replaced.
        first = [v.content.sha256 or v for v in versions].index(version.content.sha256 or version)
        named_by = next((later for later in versions[first + 1 :] if later.job), version)
    else:
        named_by = version
    if (job := origins.record(named_by)) is None:
        raise _damaged(version, "the record of its job is lost")
    together = {}
    for output in job.outputs:
        log = origins.log(output.path).versions
        if is_found:
            own = [
                v
                for v, next_ in pairwise(log)
                if (next_.job, next_.at) == (named_by.job, named_by.at)
            ]
        elif not (own := [v for v in log if v.job == job.id]):
            raise _damaged(version, f"the record of {output.path}, of the same job, is lost")
        if own:
            together[output.path] = ([v for v in own if history.whereabouts(origins, v)] or own)[-1]
    return job, together | {version.path: version}


def verified(origins: Origins, version: Version) -> Path:
    """Where a version's bytes lie. A kept copy may have been changed, or torn by a power loss."""
    place = history.require_kept(origins, version)
    if history.is_in_place(origins, version) or version.content == Content():
        return place
    # A kept link leads to its target only from where it was.
    folder = os.path.dirname(origins.store.absolute(version.path))
    path = os.path.join(folder, os.readlink(place)) if place.is_symlink() else str(place)
    if not _has_bytes_of(origins, version, path):
        raise _damaged(version, "a kept copy with other bytes")
    return place


def _has_bytes_of(origins: Origins, version: Version, path: str) -> bool:
    if sha256 := origins.digests.resolve(version.path, version.content):
        return hash_anew(path).sha256 == sha256
    # Hashing was put off. Of a file's signature, the size and the time outlast a rename.
    signatures = origins.log(version.path).signatures(version.content.signature)
    listing = listing_of(path)
    return bool(
        listing and listing.signature.split(":")[:2] in [s.split(":")[:2] for s in signatures]
    )


def _verify_link(origins: Origins, version: Version, link: str, restored: Collection[str]) -> None:
    path = os.path.join(os.path.dirname(origins.store.absolute(version.path)), link)
    target = f"{origins.store.name(path)}/"
    is_restored_too = any(target.startswith(f"{name}/") for name in restored)
    if not is_restored_too and not _has_bytes_of(origins, version, path):
        raise _damaged(version, f"it was a link to {link}, which no longer has those bytes")


def _damaged(version: Version, found: str) -> Refusal:
    expected = "an earlier version that is whole, and agrees with its record"
    remedy = f"Make it again with the params that `filecontract history {version.path}` shows."
    return Refusal(Finding("VERSION_DAMAGED", version.path, expected, found, remedy))
