"""The verdict on a file, with all that is wrong upstream of it."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from snakemake_filecontract.lineage.assess import about_output, about_pending, assess
from snakemake_filecontract.lineage.job import Role
from snakemake_filecontract.lineage.present import Present
from snakemake_filecontract.lineage.record import Arrival, Record
from snakemake_filecontract.lineage.verdict import (
    CURRENT,
    OF_AN_OUTPUT,
    UNCERTAIN,
    Kind,
    Likeness,
    Reason,
    State,
    Verdict,
)


class Assessed(NamedTuple):
    """All that stays in memory of a job, of which there may be a hundred thousand."""

    verdict: Verdict
    reads: tuple[str, ...]
    outputs: tuple[str, ...]

    @classmethod
    def of(cls, record: Record, present: Present) -> "Assessed":
        reads = [read.path for read in record.inputs if read.role is Role.FILE]
        reads += [read.path for read in record.observed.reads if read.role is Role.DATA]
        outputs = tuple([made.path for made in record.outputs])
        return cls(assess(record, present), tuple(reads), outputs)


class Verdicts:
    """It remembers them, so use one for each question."""

    def __init__(self, present: Present) -> None:
        self.present, self.origins = present, present.origins
        self._assessed: dict[str, Assessed] = {}
        self._makers: dict[str, str | None] = {}
        self._with_upstream: dict[str, Verdict] = {}
        self._of_raw_input = functools.lru_cache(1024)(self._of_input)

    def add(self, record: Record) -> None:
        """Assess a job that is at hand."""
        if record.id not in self._assessed:
            self._assessed[record.id] = Assessed.of(record, self.present)

    def add_assessed(self, job: str, assessed: Assessed) -> None:
        """A job that is known to have made its first output last."""
        self._makers[assessed.outputs[0]], self._assessed[job] = job, assessed

    def _maker(self, name: str) -> str | None:
        if name not in self._makers:
            self._makers[name] = None
            origin = self.origins.origin(name)
            if origin and self.origins.output(origin.record, origin.version.path).is_declared:
                self._makers[name] = origin.record.id
                self.add(origin.record)
        return self._makers[name]

    def of_job(self, job: str) -> Verdict:
        """By the id of one that has been added."""
        # Without recursion, since a chain may be thousands of jobs long.
        waiting, entered = [job], set()
        while waiting:
            if (top := waiting[-1]) in self._with_upstream:
                waiting.pop()
            elif top not in entered:
                entered.add(top)
                makers = map(self._maker, self._assessed[top].reads)
                waiting += [maker for maker in makers if maker and maker not in entered]
            else:
                own, reads, _ = self._assessed[top]
                upstream = [reason for name in reads for reason in self._upstream(name)]
                found = Verdict.of((*own.reasons, *own.doubts, *upstream)) if upstream else own
                self._with_upstream[top] = found
        return self._with_upstream[job]

    def _upstream(self, name: str) -> Sequence[Reason]:
        if (maker := self._makers[name]) is None:
            return self._of_raw_input(name)
        of_maker = self._with_upstream.get(maker, CURRENT)
        if of_maker.state is State.CURRENT and name in self._assessed[maker].outputs:
            return ()
        return self._of_input(name, maker, of_maker)

    def _of_input(
        self, name: str, maker: str | None = None, of_maker: Verdict = CURRENT
    ) -> Sequence[Reason]:
        verdict = self._narrowed(name, maker, of_maker)
        if any(reason.kind is not Kind.DELETED for reason in verdict.reasons):
            return [Reason(Kind.UPSTREAM, name, f"its input {name} is not current")]
        return list({d.kind: d for d in verdict.doubts if d.kind in UNCERTAIN}.values())

    def of_file(self, name: str) -> Verdict:
        """Of a file and its job, whatever has become of the job's other outputs."""
        maker = self._maker(name)
        verdict = self._narrowed(name, maker, self.of_job(maker) if maker else CURRENT)
        is_unrecorded = not maker and not verdict.reasons and not self.origins.origin(name)
        return Verdict(State.UNRECORDED) if is_unrecorded else verdict

    def _narrowed(self, name: str, maker: str | None, of_job: Verdict) -> Verdict:
        outputs = self._assessed[maker].outputs if maker else ()
        found = [
            reason
            for reason in (*of_job.reasons, *of_job.doubts)
            if reason.subject == name
            or reason.subject not in outputs
            or (reason.kind is Kind.PENDING and name.startswith(f"{reason.subject}/"))
            or reason.kind not in (*OF_AN_OUTPUT, Kind.UNCOMPARED, Kind.DOUBT)
        ]
        if not maker:
            found += about_pending(name, self.present)
        if name not in outputs and (origin := self.origins.origin(name)):
            # A file in a folder output, or an index beside an output.
            is_same = self.origins.has_content(name, origin.content)
            likeness = {True: Likeness.SAME, False: Likeness.OTHER, None: Likeness.UNKNOWN}[is_same]
            if self.origins.content(name).size is None:
                likeness = Likeness.GONE
            elif origin.version.event is Arrival.EDITED:
                likeness = self.present.output(
                    self.origins.output(origin.record, origin.version.path), origin.record
                )
            is_temporary = self.origins.output(origin.record, origin.version.path).is_temporary
            found += about_output(name, likeness, is_temporary)
        return Verdict.of(found)

    def causes(self, name: str) -> list[Reason]:
        """Every first cause of a file's not being current, nearest first."""
        causes: dict[Reason, None] = {}
        waiting, seen = [name], {name}
        for path in waiting:
            for reason in self.of_file(path).reasons:
                is_deleted_input = reason.kind is Kind.DELETED and path != name
                if reason.kind is not Kind.UPSTREAM and not is_deleted_input:
                    causes[reason] = None
                if reason.kind in (Kind.UPSTREAM, Kind.INPUT) and reason.subject not in seen:
                    seen.add(reason.subject)
                    waiting.append(reason.subject)
        return list(causes)
