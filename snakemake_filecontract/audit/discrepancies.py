"""The findings of an audit: where what jobs did differs from what their rules say."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from snakemake_filecontract.audit.footprint import Footprint
from snakemake_filecontract.audit.patterns import Generaliser, literal
from snakemake_filecontract.findings import Finding, counted
from snakemake_filecontract.observation.places import with_parents

_ANY_JOB = "*"


@dataclass(frozen=True)
class Discrepancy:
    finding: Finding
    pattern: str
    """Its path, with the job's wildcards put back. Empty if no pattern fits every job."""
    line_to_add: str | None = None
    produced_by: str | None = None

    def to_json(self) -> dict[str, Any]:
        extras = {"line_to_add": self.line_to_add, "produced_by": self.produced_by}
        return self.finding.to_json() | extras


def discrepancies(footprints: Sequence[Footprint]) -> list[Discrepancy]:
    """One for each code, rule and path."""
    makers: dict[str, str] = {}
    touched: dict[str, list[tuple[Mapping[str, str], set[str]]]] = defaultdict(list)
    for job in footprints:
        declared = job.declared
        products = (path for file in (*declared.outputs, *declared.logs) for path in file.paths)
        makers.update(dict.fromkeys(products, declared.rule))
        for path in (path for path, deed in job.undeclared.items() if deed == "writes"):
            makers.setdefault(path, declared.rule)
        paths = (*job.hidden, *job.missing, *job.undeclared, *job.changed, *job.unread)
        # One that was not observed may well have touched what the others did.
        if paths or not job.unobserved:
            touched[declared.rule].append((declared.wildcards, set(map(job.shown, paths))))
    generalisers = {
        rule: Generaliser(touched[rule]) for rule in {j.declared.rule for j in footprints}
    }
    found = {
        (d.finding.rule or "", d.finding.code, d.finding.path): d
        for job in footprints
        if job.declared.is_audited
        for d in _Comparison(job, makers, generalisers[job.declared.rule]).discrepancies()
    }
    return [found[key] for key in sorted(found)]


@dataclass(frozen=True)
class _Comparison:
    job: Footprint
    makers: Mapping[str, str]
    generaliser: Generaliser

    def discrepancies(self) -> Iterator[Discrepancy]:
        job = self.job
        wanted = {
            p for p in job.missing if p in self.makers or (p in job.named and not job.finished)
        }
        yield from map(self._hidden, job.hidden | wanted)
        yield from map(self._undeclared, job.undeclared)
        yield from map(self._changed, job.changed)
        for path in job.blocked:
            expected = "a write that the view can take"
            found = "one to a place that it keeps read-only; the original is untouched"
            remedy = "Write inside the working folder, or leave the rule out with --omit-from."
            yield self._make("WRITE_BLOCKED", path, expected, found, remedy)
        for name in job.unread:
            remedy = f"Unless it orders jobs or stands for an index, remove it from {self._rule}."
            expected = "an input that is read"
            yield _informative(self._make("UNREAD_INPUT", name, expected, "never opened", remedy))
        remedy = f"Compare {self._rule} with what its program reads and writes yourself."
        if job.uses_io_uring:
            found = "the job uses io_uring, through which it can open files unseen"
            yield self._make("NOT_TRACEABLE", ".", "calls that strace shows", found, remedy)
        elif job.changes_root:
            expected = "paths that mean the same to the job as to the workflow"
            found = "the job changes its root folder; files mounted at other paths are not followed"
            yield _informative(self._make("NOT_TRACEABLE", ".", expected, found, remedy))
        yield from self._about_the_record()

    def _about_the_record(self) -> Iterator[Discrepancy]:
        """Each names a job by its first output, and is shown once for the rule."""
        job, rule = self.job, self.job.declared.rule
        if job.unobserved:
            about = job.declared.outputs[0].name, "a job that was observed"
            remedy = "It may have used more files than are reported. Try --trace."
            finding = Finding("NOT_TRACEABLE", *about, "\n".join(job.unobserved), remedy, rule=rule)
            yield _informative(Discrepancy(finding, _ANY_JOB))
        if job.edits:
            about = job.declared.outputs[0].name, "a record of the rule as it is now"
            remedy = "Run the workflow, and audit again. If the rule is gone, delete its outputs."
            finding = Finding("TRACE_INCOMPLETE", *about, "\n".join(job.edits), remedy, rule=rule)
            yield Discrepancy(finding, _ANY_JOB)

    @property
    def _rule(self) -> str:
        rule, place = self.job.declared.rule, self.job.declared.place
        return f"rule {rule} ({place})" if place else f"rule {rule}"

    def _pattern(self, path: str) -> str | None:
        return self.generaliser.pattern(self.job.shown(path), self.job.declared.wildcards)

    def _line(self, directive: str, path: str) -> str:
        pattern = self._pattern(path) or literal(self.job.shown(path))
        return f"{directive}: {json.dumps(pattern, ensure_ascii=False)}"

    def _make(self, code: str, path: str, *texts: str, line: str | None = None) -> Discrepancy:
        shown, (expected, found, remedy) = self.job.shown(path), texts
        found += "\nThat was before an edit to the workflow." if self.job.edits else ""
        finding = Finding(code, shown, expected, found, remedy, rule=self.job.declared.rule)
        return Discrepancy(finding, self._pattern(path) or "", line)

    def _hidden(self, path: str) -> Discrepancy:
        job, line = self.job, self._line("input", path)
        found = "the job links to it" if path in job.only_linked else "the job reads it"
        found = found if path in job.hidden else "the job looked for it in vain"
        found += ", by a path in `params`" if path in job.named else ""
        maker = next((self.makers[p] for p in with_parents(path) if p in self.makers), None)
        if maker:
            found += (
                f".\nIt is an output of rule {maker}: a race, unless other inputs order the two"
            )
        remedy = f"Add to {self._rule}:  {line}"
        if self._pattern(path) is None:
            remedy += "  for this job alone, from an input function; other jobs read other files."
        made = self._make("HIDDEN_INPUT", path, "a declared input", found, remedy, line=line)
        return replace(made, produced_by=maker)

    def _undeclared(self, path: str) -> Discrepancy:
        deed, line = self.job.undeclared[path], self._line("output", path)
        remedy = f"Add to {self._rule}:  {line}"
        if deed == "deletes":
            remedy = "Let the rule that makes it declare it as temp(), and take it as an input."
        elif any(f"{{{name}}}" not in line for name in self.job.declared.wildcards):
            remedy += "  once its name holds every wildcard, or gather such files in a directory()."
        expected, found = "a declared output or log", f"the job {deed} it"
        return self._make("UNDECLARED_OUTPUT", path, expected, found, remedy, line=line)

    def _changed(self, path: str) -> Discrepancy:
        copy = f"results/{os.path.basename(self._pattern(path) or literal(path))}"
        line, found = f"output: {json.dumps(copy)}", f"the job {self.job.changed[path]} it"
        remedy = f"In {self._rule}, leave it alone, or work on a copy such as  {line}"
        expected = "an input that is only read"
        return self._make("CHANGED_INPUT", path, expected, found, remedy, line=line)


def _informative(discrepancy: Discrepancy) -> Discrepancy:
    return replace(discrepancy, finding=replace(discrepancy.finding, severity="note"))


def condensed(found: Iterable[Discrepancy]) -> list[Finding]:
    """For a reader: one finding for all the files that one line would declare."""
    groups: dict[tuple[object, ...], list[Finding]] = defaultdict(list)
    for discrepancy in found:
        finding = discrepancy.finding
        groups[finding.rule, finding.code, discrepancy.pattern or finding.path].append(finding)
    return [
        replace(first, found=f"{first.found}\nand {counted(len(more), 'more file')} like it")
        if more
        else first
        for first, *more in groups.values()
    ]
