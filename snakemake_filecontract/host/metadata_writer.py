"""Changing Snakemake's metadata from outside a workflow, as `restore` and `accept` must."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from snakemake_filecontract import durable
from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.host import locks
from snakemake_filecontract.host.metadata import (
    DATABASE,
    FOLDER,
    open_database,
    record_path,
    recorded_end,
    unreachable,
)
from snakemake_filecontract.promotion.layout import folders_of, normal

_MARKERS = FOLDER.with_name("incomplete")
URL_FLAG = "--persistence-backend-db-url"


class MetadataWriter:
    """Writes to each back end that the project has, since the next run may use either."""

    def __init__(self, workdir: Path, url: str | None = None) -> None:
        self._workdir, self._url = workdir, url
        has_database = url or (workdir / DATABASE).exists()
        self._backend = open_database(workdir, url) if has_database else None
        self._has_files = not has_database or (workdir / FOLDER).is_dir()

    def require_access(self, outputs: Iterable[str], needs_url: bool) -> None:
        outputs = list(outputs)
        if needs_url and not self._url:
            found = f"its job ran with {URL_FLAG}"
            raise unreachable(outputs[0], found, f"Give this command the same {URL_FLAG}.")
        locks.lift_locks_of_dead_runs(self._workdir)
        locked = {name for _, name in self._backend._read_locks()} if self._backend else set()
        for path in (self._workdir / FOLDER).with_name("locks").glob("*.lock"):
            with suppress(FileNotFoundError):
                locked.update(path.read_text(errors="surrogateescape").splitlines())
        names = {normal(name, self._workdir) for name in locked}
        # A job may read a file in a folder, or the folder around a file.
        around = {folder for name in names for folder in folders_of(name)}
        for output in outputs:
            name = normal(output, self._workdir)
            if name not in around and names.isdisjoint((name, *folders_of(name))):
                continue
            expected, found = "that no workflow is using it", "Snakemake's lock on it"
            remedy = "Wait for that run to end. If it has died, run: snakemake --unlock"
            raise Refusal(Finding("WORKFLOW_RUNNING", output, expected, found, remedy))

    def recorded_end(self, output: str) -> float | None:
        return recorded_end(self._workdir, output) or self.read(output).get("endtime")

    def read(self, output: str) -> Mapping[str, Any]:
        found = []
        if self._backend and (record := self._backend._read_record(output)):
            found.append(dict(record.items()))
        with suppress(OSError, ValueError, TypeError):
            found.append(dict(json.loads(record_path(self._workdir, output).read_bytes())))
        return max(found, key=lambda fields: fields.get("endtime") or 0, default={})

    def write(self, output: str, fields: Mapping[str, Any]) -> None:
        if self._backend:
            from snakemake.persistence import MetadataRecord

            self._backend._write_record(output, MetadataRecord(**fields))
        if self._has_files:
            # Without the second, Snakemake takes the first for that of an old release.
            durable.make_folders(self._workdir / FOLDER)
            durable.make_folders(self._workdir / _MARKERS)
            durable.replace(record_path(self._workdir, output), json.dumps(fields).encode())

    def mark_complete(self, output: str) -> None:
        if self._backend:
            self._backend._unmark_incomplete(output)
        if (self._workdir / _MARKERS).is_dir():
            durable.remove(record_path(self._workdir, output, _MARKERS))
