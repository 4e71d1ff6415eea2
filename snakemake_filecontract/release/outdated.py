"""Which outputs a changed source or a changed row outdates, where Snakemake cannot see it."""

import functools
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.discovery.bindings import Bindings
from snakemake_filecontract.discovery.policy import Policy
from snakemake_filecontract.discovery.sources import SourceIndex
from snakemake_filecontract.lineage.present import Present
from snakemake_filecontract.lineage.verdict import Likeness
from snakemake_filecontract.snapshot.workflow import PlannedJob

_NEVER = 1 << 63


class SampleReruns:
    def __init__(self, policy: Policy, bindings: Bindings) -> None:
        self._policy, self.bindings = policy, bindings
        self._sources = SourceIndex(bindings.files)
        self._present = Present.at(Path.cwd())
        self._made_at = functools.cache(_made_at)

    def outputs(self, jobs: Sequence[PlannedJob]) -> Iterator[str]:
        yield from self._by_sources(jobs)
        if self._policy.rebuild_on:
            yield from self._by_rows(jobs)

    def _by_sources(self, jobs: Sequence[PlannedJob]) -> Iterator[str]:
        """A record tells which bytes a job read. Without one, what was made before a source was
        found replaced is made again, at any distance, since temp() files lie between."""
        replaced_at: list[int] = []
        for job in jobs:
            sources = {name: path for name in job.inputs if (path := self._sources.find(name))}
            times = [self.bindings.files[path].replaced_at for path in sources.values()]
            is_stale = self._has_read_others(job, sources) if sources else None
            own = times if is_stale is None else []
            replaced_at.append(max([0, *own, *(replaced_at[at] for at in job.upstream)]))
            for output in () if job.is_finished else job.outputs:
                if is_stale or (replaced_at[-1] and self._made_at(output) < replaced_at[-1]):
                    yield output

    def _has_read_others(self, job: PlannedJob, sources: Collection[str]) -> bool | None:
        """None unless a record stands for the outputs that are there."""
        present, name_of = self._present, self._present.store.name
        output = next((name_of(output) for output in job.outputs if os.path.exists(output)), None)
        origin = present.origins.origin(output) if output and not job.is_finished else None
        if not output or not origin or present.origins.has_content(output, origin.content) is False:
            return None
        names, record = set(map(name_of, sources)), origin.record
        found = {present.compare(read, record) for read in record.inputs if read.path in names}
        return True if Likeness.OTHER in found else False if found <= {Likeness.SAME} else None

    def _by_rows(self, jobs: Sequence[PlannedJob]) -> Iterator[str]:
        policy, bindings = self._policy, self.bindings
        edited = bindings.edited_samples
        owners: dict[str, set[str]] = {}
        for sample in edited:
            for path in bindings.samples[sample][-1].sources:
                owners.setdefault(path, set()).add(sample)
        derives_from: list[set[str]] = []
        for job in jobs if edited else ():
            named = policy.sample_among(job.wildcards)
            sources = (self._sources.find(name) or "" for name in job.inputs)
            samples = edited.intersection([named]).union(
                *(owners.get(path, ()) for path in sources),
                *(derives_from[at] for at in job.upstream),
            )
            derives_from.append(samples)
            if policy.names_rule(job.rule) and not named:
                samples = edited  # It may read the sheet alone.
            for output in () if job.is_finished else job.outputs:
                if (made_at := self._made_at(output)) < _NEVER and any(
                    policy.must_rebuild(column, job.rule)
                    for sample in samples
                    for column in bindings.changed_columns(sample, made_at)
                ):
                    yield output


def _made_at(output: str) -> int:
    try:
        return durable.modified_ns(Path(output))
    except OSError:
        return _NEVER
