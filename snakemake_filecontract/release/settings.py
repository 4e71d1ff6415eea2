"""Whether the outputs that a run leaves as they are were made with the settings that it has.

Only the run's main process knows those. It leaves the answer for the job that publishes.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake_filecontract.findings import Finding, listed
from snakemake_filecontract.lineage.methods import Change, Methods, differences
from snakemake_filecontract.lineage.record import JobRecord, JobSettings, Method, Role
from snakemake_filecontract.lineage.tracing import Tracer

_SHOWN = 10
# What Snakemake makes of a param whose function reads a file that is gone.
_UNDETERMINED = "<TBD>"


@dataclass(frozen=True)
class KeptJob:
    """A job that this run does not make again."""

    rule: str
    outputs: Sequence[str]
    changed: Sequence[str]
    """Which of its params, code and inputs differ from Snakemake's own metadata."""
    settings: JobSettings | None = None
    """None if they cannot be worked out any more."""
    of_resources: Sequence[str] = ()
    """The params that are computed from threads or resources."""


def findings(jobs: Iterable[KeptJob], config: Mapping[str, Any]) -> Iterator[Finding]:
    """One for all the jobs of a rule that differ in the same way."""
    tracer = Tracer(Path.cwd())
    methods = Methods(tracer.digests)
    found: dict[tuple[str, str, bool], list[str]] = {}
    for job in (job for job in jobs if job.outputs):
        origin = tracer.origin(tracer.store.name(job.outputs[0]))
        if origin and job.settings:
            method = methods.of(job.settings)
            changes = [*_of_method(origin.job.method, method, job, config)]
            changes += _of_inputs(origin.job, job.settings, tracer)
        else:
            changes = [(f"other {what}, by Snakemake's metadata", True) for what in job.changed]
        for text, is_certain in changes:
            found.setdefault((job.rule, text, is_certain), []).append(job.outputs[0])
    for (rule, text, is_certain), outputs in found.items():
        more = f"\nthat also concerns {listed(outputs[1:], _SHOWN)}" if outputs[1:] else ""
        remedy = f"Make it again with `-R {rule}`, or return to the settings that it was made with."
        if is_certain:
            expected = "a result of today's settings"
            yield Finding("STALE_RESULT", outputs[0], expected, text + more, remedy, rule=rule)
        else:
            expected, remedy = "the settings that it was made with", f"If that matters: {remedy}"
            about = outputs[0], expected, text + more, remedy
            yield Finding("NOT_CHECKED", *about, rule=rule, severity="warning")


def _of_method(
    old: Method, new: Method, job: KeptJob, config: Mapping[str, Any]
) -> Iterator[tuple[str, bool]]:
    """Each difference, and whether it is certain to be one of what the job was told to do."""
    for change in differences(old, new):
        if not _is_harmless(change, old, new, job):
            text = change.text if "->" in change.text else f"{change.text} has changed"
            # A script that names a section of the configuration may read only a part of it.
            value = config.get(change.name.removeprefix("config[").removesuffix("]"), {})
            is_partly_read = change.kind == "config" and isinstance(value, Mapping)
            yield text, not is_partly_read and change.kind != "environment"


def _is_harmless(change: Change, old: Method, new: Method, job: KeptJob) -> bool:
    if change.kind == "setting":
        return _is_same_but_moved(old.command or "", new.command or "")
    if change.kind == "environment":  # Publishing need not be given --sdm, as the jobs were.
        return not new.software.keys() - {"wrapper"}
    if change.kind not in ("param", "derived_param"):
        return False
    before, after = (repr(method.params.get(change.name)) for method in (old, new))
    if change.kind == "derived_param":
        has_copies = job.settings and any(declared.copy for declared in job.settings.inputs)
        if has_copies or change.name in job.of_resources or _UNDETERMINED in after:
            return True
    return before != after and _is_same_but_moved(before, after)


def _is_same_but_moved(old: str, new: str) -> bool:
    """Whether `old` is `new` with another working folder, as in a copy of the project."""
    first, *others = map(re.escape, new.split(os.getcwd()))
    pattern = first + ("(?P<folder>/.+?)" + "(?P=folder)".join(others) if others else "")
    return re.fullmatch(pattern, old, re.DOTALL) is not None


def _of_inputs(
    record: JobRecord, settings: JobSettings, tracer: Tracer
) -> Iterator[tuple[str, bool]]:
    name_of = tracer.store.name
    now = {name_of(read.path) for read in settings.inputs if read.role is not Role.STORAGE}
    then = {read.path for read in record.inputs if read.role is not Role.STORAGE}
    added, removed = sorted(now - then), sorted(then - now)
    if added and len(added) == len(removed):  # Perhaps the same bytes, at other paths.
        before = [read for read in record.inputs if read.path in removed]
        digests = {tracer.digests.resolve(read.path, read.content) for read in before}
        if digests == {tracer.digests.content(name).sha256 for name in added}:
            return
    if added:
        yield f"it was made without the input {listed(added, _SHOWN)}", True
    if removed:
        yield f"it was made with the input {listed(removed, _SHOWN)}, which it has no more", True
