"""What a `table` check asks of the rows, whether they come from text or from Parquet."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from snakemake_filecontract.checks.base import Candidate
from snakemake_filecontract.checks.bounds import Bounds
from snakemake_filecontract.findings import Finding, quote
from snakemake_filecontract.reading.cells import Notation
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.table import Dialect

_SEE_ROW = "Correct the row, or the job that wrote it."


@dataclass(frozen=True)
class TableRules:
    columns: Mapping[str, str]
    """Every column that the check names, with its type if it has one."""
    required: frozenset[str]
    key: Sequence[str]
    rows: Bounds
    has_header: bool
    dialect: Dialect
    notation: Notation

    def check_values(
        self, candidate: Candidate, rows: Iterable[Finding | tuple[int, Mapping[str, Any]]]
    ) -> Iterator[Finding]:
        """Each row comes with its line, and without the cells that could not be read."""
        seen: dict[bytes, int] = {}
        count = 0
        required = [name for name in self.columns if name in self.required]
        for row in rows:
            if isinstance(row, Finding):
                yield row
                continue
            line, values = row
            count += 1
            for name in required:
                value = values.get(name, True)
                if value is None or value == "" or _is_marker(value, self.notation):
                    place: dict[str, Any] = {"line": line, "column": name}
                    yield candidate.finding("VALUE_MISSING", "a value", "none", _SEE_ROW, **place)
            if self.key and all(name in values for name in self.key):
                key = [values[name] for name in self.key]
                if (first := seen.setdefault(_key_digest(key), line)) != line:
                    yield _duplicate_key(self.key, key, first, line).finding(candidate.name)
        yield from self.rows.check(candidate, "ROW_COUNT", count, "row")


def _is_marker(value: object, notation: Notation) -> bool:
    return isinstance(value, str) and value in notation.no_value


def _key_digest(key: Sequence[object]) -> bytes:
    """Of the values, not their spelling, and of one size however long they are."""
    values = [v.as_integer_ratio() if isinstance(v, Decimal) else v for v in key]
    return hashlib.blake2b(ascii(values).encode(), digest_size=16).digest()


def _duplicate_key(names: Sequence[str], key: Sequence[object], first: int, line: int) -> Fault:
    found = f"{', '.join(quote(str(value)) for value in key)}, as on line {first}"
    remedy = "Remove one of the rows, or add to `key` the column that tells them apart."
    return Fault("DUPLICATE_KEY", "each key once", found, remedy, line, ", ".join(names))
