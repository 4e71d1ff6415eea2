"""The options of discovery."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from snakemake_filecontract.reading import table
from snakemake_filecontract.reading.options import as_list
from snakemake_filecontract.reading.table import Dialect, folded

IDS = ("sample", "Sample_ID", "sample_name")
ON_REJECT = ("fail", "record")
_TEXT = {"type": "string", "minLength": 1}
_TEXTS = {"type": ["array", "string"], "items": _TEXT}
OPTIONS: dict[str, Any] = {
    "registry": _TEXT,
    "join": _TEXTS,
    "id": _TEXT,
    "unit": _TEXT,
    "files": _TEXTS,
    "shared": _TEXTS,
    "checksums": {"type": "boolean"},
    "rebuild_on": _TEXTS | {"type": ["array", "string", "object"], "additionalProperties": _TEXTS},
    "on_reject": {"enum": list(ON_REJECT)},
    "schema": {"type": ["object", "string"]},
    **table.OPTIONS,
}


@dataclass(frozen=True)
class Policy:
    registry: Path
    id: str | None = None
    unit: str | None = None
    files: tuple[str, ...] | None = None
    """Columns, or patterns over the columns."""
    on_reject: str = "fail"
    schema: str | dict[str, Any] | None = None
    dialect: Dialect = field(default_factory=Dialect)
    join: tuple[Path, ...] = ()
    shared: tuple[str, ...] = ()
    """Those of `files` in which several rows may name one file."""
    checksums: bool = True
    rebuild_on: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each column, the rules that read it. Without any, all that derives from the sample."""

    @property
    def sheets(self) -> tuple[Path, ...]:
        return self.registry, *self.join

    def must_rebuild(self, column: str, rule: str | None) -> bool:
        """Whether a changed cell in this column outdates a job of this rule."""
        return any(
            folded(name) == folded(column) and (not rules or rule in rules)
            for name, rules in self.rebuild_on.items()
        )

    def names_rule(self, rule: str) -> bool:
        return any(rule in rules for rules in self.rebuild_on.values())

    def sample_among(self, wildcards: Mapping[str, str]) -> str | None:
        """The value of the wildcard that is named like the column of ids."""
        ids = {folded(name) for name in (*IDS, self.id) if name}
        return next((value for name, value in wildcards.items() if folded(name) in ids), None)

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        files, rebuild_on = options.get("files"), options.get("rebuild_on")
        if not isinstance(rebuild_on, Mapping):
            rebuild_on = dict.fromkeys(as_list(rebuild_on))
        return cls(
            Path(options["registry"]),
            options.get("id"),
            options.get("unit"),
            None if files is None else tuple(as_list(files)),
            options.get("on_reject", "fail"),
            options.get("schema"),
            Dialect.from_options(options),
            tuple(map(Path, as_list(options.get("join")))),
            tuple(as_list(options.get("shared"))),
            options.get("checksums", True),
            {column: tuple(as_list(rules)) for column, rules in rebuild_on.items()},
        )
