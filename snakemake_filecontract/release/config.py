"""The configuration of the includable module, and where its rules keep their files."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar

from snakemake_filecontract.discovery import policy
from snakemake_filecontract.discovery.policy import Policy
from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.reading.options import InvalidOption, under
from snakemake_filecontract.reading.settings_file import DEEPEST, SettingsFile, section
from snakemake_filecontract.snapshot import release
from snakemake_filecontract.snapshot.release import Release
from snakemake_filecontract.tables import options
from snakemake_filecontract.tables.figures import options as figure_options
from snakemake_filecontract.tables.figures.options import ReportOptions
from snakemake_filecontract.tables.options import Layers
from snakemake_filecontract.tables.parity import options as parity_options
from snakemake_filecontract.tables.parity.options import ParityOptions

Section = TypeVar("Section")

KEY = "filecontract"
_CODE = "CONFIG_INVALID"


_PATH = {"type": "string", "minLength": 1}
SCHEMA = section(
    {
        "artifacts": _PATH,
        "reports": _PATH,
        "discovery": section(policy.OPTIONS, "registry"),
        "publish": section(release.OPTIONS, "run_id", "version"),
        **options.SCHEMAS,
        **figure_options.SCHEMAS,
        "parity": parity_options.SCHEMA,
        "audit": section({"dir": _PATH}),
    }
)
_NEEDS = {
    "tables": ("discovery", "publish"),
    **dict.fromkeys(("projections", "derived", "csv", "figures", "report"), ("tables", "publish")),
}


@dataclass(frozen=True)
class Config:
    data: Mapping[str, Any]
    """As written: for digests, for provenance, and to hand to a job's process."""
    artifacts: Path
    reports: Path
    audit: Path
    policy: Policy | None
    release: Release | None
    layers: Layers
    page: ReportOptions
    parity: ParityOptions

    @classmethod
    def parse(cls, data: object, files: Iterable[str | Path] = ()) -> Self:
        """`files` are those that it may have come from, so that a mistake can name its line."""
        settings = SettingsFile(KEY, _CODE, _plain({} if data is None else data), {})
        try:
            return cls._from_settings(settings)
        except Refusal:
            return cls._from_settings(_with_lines(settings, files))

    @classmethod
    def read(cls, path: Path) -> Self:
        """From a workflow's configuration file, or from one that holds the module's alone."""
        settings = SettingsFile.read(path, _CODE)
        if (KEY,) in settings.lines:
            return cls.parse(settings.data[KEY], [path])
        return cls._from_settings(settings)

    @classmethod
    def _from_settings(cls, settings: SettingsFile) -> Self:
        settings.require(SCHEMA)
        data = settings.data
        mistakes: list[Finding] = []

        def build(parse: Callable[[Any], Section], *key: str) -> Section | None:
            """From the section under one key, or from all of them."""
            try:
                return parse(data[key[0]] if key else data) if data.keys() >= set(key) else None
            except InvalidOption as error:
                where = *key, *error.where
                mistakes.append(settings.mistake(where, error.expected, error.found, error.remedy))
                return None

        artifacts = Path(data.get("artifacts", "artifacts"))
        config = cls(
            data,
            artifacts,
            Path(data.get("reports", "reports")),
            Path(data.get("audit", {}).get("dir", artifacts / "audit/file-contracts")),
            build(Policy.from_options, "discovery"),
            build(Release.from_options, "publish"),
            build(Layers.parse) or Layers(),
            build(_report_options) or ReportOptions(),
            build(ParityOptions.parse, "parity") or ParityOptions(),
        )
        for key, others in _NEEDS.items():
            if data.get(key) and (lacking := [other for other in others if not data.get(other)]):
                expected = f"`{lacking[0]}`, which `{key}` needs"
                mistakes.append(settings.mistake((key,), expected, "none", "Add it."))
        for key in ("per_sample", "per_group", "exclude", "withdraw", "columns"):
            if (
                data.get("publish", {}).get(key) not in (None, [], {}, release.ALL)
                and "discovery" not in data
            ):
                expected, remedy = "`discovery`, which says what the samples are", "Add it."
                mistakes.append(settings.mistake(("publish", key), expected, "none", remedy))
        if mistakes:
            raise Refusal(*mistakes)
        return config

    @property
    def exclusions(self) -> Mapping[str, str]:
        return self.release.exclude if self.release else {}

    @property
    def manifest(self) -> Path:
        return self.artifacts / "discovery" / "manifest.json"

    @property
    def bindings(self) -> Path:
        return self.artifacts / "discovery" / "bindings.json"

    @property
    def publication(self) -> Path:
        """The file that names the snapshot which these settings gave."""
        return self.artifact("publish", "receipt.json")

    @property
    def workflow(self) -> Path:
        """What the main process knows of the jobs that lead to the publication."""
        return self.artifact("publish", "workflow.json")

    @property
    def tables_folder(self) -> Path:
        return self.artifact("canonical", "tables")

    @property
    def report(self) -> Path:
        assert self.release is not None
        return self.reports / self.release.run_id

    @property
    def parity_results(self) -> dict[str, Path]:
        folder = self.artifact("parity", "")
        return {name: parity_result(folder, name) for name in self.layers.compared}

    def artifact(self, step: str, name: str) -> Path:
        """A file that one step keeps about this run id."""
        assert self.release is not None
        return self.artifacts / step / self.release.run_id / name


def _report_options(sections: Mapping[str, Any]) -> ReportOptions:
    with under("report"):
        return ReportOptions.parse(sections.get("report", {}), sections.get("figures", {}))


def parity_result(folder: Path, projection: str) -> Path:
    return folder / f"{projection}.parity.json"


def _plain(value: Any, depth: int = 0) -> Any:
    """Python's paths and tuples, and YAML's dates, as JSON would have them."""
    if depth > DEEPEST:
        return None
    if isinstance(value, Mapping):
        return {key: _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1) for item in value]
    return str(value) if isinstance(value, PathLike | date | str) else value


def _with_lines(settings: SettingsFile, files: Iterable[str | Path]) -> SettingsFile:
    """Of the last file that has the module's key; a later file overrides an earlier one."""
    for file in reversed(list(files)):
        with suppress(Refusal):
            read = SettingsFile.read(Path(file), _CODE)
            if (KEY,) in read.lines:
                lines = {
                    where[1:]: line for where, line in read.lines.items() if where[:1] == (KEY,)
                }
                return replace(settings, source=str(file), lines=lines)
    return settings
