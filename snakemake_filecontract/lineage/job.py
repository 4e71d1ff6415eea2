"""The one description of a job. `host/` makes it, promotion runs it, and its record holds it."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, Literal, NamedTuple

NOTHING: Mapping[str, Any] = {}


class Role(StrEnum):
    """What a file is to the job that reads it."""

    FILE = "file"
    """A declared input. So are the next four, whose bytes cannot be held against the job."""
    ANCIENT = "ancient"
    STORAGE = "storage"
    """Only a copy was seen."""
    STREAM = "stream"
    OWN = "own"
    """The job itself writes to it, or into it."""
    SCRIPT = "script"
    """That of its rule."""
    CODE = "code"
    """An undeclared script or module."""
    DATA = "data"
    """Any other undeclared file."""
    WORKFLOW = "workflow"
    """A Snakefile, or what one reads."""


class Input(NamedTuple):
    path: str
    role: Role = Role.FILE
    copy: str | None = None
    """Where the job reads it, if that is not `path`."""


class Output(NamedTuple):
    path: str
    is_directory: bool = False
    is_temporary: bool = False
    is_touched: bool = False
    is_updated: bool = False
    is_guarded: bool = True
    is_placeholder: bool = False
    """It only displaces what is at its path, and is not checked."""
    ensures_non_empty: bool = False
    checksum: tuple[str, str] | None = None
    """From `ensure()`: the algorithm, and the digest that it must give."""
    pattern: str = ""
    """As its rule spells it."""
    finished_at: float | None = None
    """The time that Snakemake's metadata has for the file that is there now."""


class Code(NamedTuple):
    """A job's text, from which placement tells how it reaches its outputs."""

    kind: Literal["shell", "bash script", "script", "template", "opaque"]
    source: str = ""
    """As it is written, which is the same for all jobs of the rule."""
    marked: str = ""
    """With `placeholder(i)` wherever it names the i-th output."""
    params: tuple[str, ...] = ()
    """The strings in them."""
    is_cached: bool = False
    is_service: bool = False
    has_shadow: bool = False


class Job(NamedTuple):
    rule: str
    outputs: tuple[Output, ...] = ()
    inputs: tuple[Input, ...] = ()
    logs: tuple[str, ...] = ()
    wildcards: Mapping[str, str] = NOTHING
    params: Mapping[str, Any] = NOTHING
    command: str | None = None
    written: Mapping[str, Any] | None = None
    """The `params`, `expressions` and `command` as the rule wrote them."""
    script: str | None = None
    """The path of a local script."""
    software: Mapping[str, Any] = NOTHING
    digests: Mapping[str, str] = NOTHING
    """Of all that decides its outputs, but for files. `changes.py` says what each means."""
    workflow: str | None = None
    """The digest of the Snakefiles and the configuration that it comes from."""
    metadata: Mapping[str, Any] = NOTHING
    """What Snakemake stores to compare later runs with. `restore` must put it back."""
    unknown: tuple[str, ...] = ()
    """What cannot be compared between two runs."""

    # The rest is needed only to run it. It may hold secrets, and is not recorded.
    code: Code | None = None
    """None where filecontract itself supplies the files. Those are always staged."""
    script_sha256: str = ""
    """Of the text that it runs, which Snakemake may have read long before."""
    benchmark: str | None = None
    variables: tuple[str, ...] = ()
    """Those of the environment that its text names."""
    conda_packages: tuple[str, ...] = ()
    container_image: str | None = None
    awaited: tuple[str, ...] = ()
    """The inputs whose own jobs must have finished."""
    is_piped: bool = False
    """It runs together with the other end of a pipe or a service, and cannot run again alone."""
    options: Mapping[str, Any] = NOTHING
    """Those of its `Options` that are not the run's."""

    @property
    def guarded(self) -> list[Output]:
        return [output for output in dict.fromkeys(self.outputs) if output.is_guarded]

    @property
    def logs_and_benchmark(self) -> tuple[str, ...]:
        return (*self.logs, self.benchmark) if self.benchmark else self.logs


def placeholder(index: int) -> str:
    return f"__OUTPUT{index}__"
