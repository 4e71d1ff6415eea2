"""Deciding whether a job is staged or runs in place, and learning from how it went.

Staging changes the path that a program is given. A job is staged only where there is a reason to
think that this changes nothing else: its code only writes to that path, or its program was seen to
be indifferent.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from snakemake_filecontract.checks.base import FILE_NAME, Candidate, contract_lines
from snakemake_filecontract.contract.entries import Contract, Terms
from snakemake_filecontract.contract.validation import validate
from snakemake_filecontract.findings import Finding
from snakemake_filecontract.lineage.job import Job
from snakemake_filecontract.observation.seen import Observation
from snakemake_filecontract.promotion import search
from snakemake_filecontract.promotion.journal_line import Placement
from snakemake_filecontract.promotion.layout import Layout, is_stray
from snakemake_filecontract.promotion.moves import has_content, written_beside
from snakemake_filecontract.promotion.neighbours import MOST_LINKS, Neighbours, Versions
from snakemake_filecontract.promotion.placeholders import inputs_of
from snakemake_filecontract.promotion.run import Run
from snakemake_filecontract.promotion.signs import obstacle, signs, signs_until_observed
from snakemake_filecontract.promotion.transaction import Transaction
from snakemake_filecontract.promotion.writers import only_writes

_MOST_WATCHED = 8


@dataclass(frozen=True)
class Decision:
    placement: Placement
    reason: str
    is_automatic: bool = True
    has_program: bool = False
    """The path reaches a program. It is observed in place, and shown its neighbours if staged."""


@dataclass(frozen=True)
class Misplacement:
    """What shows, after a staged job has run, that it should have run in place."""

    finding: Finding
    must_run_again: bool


class Placer:
    """Places one job, and records what that job shows of its rule."""

    def __init__(self, run: Run, job: Job, layout: Layout) -> None:
        self._run, self._rule, self._job, self._layout = run, job.rule, job, layout
        self._first = job.guarded[0]
        self._folders: dict[Path, int] = {}
        """Held open, so that another folder in the place of one has another inode."""
        self._before: Versions = {}
        self._working_folder_before: Versions = {}
        self.links: list[tuple[str, str]] = []
        self.decision = self._decide()
        if self.decision.has_program:
            self._look_around()

    def _neighbours(self) -> Neighbours:
        return Neighbours(self._layout, inputs_of(self._job), self._run.declared)

    def _decide(self) -> Decision:
        run, job = self._run, self._job
        modes = {run.contract.terms(name, self._rule).mode for name in self._layout.outputs}
        chosen = next((mode for mode in ("in_place", "staged", "auto") if mode in modes), None)
        set_by = f"set by {FILE_NAME if chosen else run.options.mode_set_by}"
        mode: str = chosen or run.options.mode
        if mode == Placement.IN_PLACE:
            return Decision(Placement.IN_PLACE, set_by, is_automatic=False)
        if reason := obstacle(job):
            return Decision(Placement.IN_PLACE, reason)
        has_program = not only_writes(job)
        if mode == Placement.STAGED:
            return Decision(Placement.STAGED, set_by, False, has_program)
        reason = run.evidence.reason_to_care(job)
        if reason := reason or next(signs(job, run.workdir, not has_program), None):
            return Decision(Placement.IN_PLACE, reason)
        reason = next(signs_until_observed(job, not has_program), None)
        if reason and not (run.evidence.is_indifferent(job) and run.evidence.was_observed(job)):
            return Decision(Placement.IN_PLACE, reason, has_program=run.options.observes)
        if not has_program:
            return Decision(Placement.STAGED, "it only writes to its outputs")
        if run.evidence.is_indifferent(job):
            reason = "an earlier job showed that its program does not care where it writes"
        elif self._previous_outputs_show_indifference():
            reason = "its previous outputs show that its program does not care where it writes"
        else:
            return Decision(Placement.IN_PLACE, "nothing is known of its program yet", True, True)
        return Decision(Placement.STAGED, reason, has_program=True)

    def _previous_outputs_show_indifference(self) -> bool:
        layout = self._layout
        finals = list(map(layout.final, layout.roots))
        if self._run.evidence.knows(self._job) or not all(map(os.path.exists, finals)):
            return False
        neighbours = self._neighbours()
        if neighbours.maybe_left_by_the_job(neighbours.undeclared()):
            return False
        find = search.for_own_path(layout, inputs_of(self._job))
        readers: list[search.Reader] = []

        def watch(file: Candidate) -> search.Reader | None:
            if readers and readers[-1].trace:
                return None
            readers.append(search.Reader(file.path, False, find, decodes=True))
            return readers[-1]

        for name, path in zip(layout.roots, finals, strict=True):
            validate(Candidate(path, name), Contract(), Terms(default_checks=False), watch)
        return any(map(has_content, finals)) and not self._trace_in_place(readers)

    def _look_around(self) -> None:
        if self.decision.placement is Placement.STAGED:
            self.links = list(self._neighbours().to_link())
            if len(self.links) > MOST_LINKS and self.decision.is_automatic:
                reason = "too many files lie beside its outputs to show them to it"
                self.decision, self.links = Decision(Placement.IN_PLACE, reason), []
        else:
            self._before = self._neighbours().undeclared()
            self._working_folder_before = self._neighbours().undeclared([""])
            for place in map(self._layout.place, self._layout.folders[:_MOST_WATCHED]):
                with suppress(OSError):
                    self._folders[place] = os.open(place, os.O_RDONLY)

    def close(self) -> None:
        while self._folders:
            os.close(self._folders.popitem()[1])

    def run_again_in_place(self) -> None:
        reason = self._run.evidence.reason_to_care(self._job)
        self.decision, self.links = Decision(Placement.IN_PLACE, reason or "staging failed"), []

    def what_to_search_for(self, attempt: str) -> search.Search | None:
        if self.decision.placement is Placement.STAGED:
            return search.for_scratch_path(self._layout, attempt, self.decision.has_program)
        if self.decision.has_program:
            return search.for_own_path(self._layout, inputs_of(self._job))
        return None

    def learn_in_place(self, readers: Iterable[search.Reader], seen: Observation) -> None:
        """After a job that ran in place has passed its checks."""
        if not self.decision.has_program:
            return
        reason = self._trace_in_place(readers) or self._replaced_folder() or self._side_effect(seen)
        if reason := reason or (self._unseen_effect() if seen.unknown else None):
            self._cares(reason)
        elif any(has_content(self._layout.final(name)) for name in self._layout.roots):
            self._run.evidence.saw_indifference(self._job, is_observed=not seen.unknown)

    def _replaced_folder(self) -> str | None:
        for place, descriptor in self._folders.items():
            with suppress(OSError):
                if os.path.samestat(os.fstat(descriptor), os.stat(place)):
                    continue
            return "it replaces its output's folder"
        return None

    def _side_effect(self, seen: Observation) -> str | None:
        relative = self._layout.relative
        for path in seen.beside:
            if path in seen.listed:
                return "it lists its output's folder"
            if path in seen.written:
                return f"{relative(Path(path))}, beside its output, changed while it ran"
        return self._trace_in(seen.written, search.for_own_path(self._layout, inputs=()))

    def _unseen_effect(self) -> str | None:
        """For a job that was not observed, from what has changed around it."""
        neighbours = self._neighbours()
        if changed := neighbours.undeclared().items() ^ self._before.items():
            return f"{min(changed)[0]}, beside its output, changed while it ran"
        # Programs leave logs and registers there that no rule declares.
        changed = neighbours.undeclared([""]).items() - self._working_folder_before.items()
        names = sorted(name for name, _ in changed)
        return self._trace_in(names, search.for_own_path(self._layout, inputs=()))

    def _trace_in(self, files: Iterable[str], find: search.Search) -> str | None:
        for path in (self._run.workdir / name for name in files):
            if trace := search.in_end_of(path, find):
                return f"{self._layout.relative(path)} changed while it ran, and holds {trace}"
        return None

    def _trace_in_place(self, readers: Iterable[search.Reader]) -> str | None:
        for reader in readers:
            if reader.trace:
                return f"its output {self._layout.relative(reader.path)} holds {reader.trace}"
            if not reader.is_searchable:
                return f"its output {self._layout.relative(reader.path)} could not be searched"
        for root in map(self._layout.final, self._layout.roots):
            for link in search.links_that_depend_on_their_place(root):
                return (
                    f"its output {self._layout.relative(link)} is a link that depends on its place"
                )
        return None

    def learn_staged(self, transaction: Transaction) -> None:
        """After a staged job has been sealed."""
        beside = transaction.line.entries[len(self._layout.roots) :]
        own_logs = set(map(self._layout.normal, self._job.logs_and_benchmark))
        changed = [
            entry.path for entry in beside if self._layout.normal(entry.path) not in own_logs
        ]
        if not self.decision.is_automatic:
            return
        if changed and self.decision.has_program:
            self._cares(f"{changed[0]}, beside its output, changed while it ran")
        else:
            self._run.evidence.saw_indifference(self._job)

    def learn_of_deleted_folder(self) -> None:
        if self.decision.is_automatic:
            self._cares("its output's folder was emptied while it ran")

    def written_directly(self, path: str, must_run_again: bool) -> Misplacement:
        return self._misplacement(
            "FINAL_WRITTEN_DIRECTLY",
            path,
            "a staged job writes only to the paths in {output}",
            "the final path changed while the job ran",
            must_run_again,
        )

    def reached_final_path(self, path: str) -> Misplacement:
        return self._misplacement(
            "FINAL_PATH_REACHED",
            self._layout.relative(Path(path)),
            "a staged job reaches its outputs only by the paths in {output}",
            "it also looked at the final path, or listed or removed its folder",
            must_run_again=self.decision.is_automatic,
        )

    def misplaced_files(self, transaction: Transaction) -> Misplacement | None:
        layout, line = self._layout, transaction.line
        if not self.decision.has_program:
            return None
        for folder in layout.folders:
            for stray in filter(is_stray, os.listdir(layout.scratch(folder))):
                expected, found = "files in the working folder", "one above it, by the staged path"
                return self._misplacement("WRITTEN_ABOVE_SCRATCH", stray, expected, found)
        beside = (path for f in layout.folders for _, path in written_beside(layout, line, f))
        for root in filter(os.path.lexists, (*(m.staged for m in transaction.moves), *beside)):
            for link in search.links_that_depend_on_their_place(root, layout.name):
                expected = "links that reach the same file from the final path"
                found = f"a link to {link.readlink()}"
                path = self._final_name(transaction, link)
                return self._misplacement("LINK_FROM_SCRATCH", path, expected, found)
        return None

    def misplaced_content(
        self, transaction: Transaction, readers: Iterable[search.Reader], seen: Observation
    ) -> Misplacement | None:
        find = search.for_scratch_path(self._layout, transaction.line.attempt, ways_out=False)
        if found := self._trace_in(seen.written, find):
            expected, is_automatic = "the same files as without staging", self.decision.is_automatic
            return self._misplacement(
                "SCRATCH_PATH_IN_OUTPUT", self._first.path, expected, found, is_automatic
            )
        for reader in readers:
            if reader.trace:
                return self._misplacement(
                    "SCRATCH_PATH_IN_OUTPUT",
                    self._final_name(transaction, reader.path),
                    "the same content as without staging",
                    f"it holds {reader.trace}",
                    must_run_again=self.decision.is_automatic,
                )
        return None

    def _final_name(self, transaction: Transaction, staged: Path) -> str:
        name, line = self._layout.relative(staged), transaction.line
        for mirror in (*line.mirrors.values(), ""):
            name = name.replace(self._layout.infix(line.attempt, mirror), "")
        return name

    def _misplacement(
        self, code: str, path: str, expected: str, found: str, must_run_again: bool = True
    ) -> Misplacement:
        setting = contract_lines(self._first.path, "mode: in_place", pattern=self._first.pattern)
        remedy = f"To run the job in place, {setting}"
        if self.decision.is_automatic:
            self._cares(f"{path}: {found}")
            remedy = f"The rule runs in place from now on. To make that permanent, {setting}"
        finding = Finding(code, path, expected, found, remedy, rule=self._rule, severity="warning")
        return Misplacement(finding, must_run_again)

    def _cares(self, reason: str) -> None:
        self._run.evidence.saw_care(self._job, reason)
