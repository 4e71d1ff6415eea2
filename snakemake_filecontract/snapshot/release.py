"""The options of a publication."""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Final, Literal, Self

from snakemake_filecontract import names
from snakemake_filecontract.findings import quote
from snakemake_filecontract.patterns import wildcards_in
from snakemake_filecontract.reading.options import InvalidOption, as_list
from snakemake_filecontract.reading.settings_file import section

_TEXT = {"description": "text that is not blank", "type": "string", "pattern": r"\S"}
_PATHS = {"type": ["array", "string", "null"], "items": _TEXT}
_REASONS = {
    "type": ["object", "null"],
    "propertyNames": {"type": "string"},
    "additionalProperties": _TEXT | {"description": "the reason for leaving it out"},
}
_CHOICE = {"type": ["array", "string"], "items": _TEXT}
_ORCID = {"description": "a URL such as https://orcid.org/0000-0002-1825-0097", "type": "string"}
_ORCID |= {"pattern": r"^https://orcid\.org/(\d{4}-){3}\d{3}[\dX]$"}
_AUTHOR = section({"name": _TEXT, "orcid": _ORCID}, "name") | _TEXT | {"type": ["string", "object"]}
ALL: Final = "all"
Choice = tuple[str, ...] | Literal["all"]
OPTIONS: dict[str, Any] = {
    "run_id": _TEXT,
    "version": _TEXT,
    "root": _TEXT,
    "per_sample": _PATHS,
    "per_group": _PATHS,
    "shared": _PATHS,
    "references": _PATHS,
    "exclude": _REASONS,
    "withdraw": _REASONS,
    "reinstate": _REASONS | {"additionalProperties": _TEXT | {"description": "the reason"}},
    "columns": _CHOICE,
    "config_keys": _CHOICE,
    "license": _TEXT,
    "authors": {"type": "array", "items": _AUTHOR},
}


@dataclass(frozen=True)
class Release:
    run_id: str
    version: str
    root: Path = Path("publish")
    per_sample: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()
    references: tuple[str, ...] = ()
    exclude: Mapping[str, str] = field(default_factory=dict)
    """Every sample that is left out, with the reason: the withdrawn ones too."""
    config_keys: Choice = ()
    per_group: tuple[str, ...] = ()
    withdraw: frozenset[str] = frozenset()
    columns: Choice = ()
    license: str | None = None
    authors: tuple[Mapping[str, str], ...] = ()
    reinstate: Mapping[str, str] = field(default_factory=dict)
    """The samples whose withdrawal is lifted, with the reason."""

    @property
    def path(self) -> Path:
        return self.root / self.run_id

    def withdrawing(self, samples: Collection[str]) -> Self:
        exclude = {**dict.fromkeys(samples, ""), **self.exclude}
        return replace(self, exclude=exclude, withdraw=self.withdraw.union(samples))

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        require_run_id(options["run_id"])
        root = Path(options.get("root", "publish"))
        reinstate = options.get("reinstate") or {}
        if both := reinstate.keys() & (options.get("withdraw") or {}).keys():
            expected, remedy = (
                "a sample that is not under `withdraw`",
                "Remove it from one of them.",
            )
            raise InvalidOption(expected, quote(min(both)), remedy, "reinstate", min(both))
        return cls(
            options["run_id"],
            options["version"],
            root,
            tuple(_published(options, "per_sample", root)),
            tuple(_published(options, "shared", root)),
            tuple(as_list(options.get("references"))),
            {**(options.get("exclude") or {}), **(options.get("withdraw") or {})},
            _choice(options.get("config_keys")),
            tuple(_published(options, "per_group", root)),
            frozenset(options.get("withdraw") or ()),
            _choice(options.get("columns")),
            options.get("license"),
            tuple({"name": a} if isinstance(a, str) else a for a in options.get("authors", ())),
            reinstate,
        )


def _choice(value: Any) -> Choice:
    return ALL if value == ALL else tuple(as_list(value))


def require_run_id(run_id: object) -> None:
    if not isinstance(run_id, str) or not names.is_safe(run_id):
        remedy = "Name the run explicitly, such as r1 or 2024-01-31."
        raise InvalidOption(f"a run id: {names.RULE}", quote(run_id), remedy, "run_id")


def _published(options: Mapping[str, Any], key: str, root: Path) -> Iterator[str]:
    for index, text in enumerate(as_list(options.get(key))):
        path = os.path.relpath(text)
        if path.split(os.sep)[0] in (".", ".."):
            expected, remedy = (
                "a path inside the working folder",
                "Copy or link it there in a rule.",
            )
        elif Path(os.path.relpath(root)).is_relative_to(path):
            expected, remedy = f"a path that does not hold {root}", "Name the files in it."
        elif "*" in path and not os.path.lexists(path):
            expected, remedy = "a path without *", "Name each file: a listing admits strays."
        elif key != "shared" and not wildcards_in(path):
            example = "{sample}" if key == "per_sample" else "a column such as {patient}"
            expected, remedy = f"a pattern with {example}", "List a single file under `shared`."
        elif key == "shared" and wildcards_in(path):
            expected, remedy = "a path without wildcards", "List a pattern under `per_sample`."
        else:
            yield path
            continue
        raise InvalidOption(expected, quote(text), remedy, key, index)
