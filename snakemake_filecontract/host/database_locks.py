"""Snakemake's locks under `--persistence-backend db`: one row for each file, with no owner."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from snakemake_filecontract.host.seams import wrap

_DELETE = (
    "DELETE FROM snakemake_locks "
    "WHERE namespace = :namespace AND lock_type = :kind AND file_path = :path"
)


@contextmanager
def recording(persistence: Any, run: str) -> Iterator[dict[str, Any]]:
    """Yields the rows that are written meanwhile, with one more that stands for the run.

    Snakemake only ever deletes all rows of a folder. So while that one is there, the others are
    still this run's.
    """
    database: dict[str, Any] = {}
    if not hasattr(persistence, "engine"):
        yield database
        return

    def write_locks(original: Callable[..., None], kind: str, paths: Iterable[str]) -> None:
        # As text, a URL has its password masked.
        database.update(url=str(persistence.engine.url), namespace=persistence.namespace)
        database.setdefault("rows", {})[kind] = written = list(paths)
        original(kind, [*written, _row_of(run)])

    undo = wrap(persistence, "_write_locks", write_locks)
    try:
        yield database
    finally:
        undo()


def lift(database: dict[str, Any], run: str, workdir: Path, persistence: Any) -> str | None:
    """Delete a dead run's rows, or say why not."""
    from sqlalchemy import create_engine, make_url, text
    from sqlalchemy.exc import SQLAlchemyError

    if database["namespace"] != str(workdir / ".snakemake"):
        return None  # This folder is a copy, and they do not lock it.
    try:
        engine = getattr(persistence, "engine", None)
        if engine is None or str(engine.url) != database["url"]:
            url = make_url(database["url"])
            if url.get_backend_name() != "sqlite":
                return f"which is dead; the next guarded run that uses {url} lifts it"
            if not Path(url.database or "").is_file():
                return None
            engine = create_engine(url)
        with engine.begin() as connection:
            for kind, paths in database["rows"].items():
                row = {"namespace": database["namespace"], "kind": kind}
                found = connection.execute(text(_DELETE), row | {"path": _row_of(run)}).rowcount
                if found and paths:
                    connection.execute(text(_DELETE), [row | {"path": path} for path in paths])
    except SQLAlchemyError as error:
        return f"which is dead, but the database says: {str(error).splitlines()[0]}"
    return None


def _row_of(run: str) -> str:
    return f".snakemake/filecontract/runs/{run}"
