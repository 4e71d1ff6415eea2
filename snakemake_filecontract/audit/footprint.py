"""What a job declared, and the data that it really touched: by a trace, or by its record."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from snakemake_filecontract.observation.places import with_parents


@dataclass(frozen=True)
class File:
    name: str
    """As the workflow spells it."""
    paths: list[str]
    """Absolute: as it is spelled, and with its links resolved."""
    blind_spot: str = ""
    """For an input: why a dry run would not notice a change, if so."""
    ensured: bool = False


class Files:
    def __init__(self, files: Iterable[File]) -> None:
        self._names: dict[str, set[str]] = {}
        for file in files:
            for path in file.paths:
                self._names.setdefault(path, set()).add(file.name)

    def holding(self, *paths: str) -> set[str]:
        """The names of those that are one of these paths, or a folder above one."""
        places = (place for path in paths for place in with_parents(path))
        return {name for place in places for name in self._names.get(place, ())}


@dataclass(frozen=True)
class Declaration:
    rule: str
    workdir: str
    wildcards: dict[str, str]
    params: list[str]
    inputs: list[File]
    outputs: list[File]
    logs: list[File]
    placement: str | None
    """None without the plugin."""
    is_audited: bool
    """False for a rule that runs nothing, and for ours, which bind their sources by digest."""

    # Only a trace knows, and needs, the rest.
    place: str | None = None
    """The Snakefile and line of the rule."""
    shadow: str | None = None
    code: list[str] = field(default_factory=list)
    """Files and folders of the workflow's and Snakemake's own code."""
    import_path: list[str] = field(default_factory=list)
    cached: dict[str, str] = field(default_factory=dict)
    """The original of each copy that `workflow.source_path` has handed to the job."""
    tmp: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        files = {key: [File(**f) for f in data[key]] for key in ("inputs", "outputs", "logs")}
        return cls(**{**data, **files})


@dataclass
class Footprint:
    """Paths are absolute, and where the file would lie without staging or a shadow folder."""

    declared: Declaration
    finished: bool
    hidden: set[str] = field(default_factory=set)
    only_linked: set[str] = field(default_factory=set)
    missing: set[str] = field(default_factory=set)
    """Undeclared, looked for, and not there."""
    named: set[str] = field(default_factory=set)
    """The paths that its `params` may stand for."""
    undeclared: dict[str, str] = field(default_factory=dict)
    changed: dict[str, str] = field(default_factory=dict)
    """Inputs. Here and in `undeclared`, each path has what the job did to it."""
    unread: list[str] = field(default_factory=list)
    listed: set[str] = field(default_factory=set)
    blocked: set[str] = field(default_factory=set)
    scratch: dict[str, set[str | None]] = field(default_factory=dict)
    """For each output, what was moved there; None for a write at the path itself."""
    uses_io_uring: bool = False
    changes_root: bool = False
    unobserved: list[str] = field(default_factory=list)
    """Why its record may not hold all that it did."""
    edits: list[str] = field(default_factory=list)
    """Why its record may be of other code or settings than today's."""

    def shown(self, path: str) -> str:
        return path.removeprefix(f"{self.declared.workdir}/")
