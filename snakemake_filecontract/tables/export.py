"""Reading one export as typed batches, with every fault at its file, line and column."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from snakemake_filecontract.contract.validation import MOST_FINDINGS
from snakemake_filecontract.findings import Finding, quote
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.table import Table, is_totals_row, open_table
from snakemake_filecontract.tables.batches import Batch, text_batches
from snakemake_filecontract.tables.columns import Column
from snakemake_filecontract.tables.keys import KeyHashes
from snakemake_filecontract.tables.options import RESERVED, TableOptions
from snakemake_filecontract.tables.sources import Export

MOST_COLUMNS = 10_000


class ExportReader:
    def __init__(self, export: Export, options: TableOptions) -> None:
        self.export = export
        self.findings: list[Finding] = []
        self.rows = 0
        self.positions: dict[str, int] = {}
        """Of every column in the file, the configured ones first."""
        self.separator: str | None = None
        self.header_line = 0
        self._options = options
        self._faults: list[tuple[int, Fault]] = []
        try:
            with self._open() as table:
                self.separator, self.header_line = table.separator, table.header_line
                self._read_header(table)
        except Fault as fault:
            self.findings.append(fault.finding(export.origin))

    def _open(self) -> AbstractContextManager[Table]:
        return open_table(Path(self.export.origin), self._options.columns, self._options.dialect)

    def _read_header(self, table: Table) -> None:
        if len(table.header) > MOST_COLUMNS:
            expected, found = f"at most {MOST_COLUMNS:,} columns", f"{len(table.header):,}"
            raise Fault("TOO_LARGE", expected, found, "Export it in long form.", table.header_line)
        for name in self._options.columns:
            position = table.position(name)
            # Two configured names for one column would make one of them an alias.
            if position is None or position in self.positions.values():
                missing = table.missing(name).finding(self.export.origin)
                self.findings.append(replace(missing, column=name))
            else:
                self.positions[name] = position
        typed = set(self.positions.values())
        taken, others = {name.casefold() for name in (*RESERVED, *self.positions)}, set()
        for position, cell in enumerate(table.header):
            if position not in typed:
                name = cell if cell and cell.casefold() not in others else f"column_{position + 1}"
                if name.casefold() in taken or name.casefold() in others:
                    expected = f"a name unlike the configured ones and {', '.join(RESERVED)}"
                    found, line = f"{quote(name)} as column {position + 1}", table.header_line
                    raise Fault("DUPLICATE_COLUMN", expected, found, "Rename it.", line, name)
                others.add(name.casefold())
                self.positions[name] = position

    def batches(self, columns: Mapping[str, Column]) -> Iterator[dict[str, pa.Array]]:
        """`rows` counts those before the batch at hand. `findings` is complete at the end."""
        self.rows, self._faults, hashes = 0, [], KeyHashes()
        key = self._options.key
        types = [columns[name].type for name in key]
        try:
            for text in self._text():
                batch = {name: text[position] for name, position in self.positions.items()}
                for name, column in columns.items():
                    batch[name] = self._convert(name, column, batch[name])
                if len(self._faults) >= MOST_FINDINGS:
                    break
                if not self.rows:
                    types = [columns[name].type for name in key]
                if key:
                    hashes.add([batch[name] for name in key])
                yield batch
                self.rows += len(text[0])
        except Fault as fault:
            self.findings.append(fault.finding(self.export.origin))
        # If a key's type has widened, the hashes do not compare, and the file is read again.
        if not self.findings and not self._faults and types == [columns[n].type for n in key]:
            found = hashes.duplicates(lambda: self._keys(columns))
            self._report_duplicates(list(islice(found, MOST_FINDINGS)))
        self._report_faults()

    def _text(self) -> Iterator[Batch]:
        """Rows that look like totals are held back, until a row of data follows them."""
        choice, count = self._options.totals_row, 0
        held: list[Batch] = []
        with self._open() as table:
            for batch in text_batches(Path(self.export.origin), table, self._options.dialect):
                end = len(batch[0])
                while choice != "keep" and end and is_totals_row(_row(batch, end - 1)):
                    end -= 1
                for ready in (*held, [column[:end] for column in batch]) if end else ():
                    count += len(ready[0])
                    yield ready
                held = [] if end else held
                held += [[column[end:] for column in batch]] * (end < len(batch[0]))
        if held and choice is None:
            found = f"a last row that looks like totals: {quote(', '.join(_row(held[0], 0)))}"
            remedy = "Set `totals_row: drop`, or `totals_row: keep` if it is data."
            self._faults.append((count, Fault("TOTALS_ROW", "rows of data", found, remedy)))

    def _convert(self, name: str, column: Column, text: pa.Array) -> pa.Array:
        values, faults = column.convert(text)
        if name in self._options.required or (name in self._options.key and values.null_count):
            absent = pc.equal(text, "") if column.kind == "string" else values.is_null()
            for cell in pc.unique(text.filter(absent)).to_pylist():
                remedy = "Fill it in, or take the column out of `key` and `required`."
                faults.setdefault(cell, Fault("VALUE_MISSING", "a value", quote(cell), remedy))
        if faults:
            places = pc.indices_nonzero(pc.is_in(text, pa.array(list(faults), pa.string())))
            for index in places[:MOST_FINDINGS].to_pylist():
                fault = faults[text[index].as_py()]
                fault.column = name
                self._faults.append((self.rows + index, fault))
        return values

    def _keys(self, columns: Mapping[str, Column]) -> Iterator[Batch]:
        for text in self._text():
            yield [columns[n].convert(text[self.positions[n]])[0] for n in self._options.key]

    def _report_duplicates(self, pairs: list[tuple[int, int]]) -> None:
        rows, key = self._locate(row for pair in pairs for row in pair), self._options.key
        for later, earlier in pairs:
            line, cells = rows[later]
            shown = ", ".join(quote(cells[self.positions[name]]) for name in key)
            found, remedy = f"{shown}, as on line {rows[earlier][0]}", "Remove one, or widen `key`."
            fault = Fault("DUPLICATE_KEY", "each key once", found, remedy, line, ", ".join(key))
            self.findings.append(fault.finding(self.export.origin))

    def _report_faults(self) -> None:
        faults = sorted(self._faults, key=lambda item: item[0])[:MOST_FINDINGS]
        rows = self._locate(row for row, _ in faults)
        self.findings[:0] = (
            replace(fault.finding(self.export.origin), line=rows[row][0] if row in rows else None)
            for row, fault in faults
        )

    def _locate(self, numbers: Iterable[int]) -> dict[int, tuple[int, list[str]]]:
        """Batches know no lines, so these rows are looked up afterwards."""
        wanted, located = set(numbers), {}
        if wanted:
            with suppress(Fault), self._open() as table:
                for number, (line, cells) in enumerate(islice(table.rows, max(wanted) + 1)):
                    if number in wanted:
                        located[number] = line, cells + [""] * len(table.header)
        return located


def _row(batch: Batch, index: int) -> list[str]:
    return [column[index].as_py() for column in batch]
