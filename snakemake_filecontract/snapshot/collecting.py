"""Collecting the lineage of a release from the project's records."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from snakemake_filecontract import durable, progress
from snakemake_filecontract.discovery.sources import SourceIndex
from snakemake_filecontract.lineage.record import Event, Input, JobRecord
from snakemake_filecontract.lineage.tracing import Origin, Tracer
from snakemake_filecontract.promotion.questions import tracer_of
from snakemake_filecontract.snapshot.lineage import Lineage, LineageFile, LineageJob, LineageState
from snakemake_filecontract.snapshot.membership import with_folders


def collect(results: list[str], sources: Iterable[str], rules: Mapping[str, str]) -> "Collected":
    tracer = tracer_of(Path.cwd())

    def digest_of(name: str) -> str | None:
        return tracer.digests.content(name).sha256

    found = progress.map_files(digest_of, results, list(map(os.path.getsize, results)), "hashing")
    return Collected(tracer, dict(zip(results, found, strict=True)), sources, rules)


class Collected:
    """A lineage, with the records behind it, which stay in the project."""

    def __init__(
        self,
        tracer: Tracer,
        digests: Mapping[str, str | None],
        sources: Iterable[str],
        rules: Mapping[str, str],
    ) -> None:
        """`digests` are those of the results; `rules` names the rule that made each output."""
        self.tracer, self.sources = tracer, SourceIndex(sources)
        self.lineage = Lineage()
        self.records: dict[str, JobRecord] = {}
        self.names = {name: self._locate(name) for name in digests}
        """The path under which each result is recorded."""
        self._rules = rules
        for name, recorded_as in self.names.items():
            if origin := tracer.origin(recorded_as):
                self._add(origin.job)
            self.lineage.files[name] = self._file(recorded_as, digests[name], origin)

    def made_at(self, name: str) -> int:
        """In nanoseconds: when its job started, or else when it was last written."""
        if job := self.lineage.files[name].job:
            return int(self.records[job].started * 1e9)
        return durable.modified_ns(Path(name))

    def rules(self) -> dict[str, str]:
        """The rule that made each output, by the records."""
        return {o.path: job.method.rule for job in self.records.values() for o in job.outputs}

    def _locate(self, name: str) -> str:
        """A link that no job made stands for the file that it leads to."""
        located = self.tracer.locate(name)
        if self.tracer.origin(located) or not os.path.islink(name):
            return located
        return self.tracer.locate(os.path.realpath(name))

    def _add(self, record: JobRecord) -> None:
        # Without recursion, since a chain may be thousands of jobs long.
        waiting = [record]
        entered: dict[str, list[Origin | None]] = {}
        while waiting:
            if (top := waiting[-1]).id in self.records:
                waiting.pop()
            elif top.id not in entered:
                entered[top.id] = origins = list(map(self._origin, top.inputs))
                waiting += [o.job for o in origins if o and o.job.id not in entered]
            else:
                inputs = [
                    self._file(read.path, self.tracer.digests.resolve(read.path, read.content), o)
                    for read, o in zip(top.inputs, entered[top.id], strict=True)
                ]
                self.lineage.jobs[top.id] = LineageJob(**top.public(), inputs=inputs, outputs={})
                self.records[top.id] = top

    def _origin(self, read: Input) -> Origin | None:
        """A pipe has no bytes by which to choose among the jobs that have written to it."""
        has_content = read.content.size is not None
        return self.tracer.origin(read.path, read.content if has_content else None)

    def _file(self, path: str, sha256: str | None, origin: Origin | None) -> LineageFile:
        source = self.sources.find(path)
        # A job that updates its own output is not among the records yet.
        if origin is None or origin.job.id not in self.records:
            rule = next(filter(None, map(self._rules.get, with_folders(path))), None)
            state = LineageState.SOURCE if source else LineageState.UNRECORDED
            return LineageFile(path, sha256, state, None, rule, source)
        is_edited = origin.version.event is Event.EDITED
        made = None if is_edited else self.tracer.digests.resolve(path, origin.content)
        self.lineage.jobs[origin.job.id].outputs.setdefault(path, made)
        state = LineageState.EDITED if is_edited else LineageState.RECORDED
        return LineageFile(path, sha256, state, origin.job.id, None, source)
