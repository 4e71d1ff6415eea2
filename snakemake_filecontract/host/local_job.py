"""A job that this process runs, in a thread or a spawned Snakemake: it owns the transaction."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snakemake.io import is_flagged

from snakemake_filecontract import durable
from snakemake_filecontract.contract.entries import FILE_NAME
from snakemake_filecontract.findings import Finding, Refusal, from_os_error, refuses
from snakemake_filecontract.host import report, shadow
from snakemake_filecontract.host.guarded_job import GuardedJob, Postprocess
from snakemake_filecontract.host.recipes import recipe_of, rule_source
from snakemake_filecontract.host.verdict import judge_outputs
from snakemake_filecontract.promotion import leaks, misplacement, recovery
from snakemake_filecontract.promotion.journal import make_scratch
from snakemake_filecontract.promotion.placement import Decision, decide
from snakemake_filecontract.promotion.record import Placement, State
from snakemake_filecontract.promotion.transaction import Transaction

if TYPE_CHECKING:
    from snakemake_filecontract.host.guard import Guard

# Running a job again to get a path out of its output is only worth it while that is cheap.
_CHEAP_SECONDS = 60
_WAIT_FOR_EARLIER_ATTEMPT = 30
_WAIT_FOR_KILLED_WRITER = 10
_OUTPUT_ARGUMENT = 2


class _RunAgain(Exception):
    """Staging was the wrong placement."""


def show_paths(job: Any, arguments: Sequence[Any], staged: dict[str, str]) -> tuple[Any, ...]:
    """The arguments of Snakemake's `run_wrapper`, with staged paths for the outputs."""
    if job.shadow_dir:
        shadow.mirror_stage(job, staged.values())
    plain = arguments[_OUTPUT_ARGUMENT]
    shown = type(plain)(toclone=plain, custom_map=lambda path: staged.get(path, path))
    return (*arguments[:_OUTPUT_ARGUMENT], shown, *arguments[_OUTPUT_ARGUMENT + 1 :])


class LocalJob(GuardedJob):
    def __init__(self, guard: "Guard", job: Any, outputs: Sequence[Any]) -> None:
        super().__init__(guard, job, outputs)
        self._transaction: Transaction | None = None
        self._decision: Decision | None = None
        self._started = 0.0
        self._warnings: list[Finding] = []
        self._judged = self._ended = False
        # When a pipe's other end fails, the scheduler rolls back while our thread still runs.
        self._lock = threading.RLock()
        self._idle = threading.Event()
        self._idle.set()

    @property
    def in_group(self) -> bool:
        return self.job.dag.get_job_group(self.job) is not None

    @property
    def staged_attempt(self) -> str:
        transaction = self._transaction
        return transaction.record.attempt if transaction and transaction.is_staged else ""

    def mark_pending(self) -> None:
        # Our mark must come before Snakemake's, which alone would ask for --rerun-incomplete.
        wholly_guarded = len(self.outputs) == len(self.job.output) and not self.in_group
        if not (wholly_guarded and self.guard.is_head and self.guard.markers.hold(self.job)):
            with suppress(OSError):  # `begin` meets the same error, and reports it for this job.
                make_scratch(self.layout.primary)

    def prepare(self, job_args_and_prepare: Callable[[Any], Sequence[Any]]) -> tuple[Any, ...]:
        self._begin()
        return show_paths(self.job, job_args_and_prepare(self.job), self._staged_paths())

    def run(
        self,
        cached_or_run: Callable[..., None],
        run: Callable[..., None],
        arguments: Sequence[Any],
        job_args_and_prepare: Callable[[Any], Sequence[Any]] | None,
    ) -> None:
        """In a worker thread. `job_args_and_prepare` is None for a job that is spawned."""

        def run_and_judge(*arguments: Any) -> None:
            run(*arguments)
            self._judge()  # Before Snakemake puts the outputs in its cache.

        self._idle.clear()
        try:
            while not self._judged and not self._ended:
                if job_args_and_prepare is None:
                    self._begin()
                elif not self.in_group:
                    arguments = self.prepare(job_args_and_prepare)
                with suppress(_RunAgain):
                    cached_or_run(self.job, run_and_judge, *arguments)
                    self._judge()  # After a cache hit.
        finally:
            self._idle.set()

    def _begin(self) -> None:
        with self._lock, self.failing_the_job():
            if self._ended:
                raise InterruptedError(0, "another job of its group has failed")
            if self._transaction is None:
                wait = max(self.guard.latency_wait, _WAIT_FOR_EARLIER_ATTEMPT)
                self._transaction = Transaction.open(self.layout, self.rule, wait)
                if self.guard.is_head:
                    self._transaction.unsubmit()
                elif self._transaction.record.submission == "detached":
                    recovery.require_current(self.guard.workdir, self.job.input)
            self._decision = self._decision or self._decide()
            updated = [str(output) for output in self.outputs if is_flagged(output, "update")]
            self._transaction.begin(self._decision.placement, self._decision.reason, updated)
            record = self._transaction.record
            if not self._transaction.is_staged or any(entry.old for entry in record.entries):
                self.guard.markers.write(self.job)
            self.guard.ledger.note(record)
            self._started = time.monotonic()

    def _decide(self) -> Decision:
        modes = {self.guard.contract.terms(name, self.rule).mode for name in self.layout.outputs}
        mode = next((mode for mode in ("in_place", "staged", "auto") if mode in modes), None)
        return decide(
            recipe_of(self.job, self.layout.outputs, self.guard.workdir),
            mode or self.guard.mode,
            set_by=FILE_NAME if mode else "--storage-filecontract-mode",
            learned=self.guard.ledger.learned_reason(self.rule, rule_source(self.job)),
        )

    def _staged_paths(self) -> dict[str, str]:
        attempt = self.staged_attempt
        return {name: self.layout.staged(name, attempt) for name in self.layout.outputs if attempt}

    def _judge(self) -> None:
        with self._lock, self.failing_the_job():
            transaction = self._transaction
            if self._judged or self._ended or transaction is None:
                return
            if self.job.shadow_dir:
                staged = self._staged_paths()
                shadow.leave_shadow(self.job, (staged.get(o, o) for o in map(str, self.job.output)))
            if transaction.is_staged:
                self._mend_placement(transaction)
            for output in self.outputs:
                if is_flagged(output, "touch"):
                    _create_if_missing(transaction, output)
            findings = judge_outputs(
                self.job, self.outputs, transaction, self.guard.contract, self.guard.accept_shrink
            )
            if refuses(findings):
                raise Refusal(*findings)
            self._warn(findings)
            transaction.seal()
            self._judged = True

    def _mend_placement(self, transaction: Transaction) -> None:
        assert self._decision is not None
        cheap = time.monotonic() - self._started < _CHEAP_SECONDS
        noticed = misplacement.inspect(transaction, self._decision.automatic, cheap)
        if noticed is None:
            return
        if noticed.lesson:
            self.guard.ledger.learn_in_place(self.rule, rule_source(self.job), noticed.lesson)
        # The other end of a pipe cannot be run again.
        if noticed.spoils_result and self.in_group:
            raise Refusal(noticed.as_error())
        self._warn([noticed.finding])
        if noticed.run_again and not self.in_group:
            report.info(f"running the job of rule {self.rule} again, in place")
            transaction.roll_back(State.FAILED)
            self._decision = Decision(Placement.IN_PLACE, noticed.lesson)
            raise _RunAgain

    def _warn(self, findings: Sequence[Finding]) -> None:
        self._warnings += findings
        report.warn(findings)

    async def succeed(self, postprocess: Postprocess) -> None:
        self._judge()  # A service is terminated, so its thread never gets that far.
        transaction = self._transaction
        assert transaction is not None
        with self._lock, self.failing_the_job():
            transaction.promote()
        await postprocess()
        if transaction.is_staged:
            logs = (self.guard.workdir / str(log) for log in self.job.log)
            leaks.restore_paths_in_logs(logs, self.layout.infix(transaction.record.attempt))
        # Snakemake goes on at once to read a checkpoint's outputs, or to delete temporary ones.
        used_at_once = self.job.is_checkpoint or any(output.is_temp for output in self.outputs)
        if self.guard.is_head and not used_at_once:
            self.guard.finisher.add(self)
        else:
            with self.failing_the_job():
                self._finish(set())
        self.guard.succeeded(self.layout)

    def finish_or_roll_back(self, synced: set[Path]) -> Sequence[Finding]:
        try:
            self._finish(synced)
        except OSError as error:
            self.findings = [from_os_error(error, self.layout.outputs[0])]
            self.abandon()
        return self.findings

    def _finish(self, synced: set[Path]) -> None:
        with self._lock:
            transaction = self._transaction
            if transaction is None or self._ended:
                return
            transaction.commit(self._warnings, synced)
            self._ended = True
            try:
                transaction.clean_up()
            except OSError as error:  # The new outputs stand; the next run clears what is left.
                report.info(f"could not remove {self.layout.primary}: {error.strerror}")
            transaction.close()

    def abandon(self) -> None:
        if not self.staged_attempt:
            # A writer at the final path should be gone before the old output is back there.
            self._idle.wait(_WAIT_FOR_KILLED_WRITER)
        with self._lock:
            transaction, already_ended, self._ended = self._transaction, self._ended, True
            if already_ended:
                return
            if transaction is None:
                if self.findings:
                    self.guard.report.not_rolled_back(self.rule, self.findings)
                return
            try:
                if transaction.record.state is not State.PROMOTED:
                    self._roll_back(transaction)
            except OSError as error:
                findings = [*self.findings, from_os_error(error, self.layout.primary)]
                self.guard.report.not_rolled_back(self.rule, findings)
            finally:
                transaction.close()

    def _roll_back(self, transaction: Transaction) -> None:
        findings = list(self.findings)
        if transaction.record.state is State.RUNNING and (direct := transaction.direct_writes()):
            noticed = misplacement.written_directly(transaction, direct, adopted=False)
            self.guard.ledger.learn_in_place(self.rule, rule_source(self.job), noticed.lesson)
            findings = findings or [noticed.finding]
        refused = any(finding.code != "IO_ERROR" for finding in self.findings)
        transaction.roll_back(State.REFUSED if refused else State.FAILED, findings)
        self.guard.report.rolled_back(self.layout, transaction.record)


def _create_if_missing(transaction: Transaction, output: Any) -> None:
    path = transaction.candidate(str(output))
    if not os.path.lexists(path):
        durable.make_folders(path if output.is_directory else path.parent)
        if not output.is_directory:
            durable.write(path, b"")
