"""What releases 0.1 and 0.2 left: journals of versions 1 and 2, and placement evidence.

All of a pending job lay in a scratch folder beside each output. Recovery moves it to job folders.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

from snakemake_filecontract.findings import require_format
from snakemake_filecontract.lineage.store import HOME
from snakemake_filecontract.promotion.layout import HIDDEN, Layout

JOB_LIST = HOME / "jobs"
"""Pages of journal lines, one line for each job that was started."""
_RENAMED = {"lineage": "record", "is_anothers": "is_foreign"}


def with_todays_names(data: dict[str, Any]) -> dict[str, Any]:
    renamed = {_RENAMED.get(name, name): value for name, value in data.items()}
    if "entries" in renamed:
        renamed["entries"] = list(map(with_todays_names, renamed["entries"]))
    return renamed


def evidence(workdir: Path, rule_key: str, code_key: str) -> list[Any]:
    """As today's notes. Each lay in a file of its own."""
    notes: list[Any] = []
    with suppress(OSError):
        variants = os.listdir(workdir / HOME / "indifferent" / rule_key)
        notes += [("known", "", True), *(("indifferent", variant, True) for variant in variants)]
    with suppress(OSError, ValueError, TypeError):
        content = dict(json.loads((path := workdir / HOME / "in-place" / code_key).read_bytes()))
        require_format(content, 1, "placement evidence", path)
        notes.append(("cares", code_key, content.get("reason", "an earlier job cared")))
    return notes


class SiblingLayout(Layout):
    def __init__(self, workdir: Path, outputs: Iterable[str], found_in: Path) -> None:
        """The journal may lie elsewhere than its paths say, as after a move of the project."""
        super().__init__(workdir, outputs)
        actual = Path(os.path.realpath(found_in.parent))
        self.has_moved = str(actual) not in (os.path.realpath(s.parent) for s in self.scratches)
        if not self.has_moved:
            return

        def shared_end(folder: str) -> int:
            pairs = zip(reversed(Path(folder).parts), reversed(actual.parts), strict=False)
            return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))

        own = workdir / max(self.folders, key=lambda folder: (shared_end(folder), not folder))
        for folder in self.folders:
            place = actual / os.path.relpath(workdir / folder, own)
            self._places[folder] = Path(os.path.normpath(place))

    @cached_property
    def job_folders(self) -> tuple[Path, ...]:
        return tuple(self.scratches)

    @property
    def elsewhere(self) -> dict[str, str]:
        return {}

    def job_folder(self, folder: str) -> Path:
        return self.scratch(folder)

    def withdrawn(self, folder: str, attempt: str) -> Path:
        return self.stage(folder, attempt)

    def quarantine(self, folder: str, attempt: str, kind: str) -> Path:
        of_version_1 = self.scratch(folder) / f"{kind}-{attempt}"
        return (
            of_version_1
            if of_version_1.is_dir()
            else self.scratch(folder) / HIDDEN / of_version_1.name
        )
