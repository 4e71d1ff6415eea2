"""Snakemake's own records of a guarded job: its marker of incomplete outputs, and its metadata.

A staged first build has nothing at its final paths to distrust. Its marker would only tell
the start time, which is kept in memory instead.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from snakemake_filecontract.host.seams import wrap

Original = Callable[..., Any]


class Markers:
    def __init__(self, workflow: Any) -> None:
        persistence = workflow.persistence
        self._workflow = workflow
        self._write = persistence.started
        self._deferred: set[Any] = set()
        self._without_metadata: set[Any] = set()
        self._start_times: dict[str, float] = {}
        wrap(persistence, "finished", self._finished)
        # Other releases, and the database backend, keep their markers as they are.
        self._can_defer = all(
            hasattr(persistence, name) for name in ("_get_recorded_starttime", "_incomplete_path")
        )
        wrap(persistence, "started", self._started)
        if self._can_defer:
            wrap(persistence, "_get_recorded_starttime", self._start_time)

    def defer(self, job: Any) -> bool:
        """Keep Snakemake from marking this job at submission. False if that cannot be done."""
        if self._can_defer:
            self._deferred.add(job)
            self._start_times |= dict.fromkeys(map(str, job.output), time.time())
        return self._can_defer

    def leave_to_another_process(self, job: Any) -> None:
        self._deferred.add(job)

    def write(self, job: Any) -> None:
        if job in self._deferred:
            self._write(job)

    def _started(self, started: Original, job: Any, *rest: Any, **options: Any) -> None:
        if job not in self._deferred:
            started(job, *rest, **options)

    def _start_time(self, recorded: Original, key: str) -> Any:
        return self._start_times.get(key) or recorded(key)

    @contextmanager
    def recording_no_metadata(self, job: Any) -> Iterator[None]:
        """A failed job's metadata would make the old output that we keep look current."""
        self._without_metadata.add(job)
        try:
            yield
        finally:
            self._without_metadata.discard(job)

    async def _finished(self, finished: Original, job: Any) -> None:
        if job not in self._without_metadata:
            await finished(job)
            return
        execution_settings = self._workflow.execution_settings
        keep_metadata, execution_settings.keep_metadata = execution_settings.keep_metadata, False
        try:
            await finished(job)
        finally:
            execution_settings.keep_metadata = keep_metadata
