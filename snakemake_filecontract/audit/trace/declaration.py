"""What a job declared, as Snakemake saw it when the job began."""

from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class File:
    name: str
    """As the workflow spells it."""
    paths: list[str]
    """Absolute: as it is spelled, and with its links resolved."""
    blind_spot: str = ""
    """For an input: why a dry run would not notice a change, if so."""
    ensured: bool = False


@dataclass(frozen=True)
class Declaration:
    rule: str
    place: str
    """The Snakefile and line of the rule."""
    workdir: str
    shadow: str | None
    wildcards: dict[str, str]
    params: list[str]
    inputs: list[File]
    outputs: list[File]
    logs: list[File]
    code: list[str]
    """Files and folders of the workflow's and Snakemake's own code."""
    import_path: list[str]
    cached: dict[str, str]
    """The original of each copy that `workflow.source_path` has handed to the job."""
    tmp: list[str]
    placement: str | None
    """None without the plugin."""
    is_audited: bool
    """False for a rule that runs nothing, and for ours, which bind their sources by digest."""

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        files = {key: [File(**f) for f in data[key]] for key in ("inputs", "outputs", "logs")}
        return cls(**{**data, **files})
