"""Lifting the lock that a killed Snakemake leaves, once its owner is known to be dead.

Snakemake's lock names no owner. So each run keeps a file that does, which is locked and has a
heartbeat, as a job's journal has.
"""

import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from snakemake_filecontract import durable
from snakemake_filecontract.findings import Finding, require_format
from snakemake_filecontract.host.metadata import open_database
from snakemake_filecontract.lineage.store import HOME
from snakemake_filecontract.promotion import liveness, recovery
from snakemake_filecontract.promotion.journal_line import JobState, Placement

FORMAT_VERSION = 1
_RUNS = HOME / "runs"
_LOCKS = Path(".snakemake", "locks")
_RUN_VARIABLE = "FILECONTRACT_RUN"
_UNLOCK = "If you know that it has ended, run: snakemake --unlock"


@contextmanager
def lock_with_owner(
    lock: Callable[[], AbstractContextManager[None]], persistence: Any, workdir: Path
) -> Iterator[None]:
    """Take Snakemake's lock, and record whose it is."""
    path = workdir / _RUNS / os.urandom(8).hex()
    with ExitStack() as stack:
        stack.callback(durable.remove, path)
        has_database = hasattr(persistence, "engine")
        others = set(persistence._read_locks()) if has_database else set()
        stack.enter_context(lock())
        database = _mark_rows(persistence, path.name, others) if has_database else None
        # Jobs inherit this, which gives away those that outlive a kill of Snakemake alone.
        os.environ[_RUN_VARIABLE] = path.name
        stack.callback(os.environ.pop, _RUN_VARIABLE, None)
        with suppress(OSError):  # Without the file, a kill needs `--unlock`.
            durable.make_folders(path.parent)
            descriptor = durable.open_for_append(path)
            stack.callback(os.close, descriptor)
            durable.try_lock(descriptor)
            files = getattr(persistence, "_lockfile", {}).values()
            run = {
                "format_version": FORMAT_VERSION,
                "host": os.uname().nodename,
                "owner": liveness.this_process(),
                "has_heartbeat": True,
                "is_locked": durable.is_locked(path),
                "locks": {os.path.relpath(f, workdir): _identity(Path(f)) for f in files},
                "database": database,
            }
            durable.append(descriptor, json.dumps(run).encode())
            liveness.HEART.add(descriptor)
            stack.callback(liveness.HEART.discard, descriptor)
        yield


@dataclass
class Lifted:
    dead_runs: list[str] = field(default_factory=list)
    left: list[Finding] = field(default_factory=list)
    """The locks that stay, each with the reason."""


def lift_locks_of_dead_runs(workdir: Path, persistence: Any = None) -> Lifted:
    lifted, owned, is_any_unread = Lifted(), set(), False
    for path in sorted((workdir / _RUNS).glob("[!.]*")):
        try:
            run, doubt = _read(path)
            locks = run["locks"].items()
            files = [workdir / name for name, was in locks if _identity(workdir / name) == was]
            database = run.get("database")
            if not doubt and database:
                doubt = _lift_rows(database, path.name, workdir, persistence)
            if not doubt:
                for file in (*files, path):
                    durable.remove(file)
                lifted.dead_runs.append(path.name)
            elif files or database:
                owned.update(files)
                lifted.left.append(_left(f"that of {run.get('owner', run['host'])}, {doubt}"))
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            is_any_unread = True
    if set((workdir / _LOCKS).glob("*.lock")) - owned:
        whose = "cannot be told" if is_any_unread else "was not recorded, as without the plugin"
        lifted.left.append(_left(f"one whose owner {whose}"))
    return lifted


def _mark_rows(persistence: Any, run: str, others: Collection[tuple[str, str]]) -> dict[str, Any]:
    """A database has a row for each locked file. One more stands for the run.

    Snakemake only ever deletes all rows of a folder. So while that one is there, the others are
    still this run's.
    """
    rows: dict[str, list[str]] = {}
    for kind, name in set(persistence._read_locks()).difference(others):
        rows.setdefault(kind, []).append(name)
    persistence._write_locks("input", [str(_RUNS / run)])
    # As text, a URL has its password masked.
    return {"url": str(persistence.engine.url), "namespace": persistence.namespace, "rows": rows}


def _lift_rows(database: dict[str, Any], run: str, workdir: Path, persistence: Any) -> str | None:
    """Unlock as `--unlock` does, if all rows are the dead run's. Otherwise say why not."""
    url = database["url"]
    if database["namespace"] != str(workdir / ".snakemake"):
        return None  # This folder is a copy, and they do not lock it.
    if not hasattr(persistence, "engine") or str(persistence.engine.url) != url:
        if not url.startswith("sqlite:///"):
            return f"which is dead; the next guarded run that uses {url} lifts it"
        if not (workdir / url.removeprefix("sqlite:///")).is_file():
            return None
        persistence = open_database(workdir, url)
    rows = set(persistence._read_locks())
    marks = {row for row in rows if row[1] == str(_RUNS / run)}
    own = {(kind, name) for kind, names in database["rows"].items() for name in names}
    if marks and rows - marks - own:
        return "which is dead, but another run holds locks in the same database"
    if marks:
        persistence.cleanup_locks()
    return None


def _read(path: Path) -> tuple[dict[str, Any], str | None]:
    """A run, and why it does not count as dead."""
    # An NFS client trusts its cache for `stat`, but asks the server at `open`.
    with open(path, "rb") as opened:
        run = json.loads(opened.read())
        require_format(run, FORMAT_VERSION, "run file", path)
        if not durable.try_lock(opened.fileno(), shared=True):
            return run, "which is running"
        if run["host"] == os.uname().nodename and run.get("is_locked", True):
            return run, None
        if not run.get("has_heartbeat"):
            return run, "which may be running on that host"
        silence = liveness.filesystem_time(path.parent) - os.fstat(opened.fileno()).st_mtime
    if silence >= liveness.HEARTBEAT_TIMEOUT:
        return run, None
    return run, (
        f"which may be running: its last heartbeat was {max(silence, 0):.0f} seconds ago, "
        f"and it counts as dead after {liveness.HEARTBEAT_TIMEOUT}"
    )


def _left(found: str) -> Finding:
    expected = "no lock of another Snakemake on this folder"
    remedy = f"Wait for that run, then try again. {_UNLOCK}"
    return Finding("LOCK_LEFT", ".snakemake", expected, found, remedy, severity="warning")


def survivors(runs: Collection[str], jobs: Iterable[recovery.Unfinished]) -> Iterator[Finding]:
    """Processes of dead runs. Only a job in place knows a path at which they could do harm."""
    interrupted = (j for j in jobs if j.state is JobState.INTERRUPTED)
    exposed = [j for j in interrupted if j.line.placement is Placement.IN_PLACE]
    if not runs or not exposed:
        return
    import psutil

    alive = [
        str(process.pid)
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get(_RUN_VARIABLE) in runs
    ]
    for job in exposed if alive else ():
        yield Finding(
            "PROCESS_SURVIVED",
            job.layout.outputs[0],
            expected="the processes of a killed run have ended with it",
            found="some are alive, and may yet write to this path",
            remedy=f"Stop them, with: kill {' '.join(alive)}",
            rule=job.line.rule,
            severity="warning",
        )


def _identity(path: Path) -> list[int] | None:
    """Snakemake reuses the names of its lock files."""
    try:
        with open(path, "rb") as opened:
            status = os.fstat(opened.fileno())
    except FileNotFoundError:
        return None
    return [status.st_mtime_ns, status.st_size]
