"""What was seen of one job. Paths are absolute, normalised, and free of shadow and stage."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Opened(NamedTuple):
    path: str
    """As the job spelled it; for cached bytecode, its source."""
    signature: str
    """Of the file, with links followed, when the job first opened it."""
    target: str | None
    """Where it led, if a link was on the way."""
    is_code: bool


class Program(NamedTuple):
    path: str
    signature: str
    name: str | None
    """The bare name, if the job found it through `Observation.search_path`."""


class Package(NamedTuple):
    language: str
    """`python` or `r`; `library` or `file` for a single file of a software folder."""
    name: str
    version: str
    """Empty if it states none."""
    witness: str
    """A file or folder whose signature changes, or which vanishes, in an upgrade."""


@dataclass(frozen=True)
class Observation:
    reads: tuple[Opened, ...] = ()
    """Without what it made itself, its declared inputs and the rule's own script."""
    written: tuple[str, ...] = ()
    """Undeclared files that it changed, deleted, or made and left."""
    appended: tuple[str, ...] = ()
    """Those of `written` that it only added to, as to a shared log."""
    listed: tuple[str, ...] = ()
    searched: tuple[str, ...] = ()
    """Folders outside software that Python listed only to find modules."""
    missing: tuple[str, ...] = ()
    """In the project, and looked for in vain."""
    probed: tuple[str, ...] = ()
    """In the project, undeclared, found and never opened."""
    programs: tuple[Program, ...] = ()
    packages: tuple[Package, ...] = ()
    search_path: str | None = None
    variables: tuple[str, ...] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    """The digest of each `config/KEY/...`, `function/NAME` and `variable/NAME` that it used."""
    possible_settings: Mapping[str, str] = field(default_factory=dict)
    """Those that it may have used. A change only prevents a skip."""
    final_paths: tuple[str, ...] = ()
    """Outputs that a staged job reached otherwise than by the path that it was shown."""
    beside: tuple[str, ...] = ()
    """What else it left, deleted, listed or looked for in vain in its outputs' folders."""
    ran_out_of_space: bool = False
    unknown: tuple[str, ...] = ()
    """Why all this may be incomplete, in sentences."""


@dataclass(frozen=True)
class Expected:
    """What a job declared. Paths are absolute, or relative to `workdir`."""

    workdir: str
    inputs: tuple[str, ...] = ()
    outputs: Mapping[str, str] = field(default_factory=dict)
    """For each final path, the one that the job was shown."""
    logs: tuple[str, ...] = ()
    """With its benchmark."""
    script: str | None = None
    params: tuple[str, ...] = ()
    """The strings in them. A file that one names is data, even in a software folder."""


def signature_of(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


def are_comparable(recorded: str, current: str | None) -> bool:
    """Of two digests of a setting. Those of functions hold only for one release of Python."""
    if current is None:
        return False
    releases = {digest.rpartition(":")[0] for digest in (recorded, current)}
    return len(releases - {""}) < 2
