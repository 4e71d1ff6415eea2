"""What a snapshot says about its tables, under `tables` in snapshot.json."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from snakemake_filecontract import stored
from snakemake_filecontract.findings import require_format

# Since 2, each source has `spellings` and `left_out`, and `gate` may name implementations.
# Since 3, a source may have `options` or be withheld, and there is `csv`.
FORMAT_VERSION = 3


@dataclass(frozen=True)
class Catalog:
    canonical: Mapping[str, Mapping[str, Any]]
    """Each with its `options`, `columns`, `key`, `rows` and `sources`."""
    projections: Mapping[str, Mapping[str, Any]]
    """Each with its `table` and `aliases`."""
    derived: Mapping[str, Mapping[str, Any]]
    """Each with its `sql`."""
    gate: Sequence[str] = ()
    """The implementations that had to agree with the oracle before it was published."""
    csv: Sequence[str] = ()
    """The tables that are there as CSV too."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any], path: object) -> Self:
        require_format(data, FORMAT_VERSION, "table catalog", path)
        fields = {
            "canonical": ("options", "columns", "key", "rows", "sources"),
            "projections": ("table", "aliases"),
            "derived": ("sql",),
        }
        try:
            return cls(
                **{
                    part: {n: {k: e[k] for k in keys} for n, e in data.get(part, {}).items()}
                    for part, keys in fields.items()
                },
                gate=list(data.get("gate", ())),
                csv=list(data.get("csv", ())),
            )
        except (KeyError, TypeError, AttributeError) as error:
            raise stored.malformed(path, "table catalog", error) from error

    def to_json(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **vars(self)}

    @property
    def files(self) -> dict[str, str]:
        """The path under data/ of every table."""
        return {name: canonical_file(name) for name in self.canonical} | {
            name: derived_file(name) for name in (*self.projections, *self.derived)
        }

    @property
    def csv_files(self) -> dict[str, str]:
        return {name: f"csv/{name}.csv" for name in self.csv}

    @property
    def comparable(self) -> dict[str, Mapping[str, Any]]:
        """What parity can compare, each as a projection. A table stands for all its columns."""
        whole = {
            name: {"table": name, "aliases": {column: column for column in table["columns"]}}
            for name, table in self.canonical.items()
        }
        return {**self.projections, **whole}


def has_sources(table: Mapping[str, Any]) -> bool:
    """Whether the snapshot holds the exports of this canonical table."""
    return bool(table["options"].get("publish_sources", True))


def to_compare(tables: Iterable[str], projected: Mapping[str, str]) -> list[str]:
    """Each projection, and each table without one. `projected` has each projection's table."""
    return [*projected, *(name for name in tables if name not in projected.values())]


def canonical_file(name: str) -> str:
    return f"canonical/{name}.parquet"


def derived_file(name: str) -> str:
    return f"derived/{name}.parquet"
