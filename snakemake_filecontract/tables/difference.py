"""Which tables of two snapshots are compared, and by which columns their rows are matched."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import pyarrow.parquet as pq

from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.streams import content_suffix
from snakemake_filecontract.reading.table import Dialect, open_table
from snakemake_filecontract.tables.changes import Cells, TableChanges, TableContent
from snakemake_filecontract.tables.options import ROW, SAMPLE, SOURCE, UNIT
from snakemake_filecontract.tables.snapshot import Snapshot

_SEPARATORS = {".csv": None, ".tsv": "\t"}
_LONGEST_KEY = 4


def table_changes(old: Snapshot, new: Snapshot, changed: Iterable[str]) -> dict[str, TableChanges]:
    """Of each table among the changed files, by its path under data/."""
    catalog = new.catalog
    names = {file: name for name, file in catalog.files.items()}
    sources = (source for table in catalog.canonical.values() for source in table["sources"])
    copies = {*catalog.csv_files.values(), *(source["name"] for source in sources)}
    changes = {}
    for file in changed:
        paths = old.file(file), new.file(file)
        if file in names:
            before, after = map(_parquet_content, paths)
            keys: Iterable[Sequence[str]] = _leading(after.columns)
            if table := catalog.canonical.get(names[file]):
                own = [table["key"]] if table["key"] else _leading(list(table["columns"]))
                keys = [[SAMPLE, UNIT, *key] for key in own]
            changes[file] = TableChanges.between(before, after, keys)
        elif content_suffix(file) in _SEPARATORS and file not in copies:
            # A result need not be the table that its name says. It is still listed as changed.
            with suppress(Fault):
                before, after = map(_text_content, paths)
                changes[file] = TableChanges.between(before, after, _leading(after.columns))
    return changes


def _leading(columns: Sequence[str]) -> list[Sequence[str]]:
    """Where no key is declared: the first column, the first two, and so on."""
    return [columns[:count] for count in range(1, min(len(columns), _LONGEST_KEY + 1))]


def _parquet_content(path: Path) -> TableContent:
    # A corrected export has another name, and an inserted row renumbers all below it.
    columns = [name for name in pq.read_schema(path).names if name not in (SOURCE, ROW)]

    def rows() -> Iterator[Cells]:
        with pq.ParquetFile(path) as file:
            for batch in file.iter_batches(8192, columns=columns):
                for row in batch.to_pylist():
                    yield {name: _spelled(row[name]) for name in columns}

    return TableContent(columns, rows)


def _spelled(value: object) -> str | None:
    if isinstance(value, Decimal):
        # One long fraction widens the scale of its whole column.
        text = f"{value:f}"
        return text.rstrip("0").rstrip(".") if "." in text else text
    return None if value is None else str(value)


def _text_content(path: Path) -> TableContent:
    """Raises Fault. A first row with a number in it is data, and the columns are then numbered."""
    dialect = Dialect(_SEPARATORS[content_suffix(path.name)])
    with open_table(path, (), dialect) as table:
        first = table.header
    has_header = all(dialect.notation.amount(cell) is None for cell in first)
    columns = [
        name if has_header and name and first.count(name) == 1 else f"column_{number}"
        for number, name in enumerate(first, 1)
    ]

    def rows() -> Iterator[Cells]:
        with open_table(path, (), dialect) as table:
            if not has_header:
                yield dict(zip(columns, first, strict=True))
            for line, cells in table.rows:
                if fault := table.ragged(line, cells):
                    raise fault
                yield dict(zip(columns, [*cells, *[""] * len(columns)], strict=False))

    return TableContent(columns, rows)
