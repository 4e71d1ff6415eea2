"""From what was seen of a job to what its record holds: names in the project, and digests."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from snakemake_filecontract.lineage import folders, scripts, variables
from snakemake_filecontract.lineage.digests import LARGE, Digests, gzip_header
from snakemake_filecontract.lineage.job import Job, Role
from snakemake_filecontract.lineage.listing import listing_of
from snakemake_filecontract.lineage.record import Content, Listed, Observed, Read
from snakemake_filecontract.lineage.software import Software
from snakemake_filecontract.observation.seen import Observation, Opened

UNSEEN_WRITERS = "\0unseen writers"
"""The store's name for the times at which jobs ran that may have written anywhere."""
_MOST_HASHED = 8 * LARGE
"""Bytes, of all that one job read undeclared."""


class Observer:
    """One for each process."""

    def __init__(self, digests: Digests) -> None:
        self._digests, self._store = digests, digests.store
        self._software = Software(digests)
        self.environment: Mapping[str, str] = os.environ
        """That of the Snakemake whose jobs these are."""

    def observed(self, job: Job, seen: Observation, started: float, defer: bool) -> Observed:
        name_of = self._store.name
        reads = list(self._reads(seen.reads, defer))
        appended = set(seen.appended)
        written = [name_of(path) for path in seen.written if path not in appended]
        probed = {name_of(path): folders.size_of(path) for path in seen.probed}
        asked = (*seen.variables, *job.variables)
        return Observed(
            reads=reads,
            written=[Read(n, Role.DATA, self._digests.content(n, defer=True)) for n in written],
            listed=list(self._listed(job, seen, reads, started)),
            probed=probed | dict.fromkeys(map(name_of, seen.missing)),
            software=self._software.share(seen, job.container_image, self.environment.get("PATH")),
            variables=variables.digests_of(asked, reads, self._store, self.environment),
            settings=seen.settings,
            possible_settings=seen.possible_settings,
            unknown=seen.unknown,
            appended=list(map(name_of, seen.appended)),
        )

    def _reads(self, files: Collection[Opened], defer: bool) -> Iterator[Read]:
        allowance = _MOST_HASHED
        for path, signature, target, is_code in files:
            name, listing = self._store.name(path), listing_of(path)
            role, content = Role.CODE if is_code else Role.DATA, Content()
            if listing and listing.signature == signature:
                is_too_large = defer or listing.size > min(LARGE, allowance)
                content = self._digests.of_listing(name, listing, is_too_large)
                allowance -= 0 if is_too_large else listing.size
            elif listing and listing.signature.split(":")[:2] == signature.split(":")[:2]:
                content = Content(None, listing.size, listing.signature)  # A link or a chmod.
            read = Read(name, role, content, gzip_header(path), target and self._store.name(target))
            if is_code:
                scripts.meaning(self._digests, read)
            yield read

    def _listed(
        self, job: Job, seen: Observation, reads: list[Read], started: float
    ) -> Iterator[Listed]:
        store = self._store
        if seen.listed:
            own = [*map(store.name, (*(output.path for output in job.outputs), *job.logs))]
            by_folder = defaultdict(set)
            for read in (read for read in reads if read.role is Role.DATA):
                folder, name = os.path.split(read.path)
                by_folder[folder or os.curdir].add(name)
            for folder in map(store.name, seen.listed):
                yield folders.listed(store, folder, by_folder[folder], own, started)
        yield from (folders.searched(store, store.name(folder)) for folder in seen.searched)
