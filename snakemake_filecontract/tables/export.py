"""Reading one export as typed batches, with every fault at its file, line and column."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from snakemake_filecontract.contract.validation import MOST_FINDINGS
from snakemake_filecontract.findings import Finding, quote, refuses
from snakemake_filecontract.reading.asides import Aside, find_asides
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.layout import Layout
from snakemake_filecontract.reading.table import Table, open_table
from snakemake_filecontract.tables.batches import Batch, text_batches, without
from snakemake_filecontract.tables.columns import Column
from snakemake_filecontract.tables.keys import KeyHashes
from snakemake_filecontract.tables.options import RESERVED, TableOptions
from snakemake_filecontract.tables.sources import Export
from snakemake_filecontract.tables.suspicion import Suspicion

MOST_COLUMNS = 10_000
Severity = Literal["error", "warning"]


class ExportReader:
    def __init__(self, export: Export, options: TableOptions) -> None:
        self.export = export
        self.rows = 0
        self.positions: dict[str, int] = {}
        """Of every column in the file, the configured ones first."""
        self.header_findings: list[Finding] = []
        self._options = options
        self._asides: list[Aside] | None = None
        """None until they have been looked for."""
        self._row_findings: list[Finding] = []
        self._faults: list[tuple[int, Fault]] = []
        try:
            with self._open() as self._table:
                self._read_header(self._table)
                self._layout = Layout(self._table, self._table.rows)
                self._suspicion = Suspicion(self._layout)
        except Fault as fault:
            self.header_findings.append(fault.finding(export.origin))

    @property
    def findings(self) -> list[Finding]:
        """Errors and warnings, once the batches have been read."""
        findings = [*self.header_findings, *self._row_findings]
        remarks = (_remark(aside, self._options.totals_row) for aside in self._asides or ())
        for fault, severity in islice(filter(None, remarks), MOST_FINDINGS):
            findings.append(replace(fault.finding(self.export.origin), severity=severity))
        if not self.rows and not refuses(findings):
            remedy = "Check the export's filters and dates. It is published as it is."
            place = self.export.origin, "rows below the header", "none", remedy
            findings.append(Finding("NO_ROWS", *place, self._table.header_line, severity="warning"))
        return findings

    def describe(self) -> dict[str, Any]:
        """Its entry among the sources in the catalog."""
        return vars(self.export) | {
            "rows": self.rows,
            "separator": self._table.separator,
            "header_line": self._table.header_line,
            "spellings": {name: self._table.header[at] for name, at in self.positions.items()},
            "left_out": [{"line": aside.line, "kind": aside.kind} for aside in self._left_out],
        }

    def look_for_asides(self) -> bool:
        """After the batches. True if it has found rows to leave out, so that they are void."""
        if self._asides is not None or self.header_findings:
            return False
        self._asides = []
        if self._row_findings or self._suspicion.is_raised:
            try:
                with self._open() as table:
                    self._asides = find_asides(self._layout, table.rows)
            except Fault as fault:
                # Cells of another header are misfits only because of it.
                others = [] if fault.code == "HEADER_CHANGED" else self._row_findings
                self._row_findings = [*dict.fromkeys([*others, fault.finding(self.export.origin)])]
        return bool(self._left_out)

    @property
    def _left_out(self) -> list[Aside]:
        if self._options.totals_row == "keep":
            return [aside for aside in self._asides or () if aside.kind == "header"]
        return [aside for aside in self._asides or () if aside.kind != "doubtful"]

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
                self.header_findings.append(replace(missing, column=name))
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
        """`rows` counts those before the batch at hand."""
        self.rows, self._faults, self._row_findings, hashes = 0, [], [], KeyHashes()
        key = self._options.key
        types = [columns[name].type for name in key]
        try:
            for text in self._text():
                batch = {name: text[position] for name, position in self.positions.items()}
                for name, column in columns.items():
                    batch[name] = self._convert(name, column, batch[name])
                if len(self._faults) >= MOST_FINDINGS:
                    break
                if self._asides is None:
                    typed = (name for name in columns if columns[name].kind != "string")
                    self._suspicion.watch(text, {self.positions[n]: batch[n] for n in typed})
                if not self.rows:
                    types = [columns[name].type for name in key]
                if key:
                    hashes.add([batch[name] for name in key])
                yield batch
                self.rows += len(text[0])
        except Fault as fault:
            self._row_findings.append(fault.finding(self.export.origin))
        # If a key's type has widened, the hashes do not compare, and the file is read again.
        if not self._row_findings and not self._faults and types == [columns[n].type for n in key]:
            found = hashes.duplicates(lambda: self._keys(columns))
            self._report_duplicates(list(islice(found, MOST_FINDINGS)))
        self._report_faults()

    def _text(self) -> Iterator[Batch]:
        left_out = [aside.index for aside in self._left_out]
        with self._open() as table:
            yield from text_batches(
                Path(self.export.origin), table, self._options.dialect, left_out
            )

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
            self._row_findings.append(fault.finding(self.export.origin))

    def _report_faults(self) -> None:
        faults = sorted(self._faults, key=lambda item: item[0])[:MOST_FINDINGS]
        rows = self._locate(row for row, _ in faults)
        self._row_findings[:0] = (
            replace(fault.finding(self.export.origin), line=rows[row][0] if row in rows else None)
            for row, fault in faults
        )

    def _locate(self, numbers: Iterable[int]) -> dict[int, tuple[int, list[str]]]:
        """Batches know no lines, so these rows are looked up afterwards."""
        wanted, located = set(numbers), {}
        if wanted:
            with suppress(Fault), self._open() as table:
                kept = without(table.rows, (aside.index for aside in self._left_out))
                for number, (line, cells) in enumerate(islice(kept, max(wanted) + 1)):
                    if number in wanted:
                        located[number] = line, cells + [""] * len(table.header)
        return located


def _remark(aside: Aside, choice: str | None) -> tuple[Fault, Severity] | None:
    """`choice` is that of `totals_row`."""
    severity: Severity = "warning"
    if choice == "keep" or aside.kind == "header":
        return None
    if aside.kind == "doubtful":
        remedy = (
            "It was kept. Remove it if it is no data; else `totals_row: keep` ends this warning."
        )
    elif choice is None:
        remedy, severity = "Set `totals_row: drop`, or `totals_row: keep` if it is data.", "error"
    elif aside.kind == "unequal totals":
        remedy = "It was left out. Check that the export has all its rows."
    else:
        return None
    return Fault("TOTALS_ROW", "rows of data", str(aside), remedy, aside.line), severity
