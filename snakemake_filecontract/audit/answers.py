"""The questions that the report answers for each rule."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from snakemake_filecontract.audit.footprint import File, Footprint
from snakemake_filecontract.checks.defaults import FORMATS
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.findings import counted, listed
from snakemake_filecontract.observation.places import with_parents

_SHOWN = 4


@dataclass(frozen=True)
class Influence:
    """A file that can change a rule's output."""

    path: str
    declared: bool
    read: bool | None
    dry_run_notices: bool | None = None
    blind_spot: str | None = None


@dataclass(frozen=True)
class Exposure:
    """How an output reaches its final path."""

    path: str
    partial_data_possible: bool | None = None
    route: str | None = None
    same_filesystem: bool | None = None
    """Of scratch and final. None where there is no scratch."""
    validated_by: list[str] | None = None


@dataclass(frozen=True)
class Answers:
    """What records cannot tell is None."""

    rule: str
    jobs: int
    inputs: list[Influence]
    listed_folders: list[str]
    outputs: list[Exposure]

    @classmethod
    def of_trace(cls, jobs: Sequence[Footprint], contract: Contract) -> Self:
        inputs = (influence for job in jobs for influence in _influences(job))
        outputs = (_exposure(job, file, contract) for job in jobs for file in job.declared.outputs)
        return cls._of(jobs, inputs, outputs)

    @classmethod
    def of_records(cls, jobs: Sequence[Footprint]) -> Self:
        inputs = [Influence(file.name, True, None) for job in jobs for file in job.declared.inputs]
        inputs += (Influence(j.shown(p), False, True) for j in jobs for p in sorted(j.hidden))
        outputs = (Exposure(file.name) for job in jobs for file in job.declared.outputs)
        return cls._of(jobs, inputs, outputs)

    @classmethod
    def _of(
        cls, jobs: Sequence[Footprint], inputs: Iterable[Influence], outputs: Iterable[Exposure]
    ) -> Self:
        return cls(
            jobs[0].declared.rule,
            len(jobs),
            list({influence.path: influence for influence in inputs}.values()),
            sorted({job.shown(folder) for job in jobs for folder in job.listed}),
            list({exposure.path: exposure for exposure in outputs}.values()),
        )

    def lines(self) -> Iterator[str]:
        declared = [i for i in self.inputs if i.declared]
        scratch = {None: "there is no scratch", True: "yes", False: "no"}
        rows = {
            "can change its output": _few([i.path for i in self.inputs if i.read]),
            "of those, not declared": _few([i.path for i in self.inputs if not i.declared]),
            "undeclared folders listed": _few(self.listed_folders),
            "a dry run notices": _few([i.path for i in declared if i.dry_run_notices]),
            "a dry run misses": _few(
                [f"{i.path} ({i.blind_spot})" for i in self.inputs if i.blind_spot]
            ),
            "partial data at the final": _each(
                [f"{'yes' if o.partial_data_possible else 'no'}: {o.route}" for o in self.outputs]
            ),
            "scratch on its filesystem": _each([scratch[o.same_filesystem] for o in self.outputs]),
            "validated by": _each(
                [", ".join(o.validated_by or ()) or "nothing" for o in self.outputs]
            ),
        }
        yield f"rule {self.rule} ({counted(self.jobs, 'job')})"
        yield from (f"    {question:27}{answer}" for question, answer in rows.items())


def _few(names: Sequence[str]) -> str:
    return listed(names, _SHOWN) or "none"


def _each(answers: Sequence[str]) -> str:
    return "; ".join(dict.fromkeys(answers)) or "it has no output"


def _influences(job: Footprint) -> Iterator[Influence]:
    unread = set(job.unread)
    for file in job.declared.inputs:
        yield Influence(
            file.name, True, file.name not in unread, not file.blind_spot, file.blind_spot
        )
    for path in sorted(job.hidden):
        yield Influence(job.shown(path), False, True, False, "it is not declared")


def _exposure(job: Footprint, output: File, contract: Contract) -> Exposure:
    checks = ["ensure()"] if output.ensured else []
    if job.declared.placement:
        terms = contract.terms(output.name, job.declared.rule)
        formats = FORMATS.get(output.name.rpartition(".")[2].lower())
        checks = ["the check that it exists", *checks]
        checks += (
            [f"the default {formats[0].name} check"] if formats and terms.default_checks else []
        )
        checks += [name for name, _, _ in terms.checks]
    elif checks:
        checks = ["ensure(), but only at the final path"]
    if job.declared.placement == "staged":
        return Exposure(output.name, False, "the plugin stages it", True, checks)
    sources = job.scratch.get(output.name, set())
    if not sources:
        return Exposure(output.name, False, "the job wrote nothing there", None, checks)
    if None in sources:
        restored = ", and the plugin puts the old one back" if job.declared.placement else ""
        return Exposure(output.name, True, f"it is written in place{restored}", None, checks)
    same = all(_device(source or "") == _device(output.paths[0]) for source in sources)
    route = (
        "the job renames or links it into place" if same else "the job moves it, which is a copy"
    )
    return Exposure(output.name, not same, route, same, checks)


def _device(path: str) -> int:
    """The real one, outside the view."""
    folder = next(filter(os.path.exists, with_parents(os.path.dirname(path))), "/")
    return os.stat(folder).st_dev
