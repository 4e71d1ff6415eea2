"""The options under `figures`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from snakemake_filecontract.reading.settings_file import section
from snakemake_filecontract.tables.options import TEXT, named

KINDS = ("number", "table", "bar", "line")
SCHEMA = named(section({"title": TEXT, "sql": TEXT, "kind": {"enum": list(KINDS)}}, "sql"))


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    sql: str
    kind: str | None = None


def parse_figures(data: Mapping[str, Any]) -> tuple[Figure, ...]:
    return tuple(Figure(**{"name": name, "title": name, **entry}) for name, entry in data.items())
