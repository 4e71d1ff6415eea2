"""Forced runs that did not finish: Snakemake forgets which jobs they had yet to make.

Each lists those outputs in a file, whose own time tells which have been made since.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from snakemake_filecontract import durable, stored
from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.lineage.store import HOME

FORMAT_VERSION = 1


class ForcedRuns:
    def __init__(self, workdir: Path) -> None:
        self._workdir = workdir
        self._folder = workdir / HOME / "forced"
        self._earlier = sorted(self._folder.glob("[0-9a-f]*"))
        self._listed: set[str] = set()

    def add(self, outputs: Iterable[str]) -> None:
        """Before this run makes them."""
        if new := [name for name in outputs if name not in self._listed]:
            self._listed.update(new)
            content = {"format_version": FORMAT_VERSION, "outputs": new}
            with suppress(OSError):
                stored.write(self._folder / os.urandom(8).hex(), content)

    def not_reached(self) -> set[str]:
        """The outputs that earlier runs were to make again, and that are still the old ones."""
        return {name for path in self._earlier for name in self._still_old(path)}

    def drop_finished(self) -> None:
        for path in self._folder.glob("[0-9a-f]*"):
            with suppress(OSError):
                if not self._still_old(path):
                    durable.remove(path)

    def _still_old(self, path: Path) -> list[str]:
        try:
            outputs = stored.read(path, "list of forced jobs", FORMAT_VERSION)["outputs"]
            began = path.stat().st_mtime_ns
        except Refusal as refusal:
            if refusal.findings[0].code == "FORMAT_TOO_NEW":
                raise
            return []
        except (OSError, KeyError):
            return []
        return [name for name in outputs if 0 < self._modified(name) < began]

    def _modified(self, name: str) -> int:
        try:
            return durable.modified_ns(self._workdir / name)
        except OSError:
            return 0
