"""Snakemake's records of finished jobs, for commands that run outside a workflow."""

import json
import os
import sqlite3
import textwrap
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.lineage.redaction import without_url_secrets

# Each record is named after its output, in base64, cut into folders that start with @.
FOLDER = Path(".snakemake", "metadata")
# With --persistence-backend db, unless it is given a URL.
DATABASE = Path(".snakemake", "metadata.db")


def record_path(workdir: Path, output: str, folder: Path = FOLDER) -> Path:
    encoded = urlsafe_b64encode(os.fsencode(output)).decode()
    longest = os.pathconf(workdir / folder, "PC_NAME_MAX") - 1
    *folders, name = textwrap.wrap(encoded, longest, break_on_hyphens=False)
    return (workdir / folder).joinpath(*(f"@{part}" for part in folders), name)


def recorded_end(workdir: Path, output: str) -> float | None:
    """The modification time that the output had when its job last succeeded, if it is on file."""
    query = "SELECT endtime FROM snakemake_metadata WHERE target = ? AND endtime IS NOT NULL"
    times = [float(time) for (time,) in _rows(workdir, query, output)]
    with suppress(OSError, ValueError, KeyError, TypeError):
        times.append(float(json.loads(record_path(workdir, output).read_bytes())["endtime"]))
    return max(times, default=None)


def recorded_rules(workdir: Path) -> dict[str, str]:
    """The rule that last made each output, under either back end."""
    found = _rows(workdir, "SELECT endtime, target, rule FROM snakemake_metadata")
    for record in (workdir / FOLDER).rglob("*"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            encoded = "".join(record.relative_to(workdir / FOLDER).parts).replace("@", "")
            data, output = json.loads(record.read_bytes()), os.fsdecode(urlsafe_b64decode(encoded))
            found.append((data["endtime"], output, data["rule"]))
    found.sort(key=lambda row: row[0] or 0)
    return {output: rule for _, output, rule in found if rule}


def _rows(workdir: Path, query: str, *values: str) -> list[Any]:
    """Of every namespace: each is a place at which this project has been."""
    address = f"{(workdir / DATABASE).absolute().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True)) as database:
            return database.execute(query, values).fetchall()
    except (sqlite3.Error, ValueError):
        return []


def open_database(workdir: Path, url: str | None) -> Any:
    try:
        from snakemake.persistence.db import DbPersistence

        return DbPersistence(path=workdir / FOLDER.parent, db_url=url)
    except Exception as error:  # Each database's driver has errors of its own.
        found = without_url_secrets(str(error).partition("\n")[0])
        remedy = "Check the database, and use the Snakemake that ran the workflow."
        raise unreachable(without_url_secrets(url or str(DATABASE)), found, remedy) from None


def unreachable(path: str, found: str, remedy: str) -> Refusal:
    expected = "access to Snakemake's metadata, which must change with the outputs"
    return Refusal(Finding("METADATA_UNREACHABLE", path, expected, found, remedy))
