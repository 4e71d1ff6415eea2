"""The life cycle of one attempt at a job: its states, and the events that lead between them.

It runs without Snakemake. The adapters in `host/` only say which event has happened, and the crash
matrix drives the same code.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.findings import Finding, Refusal, from_os_error, refuses
from snakemake_filecontract.lineage.record import JobRecord
from snakemake_filecontract.lineage.recording import Committed, Started
from snakemake_filecontract.promotion import by_hand, quarantine, recovery, search, submission
from snakemake_filecontract.promotion.job import Job, Run
from snakemake_filecontract.promotion.layout import Layout
from snakemake_filecontract.promotion.moves import has_content
from snakemake_filecontract.promotion.placement import Decision, Misplacement, Placer
from snakemake_filecontract.promotion.record import Placement, Record, State
from snakemake_filecontract.promotion.transaction import Transaction
from snakemake_filecontract.promotion.verdict import Verdict, check_outputs

_WAIT_FOR_EARLIER_ATTEMPT = 30


class Phase(Enum):
    NEW = auto()
    SUBMITTED = auto()
    """Another process is to run it, and goes through the phases below in its turn."""
    RUNNING = auto()
    CHECKING = auto()
    CHECKED = auto()
    """The candidates are valid and on disk."""
    PROMOTED = auto()
    """They are at the final paths, but can still be rolled back."""
    COMMITTED = auto()
    ROLLED_BACK = auto()


class Event(Enum):
    SUBMIT = auto()
    COLLECT = auto()
    START = auto()
    CHECK = auto()
    PASS = auto()
    RUN_AGAIN = auto()
    PROMOTE = auto()
    COMMIT = auto()
    FAIL = auto()


_ENDS = (Phase.COMMITTED, Phase.ROLLED_BACK)
TRANSITIONS = {
    (Phase.NEW, Event.SUBMIT): Phase.SUBMITTED,
    (Phase.SUBMITTED, Event.COLLECT): Phase.COMMITTED,
    (Phase.NEW, Event.START): Phase.RUNNING,
    (Phase.RUNNING, Event.CHECK): Phase.CHECKING,
    (Phase.CHECKING, Event.RUN_AGAIN): Phase.RUNNING,
    (Phase.CHECKING, Event.PASS): Phase.CHECKED,
    (Phase.CHECKED, Event.PROMOTE): Phase.PROMOTED,
    (Phase.PROMOTED, Event.COMMIT): Phase.COMMITTED,
    **{(phase, Event.FAIL): Phase.ROLLED_BACK for phase in Phase if phase not in _ENDS},
}


@dataclass(frozen=True)
class Stage:
    """Where a job that is about to run writes."""

    paths: dict[str, str]
    """What it is shown in place of each output; empty if it runs in place."""
    attempt: str
    is_mirrored: bool
    touches_final_paths: bool
    """A kill could leave something there that plain Snakemake must not trust."""
    warnings: Sequence[Finding] = ()


@dataclass(frozen=True)
class Ending:
    """How an attempt ended, for the user."""

    rule: str
    outputs: Sequence[str]
    state: State
    findings: Sequence[Finding] = ()
    kept: Sequence[str] = ()
    quarantined: Sequence[str] = ()
    is_settled: bool = True
    """False if the rollback has yet to happen."""
    lineage: Committed = field(default_factory=Committed)


class Attempt:
    """Events may come from several threads. After an event has raised, `fail` is due."""

    def __init__(self, run: Run, job: Job) -> None:
        self.run, self.job = run.as_seen_by(job), job
        self.layout = Layout(run.workdir, (output.path for output in job.outputs))
        self.phase = Phase.NEW
        self.lineage: JobRecord | None = None
        self._transaction: Transaction | None = None
        self._placer: Placer | None = None
        self._started: Started | None = None
        self.warnings: list[Finding] = []
        self._changed_inputs: list[str] = []
        self._losses: list[Finding] = []
        self._lock = threading.RLock()

    @property
    def transaction(self) -> Transaction:
        assert self._transaction is not None
        return self._transaction

    @contextmanager
    def _on(self, event: Event) -> Iterator[None]:
        with self._lock:
            if (self.phase, event) not in TRANSITIONS:
                name = self.phase.name.lower().replace("_", " ")
                raise InterruptedError(0, f"cannot {event.name.lower()} a job that is {name}")
            yield
            self.phase = TRANSITIONS[self.phase, event]

    def submit(self, is_detached: bool) -> None:
        with self._on(Event.SUBMIT):
            submission.submit(self.run, self.layout, self.job.rule, is_detached)

    def collect(self) -> Ending:
        """For a submitted job whose worker has committed it."""
        with self._on(Event.COLLECT):
            record = submission.collect(self.run, self.layout)
        state, findings = (record.state, record.findings) if record else (State.PROMOTED, ())
        compared = self.run.recorder.compared(self.layout.outputs if record else ())
        return Ending(self.job.rule, self.layout.outputs, state, findings, lineage=compared)

    def start(self, keep_quarantine: bool = False) -> Stage:
        run, job = self.run, self.job
        # Hashing inputs may take long, and until it is done the old outputs stay as they are.
        self._started = run.recorder.start(job.settings) if job.settings else None
        with self._on(Event.START):
            wait = max(run.options.latency_wait, _WAIT_FOR_EARLIER_ATTEMPT)
            transaction = self._transaction = Transaction.open(self.layout, job.rule, wait)
            earlier = transaction.record
            if run.options.is_main_process:
                transaction.record = replace(earlier, submission="local")
            if pending := run.scratches.pending_input(job.finished_inputs, self.layout, job.rule):
                raise Refusal(pending)
            warnings = list(by_hand.keep_changed_outputs(self.layout, earlier))
            resumes = earlier.keep_incomplete and any(output.is_updated for output in job.outputs)
            if transaction.journal.found and not resumes and not keep_quarantine:
                quarantine.drop(self.layout)  # Or a retry would need room for three copies.
            self._placer = Placer(run, job, job.recipe, self.layout) if job.recipe else None
            return self._begin(warnings, resume=earlier.attempt if resumes else "")

    def _begin(self, warnings: Sequence[Finding], resume: str = "") -> Stage:
        transaction, placer = self.transaction, self._placer
        decision = placer.decision if placer else Decision(Placement.STAGED, "no job ran")
        is_mirrored = decision.has_program and decision.placement is Placement.STAGED
        transaction.begin(
            decision.placement,
            decision.reason,
            placer.links if placer else (),
            mirrors=self.layout.mirrors() if is_mirrored else {},
            keep_incomplete=self.run.options.keep_incomplete,
            logs=self.job.settings.logs if self.job.settings else (),
            lineage=None if placer or not self.lineage else self.lineage.to_json(),
        )
        for name in (output.path for output in self.job.outputs if output.is_updated):
            is_resumed = resume and transaction.take_from_quarantine(resume, name)
            if not is_resumed and (previous := transaction.previous(name)):
                durable.make_folders(transaction.candidate(name).parent)
                durable.copy(previous, transaction.candidate(name))
        record = transaction.record
        self.run.ledger.add(record)
        has_old = any(entry.old for entry in record.entries)
        touches = has_old or not transaction.is_staged
        return Stage(transaction.staged_paths, record.attempt, is_mirrored, touches, warnings)

    def check(self) -> Stage | Sequence[Finding]:
        """The job has exited with 0. Gives its warnings, or a stage if it has to run again."""
        with self._on(Event.CHECK):
            transaction, placer = self.transaction, self._placer
            self._restore_deleted_scratch()
            misplaced = self._misplaced_files()
        if not (misplaced and misplaced.must_run_again):
            # Outside the lock, so that a rollback need not wait for a long check.
            find = placer.what_to_search_for(transaction.record.attempt) if placer else None
            decodes = bool(placer and placer.decision.has_program)
            verdict = check_outputs(self.run, self.job, transaction, find, decodes)
            if placer and transaction.is_staged:
                in_content = placer.misplaced_content(transaction, verdict.readers.values())
                misplaced = in_content or misplaced
        if misplaced and misplaced.must_run_again:
            return self._run_again(misplaced)
        self._record_lineage(verdict)
        if refuses(verdict.findings):
            raise Refusal(*verdict.findings)
        with self._on(Event.PASS):
            self._restore_paths_in_logs()
            transaction.seal()
            if placer and transaction.is_staged:
                placer.learn_staged(transaction)
            elif placer:
                placer.learn_in_place(verdict.readers.values())
            self.warnings = [*([misplaced.finding] if misplaced else []), *verdict.findings]
            self.warnings += self._losses
            self.warnings += [_input_changed(name, self.job) for name in self._changed_inputs[:5]]
        return self.warnings

    def _restore_deleted_scratch(self) -> None:
        if (lost := self.transaction.restore_deleted_scratch()) is None:
            return
        if self._placer:
            self._placer.learn_of_deleted_scratch()
        self._losses += [_previous_output_lost(name, self.job.rule) for name in lost[:5]]

    def _misplaced_files(self) -> Misplacement | None:
        transaction, placer = self.transaction, self._placer
        misplaced = None
        if placer and (direct := transaction.direct_writes()):
            is_adopted = transaction.adopt(direct)
            transaction.blame_the_job(() if is_adopted else direct)
            misplaced = placer.written_directly(direct[0].entry.path, not is_adopted)
        for output in self.job.outputs:
            if output.is_touched and not os.path.lexists(transaction.candidate(output.path)):
                _create(transaction.candidate(output.path), output.is_directory)
        if placer and transaction.is_staged:
            return placer.misplaced_files(transaction) or misplaced
        return misplaced

    def _run_again(self, misplaced: Misplacement) -> Stage:
        """The last resort, when the evidence for staging has proved wrong."""
        if self.job.is_piped:
            raise Refusal(replace(misplaced.finding, severity="error"))
        with self._on(Event.RUN_AGAIN):
            assert self._placer is not None
            self.transaction.roll_back(State.REFUSED)
            quarantine.drop(self.layout)
            self._placer.run_again_in_place()
            return self._begin([misplaced.finding])

    def _record_lineage(self, verdict: Verdict) -> None:
        if self._started:
            recorder, outputs = self.run.recorder, self.layout.outputs
            self._changed_inputs = recorder.changed_inputs(self._started)
            paths = {name: self.transaction.candidate(name) for name in outputs}
            self.lineage = recorder.finish(self._started, outputs, verdict.digests, paths=paths)

    def _restore_paths_in_logs(self) -> None:
        record = self.transaction.record
        if self.job.recipe and self.job.recipe.logs and self.transaction.is_staged:
            mirrors = sorted({*record.mirrors.values(), ""}, key=len, reverse=True)
            search.restore_paths_in_logs(
                (self.run.workdir / log for log in self.job.recipe.logs),
                [self.layout.infix(record.attempt, mirror) for mirror in mirrors],
            )

    def promote(self) -> None:
        with self._on(Event.PROMOTE):
            if not self.transaction.journal.is_ours():
                raise Refusal(_taken_over(self.layout.outputs[0], self.job.rule))
            self.transaction.promote()

    def commit(self, synced: set[Path]) -> Ending:
        """`synced` holds the folders that were synced since `promote`, and gains this job's."""
        with self._on(Event.COMMIT):
            state = State.OUTDATED if self._changed_inputs else State.PROMOTED
            lineage = self.lineage and self.lineage.to_json()
            transaction = self.transaction
            transaction.commit(synced, state=state, findings=tuple(self.warnings), lineage=lineage)
        committed = Committed()
        # The new outputs stand, whatever happens now. The next run clears what is left.
        with closing(transaction), suppress(OSError):
            if self.lineage:
                previous = recovery.previous_outputs(transaction.moves)
                committed = self.run.recorder.commit(self.lineage, previous)
            if transaction.record.submission == "watched" or state is State.OUTDATED:
                transaction.journal.empty_scratches()
            else:
                transaction.journal.delete()
        return Ending(self.job.rule, self.layout.outputs, state, lineage=committed)

    def fail(self, state: State, findings: Sequence[Finding] = ()) -> Ending | None:
        """Roll back whatever is open. None if nothing was."""
        return self._end(state, findings, lambda: self._roll_back(state, findings))

    def withdraw(self, findings: Sequence[Finding], is_rejected: bool) -> Ending | None:
        """For a submitted job. One that its worker has committed stands, unless `is_rejected`."""
        arguments = self.run, self.layout, self.job.rule, findings, is_rejected
        return self._end(State.FAILED, findings, lambda: submission.roll_back(*arguments))

    def _end(
        self, state: State, findings: Sequence[Finding], roll_back: Callable[[], Record | None]
    ) -> Ending | None:
        with self._lock:
            if self.phase in _ENDS:
                return None
            with self._on(Event.FAIL):
                try:
                    record = roll_back()
                except Refusal as refusal:
                    return self._unsettled(state, *findings, *refusal.findings)
                except OSError as error:
                    fault = from_os_error(error, self.layout.primary)
                    return self._unsettled(state, *findings, fault)
                finally:
                    self.run.scratches.look_again()
        return ending_of(self.layout, record) if record else None

    def _unsettled(self, state: State, *findings: Finding) -> Ending:
        return Ending(self.job.rule, self.layout.outputs, state, findings, is_settled=False)

    def _roll_back(self, state: State, findings: Sequence[Finding]) -> Record | None:
        if self._transaction is None:
            if findings:
                raise Refusal
            return None
        with closing(self._transaction) as transaction:
            if self.phase is Phase.RUNNING:
                self._restore_deleted_scratch()
            if not transaction.journal.is_ours():
                raise Refusal
            if transaction.record.state is State.RUNNING and self._placer:
                direct = [m for m in transaction.direct_writes() if not has_content(m.staged)]
                if direct:
                    transaction.blame_the_job(direct)
                    misplaced = self._placer.written_directly(direct[0].entry.path, False)
                    findings = findings or [misplaced.finding]
                self._restore_paths_in_logs()
            # With it, `filecontract accept` can still promote the candidates.
            if not self.lineage and state is State.FAILED:
                self._record_lineage(Verdict())
            lineage = self.lineage.to_json() if self.lineage else None
            transaction.record = replace(transaction.record, lineage=lineage)
            transaction.roll_back(state, [*findings, *self._losses])
            return transaction.record


def ending_of(layout: Layout, record: Record) -> Ending:
    """Of an attempt that was rolled back."""
    kept = [output for output in layout.outputs if os.path.lexists(layout.final(output))]
    quarantined = list(map(layout.relative, quarantine.quarantined(layout)))
    return Ending(record.rule, layout.outputs, record.state, record.findings, kept, quarantined)


def _create(path: Path, is_directory: bool) -> None:
    durable.make_folders(path if is_directory else path.parent)
    if not is_directory:
        durable.write(path, b"")


def _input_changed(name: str, job: Job) -> Finding:
    return Finding(
        "INPUT_CHANGED",
        name,
        expected="an input that stays as it is while its job runs",
        found=f"it changed, so {job.outputs[0].path} was promoted, but stays pending",
        remedy="Run again. If the job itself changes this file, declare it an update() output.",
        rule=job.rule,
        severity="warning",
    )


def _previous_output_lost(name: str, rule: str) -> Finding:
    return Finding(
        "PREVIOUS_OUTPUT_LOST",
        name,
        expected="that the previous output stays in its folder until the job has succeeded",
        found="that folder was deleted, moved or emptied while the job ran",
        remedy="If the rule does that, declare the folder as its output, with directory().",
        rule=rule,
        severity="warning",
    )


def _taken_over(output: str, rule: str) -> Finding:
    expected = "that no other process has touched the job's journal"
    found = "it was changed or deleted, as by a rollback after a minute without a heartbeat"
    return Finding("JOB_TAKEN_OVER", output, expected, found, "Run it again.", rule=rule)
