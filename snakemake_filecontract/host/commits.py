"""Committing promoted jobs in batches, off the scheduler's thread, with shared folder syncs.

Until its batch is done a job stays pending on disk and can be rolled back, so nothing that
depends on it may start before `wait`.
"""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence

from snakemake_filecontract.findings import Finding, Refusal, from_os_error
from snakemake_filecontract.host.seams import workflow_error

_BATCH_SECONDS = 0.1


class Commits:
    def __init__(self, commit: Callable[[Iterable[int]], Sequence[Finding]]) -> None:
        self._commit = commit
        self._waiting: dict[int, Sequence[str]] = {}
        self._uncommitted: set[str] = set()
        self._failures: list[Finding] = []
        self._error: Exception | None = None
        self._adding = threading.Lock()
        self._flushing = threading.Lock()

    def add(self, number: int, outputs: Sequence[str]) -> None:
        with self._adding:
            self._waiting[number] = outputs
            self._uncommitted.update(outputs)
            if len(self._waiting) == 1:
                timer = threading.Timer(_BATCH_SECONDS, self.flush)
                timer.daemon = True
                timer.start()

    def flush(self) -> None:
        with self._flushing:
            with self._adding:
                batch, self._waiting = self._waiting, {}
            if batch:
                self._commit_batch(batch)

    def _commit_batch(self, batch: Mapping[int, Sequence[str]]) -> None:
        outputs = [output for own in batch.values() for output in own]
        try:
            self._failures += self._commit(batch)
        except OSError as error:
            self._failures.append(from_os_error(error, outputs[0]))
        except Refusal as refusal:
            self._failures += refusal.findings
        except Exception as error:  # In the timer's thread, nobody would hear of it.
            self._error = error
        self._uncommitted.difference_update(outputs)

    def wait(self, inputs: Iterable[str] | None = None) -> None:
        """Commit the jobs that made these inputs, or all jobs. A failure stops the workflow."""
        if inputs is None or not self._uncommitted.isdisjoint(inputs):
            self.flush()
        if error := self._error:
            self._error = None
            raise error
        if self._failures:
            failures, self._failures = self._failures, []
            raise workflow_error(*dict.fromkeys(failures))
