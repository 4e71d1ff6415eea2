"""One projection of one snapshot: the oracle's rows, and each implementation against them."""

import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from snakemake_filecontract.findings import Finding, Refusal, listed, quote
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.settings_file import nearest
from snakemake_filecontract.reading.streams import sha256
from snakemake_filecontract.snapshot import bag
from snakemake_filecontract.tables.catalog import has_sources
from snakemake_filecontract.tables.options import ROW
from snakemake_filecontract.tables.parity import implementations, oracle
from snakemake_filecontract.tables.parity.comparison import Mismatch, differences
from snakemake_filecontract.tables.parity.options import Implementation
from snakemake_filecontract.tables.snapshot import Snapshot

PROTOCOL_VERSION = 1
MOST_DIFFERENCES = 10


class Trial:
    def __init__(self, snapshot: Snapshot, name: str, scratch: Path) -> None:
        known = snapshot.catalog.comparable
        if name not in known:
            expected = f"one of its projections or tables: {listed(list(known))}"
            place, remedy = str(snapshot.path), nearest(name, known)
            raise Refusal(Finding("BAD_OPTION", place, expected, quote(name), remedy))
        self.projection = {"name": name, **known[name]}
        self.findings: list[Finding] = []
        self._snapshot, self._scratch = snapshot, scratch
        self._data = (snapshot.path / bag.PAYLOAD).absolute()
        self._table = snapshot.catalog.canonical[known[name]["table"]]
        self._paths = dict(_source_paths(self._data, self._table))
        self._expected, self._expected_digest = scratch / "oracle.jsonl", ""
        types = self._table["columns"] | {ROW: {"type": "integer"}}
        self._columns = [
            {"alias": alias, "column": column, **types.get(column, {"type": "string"})}
            for alias, column in known[name]["aliases"].items()
        ]

    def consult_oracle(self) -> dict[str, Any]:
        started = time.perf_counter()
        try:
            with self._expected.open("w", encoding="utf-8", newline="") as file:
                rows = oracle.write_rows(self._paths, self._table, self.projection["aliases"], file)
        except ValueError as error:
            expected = "sources that the oracle reads as the canonical table's writer did"
            remedy = "Check that cell. If it is valid, one of the two has a fault."
            finding = Finding("PARITY_MISMATCH", str(self._data), expected, str(error), remedy)
            raise Refusal(finding) from error
        seconds = round(time.perf_counter() - started, 3)
        self._expected_digest = sha256(self._expected)
        return {"rows": rows, "sha256": self._expected_digest, "seconds": seconds}

    def compare(self, program: Implementation, repetitions: int, timeout: float) -> dict[str, Any]:
        entry: dict[str, Any] = {"name": program.name, "command": list(program.command)}
        entry |= {
            "engine": None,
            "version": None,
            "result": "FAIL",
            "seconds": [],
            "mismatches": [],
        }
        sources = [source["name"] for source in self._table["sources"]]
        kinds = {column["alias"]: column["type"] for column in self._columns}
        try:
            for _ in range(repetitions):
                run = implementations.run(program, self._request(), self._scratch, timeout)
                entry |= {"engine": run.engine, "version": run.version}
                entry["seconds"].append(round(run.seconds, 3))
                if sha256(run.rows) == self._expected_digest:
                    continue
                unlike = differences(self._expected, run.rows, sources, kinds)
                if first := list(islice(unlike, MOST_DIFFERENCES)):
                    return entry | {"mismatches": list(self._explain(program, first))}
        except Fault as fault:
            self.findings.append(fault.finding(program.name))
            return entry
        return entry | {"result": "PASS"}

    def _request(self) -> dict[str, Any]:
        snapshot = self._snapshot
        return {
            "format_version": PROTOCOL_VERSION,
            "snapshot": str(snapshot.path.absolute()),
            "run_id": snapshot.run_id,
            "version": snapshot.version,
            "canonical": str(snapshot.tables[self.projection["table"]].absolute()),
            "columns": self._columns,
            "options": self._table["options"],
            "sources": [
                s | {"path": str(self._paths[s["name"]].absolute())} for s in self._table["sources"]
            ],
        }

    def _explain(self, program: Implementation, found: Sequence[Mismatch]) -> Iterator[Any]:
        sources = {source["name"]: source for source in self._table["sources"]}
        remedy = "Compare both with the export. If every implementation differs here, the table or "
        remedy += "the oracle is wrong; `parity: {gate: false}` publishes without this comparison."
        for name, group in groupby(found, lambda difference: difference.source):
            unlike = list(group)
            places = oracle.locate(
                self._paths[name], self._table, sources[name], [d.row for d in unlike]
            )
            for difference in unlike:
                line, key = places.get(difference.row, (None, {}))
                named = ", ".join(f"{column} {quote(cell)}" for column, cell in key.items())
                row = f"row {difference.row}" + (f" ({named})" if named else "")
                self.findings.append(
                    Finding(
                        "PARITY_MISMATCH",
                        str(
                            self._snapshot.file(name)
                            if has_sources(self._table)
                            else self._paths[name]
                        ),
                        f"from the oracle, for {row}: {difference.oracle}",
                        f"from {program.name}: {difference.implementation}",
                        remedy,
                        line,
                        difference.column,
                    )
                )
                yield vars(difference) | {"line": line, "key": key}


def _source_paths(data: Path, table: Mapping[str, Any]) -> Iterator[tuple[str, Path]]:
    """An export that the snapshot does not hold is read where it was, if it has the same bytes."""
    for source in table["sources"]:
        original = Path(source["origin"])
        if has_sources(table):
            yield source["name"], data / source["name"]
        elif original.is_file() and sha256(original) == source["sha256"]:
            yield source["name"], original
        else:
            expected = f"the export that was published without its file, {source['sha256']}"
            found = "other bytes" if original.exists() else "nothing"
            remedy = (
                "Only those who have the exports can repeat parity, from the workflow's folder."
            )
            raise Refusal(Finding("FILE_MISSING", str(original), expected, found, remedy))
