"""The sheets that this project has had as a registry.

A release without a configuration must know them too, or it would disclose their digests and pass
a withdrawn row. They are noted among the records, without which it would name no input at all.
"""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from snakemake_filecontract.discovery.bindings import Bindings
from snakemake_filecontract.discovery.manifest import Manifest
from snakemake_filecontract.discovery.policy import IDS, Policy
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.reading import table
from snakemake_filecontract.reading.streams import sha256
from snakemake_filecontract.snapshot.samples import Samples

_NAME = "\0registries"


class NotedRegistry(NamedTuple):
    sheets: dict[str, str]
    """The digest of each, by its path. The registry comes first."""
    options: dict[str, Any]
    """Those of discovery that it takes to read the ids."""
    bindings: str
    manifest: str | None
    """Its digest. A staged job does not know its path."""


def remember(policy: Policy, bindings: Path, manifest: Path | None = None) -> None:
    store = Store(Path.cwd())
    options = {"id": policy.id, **{name: getattr(policy.dialect, name) for name in table.OPTIONS}}
    note = NotedRegistry(
        _digests([str(path) for path in policy.sheets]),
        {name: value for name, value in options.items() if value is not None},
        str(bindings),
        sha256(manifest) if manifest else None,
    )
    if str(policy.registry) in note.sheets and _noted()[-1:] != [note]:
        store.try_to_append(_NAME, ("note", note))


def latest() -> Samples:
    """What is left of the last discovery, wherever it kept its files."""
    if not (notes := _noted()):
        return Samples.none()
    note = notes[-1]
    registry, *joined = note.sheets
    policy = Policy.from_options({"registry": registry, "join": joined, **note.options})
    bindings = Path(note.bindings)
    if (path := bindings.with_name("manifest.json")).is_file():
        return Samples.read(path, bindings, policy)
    sheets = [{"path": name} for name in joined]
    manifest = Manifest({"path": registry}, {"id": policy.id or IDS[0]}, (), (), sheets)
    return Samples(manifest, policy, Bindings.load(bindings), ())


def added_to(samples: Samples) -> Samples:
    """With every sheet that has been noted, in each of its states."""
    notes = _noted()
    paths = list(dict.fromkeys([*samples.sheets, *(p for note in notes for p in note.sheets)]))
    now = _digests(paths)
    current, known = set(now.values()), set()
    for note in notes:
        digests = set(filter(None, [*note.sheets.values(), note.manifest]))
        known |= digests
        if note.sheets.items() <= now.items():
            current |= digests
    return replace(samples, sheets=paths, current=current, earlier=known - current)


def _noted() -> list[NotedRegistry]:
    return [NotedRegistry(*note) for note in Store(Path.cwd()).read(_NAME).notes]


def _digests(paths: list[str]) -> dict[str, str]:
    found = {}
    for path in filter(os.path.isfile, paths):
        with suppress(OSError):  # Discovery says why it cannot be read.
            found[path] = sha256(Path(path))
    return found
