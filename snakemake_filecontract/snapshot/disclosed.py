"""An account of all that a snapshot discloses, taken from what it stores."""

import getpass
import re
import socket
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from snakemake_filecontract import stored
from snakemake_filecontract.discovery.manifest import AcceptedRow, Manifest, Rejection
from snakemake_filecontract.findings import counted, listed
from snakemake_filecontract.snapshot.description import Description
from snakemake_filecontract.snapshot.lineage import Lineage

_SHOWN = 5
_HOME = re.compile(r"/(?:home|Users)/([\w.-]+)")
_URL_HOST = re.compile(r"://(?:[^/\s@]*@)?([\w.-]+)")


@dataclass(frozen=True)
class Disclosed:
    files: list[str]
    from_registry: list[str]
    """Those of the files that are a sheet, or behind which a job read one."""
    samples: list[str]
    exclusions: dict[str, str]
    columns: list[str]
    table_columns: list[str]
    """A table has all that its exports have, whether or not the configuration lists them."""
    config_keys: list[str]
    code: list[str]
    """Each rule's params and command, as they are published."""
    paths: list[str]
    """Of the files that are named, but are not published."""
    users: list[str]
    hosts: list[str]
    """Like `users`, those that can be recognised in a path, a command or a setting."""
    warnings: list[str]

    @classmethod
    def by(
        cls,
        description: Description,
        manifest: Manifest | None,
        files: Iterable[str],
        from_registry: list[str],
    ) -> Self:
        lineage, facts = description.lineage or Lineage(), description.provenance
        rows: list[AcceptedRow | Rejection] = []
        rows += (*manifest.accepted, *manifest.rejected) if manifest else ()
        sheets = [s["path"] for s in (manifest.registry, *manifest.joined)] if manifest else []
        paths = {file.path for file in lineage.every_file()}
        paths |= {job.script["path"] for job in lineage.jobs.values() if job.script}
        paths |= {source["path"] for source in description.sources}
        paths |= {s.location for row in (manifest.accepted if manifest else ()) for s in row.remote}
        paths |= {*sheets, *facts.get("references", ())}
        paths |= {facts["snakefile"]["path"]} if facts.get("snakefile") else set()
        tables = description.tables.get("canonical", {})
        text = (
            description.to_bytes() + stored.to_bytes(manifest.to_json() if manifest else {})
        ).decode()
        return cls(
            files := sorted(files),
            from_registry,
            sorted({*(row.sample for row in rows), *description.samples_in_wildcards} - {""}),
            description.exclusions,
            list(dict.fromkeys(name for row in rows for name in row.columns)),
            [f"{name}: {', '.join(table['columns'])}" for name, table in tables.items()],
            list(facts.get("config", ())),
            list(dict.fromkeys(_code(lineage))),
            sorted(paths.difference(files)),
            sorted({*_HOME.findall(text), *_own_user_in(text)}),
            sorted({*_URL_HOST.findall(text), *_own_host_in(text)}),
            [f"{warning.code} {warning.place}" for warning in description.warnings],
        )

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    def in_full(self) -> Iterator[str]:
        for label, items in {
            "Files": self.files,
            "Made from a known registry, so they may hold any of its cells": self.from_registry,
            "Sample ids": self.samples,
            "Left out, with the reason": [f"{s}: {why}" for s, why in self.exclusions.items()],
            "Columns of the registry": self.columns,
            "Columns of tables": self.table_columns,
            "Keys of the configuration": self.config_keys,
            "Params and commands": self.code,
            "Paths of other files": self.paths,
            "User names": self.users,
            "Host names": self.hosts,
            "Warnings": self.warnings,
        }.items():
            yield f"{label}:" if items else f"{label}: none"
            yield from (f"    {line}" for item in items for line in item.strip().splitlines())

    def in_short(self) -> Iterator[str]:
        counts = {"file": self.files, "sample id": self.samples, "other path": self.paths}
        yield f"It discloses {', '.join(counted(len(c), noun) for noun, c in counts.items())}."
        yield f"Columns of the registry: {listed(self.columns) or 'none'}"
        yield f"Keys of the configuration: {listed(self.config_keys) or 'none'}"
        for label, items in {
            "Made from the registry": self.from_registry,
            "Columns of tables": self.table_columns,
            "User names": self.users,
            "Host names": self.hosts,
        }.items():
            if items:
                yield f"{label}: {listed(items, _SHOWN)}"


def _code(lineage: Lineage) -> Iterator[str]:
    for job in lineage.jobs.values():
        yield from (f"{job.rule}: {name} = {text}" for name, text in job.param_texts.items())
        if job.command:
            yield f"{job.rule}: {job.command}"


def _own_user_in(text: str) -> Iterator[str]:
    with suppress(KeyError, OSError):  # In a container, a user may have no name.
        name = re.escape(user := getpass.getuser())
        if re.search(rf"[/~]{name}\b|\b{name}@", text):
            yield user


def _own_host_in(text: str) -> Iterator[str]:
    if re.search(rf"\b{re.escape(host := socket.gethostname())}\b", text):
        yield host
