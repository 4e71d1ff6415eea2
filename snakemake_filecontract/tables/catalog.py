"""What a snapshot says about its tables, under `tables` in snapshot.json."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from snakemake_filecontract import stored
from snakemake_filecontract.findings import require_format

# Since 2, each source has `spellings` and `left_out`, and `gate` may name implementations.
FORMAT_VERSION = 2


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


def canonical_file(name: str) -> str:
    return f"canonical/{name}.parquet"


def derived_file(name: str) -> str:
    return f"derived/{name}.parquet"
