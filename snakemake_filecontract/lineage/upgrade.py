"""Making what release 0.2 stored as private as the outputs that it is about."""

import os
from contextlib import suppress
from pathlib import Path

from snakemake_filecontract import durable, stored
from snakemake_filecontract.access import OPEN, Access
from snakemake_filecontract.lineage import kept
from snakemake_filecontract.lineage.record import FORMAT_VERSION
from snakemake_filecontract.lineage.store import HOME, Store

_DONE = HOME / "format"
_OWNER_ONLY = Access(others=False, group=False)


def prepare_store(workdir: Path) -> None:
    """Before a run, so that a new store is marked as such while it is still empty."""
    with suppress(OSError):
        durable.make_folders(workdir / HOME)
    upgrade(workdir)


def upgrade(workdir: Path) -> None:
    """Safe to interrupt and to repeat. It does nothing where it may not write."""
    if (workdir / _DONE).exists() or not os.access(workdir / HOME, os.W_OK):
        return
    store = Store(workdir)
    with suppress(OSError):
        _restrict_records(store)
        # Version 1 kept all in one folder, as PATH-CONTENT-SIZE.
        for place in (workdir / kept.FOLDER).glob("*-*"):
            key, _, name = place.name.partition("-")
            latest = store.read_by_key(key).latest
            is_known = latest and os.path.isdir(os.path.dirname(store.absolute(latest.path)))
            access = store.access(latest.path) if latest and is_known else _OWNER_ONLY
            kept.put(place, place.with_name(key) / name, access)
        # Nothing says which paths these copies of files made by hand came from.
        if (workdir / HOME / "replaced").is_dir():
            _OWNER_ONLY.restrict(workdir / HOME / "replaced")
        stored.write(workdir / _DONE, {"format_version": FORMAT_VERSION})


def _restrict_records(store: Store) -> None:
    for log in store.logs():
        if log.latest:
            access = store.access(log.latest.path)
            for record in filter(None, (store.record(version, log) for version in log.versions)):
                for output in record.outputs:
                    access &= store.access(output.path)
            if access != OPEN:
                store.restrict(log.latest.path, access)
