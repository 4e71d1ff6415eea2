"""A snapshot's lineage: which job made each published file from what, up to the sources."""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, Self, TypeVar

from snakemake_filecontract.discovery.manifest import AcceptedRow
from snakemake_filecontract.findings import Finding, listed, quote
from snakemake_filecontract.snapshot.membership import with_folders

Label = TypeVar("Label", bound=Hashable)


class LineageState(StrEnum):
    RECORDED = "recorded"
    EDITED = "edited"
    """By hand after its job, and then accepted."""
    UNRECORDED = "unrecorded"
    SOURCE = "source"


@dataclass(frozen=True)
class LineageFile:
    path: str
    sha256: str | None
    state: LineageState
    job: str | None = None
    rule: str | None = None
    """For an unrecorded file, the rule that Snakemake names for it."""
    source: str | None = None
    """The path, in the discovery manifest, of the source that it is or that holds it."""

    @property
    def is_gap(self) -> bool:
        """A result, of which no record says what it was made from."""
        return self.state is LineageState.UNRECORDED and self.rule is not None

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        if not all(isinstance(value, str | None) for value in data.values()) or not data["path"]:
            raise TypeError("a file in the lineage with a field that is not text")
        return cls(**{**data, "state": LineageState(data["state"])})


@dataclass(frozen=True)
class LineageJob:
    rule: str
    wildcards: dict[str, str]
    params: dict[str, Any]
    """Those whose values may be told."""
    command: str | None
    script: dict[str, str] | None
    software: dict[str, Any]
    started_at: str
    made_at: str
    inputs: list[LineageFile]
    outputs: dict[str, str | None]
    """The SHA-256 of those that were published, or read on the way."""
    expressions: dict[str, str] = field(default_factory=dict)
    """The other params, as the rule wrote them."""
    reads: list[LineageFile] = field(default_factory=list)
    """What it was seen to read without declaring it."""
    programs: str | None = None
    """Their key in the lineage: thousands of jobs may share hundreds of packages."""
    is_observed: bool = False
    """Whether all that it read and ran could be seen."""
    is_adopted: bool = False
    """Its record was written afterwards, and its times are those of its outputs."""

    @property
    def name(self) -> str:
        return " ".join([self.rule, *map("=".join, self.wildcards.items())])

    @property
    def all_inputs(self) -> list[LineageFile]:
        return [*self.inputs, *self.reads]

    @property
    def param_texts(self) -> dict[str, str]:
        values = {name: json.dumps(v, ensure_ascii=False) for name, v in self.params.items()}
        return values | self.expressions

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        mappings = {
            name: dict(data[name]) for name in ("wildcards", "params", "software", "outputs")
        }
        mappings |= {"script": dict(data["script"])} if data["script"] else {}
        mappings |= {"expressions": dict(data.get("expressions", {}))}
        inputs = list(map(LineageFile.from_json, data["inputs"]))
        reads = list(map(LineageFile.from_json, data.get("reads", ())))
        return cls(**{**data, **mappings, "inputs": inputs, "reads": reads})


@dataclass(frozen=True)
class ChangedRow:
    sample: str
    columns: list[str]
    files: list[str]
    """Those that were made before the change."""


@dataclass(frozen=True)
class Lineage:
    files: dict[str, LineageFile] = field(default_factory=dict)
    """The workflow's results, by their paths under data/."""
    jobs: dict[str, LineageJob] = field(default_factory=dict)
    """Each after those that made its inputs."""
    changed_rows: list[ChangedRow] = field(default_factory=list)
    undeclared_references: list[str] = field(default_factory=list)
    """Those of the provenance that no record shows to have been read."""
    programs: dict[str, list[str]] = field(default_factory=dict)
    """Sets of programs and packages, each with its version if that is known."""
    is_filled_in: bool = False
    """Whether params and commands are as the jobs got them, or as the rules wrote them."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            {name: LineageFile.from_json(file) for name, file in data["files"].items()},
            {id_: LineageJob.from_json(job) for id_, job in data["jobs"].items()},
            [
                ChangedRow(
                    str(row["sample"]), [*map(str, row["columns"])], [*map(str, row["files"])]
                )
                for row in data["changed_rows"]
            ],
            list(map(str, data["undeclared_references"])),
            {key: list(map(str, names)) for key, names in data.get("programs", {}).items()},
            bool(data.get("is_filled_in", True)),
        )

    def programs_of(self, job: LineageJob) -> list[str]:
        return self.programs.get(job.programs or "", [])

    def every_file(self) -> Iterator[LineageFile]:
        yield from self.files.values()
        yield from (read for job in self.jobs.values() for read in job.all_inputs)

    def named(self, state: LineageState) -> list[str]:
        return [name for name, file in self.files.items() if file.state is state]

    def within(self, paths: Iterable[str]) -> dict[str, list[str]]:
        """The names of the published files that are, or lie in, each of these paths."""
        found: dict[str, list[str]] = {path: [] for path in paths}
        for name in self.files:
            for path in filter(found.__contains__, with_folders(name)):
                found[path].append(name)
        return found

    def reach(
        self, labels_of: Callable[[LineageFile], Iterable[Label]]
    ) -> Callable[[LineageFile], frozenset[Label]]:
        """A function that gives the labels of a file and of all that went into it."""
        by_job: dict[str | None, frozenset[Label]] = {}

        def of(file: LineageFile) -> frozenset[Label]:
            return _union([by_job.get(file.job, frozenset()), frozenset(labels_of(file))])

        for id_, job in self.jobs.items():
            by_job[id_] = _union(list(map(of, job.all_inputs)))
        return of


def _union(sets: Sequence[frozenset[Label]]) -> frozenset[Label]:
    """The largest itself if it holds the others: all that follows an aggregate shares one set."""
    largest = max(sets, key=len, default=frozenset())
    others = [other for other in sets if other is not largest and not other <= largest]
    return largest.union(*others) if others else largest


GAP = ""


class Sources:
    """The bound sources that went into each file, known by their digests."""

    def __init__(self, lineage: Lineage, records: Sequence[AcceptedRow]) -> None:
        self.bound = {source.path: source for record in records for source in record.files}
        self.of_sample: dict[str, set[str]] = {record.sample: set() for record in records}
        for record in records:
            self.of_sample[record.sample].update(source.sha256 for source in record.files)
        self._not_empty = {source.sha256 for source in self.bound.values() if source.bytes}
        self.behind = lineage.reach(self._labels)
        """With GAP among them, if an unrecorded result may hide others."""

    def _labels(self, file: LineageFile) -> Iterator[str]:
        if source := self.bound.get(file.source or file.path):
            yield source.sha256
        elif file.sha256 in self._not_empty:  # A copy of one.
            yield file.sha256
        elif file.is_gap:
            yield GAP


def mismatches(
    lineage: Lineage,
    records: Sequence[AcceptedRow],
    expected: Mapping[str, Sequence[str]],
    remedy: str,
) -> Iterator[Finding]:
    """Where the lineage does not lead to the bound sources. `expected` is each sample's paths."""
    sources = Sources(lineage, records)
    for job in lineage.jobs.values():
        for read in job.inputs:
            bound = sources.bound.get(read.source or read.path)
            is_member = bound and bound.members and read.path != bound.path
            if bound and not is_member and read.sha256 not in (None, bound.sha256):
                wanted = f"a result of the bound bytes of {bound.path}, {bound.sha256}"
                place, found = next(iter(job.outputs), job.rule), f"one of {read.sha256}"
                yield Finding("LINEAGE_MISMATCH", place, wanted, found, remedy, rule=job.rule)
    owners: dict[str, list[str]] = {}
    for sample, paths in expected.items():
        for path in paths:
            owners.setdefault(path, []).append(sample)
    for path, names in lineage.within(owners).items():
        files = [lineage.files[name] for name in names]
        owns = [sources.of_sample[sample] for sample in owners[path]]
        for behind in {sources.behind(file) for file in files if file.job} if all(owns) else ():
            if behind and GAP not in behind and all(map(behind.isdisjoint, owns)):
                others = [s for s, digests in sources.of_sample.items() if digests & behind]
                wanted = f"a result that derives from {listed(list(map(quote, owners[path])))}"
                found = f"one that derives only from {listed(list(map(quote, others)))}"
                yield Finding("LINEAGE_MISMATCH", path, wanted, found, remedy)


def broken_links(lineage: Lineage, digests: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each path that its job does not vouch for, with why. `digests` are those of the payload."""
    earlier: dict[str | None, LineageJob] = {}

    def check(file: LineageFile) -> Iterator[tuple[str, str]]:
        if (file.job is None) != (file.state in (LineageState.UNRECORDED, LineageState.SOURCE)):
            yield file.path, f"the state {file.state} with the job {file.job}"
        elif file.job and file.job not in earlier:
            yield file.path, f"no job {file.job} before it"
        elif file.state is LineageState.RECORDED:
            made = earlier[file.job].outputs.get(file.path, "nothing at that path")
            if made != file.sha256 and None not in (made, file.sha256):
                yield file.path, f"its job made {made}, not {file.sha256}"

    for id_, job in lineage.jobs.items():
        yield from (fault for read in job.all_inputs for fault in check(read))
        earlier[id_] = job
    for name, file in lineage.files.items():
        yield from check(file)
        if name in digests and digests[name] != file.sha256:
            yield name, f"the lineage of other bytes, {file.sha256}"
