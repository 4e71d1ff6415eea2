"""`filecontract diff`: which samples, files, rows and cells differ between two snapshots."""

import argparse
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from snakemake_filecontract.cli.command import Command, Outcome, aligned
from snakemake_filecontract.findings import counted, listed, printable, quote

_SHOWN = 10


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", type=Path, metavar="A")
    parser.add_argument("second", type=Path, metavar="B")


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract import api

    data = asdict(api.diff(arguments.first, arguments.second))
    rows = [
        (kind, subject[:-1], name)
        for subject in ("samples", "files")
        for kind, names in data[subject].items()
        for name in names
    ]
    lines = []
    for (_, subject, name), line in zip(rows, aligned(rows), strict=True):
        details = []
        if subject == "file":
            details += data["reasons"].get(name, ())
            details += _table_lines(data["tables"][name]) if name in data["tables"] else ()
        lines += [line, *(f"    {detail}" for detail in details)]
    return Outcome(data | {"same": not rows}, lines or ["The same samples and files."])


def _table_lines(changes: Mapping[str, Any]) -> Iterator[str]:
    for kind in ("added", "removed"):
        if columns := changes[f"{kind}_columns"]:
            yield f"columns {kind}: {listed(list(map(quote, columns)), _SHOWN)}"
    counts = {kind: count for kind, count in changes["counts"].items() if count}
    summary = ", ".join(f"{counted(count, 'row')} {kind}" for kind, count in counts.items())
    yield summary or "no row was added, removed or changed"
    for cell in changes["cells"][:_SHOWN]:
        change = f"{_value(cell['before'])} -> {_value(cell['after'])}"
        yield f"~ {_row(cell['row'])}: {printable(cell['column'])} {change}"
    for sign, kind in (("+", "added"), ("-", "removed")):
        yield from (f"{sign} {_row(row)}" for row in changes[kind][:_SHOWN])
    if max(len(changes[kind]) for kind in ("cells", "added", "removed")) > _SHOWN:
        yield f"These are the first {_SHOWN} of each kind. --json lists more."


def _row(cells: Mapping[str, str | None]) -> str:
    filled = [f"{printable(name)} {_value(cell)}" for name, cell in cells.items() if cell]
    return listed(filled, _SHOWN)


def _value(cell: str | None) -> str:
    return "no value" if cell is None else quote(cell)


COMMAND = Command(
    "diff",
    "Verify two snapshots, and say which samples, files, rows and cells differ.",
    {"publish/r1 publish/r2": "what the correction changed"},
    _add_arguments,
    _run,
)
