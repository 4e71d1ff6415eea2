"""Making a job's record: its inputs when it starts, and the rest when it has ended."""

import getpass
import os
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.lineage import inputs, scripts
from snakemake_filecontract.lineage.digests import Digests, folder_digest
from snakemake_filecontract.lineage.job import Job, Role
from snakemake_filecontract.lineage.listing import listing_of
from snakemake_filecontract.lineage.observing import UNSEEN_WRITERS, Observer
from snakemake_filecontract.lineage.record import Content, Made, Read, Record
from snakemake_filecontract.observation.seen import Observation

NOT_OBSERVED = Observation(unknown=("it ran without being observed",))


@dataclass
class Started:
    job: Job
    inputs: list[inputs.Watched]
    script: Read | None
    at: float
    changed: list[str] | None = None


class Recorder:
    """One for each process, and safe to share between threads."""

    def __init__(self, digests: Digests, defer_hashing: bool = False) -> None:
        self.digests, self.store, self._defer = digests, digests.store, defer_hashing
        self.observer = Observer(digests)
        self._host, self._user = os.uname().nodename, _user()
        self._hashing = ThreadPoolExecutor(1)
        self._known_as_written: set[str] = set()

    def start(self, job: Job) -> Started:
        watched = list(inputs.watch(job, self.digests, self._defer))
        for read, listing in watched:
            if listing and read.content.sha256 is None and not self._defer:
                self._hashing.submit(self.digests.of_listing, read.path, listing)
        script = None
        if job.script:
            content = self.digests.content(job.script)
            if job.script_sha256 not in ("", content.sha256):
                content = Content(job.script_sha256)
            script = Read(job.script, Role.SCRIPT, content)
            scripts.meaning(self.digests, script)
        return Started(job, watched, script, time.time())

    def close(self, waits: bool = True) -> None:
        self._hashing.shutdown(wait=waits, cancel_futures=not waits)

    def changed_inputs(self, started: Started) -> list[str]:
        changed = (one for one in started.inputs if inputs.has_changed(one, self.digests))
        started.changed = [watched.read.path for watched in changed]
        return started.changed

    def finish(
        self,
        started: Started,
        seen: Observation,
        digests: Mapping[str, str],
        paths: Mapping[str, Path],
    ) -> Record:
        """`paths` says where each output and each new index lies; `digests` are by final path."""
        job, store = started.job, self.store
        changed = set(self.changed_inputs(started) if started.changed is None else started.changed)
        known = {store.name(path): sha256 for path, sha256 in digests.items()}
        declared = {output.path: output for output in job.outputs}
        made: dict[str, Made] = {}
        for path, lies_at in paths.items():
            name, is_temporary = store.name(path), path in declared and declared[path].is_temporary
            output = _made(name, store.absolute(os.fspath(lies_at)), known)
            made.setdefault(
                name, output._replace(is_temporary=is_temporary, is_declared=path in declared)
            )
        if job.conda_packages:
            store.share(job.conda_packages, job.digests["environment"])
        if job.container_image:
            image = self.digests.content(store.name(job.container_image))
            job = job._replace(software={**job.software, "container_sha256": image.sha256})
        self._note_side_effects(started, seen)
        return Record(
            id=os.urandom(12).hex(),
            job=job,
            # Nobody knows which bytes the job read of an input that changed under it.
            inputs=tuple(
                read._replace(content=Content()) if read.path in changed else read
                for read, _ in started.inputs
            ),
            script=started.script,
            observed=self.observer.observed(job, seen, started.at, self._defer),
            outputs=tuple(made.values()),
            host=self._host,
            user=self._user,
            started=round(started.at, 3),
            finished=round(time.time(), 3),
        )

    def _note_side_effects(self, started: Started, seen: Observation) -> None:
        """So that no change which a job has made itself reruns another. A run must converge."""
        store, job = self.store, started.job
        written = set(map(store.name, seen.written))
        for name in {*written, *map(store.name, job.logs_and_benchmark)} - self._known_as_written:
            self._known_as_written.add(name)
            with suppress(Refusal):
                if not store.read(name).is_written:
                    store.try_to_append(name, ("written", True))
        if seen.unknown and seen is not NOT_OBSERVED:
            store.try_to_append(UNSEEN_WRITERS, ("note", (started.at, time.time())))
        with suppress(Refusal):
            self._note_gains(started, written if not seen.unknown else None)

    def _note_gains(self, started: Started, written: set[str] | None) -> None:
        """An index that a job writes into a folder is no change to that folder.

        `written` is None if that was not seen. Then all that is new counts as the job's.
        """
        before = {
            read.path: (*listing.files, *listing.others)
            for read, listing in started.inputs
            if listing and listing.files is not None
        }
        near = written if written is not None else {read.path for read, _ in started.inputs}
        for folder in {folder for name in near for folder in _folders_of(name)} - before.keys():
            latest = self.store.read(folder).latest
            record = latest and self.store.record(latest)
            for made in record.outputs if record else ():
                if made.path == folder and made.members is not None:
                    inner = {f"{f}/" for member in made.members for f in _folders_of(member)}
                    before[folder] = (*made.members, *inner)
        ways = {f"{folder}/" for name in written or () for folder in _folders_of(name)}
        for folder, names in before.items():
            if (now := self.digests.listing(folder)) and now.files is not None:
                new = sorted({*now.files, *now.others}.difference(names))
                if written is not None:
                    new = [name for name in new if f"{folder}/{name}" in written | ways]
                if new:
                    self.store.try_to_append(folder, ("gained", new))


def _folders_of(name: str) -> Iterable[str]:
    while (name := os.path.dirname(name)).strip("/"):
        yield name


def _made(name: str, lies_at: str, known: Mapping[str, str]) -> Made:
    if os.path.islink(lies_at):
        return Made(name, Content(), link=os.readlink(lies_at))  # It is followed once in place.
    if (listing := listing_of(lies_at)) is None:
        return Made(name, Content())
    if listing.files is None:
        return Made(name, Content(known.get(name), listing.size))
    members = {member: known.get(f"{name}/{member}") for member in listing.files}
    has_links = any(" -> " in other for other in listing.others)
    sha256 = None if has_links else folder_digest(members, listing.others)
    return Made(name, Content(sha256, listing.size), members=members)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # In a container, the user may have no name.
        return str(os.getuid())
