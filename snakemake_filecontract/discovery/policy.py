"""The options of discovery."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from snakemake_filecontract.reading import table
from snakemake_filecontract.reading.options import as_list
from snakemake_filecontract.reading.table import Dialect

ON_REJECT = ("fail", "record")
_TEXT = {"type": "string", "minLength": 1}
OPTIONS: dict[str, Any] = {
    "registry": _TEXT,
    "id": _TEXT,
    "unit": _TEXT,
    "files": {"type": ["array", "string"], "items": _TEXT},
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

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        files = options.get("files")
        return cls(
            Path(options["registry"]),
            options.get("id"),
            options.get("unit"),
            None if files is None else tuple(as_list(files)),
            options.get("on_reject", "fail"),
            options.get("schema"),
            Dialect.from_options(options),
        )
