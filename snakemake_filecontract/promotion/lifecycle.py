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
from typing import Any

from snakemake_filecontract import durable
from snakemake_filecontract.findings import Finding, Refusal, from_os_error, refuses
from snakemake_filecontract.lineage.job import Job
from snakemake_filecontract.lineage.record import Record
from snakemake_filecontract.lineage.recording import NOT_OBSERVED, Started
from snakemake_filecontract.lineage.versions import Committed
from snakemake_filecontract.observation.log import start_log
from snakemake_filecontract.promotion import (
    exits,
    making_room,
    quarantine,
    recovery,
    room,
    search,
    submission,
)
from snakemake_filecontract.promotion.checking import Checked, check_outputs
from snakemake_filecontract.promotion.journal_line import JobState, JournalLine, Placement
from snakemake_filecontract.promotion.layout import Layout
from snakemake_filecontract.promotion.moves import has_content
from snakemake_filecontract.promotion.placement import Misplacement, Placer
from snakemake_filecontract.promotion.run import Run
from snakemake_filecontract.promotion.transaction import Transaction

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
    log: Path | None
    """Where what it reads and writes is to be logged."""
    warnings: Sequence[Finding] = ()


@dataclass(frozen=True)
class Ending:
    """How an attempt ended, for the user."""

    rule: str
    outputs: Sequence[str]
    state: JobState
    findings: Sequence[Finding] = ()
    previous: Sequence[str] = ()
    """The outputs whose previous version is still there."""
    quarantined: Sequence[str] = ()
    is_settled: bool = True
    """False if the rollback has yet to happen."""
    committed: Committed = field(default_factory=Committed)


class Attempt:
    """Events may come from several threads. After an event has raised, `fail` is due."""

    def __init__(self, run: Run, job: Job) -> None:
        self.run, self.job = run.as_seen_by(job), job
        self.layout = Layout(run.workdir, (output.path for output in job.guarded))
        self.phase = Phase.NEW
        self.record: Record | None = None
        self.warnings: list[Finding] = []
        self._transaction: Transaction | None = None
        self._placer: Placer | None = None
        self._started: Started | None = None
        self._by_hand: list[str] = []
        self._log: Path | None = None
        self._seen = NOT_OBSERVED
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
            self.run.homes.update(folder.parent for folder in self.layout.job_folders)
            if not is_detached:
                self._require_finished_inputs()
            submission.submit(self.run, self.layout, self.job.rule, is_detached)

    def collect(self) -> Ending:
        """For a submitted job whose worker has committed it."""
        with self._on(Event.COLLECT):
            line = submission.collect(self.run, self.layout)
        state, findings = (line.state, line.findings) if line else (JobState.PROMOTED, ())
        compared = self.run.versions.compared(list(self.layout.outputs if line else ()))
        return Ending(self.job.rule, self.layout.outputs, state, findings, committed=compared)

    def start(self) -> Stage:
        run, job = self.run, self.job
        self._started = run.recorder.start(job)
        with self._on(Event.START):
            transaction = self._open()
            earlier = transaction.line
            # Otherwise the main process has seen to that, and knows all journals already.
            if run.options.is_main_process or earlier.submission != "watched":
                self._require_finished_inputs()
            resumes = earlier.keep_incomplete and any(output.is_updated for output in job.outputs)
            if transaction.journal.found and not resumes:
                quarantine.drop(self.layout)  # Or a retry would need room for three copies.
            warnings = making_room.before_job(run, job, self.layout)
            self._placer = Placer(run, job, self.layout)
            return self._begin(warnings, resume=earlier.attempt if resumes else "")

    def start_without_job(self, record: Record | None, leaves_no_trace: bool) -> Transaction:
        """For files that filecontract itself supplies, as in `restore`. `record` is theirs."""
        with self._on(Event.START):
            transaction, self.record = self._open(), record
            before = transaction.line if transaction.journal.found else None
            facts: dict[str, Any] = {"record": record and record.to_json()}
            if leaves_no_trace:
                first = JournalLine.first(self.layout, self.job.rule, JobState.PROMOTED)
                facts["before"] = (before or first).to_json()
            # What a staged program wrote above its output's folder needs that place again.
            mirrors = before.mirrors if before else {}
            transaction.begin(
                Placement.STAGED, "no job ran", (), self._by_hand, mirrors=mirrors, **facts
            )
            return transaction

    def _open(self) -> Transaction:
        run = self.run
        wait = max(run.options.latency_wait, _WAIT_FOR_EARLIER_ATTEMPT)
        run.homes.update(folder.parent for folder in self.layout.job_folders)
        transaction = self._transaction = Transaction.open(self.layout, self.job.rule, wait)
        if run.options.is_main_process:
            transaction.line = replace(transaction.line, submission="local", run=run.options.run_id)
        self._by_hand = [*transaction.changed_since_rollback(), *self._not_as_snakemake_left()]
        return transaction

    def _not_as_snakemake_left(self) -> Iterator[str]:
        for output in self.job.guarded:
            with suppress(OSError):
                modified = durable.modified_ns(self.layout.final(output.path)) / 1e9
                is_vouched_for = abs(modified - (output.finished_at or 0)) < 1e-3
                if not is_vouched_for and self.run.store.has(self.run.store.name(output.path)):
                    yield output.path

    def _require_finished_inputs(self) -> None:
        awaited, rule = self.job.awaited, self.job.rule
        if pending := self.run.unfinished.pending_input(awaited, self.layout, rule):
            raise Refusal(pending)

    def _begin(self, warnings: Sequence[Finding], resume: str = "") -> Stage:
        transaction, placer, run = self.transaction, self._placer, self.run
        assert placer is not None
        decision = placer.decision
        is_mirrored = decision.has_program and decision.placement is Placement.STAGED
        transaction.begin(
            decision.placement,
            decision.reason,
            placer.links,
            self._by_hand,
            mirrors=self.layout.mirrors() if is_mirrored else {},
            keep_incomplete=run.options.keep_incomplete,
            logs=self.job.logs,
        )
        for name in (output.path for output in self.job.guarded if output.is_updated):
            is_resumed = resume and transaction.take_from_quarantine(resume, name)
            if not is_resumed and (previous := transaction.previous(name)):
                durable.make_folders(transaction.candidate(name).parent)
                durable.copy(previous, transaction.candidate(name))
        attempt, entries = transaction.line.attempt, transaction.line.entries
        self._log = run.logs and run.logs / f"{attempt}{self.layout.name}"
        if self._log:
            with suppress(OSError):  # Without its log, the job counts as unobserved.
                start_log(self._log)
        touches = any(entry.old for entry in entries) or not transaction.is_staged
        return Stage(transaction.staged_paths, attempt, is_mirrored, touches, self._log, warnings)

    def check(self) -> Stage | Sequence[Finding]:
        """The job has exited with 0. Gives its warnings, or a stage if it has to run again."""
        again, misplaced = self._after_exit(has_failed=False)
        if again:
            return again
        transaction, placer = self.transaction, self._placer
        # Outside the lock, so that a rollback need not wait for a long check.
        find = placer.what_to_search_for(transaction.line.attempt) if placer else None
        decodes = bool(placer and placer.decision.has_program)
        checked = check_outputs(self.run, self.job, transaction, find, decodes)
        if placer and transaction.is_staged:
            self._restore_paths_in_logs()
            in_content = placer.misplaced_content(transaction, checked.readers.values(), self._seen)
            if (misplaced := in_content or misplaced) and misplaced.must_run_again:
                return self._run_again_in_place(misplaced)
        self._make_record(checked)
        if refuses(checked.findings):
            raise Refusal(*checked.findings)
        with self._on(Event.PASS):
            transaction.seal()
            if placer and transaction.is_staged:
                placer.learn_staged(transaction)
            elif placer:
                placer.learn_in_place(checked.readers.values(), self._seen)
            self.warnings = [*([misplaced.finding] if misplaced else []), *checked.findings]
            self.warnings += [*self._losses, *exits.races(self.run, self.job, self._seen)]
            self.warnings += [_input_changed(name, self.job) for name in self._changed_inputs[:5]]
        return self.warnings

    def second_chance(self) -> Stage | None:
        """The job has failed. Gives a stage if the guard may be at fault, and can mend that."""
        return self._after_exit(has_failed=True)[0]

    def _after_exit(self, has_failed: bool) -> tuple[Stage | None, Misplacement | None]:
        with self._on(Event.CHECK):
            if not (placer := self._placer):
                return None, None
            self._take_observation()
            self._restore_deleted_folders()
            is_without_room = exits.ran_out_of_room(self.transaction, self._seen)
            misplaced = exits.misplaced(self.job, self.transaction, placer, self._seen, has_failed)
        if is_without_room:
            return self._run_again_with_room(has_failed), None
        if misplaced and misplaced.must_run_again and not (has_failed and self.job.is_piped):
            return self._run_again_in_place(misplaced), None
        return None, misplaced

    def _take_observation(self) -> None:
        if log := self._log:
            self._log, self._seen = None, exits.observation(log, self.job, self.transaction)

    def _restore_deleted_folders(self) -> None:
        if (lost := self.transaction.restore_deleted_folders()) is None:
            return
        if self._placer:
            self._placer.learn_of_deleted_folder()
        self._losses += [_previous_output_lost(name, self.job.rule) for name in lost[:5]]

    def _run_again_in_place(self, misplaced: Misplacement) -> Stage:
        """The last resort, when the evidence for staging has proved wrong."""
        if self.job.is_piped:
            raise Refusal(replace(misplaced.finding, severity="error"))
        with self._on(Event.RUN_AGAIN):
            assert self._placer is not None
            self.transaction.roll_back(JobState.REFUSED)
            quarantine.drop(self.layout)
            self._placer.run_again_in_place()
            return self._begin([misplaced.finding])

    def _run_again_with_room(self, has_failed: bool) -> Stage | None:
        """What it wrote may be cut anywhere, so it is never promoted."""
        with self._lock:
            transaction, layout = self.transaction, self.layout
            candidates = filter(os.path.lexists, map(transaction.candidate, layout.roots))
            written = sum(map(durable.size_of, candidates))
            previous = filter(None, map(transaction.previous, layout.roots))
            fault = room.ran_out(
                layout.outputs[0], self.job.rule, sum(map(durable.size_of, previous)), written
            )
            if not self.job.is_piped and making_room.is_possible(self.run, self.job, transaction):
                with self._on(Event.RUN_AGAIN):
                    transaction.roll_back(JobState.REFUSED)
                    quarantine.drop(layout)
                    return self._begin(making_room.after_job(self.run, self.job, layout, fault))
        if has_failed and fault.code == "NO_SPACE":
            return None  # The guard has no part in this.
        raise Refusal(fault)

    def _make_record(self, checked: Checked) -> None:
        if self._started:
            recorder, transaction = self.run.recorder, self.transaction
            self._changed_inputs = recorder.changed_inputs(self._started)
            paths = {name: transaction.candidate(name) for name in self.layout.outputs}
            paths |= transaction.new_indexes()
            record = recorder.finish(self._started, self._seen, checked.digests, paths)
            line = transaction.line
            self.record = record._replace(placement=line.placement, placement_reason=line.reason)

    def _restore_paths_in_logs(self) -> None:
        line = self.transaction.line
        if self.job.logs_and_benchmark and self.transaction.is_staged:
            mirrors = sorted({*line.mirrors.values(), ""}, key=len, reverse=True)
            search.restore_paths_in_logs(
                (self.run.workdir / log for log in self.job.logs_and_benchmark),
                [self.layout.infix(line.attempt, mirror) for mirror in mirrors],
            )

    def promote(self) -> None:
        with self._on(Event.PROMOTE):
            if not self.transaction.journal.is_ours():
                raise Refusal(_taken_over(self.layout.outputs[0], self.job.rule))
            self.transaction.promote()

    def commit(self, synced: set[Path]) -> Ending:
        """`synced` holds the folders that were synced since `promote`, and gains this job's."""
        with self._on(Event.COMMIT):
            state = JobState.OUTDATED if self._changed_inputs else JobState.PROMOTED
            record, transaction = self.record, self.transaction
            facts = {"findings": tuple(self.warnings), "record": record and record.to_json()}
            transaction.commit(synced, state=state, **facts)
        committed, line = Committed(), transaction.line
        # The new outputs stand, whatever happens now. The next run clears what is left.
        with closing(self), suppress(OSError):
            if record:
                previous = recovery.previous_outputs(transaction.moves)
                facts_of_run = line.run or None, line.access, bool(self._started)
                committed = self.run.versions.commit(record, previous, *facts_of_run)
            if line.submission == "watched" or state is JobState.OUTDATED:
                transaction.journal.empty()
            else:
                transaction.journal.delete()
        return Ending(self.job.rule, self.layout.outputs, state, committed=committed)

    def close(self) -> None:
        """All that the end of its process would do."""
        if self._transaction:
            self._transaction.close()
        if self._placer:
            self._placer.close()

    def fail(self, state: JobState, findings: Sequence[Finding] = ()) -> Ending | None:
        """Roll back whatever is open. None if nothing was."""
        return self._end(state, findings, lambda: self._roll_back(state, findings))

    def withdraw(self, findings: Sequence[Finding], is_rejected: bool) -> Ending | None:
        """For a submitted job. One that its worker has committed stands, unless `is_rejected`."""
        arguments = self.run, self.layout, self.job.rule, findings, is_rejected
        return self._end(JobState.FAILED, findings, lambda: submission.roll_back(*arguments))

    def _end(
        self,
        state: JobState,
        findings: Sequence[Finding],
        roll_back: Callable[[], JournalLine | None],
    ) -> Ending | None:
        with self._lock:
            if self.phase in _ENDS:
                return None
            with self._on(Event.FAIL):
                try:
                    line = roll_back()
                except Refusal as refusal:
                    return self._unsettled(state, *findings, *refusal.findings)
                except OSError as error:
                    fault = from_os_error(error, self.layout.primary)
                    return self._unsettled(state, *findings, fault)
                finally:
                    self.run.unfinished.look_again()
        return ending_of(self.layout, line) if line else None

    def _unsettled(self, state: JobState, *findings: Finding) -> Ending:
        return Ending(self.job.rule, self.layout.outputs, state, findings, is_settled=False)

    def _roll_back(self, state: JobState, findings: Sequence[Finding]) -> JournalLine | None:
        if self._transaction is None:
            if findings:
                raise Refusal
            return None
        with closing(self):
            transaction = self._transaction
            if self.phase is Phase.RUNNING:
                self._take_observation()
                self._restore_deleted_folders()
            if not transaction.journal.is_ours():
                raise Refusal
            if not self._started and not transaction.line.state.needs_undo:
                # A command has not got as far as its first line, so the job is as it was.
                if not transaction.journal.found:
                    transaction.journal.delete()
                return None
            if transaction.line.state is JobState.RUNNING and self._placer:
                direct = [m for m in transaction.direct_writes() if not has_content(m.staged)]
                if direct:
                    transaction.blame_the_job(direct)
                    misplaced = self._placer.written_directly(direct[0].entry.path, False)
                    findings = findings or [misplaced.finding]
                self._restore_paths_in_logs()
                # With it, `accept` can still promote the candidates, and a later run can tell
                # whether anything has changed.
                if not self.record and state is JobState.FAILED:
                    self._make_record(Checked())
            transaction.line = replace(
                transaction.line, record=self.record and self.record.to_json()
            )
            transaction.roll_back(state, [*findings, *self._losses])
            if transaction.line.state.is_current:  # It was no job, and the job is as it was.
                transaction.journal.delete()
            return transaction.line


def ending_of(layout: Layout, line: JournalLine) -> Ending:
    """Of an attempt that was rolled back."""
    previous = [output for output in layout.outputs if os.path.lexists(layout.final(output))]
    quarantined = list(map(layout.relative, quarantine.quarantined(layout)))
    return Ending(line.rule, layout.outputs, line.state, line.findings, previous, quarantined)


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
        expected="that the previous output is held until the job has succeeded",
        found="the hidden folder that held it was deleted or emptied while the job ran",
        remedy="Let neither the rule nor a clean-up delete `.filecontract-*` while jobs run.",
        rule=rule,
        severity="warning",
    )


def _taken_over(output: str, rule: str) -> Finding:
    expected = "that no other process has touched the job's journal"
    found = "it was changed or deleted, as by a rollback after a minute without a heartbeat"
    return Finding("JOB_TAKEN_OVER", output, expected, found, "Run it again.", rule=rule)
