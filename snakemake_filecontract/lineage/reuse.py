"""Whether a job need not run, because a record shows what it would make.

The answer rests on bytes alone: the method's digest, each input's, and each output's. So a record
that is lost, damaged or out of date can cost a run, but cannot cause a skip.
"""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.lineage import inputs, versions
from snakemake_filecontract.lineage.digests import Digests, hash_anew
from snakemake_filecontract.lineage.methods import Methods
from snakemake_filecontract.lineage.record import (
    Content,
    Event,
    Input,
    JobRecord,
    JobSettings,
    Role,
    Version,
)
from snakemake_filecontract.lineage.sidecars import Sidecars
from snakemake_filecontract.lineage.store import Log, Store
from snakemake_filecontract.lineage.tracing import Tracer

# These follow from the bytes of the file beside them.
_INDEXES = (".bai", ".crai", ".csi", ".tbi", ".fai", ".gzi", ".md5")


@dataclass(frozen=True)
class Reuse:
    record: JobRecord
    sources: Mapping[str, Path]
    """Where each output lies, but for the temp() files that are gone."""
    assumed: Mapping[str, Content]
    """What the job stands for at each path where something else lies now, or nothing."""
    is_in_place: bool
    """Otherwise this version must be brought back."""


def reusable(
    settings: JobSettings,
    digests: Digests,
    methods: Methods,
    *,
    is_pending: bool = False,
    may_go_back: bool = True,
    gone: Collection[str] = (),
    assumed: Mapping[str, Content] | None = None,
) -> Reuse | None:
    """Ask when the job's inputs are ready.

    `is_pending` says that an attempt has not succeeded since the latest record. Without
    `may_go_back`, nothing may have run since a record: the job leaves more than its outputs.
    `gone` are temp() outputs that may stay deleted. `assumed` is as in `Reuse`, for its inputs.
    """
    store, identity = digests.store, methods.of(settings).identity
    roles = {declared.role for declared in settings.inputs}
    if not identity or not settings.outputs or not roles <= {Role.FILE, Role.ANCIENT}:
        return None
    if not all(os.path.exists(store.absolute(path)) for path in settings.logs):
        return None
    with suppress(Refusal):  # A later release wrote one of the records.
        log = store.read(store.name(settings.outputs[0]))
        records = list(_records(log, digests))
        alike = [record for record in records if record and record.method.identity == identity]
        if not alike or (is_pending and not log.attempts):
            return None
        observed = (read for read, _ in inputs.observe(settings, digests, defer=True))
        now = [i._replace(content=(assumed or {}).get(i.path, i.content)) for i in observed]
        # Only the newest match counts: whoever has deleted its outputs wants a fresh run.
        record = next((record for record in alike if _has_same_inputs(record, now, digests)), None)
        if record is None or _may_differ(record, now, log, store):
            return None
        if {output.path for output in record.outputs} != set(map(store.name, settings.outputs)):
            return None
        if log.attempts or record is not records[0]:
            since = records[: records.index(record) + 1]
            if not may_go_back or not _are_outputs_all_it_makes(record, since, store):
                return None
        sources = _sources(record, digests, set(map(store.name, gone)))
        return None if sources is None else _reuse(record, records[0], sources, store)
    return None


def _may_differ(record: JobRecord, now: list[Input], log: Log, store: Store) -> bool:
    """Whether anything suggests that a job depends on more than its record shows."""
    attempts = {inputs.attempt_of(record.method, reads) for reads in (now, record.inputs)}
    if not attempts.isdisjoint(log.attempts):
        return True  # An attempt with these very settings had a reason to run.
    # One declared file often stands for a family, as `genome.amb` does for BWA's index.
    sidecars = Sidecars(store)
    for read in now:
        latest = store.read(read.path).latest
        if latest and latest.at > record.started:
            maker = store.job(latest)
            family = sidecars.named_after(read.path, maker) if maker else ()
            if not all(name.endswith(_INDEXES) for name in family):
                return True
    return False


def _are_outputs_all_it_makes(
    record: JobRecord, since: list[JobRecord | None], store: Store
) -> bool:
    sidecars = Sidecars(store)
    has_content = any(output.content.size for output in record.outputs)
    return has_content and not any(sidecars.of(job) for job in since if job)


def _reuse(
    record: JobRecord, latest: JobRecord | None, sources: dict[str, Path], store: Store
) -> Reuse | None:
    in_place = {name for name, path in sources.items() if path == Path(store.absolute(name))}
    assumed = {o.path: o.content for o in record.outputs if o.path not in in_place}
    has_kept = len(in_place) < len(sources)
    if record is not latest and not has_kept:
        since = {output.path: output.content.sha256 for output in latest.outputs} if latest else {}
        # If other settings gave the same bytes, these cannot be all that the job does.
        if all(since.get(name) in (None, content.sha256) for name, content in assumed.items()):
            return None
    return Reuse(record, sources, assumed, record is latest and not has_kept)


def _records(log: Log, digests: Digests) -> Iterator[JobRecord | None]:
    """Newest first. None stands for a version that no known job made."""
    for version in reversed(log.versions):
        is_made = version.event in (Event.MADE, Event.RESTORED)
        yield digests.store.job(version, log) if is_made else None


def _has_same_inputs(record: JobRecord, now: list[Input], digests: Digests) -> bool:
    return len(now) == len(record.inputs) and all(
        then.path == read.path
        and digests.is_same(read.path, then.content, read.content)
        # An empty file stands for work done elsewhere, so one that was made again is another.
        and (read.content.size or digests.is_untouched(read.path, then.content, read.content))
        for then, read in zip(record.inputs, now, strict=True)
    )


def _sources(record: JobRecord, digests: Digests, gone: set[str]) -> dict[str, Path] | None:
    """None unless each output is either in place or kept, with the recorded bytes."""
    sources = {}
    for name, content, _, link, *_ in record.outputs:
        path = digests.store.absolute(name)
        if name in gone:
            continue
        is_same_link = link == (os.readlink(path) if os.path.islink(path) else None)
        if is_same_link and digests.is_same(name, content, digests.content(name, defer=True)):
            sources[name] = Path(path)
            continue
        version = Version(name, Event.MADE, 0, content, record.id)
        sources[name] = kept = versions.location(digests.store.workdir, version)
        sha256 = digests.resolve(name, content)
        if link or not sha256 or kept.is_symlink() or hash_anew(str(kept)).sha256 != sha256:
            return None
    return sources


def changed_input(tracer: Tracer, output: str, declared: Collection[str]) -> str | None:
    """The script, or one of these inputs, if it has other bytes than this output's job read."""
    with suppress(Refusal):
        if origin := tracer.origin(tracer.store.name(output)):
            for read in origin.job.inputs:
                counts = read.role is Role.FILE and read.path in declared
                if counts and _may_have_changed(tracer, read):
                    return read.path
            return tracer.changed_script(origin.job)
    return None


def _may_have_changed(tracer: Tracer, read: Input) -> bool:
    is_unchanged = tracer.is_unchanged(read)
    # Without a digest from that time, a file with another signature has to count as changed.
    is_unknown = is_unchanged is None and read.content.size is not None
    return is_unchanged is False or (is_unknown and tracer.content(read.path).size is not None)
