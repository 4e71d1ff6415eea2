"""Reading one export as typed batches, with every fault at its file, line and column."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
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
from snakemake_filecontract.reading.layout import TableLayout
from snakemake_filecontract.reading.rows import ends_within_a_cell, require_not_utf_8
from snakemake_filecontract.reading.table import Table, open_table
from snakemake_filecontract.tables import concealed
from snakemake_filecontract.tables.batches import Batch, text_batches, without
from snakemake_filecontract.tables.columns import Column
from snakemake_filecontract.tables.keys import KeyHashes
from snakemake_filecontract.tables.options import RESERVED, TableOptions
from snakemake_filecontract.tables.points import Points
from snakemake_filecontract.tables.sources import Export
from snakemake_filecontract.tables.suspicion import Suspicion

MOST_COLUMNS = 10_000
Severity = Literal["error", "warning"]


class ExportReader:
    def __init__(self, export: Export, options: TableOptions) -> None:
        self.export = export
        self.rows = 0
        self.positions: dict[str, int] = {}
        """Of every column that is published, the configured ones first."""
        self.header_findings: list[Finding] = []
        self._options, self._reading = options, options.for_export(export.origin)
        self._asides: list[Aside] | None = None
        """None until they have been looked for."""
        self._row_findings: list[Finding] = []
        self._faults: list[tuple[int, Fault]] = []
        try:
            with self._open() as self._table:
                self._require_known_reading(self._table)
                self._read_header(self._table)
                self._layout = TableLayout(self._table, self._table.rows)
                self._suspicion = Suspicion(self._layout)
        except Fault as fault:
            self.header_findings.append(fault.finding(export.origin))

    @property
    def findings(self) -> list[Finding]:
        """Errors and warnings, once the batches have been read."""
        findings = [*self.header_findings, *self._row_findings]
        remarks = map(self._remark, self._asides or ())
        for fault, severity in islice(filter(None, remarks), MOST_FINDINGS):
            findings.append(replace(fault.finding(self.export.origin), severity=severity))
        if not self.rows and not refuses(findings):
            remedy = "Check the export's filters and dates. It is published as it is."
            place = self.export.origin, "rows below the header", "none", remedy
            findings.append(Finding("NO_ROWS", *place, self._table.header_line, severity="warning"))
        elif not refuses(findings) and self._may_be_cut():
            found = "none, so the file may have been cut short within its last cell"
            remedy = "Compare the last row with the original. If it is whole, add a line end."
            place = self.export.origin, "a line end after the last row", found, remedy
            findings.append(Finding("NO_FINAL_NEWLINE", *place, severity="warning"))
        return findings

    def _may_be_cut(self) -> bool:
        return bool(self._table.separator) and ends_within_a_cell(Path(self.export.origin))

    def describe(self) -> dict[str, Any]:
        """Its entry among the sources in the catalog."""
        left_out = {aside.line: str(aside.kind) for aside in self._left_out}
        if self._drops_hidden_rows:
            left_out |= dict.fromkeys(self._table.hidden_lines, "hidden")
        own = {"options": self._reading.as_written} if self._reading.own else {}
        return vars(self.export) | {
            "rows": self.rows,
            "separator": self._table.separator,
            "header_line": self._table.header_line,
            "spellings": {name: self._table.header[at] for name, at in self.positions.items()},
            "left_out": [{"line": line, "kind": left_out[line]} for line in sorted(left_out)],
            **own,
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
        if self._reading.totals_row == "keep":
            return [aside for aside in self._asides or () if aside.kind == "header"]
        return [aside for aside in self._asides or () if aside.kind != "doubtful"]

    @property
    def _drops_hidden_rows(self) -> bool:
        return self._reading.as_written.get("hidden_rows") == "drop"

    @contextmanager
    def _open(self) -> Iterator[Table]:
        path = Path(self.export.origin)
        with open_table(path, self._options.columns, self._reading.dialect) as table:
            hidden = set(table.hidden_lines if self._drops_hidden_rows else ())
            shown = (row for row in table.rows if row[0] not in hidden)
            yield replace(table, rows=shown) if hidden else table

    def _require_known_reading(self, table: Table) -> None:
        origin = self.export.origin
        if table.separator and "encoding" not in self._reading.own:
            remedy = f"Give it its own: `exports: {{{json.dumps(origin)}: {{encoding: utf-8}}}}`."
            require_not_utf_8(Path(origin), self._reading.dialect.encoding, remedy)
        faults = concealed.undecided(table, self._reading, self._options.publishes_sources)
        self.header_findings += (fault.finding(origin) for fault in faults)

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
        if self._options.publishes_sources:
            self._add_other_columns(table)

    def _add_other_columns(self, table: Table) -> None:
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
        points = Points(self._table, self._reading.names_a_mark)
        for column in columns.values():
            column.spell_in(self._reading.dialect.notation)
        try:
            for text in self._text():
                batch = {name: text[position] for name, position in self.positions.items()}
                for name, column in columns.items():
                    batch[name] = self._convert(name, column, batch[name])
                    if column.kind in ("decimal", "float"):
                        points.watch(name, text[self.positions[name]], batch[name], self.rows)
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
            else:
                self._faults += points.faults()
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
                Path(self.export.origin), table, self._reading.dialect, left_out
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

    def _remark(self, aside: Aside) -> tuple[Fault, Severity] | None:
        choice = self._reading.totals_row
        severity: Severity = "warning"
        if choice == "keep" or aside.kind == "header":
            return None
        if aside.kind == "doubtful":
            remedy = "It was kept. Remove it if it is no data; "
            remedy += "else `totals_row: keep` ends this warning."
        elif choice is None:
            remedy = "Set `totals_row: drop`, or `totals_row: keep` if it is data."
            severity = "error"
        elif aside.kind == "unequal totals":
            remedy = "It was left out. Check that the export has all its rows."
        else:
            return None
        # A warning is stored in the snapshot, so it quotes no row that is not published.
        may_quote = severity == "error" or self._options.publishes_sources
        found = str(aside) if may_quote else aside.description
        return Fault("TOTALS_ROW", "rows of data", found, remedy, aside.line), severity
