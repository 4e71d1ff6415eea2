"""How things are now, for `assess` to ask. It says what differs, and not what follows from that."""

import copy
import functools
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from snakemake_filecontract.lineage import folders, inputs, project, scripts, variables
from snakemake_filecontract.lineage.changes import differences
from snakemake_filecontract.lineage.digests import LARGE
from snakemake_filecontract.lineage.job import Job, Role
from snakemake_filecontract.lineage.observing import UNSEEN_WRITERS
from snakemake_filecontract.lineage.origins import Origins
from snakemake_filecontract.lineage.record import (
    Arrival,
    Content,
    Listed,
    Made,
    Read,
    Record,
    Review,
    reads_from_json,
)
from snakemake_filecontract.lineage.software import Software
from snakemake_filecontract.lineage.verdict import Kind, Likeness

if TYPE_CHECKING:
    from snakemake_filecontract.contract.entries import Contract

_SCRIPTS = (Role.SCRIPT, Role.CODE, Role.WORKFLOW)
_REMEMBERED = 4096


class FolderChange(NamedTuple):
    arrived: list[str]
    left: list[str]
    """Both are files like those that the job read."""
    has_changed: bool


class Present:
    """It remembers what it has seen, so use one for each question, or for each round of a run."""

    job: Job | None = None
    """Today's description of the job, if the Snakefile has been read."""
    setting: Callable[[str], str | None]
    """With `job`: today's digest of a key, a function or a variable."""
    assumed: Mapping[str, Content] = {}
    """What will be at these paths once the jobs before it have been skipped."""
    ancient: Collection[str] | None = None
    """Today's ancient() inputs, if known."""

    def __init__(
        self,
        origins: Origins,
        contract: "Contract",
        pending: Callable[[str], str | None] = lambda name: None,
        workflow: str | None = None,
    ) -> None:
        """`pending` gives the state of an output's unfinished job. `workflow` is today's digest."""
        self.origins, self.digests, self.store = origins, origins.digests, origins.store
        self.contract, self.pending, self.workflow = contract, pending, workflow
        self.size = functools.lru_cache(_REMEMBERED)(self._size)
        self.changed_software = functools.cache(Software(self.digests).changes)
        self.edited_workflow_files = functools.cache(self._edited_workflow_files)
        self._compare_hidden = functools.lru_cache(_REMEMBERED)(self._compare)
        self._change_in_project = functools.cache(self._first_change_in_project)

    @classmethod
    def at(cls, workdir: Path, pending: Callable[[str], str | None] = lambda name: None) -> Self:
        from snakemake_filecontract.contract.entries import Contract

        return cls(Origins.at(workdir), Contract.find(workdir), pending)

    def with_job(
        self, job: Job, setting: Callable[[str], str | None], assumed: Mapping[str, Content] = {}
    ) -> Self:
        present = self.with_ancient({i.path for i in job.inputs if i.role is Role.ANCIENT})
        present.job, present.setting, present.assumed = job, setting, assumed
        return present

    def with_ancient(self, paths: Collection[str]) -> Self:
        present = copy.copy(self)
        present.ancient = set(map(self.store.name, paths))
        return present

    def is_ancient(self, read: Read) -> bool:
        return read.role is Role.ANCIENT if self.ancient is None else read.path in self.ancient

    def output(self, made: Made, record: Record) -> Likeness:
        name, origins = made.path, self.origins
        own = [v for v in origins.log(name).versions if v.job == record.id]
        answers = []
        for version in reversed(own):
            answers.append(origins.has_content(name, version.content, version.at))
            if answers[-1]:
                return Likeness.ACCEPTED if version.event is Arrival.EDITED else Likeness.SAME
        if not os.path.lexists(self.store.absolute(name)):
            return Likeness.GONE
        return _likeness(answers[0] if answers else origins.has_content(name, made.content))

    def compare(self, read: Read, record: Record) -> Likeness:
        if read.path in self.assumed:
            now = self.assumed[read.path]
            return _likeness(self.digests.is_same(read.path, read.content, now))
        if read.role in (Role.FILE, Role.ANCIENT):
            return self._compare(read, record.started)
        return self._compare_hidden(read)  # Many jobs share these.

    def _compare(self, read: Read, as_of: float = 0) -> Likeness:
        name, origins = read.path, self.origins
        is_same = origins.has_content(name, read.content, as_of)
        if is_same and not read.target:
            return Likeness.SAME
        if (now := origins.content(name)).size is None or not os.access(
            self.store.absolute(name), os.R_OK
        ):
            return self._compare_deleted(read)
        if read.target and read.target != self.store.name(
            os.path.realpath(self.store.absolute(name))
        ):
            return Likeness.OTHER
        if read.content == Content():
            return Likeness.OTHER
        if is_same is False and self.digests.is_same_but_for_gzip_header(name, read, now):
            return Likeness.SAME
        if is_same is False and read.role in _SCRIPTS:
            return scripts.compare(self.digests, read, now)
        return _likeness(is_same)

    def _compare_deleted(self, read: Read) -> Likeness:
        """An output that is gone, as a temp() one soon is, counts as its latest record says."""
        origins = self.origins
        latest, then = origins.origin(read.path), origins.origin(read.path, read.content)
        if latest is None or then is None:
            return Likeness.GONE
        # One that was made again in the same way may hold another date, and no more.
        is_same = latest.version == then.version or self._are_alike(then.record, latest.record)
        return Likeness.SAME if is_same else Likeness.OTHER

    def _are_alike(self, first: Record, second: Record) -> bool:
        digests = [
            {read.path: self.digests.resolve(read.path, read.content) for read in reads if read}
            for reads in ((*r.inputs, r.script, *r.observed.reads) for r in (first, second))
        ]
        changes = [c for c in differences(first.job, second.job) if c.kind is not Kind.DOUBT]
        has_same_settings = first.observed.settings == second.observed.settings
        return digests[0] == digests[1] and has_same_settings and not changes

    def unhashed(self, record: Record) -> list[str]:
        """The large files whose bytes `assess` would have to read."""
        files: Sequence[Read | Made] = (*record.inputs, *record.outputs)
        large = {f.path: f.content for f in files if (f.content.size or 0) > LARGE}
        return [n for n, was in large.items() if self.digests.is_slow(n, was)]

    def token(self, read: Read) -> str:
        """Stands for what a file has become. It costs no hashing of a large one."""
        now = self.origins.content(read.path)
        return now.sha256 or (now.signature or "").rsplit(":", 2)[0]

    def _size(self, name: str) -> int | None:
        return folders.size_of(self.store.absolute(name))

    def stands_for_more(self, read: Read, record: Record) -> bool:
        """Whether an input was made again that is empty, or whose job wrote undeclared files."""
        if read.content.size == 0:
            now = self.assumed.get(read.path) or self.origins.content(read.path)
            return not self.digests.is_untouched(read.path, read.content, now)
        origin = self.origins.origin(read.path)
        if origin is None or origin.record.finished <= record.started:
            return False
        indexes = {made.path for made in origin.record.outputs}
        return any(written.path not in indexes for written in origin.record.observed.written)

    def excuse(self, name: str, record: Record) -> str | None:
        """Why a change to an undeclared file is no reason to run a job again."""
        if self.contract.accepts_hidden_input(name, record.job.rule):
            return f"{self.contract.source} accepts that"
        if self.origins.log(name).is_written:
            return "a job writes it"
        if self.origins.leads_to(record, name):
            return "it is made from this job's outputs"
        if self.origins.origin(name) is None and self.size(name) is not None:
            changed = os.lstat(self.store.absolute(name)).st_ctime
            if any(
                start <= changed <= end for start, end in self.origins.log(UNSEEN_WRITERS).notes
            ):
                return "that was while a job ran whose writes cannot all be seen"
        return None

    def listing(self, listed: Listed, record: Record) -> FolderChange:
        own = (*(made.path for made in record.outputs), *map(self.store.name, record.job.logs))
        names = folders.names_in(self.store, listed.path, listed.suffix, own)
        if names is None or (folders.digest_of(names) == listed.digest and not listed.pattern):
            return FolderChange([], [], names is None)
        now, then = set(folders.fitting(names, listed.pattern)), set(listed.names)
        # A folder that has lost all of them has been archived, or is out of reach.
        sides = now - then, then - now if now else set()
        arrived, left = ([folders.path_in(listed.path, n) for n in sorted(s)] for s in sides)
        files = [name for name in arrived if not os.path.isdir(self.store.absolute(name))]
        return FolderChange(files, left, folders.digest_of(names) != listed.digest)

    def review(self, record: Record) -> Review:
        found = self.origins.log(record.outputs[0].path).reviews.get(record.id)
        return found or Review(record.job.workflow)

    def _edited_workflow_files(self, workflow: str | None) -> list[str]:
        if workflow in (None, self.workflow):
            return []
        if (files := self.store.shared(workflow or "")) is None:
            return ["the workflow may have"]
        reads = (read for read in reads_from_json(files) if not self.origins.origin(read.path))
        return [r.path for r in reads if self._compare(r) not in (Likeness.SAME, Likeness.GONE)]

    def declared_inputs(self) -> dict[str, Role]:
        declared = self.job.inputs if self.job else ()
        return {inputs.name_of(one, self.store): one.role for one in declared}

    def are_the_same_files(self, names: Sequence[str], reads: Sequence[Read]) -> bool:
        """Whether inputs have only moved."""
        if len(names) != len(reads):
            return False
        digests = {self.digests.resolve(read.path, read.content) for read in reads}
        return None not in digests and digests == {self.digests.content(n).sha256 for n in names}

    def changed_variables(self, record: Record) -> list[str]:
        then, named = record.observed.variables, self.job.variables if self.job else ()
        now = variables.digests_of((*then, *named), record.observed.reads, self.store, os.environ)
        return [name for name, digest in now.items() if digest != then.get(name)]

    def is_gone_since_adoption(self, name: str) -> bool:
        """Then a temp() file stands for what its adopted job made, though nobody saw its bytes."""
        origin = self.origins.origin(name)
        return bool(origin and origin.record.observed.project) and self.size(name) is None

    def change_in_project(self, key: str, record: Record) -> str | None:
        """Since a job was adopted."""
        if self.job and self.job.workflow != record.job.workflow:
            return "the workflow"
        return self._change_in_project(key)

    def _first_change_in_project(self, key: str) -> str | None:
        return project.first_change(self.origins, self.store.shared(key))


def _likeness(is_same: bool | None) -> Likeness:
    return Likeness.UNKNOWN if is_same is None else Likeness.SAME if is_same else Likeness.OTHER
