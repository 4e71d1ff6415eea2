"""Why a file differs between two snapshots, as far as their lineages tell."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from snakemake_filecontract.findings import listed
from snakemake_filecontract.snapshot.lineage import Lineage, LineageFile, LineageJob, LineageState

MOST = 20
_NO_CAUSE = (
    "rule {} gave other bytes from the same recorded inputs, params and command: it reads "
    "something that is not named here, its `run` block changed, or it is not deterministic"
)
_NOT_TOLD = (
    "rule {} gave other bytes from the same recorded inputs: a value in its params or command "
    "that is not published may differ, its `run` block changed, or it is not deterministic"
)


class Reasons:
    def __init__(self, first: Lineage | None, second: Lineage | None) -> None:
        self._first, self._second = first or Lineage(), second or Lineage()
        self._known: dict[tuple[str | None, str | None], list[str]] = {}

    def of(self, name: str) -> list[str]:
        """The first causes, however far upstream, and at most MOST of them."""
        old, new = self._first.files.get(name), self._second.files.get(name)
        if old is None or new is None:
            return ["a snapshot has no lineage for it"]
        if not (old.job and new.job):
            return [_without_job(old, new)]
        if (key := (old.job, new.job)) not in self._known or LineageState.EDITED in (
            old.state,
            new.state,
        ):
            causes = list(dict.fromkeys(self._causes(old, new)))
            more = [f"and {len(causes) - MOST:,} more"] if len(causes) > MOST else []
            self._known[key] = causes[:MOST] + more
        return self._known[key]

    def _causes(self, old: LineageFile, new: LineageFile) -> Iterator[str]:
        waiting, seen = [(old, new)], set()
        for old, new in waiting:
            if LineageState.EDITED in (old.state, new.state):
                yield f"{new.path} was edited by hand"
            elif not (old.job and new.job):
                yield _without_job(old, new)
            elif (old.job, new.job) not in seen:
                seen.add((old.job, new.job))
                before, after = self._first.jobs[old.job], self._second.jobs[new.job]
                inputs = {read.path: read for read in before.all_inputs}
                changed = [
                    (inputs[read.path], read)
                    for read in after.all_inputs
                    if read.path in inputs and _may_differ(inputs[read.path], read)
                ]
                waiting += changed
                yield from (own := [*_differences(before, after), *self._programs(before, after)])
                if not (own or changed):
                    yield self._last_cause(before, after)

    def _programs(self, old: LineageJob, new: LineageJob) -> Iterator[str]:
        before, after = self._first.programs_of(old), self._second.programs_of(new)
        names = {program.partition(" ")[0] for program in {*before} ^ {*after}}
        if names and old.is_observed and new.is_observed:
            yield f"rule {new.rule}: other software: {listed(sorted(names))}"

    def _last_cause(self, old: LineageJob, new: LineageJob) -> str:
        kinds = {self._first.is_filled_in, self._second.is_filled_in}
        if len(kinds) == 1 and old.command != new.command:
            return f"rule {new.rule}: command"
        return (_NO_CAUSE if kinds == {True} else _NOT_TOLD).format(new.rule)


def _may_differ(old: LineageFile, new: LineageFile) -> bool:
    """A pipe has no digest, so its job is compared instead."""
    return old.sha256 != new.sha256 or (new.sha256 is None and old.job != new.job)


def _without_job(old: LineageFile, new: LineageFile) -> str:
    if old.state is new.state is LineageState.SOURCE:
        return f"source {new.path} changed"
    where = "the first" if new.job else "the second" if old.job else "both"
    return f"{new.path} changed, and is unrecorded in {where}"


def _differences(old: LineageJob, new: LineageJob) -> Iterator[str]:
    if old.rule != new.rule:
        yield f"rule {old.rule} -> {new.rule}"
    # A value and an expression cannot be compared.
    uneven = old.expressions.keys() ^ new.expressions.keys()
    uneven &= old.param_texts.keys() & new.param_texts.keys()
    params = ({**job.params, **job.expressions} for job in (old, new))
    first, second = ({n: v for n, v in one.items() if n not in uneven} for one in params)
    for what, before, after in (
        ("param", first, second),
        ("", old.software, new.software),
    ):
        for name in {**before, **after}:
            if before.get(name) != after.get(name):
                label = f"{what} {name}".strip()
                yield f"rule {new.rule}: {label} {_shown(before, name)} -> {_shown(after, name)}"
    if old.script != new.script:
        yield f"rule {new.rule}: script {(new.script or old.script or {}).get('path')} changed"
    are_observed = old.is_observed and new.is_observed
    before_, after_ = (
        dict.fromkeys(read.path for read in (job.all_inputs if are_observed else job.inputs))
        for job in (old, new)
    )
    yield from (f"rule {new.rule}: input {p} was removed" for p in before_ if p not in after_)
    yield from (f"rule {new.rule}: input {p} was added" for p in after_ if p not in before_)


def _shown(values: Mapping[str, Any], name: str) -> str:
    text = json.dumps(values[name], ensure_ascii=False) if name in values else "(none)"
    return text if len(text) <= 60 else f"{text[:60]}..."
