"""Collecting the lineage of a release from the project's records. Only this reads them."""

import functools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from snakemake_filecontract import durable, progress, stored
from snakemake_filecontract.discovery.sources import SourceIndex
from snakemake_filecontract.lineage.job import Role
from snakemake_filecontract.lineage.origins import Origin
from snakemake_filecontract.lineage.present import Present
from snakemake_filecontract.lineage.record import Arrival, Read, Record, reads_from_json
from snakemake_filecontract.lineage.software import Software
from snakemake_filecontract.lineage.verdicts import Verdicts
from snakemake_filecontract.promotion.pending import present_at
from snakemake_filecontract.snapshot.lineage import Lineage, LineageFile, LineageJob, LineageState
from snakemake_filecontract.snapshot.membership import with_folders
from snakemake_filecontract.snapshot.samples import Samples

_NOT_RECORDED = "[not recorded as it was written]"


def collect(
    results: list[str], sources: Iterable[str], rules: Mapping[str, str], samples: Samples
) -> "Collected":
    present = present_at(Path.cwd())

    def digest_of(name: str) -> str | None:
        return present.digests.content(name).sha256

    found = progress.map_files(digest_of, results, list(map(os.path.getsize, results)), "hashing")
    return Collected(present, dict(zip(results, found, strict=True)), sources, rules, samples)


class Collected:
    """A lineage, with the records behind it, which stay in the project."""

    def __init__(
        self,
        present: Present,
        digests: Mapping[str, str | None],
        sources: Iterable[str],
        rules: Mapping[str, str],
        samples: Samples,
    ) -> None:
        """`digests` are those of the results; `rules` names the rule that made each output."""
        self.origins, self.sources = present.origins, SourceIndex(sources)
        self.verdicts = Verdicts(present)
        self.lineage = Lineage()
        self.records: dict[str, Record] = {}
        self.names = {name: self._locate(name) for name in digests}
        """The path under which each result is recorded."""
        self.outside: set[str] = set()
        """What jobs read undeclared outside the project, also through a link in it."""
        self._rules, self._is_sheet = rules, samples.is_sheet
        self._software = functools.cache(Software(present.digests).named)
        for name, recorded_as in self.names.items():
            if origin := self.origins.origin(recorded_as):
                self._add(origin.record)
            self.lineage.files[name] = self._file(recorded_as, digests[name], origin)

    def made_at(self, name: str) -> int:
        """In nanoseconds: when its job started, or else when it was last written."""
        if job := self.lineage.files[name].job:
            return self.started(job)
        return durable.modified_ns(Path(name))

    def started(self, job: str) -> int:
        """In nanoseconds."""
        return int(self.records[job].started * 1e9)

    def digest_now(self, path: str) -> str | None:
        return self.origins.digests.content(self.origins.store.name(path)).sha256

    def from_storage(self) -> set[str]:
        """The inputs that a storage provider fetched."""
        reads = (read for record in self.records.values() for read in record.inputs)
        return {read.path for read in reads if read.role is Role.STORAGE}

    def loaded_by_snakefile(self) -> list[Read]:
        """The configuration, and the other data that the Snakefiles read."""
        workflows = {record.job.workflow for record in self.records.values()}
        lists = (self.origins.store.shared(key) or () for key in workflows if key)
        reads = (read for rows in lists for read in reads_from_json(rows))
        return [read for read in reads if not read.path.endswith(".py")]

    def filled_in(self, job: str) -> tuple[dict[str, Any], str | None]:
        """The params and the command that a job got. The lineage has what its rule wrote."""
        described = self.records[job].job
        return dict(described.params), described.command

    def rules(self) -> dict[str, str]:
        """The rule that made each output, by the records."""
        return {o.path: job.job.rule for job in self.records.values() for o in job.outputs}

    def _locate(self, name: str) -> str:
        """A link that no job made stands for the file that it leads to."""
        located = self.origins.locate(name)
        if self.origins.origin(located) or not os.path.islink(name):
            return located
        return self.origins.locate(os.path.realpath(name))

    def _add(self, record: Record) -> None:
        # Without recursion, since a chain may be thousands of jobs long.
        waiting = [record]
        entered: dict[str, list[Origin | None]] = {}
        while waiting:
            if (top := waiting[-1]).id in self.records:
                waiting.pop()
            elif top.id not in entered:
                entered[top.id] = origins = list(map(self._origin, self._all_inputs(top)))
                waiting += [o.record for o in origins if o and o.record.id not in entered]
            else:
                inputs = [
                    self._file(read.path, self.origins.digests.resolve(read.path, read.content), o)
                    for read, o in zip(self._all_inputs(top), entered[top.id], strict=True)
                ]
                self.lineage.jobs[top.id] = self._job(top, inputs)
                self.records[top.id] = top
                self.outside.update(read.path for read in top.observed.reads if _is_outside(read))

    def _all_inputs(self, record: Record) -> list[Read]:
        """What makes a sheet may read, and so name, the files of rows that are left out."""
        makes_sheet = any(self._is_sheet(made.path, made.content.sha256) for made in record.outputs)
        return [*record.inputs, *(() if makes_sheet else record.observed.reads)]

    def _job(self, record: Record, files: list[LineageFile]) -> LineageJob:
        job, declared = record.job, len(record.inputs)
        unknown = dict.fromkeys(job.params, _NOT_RECORDED)
        written = job.written or {"params": {}, "expressions": unknown, "command": None}
        conda = self.origins.store.shared(job.digests.get("environment", "")) or ()
        programs = [*self._software(record.observed.software), *conda]
        key = stored.digest_of(programs)[:12] if programs else None
        if key:
            self.lineage.programs[key] = programs
        return LineageJob(
            **{**record.public(), **written},
            inputs=files[:declared],
            reads=files[declared:],
            programs=key,
            is_observed=record.is_observed,
            is_adopted=bool(record.observed.project),
            outputs={},
        )

    def _origin(self, read: Read) -> Origin | None:
        """A pipe has no bytes by which to choose among the jobs that have written to it."""
        has_content = read.content.size is not None
        return self.origins.origin(read.path, read.content if has_content else None)

    def _file(self, path: str, sha256: str | None, origin: Origin | None) -> LineageFile:
        source = self.sources.find(path)
        # A job that updates its own output is not among the records yet.
        if origin is None or origin.record.id not in self.records:
            rule = next(filter(None, map(self._rules.get, with_folders(path))), None)
            state = LineageState.SOURCE if source else LineageState.UNRECORDED
            return LineageFile(path, sha256, state, None, rule, source)
        is_edited = origin.version.event is Arrival.EDITED
        made = None if is_edited else self.origins.digests.resolve(path, origin.content)
        self.lineage.jobs[origin.record.id].outputs.setdefault(path, made)
        state = LineageState.EDITED if is_edited else LineageState.RECORDED
        return LineageFile(path, sha256, state, origin.record.id, None, source)


def _is_outside(read: Read) -> bool:
    return any(path.startswith(("/", "../")) for path in (read.path, read.target or ""))
