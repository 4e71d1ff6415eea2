"""`filecontract history`: a file's versions, the rows that differ, and the room that all take."""

import argparse
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from snakemake_filecontract.cli.command import Command, Outcome, UsageError, aligned, positive
from snakemake_filecontract.cli.terminal import cut, local_time, wrapped
from snakemake_filecontract.findings import counted, sized

if TYPE_CHECKING:
    from snakemake_filecontract.lineage.history import HistoryEntry
    from snakemake_filecontract.lineage.origins import Origins


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", metavar="PATH", help="without it, all that is kept")
    action = parser.add_mutually_exclusive_group()
    action.add_argument(
        "--diff",
        nargs="*",
        metavar="SHA256",
        help="show the rows that differ between two versions: the previous one and the file, "
        "one that is named and the file, or two that are named",
    )
    action.add_argument("--free", action="store_true", help="delete kept versions; records stay")
    parser.add_argument("--limit", type=positive, default=20, metavar="N", help="rows to print")


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract.lineage import history, kept
    from snakemake_filecontract.lineage.origins import Origins

    origins = Origins.at(Path.cwd())
    name = None if arguments.path is None else history.name_with_history(origins, arguments.path)
    if arguments.free:
        freed = kept.free(Path.cwd(), None if name is None else [name])
        return Outcome({"freed_bytes": freed}, [f"Freed {sized(freed)}. The records stay."])
    if arguments.diff is not None:
        if name is None or len(arguments.diff) > 2:
            raise UsageError("expected PATH --diff, and then at most two versions")
        return _rows(origins, name, arguments.diff, arguments.limit)
    if name is None:
        return _all_kept(origins, arguments.limit)
    answer = history.history_of(origins, name)
    lines = [line for entry in answer.versions for line in _described(entry)]
    return Outcome(asdict(answer), [name, *lines] if lines else [f"{name} is unrecorded."])


def _described(entry: "HistoryEntry") -> Iterator[str]:
    what = {
        "made": f"made by rule {entry.rule}",
        "restored": f"restored, as of {local_time(entry.made_at)}",
        "edited": "accepted",
        "found": "made or edited by hand" if entry.by_hand else "unrecorded",
    }[entry.event]
    where = "present" if entry.in_place else "kept" if entry.kept else "not kept"
    digest, size = (entry.sha256 or "not hashed")[:12], sized(entry.size or 0)
    yield f"{digest:12}  {local_time(entry.at)}  {where:8}  {size}, {what}"
    outcome = {True: ["the bytes changed"], False: ["the same bytes"], None: []}
    for text in entry.changed + outcome[entry.bytes_changed]:
        yield from wrapped(text, " " * 14, " " * 16)


def _rows(origins: "Origins", name: str, chosen: list[str], limit: int) -> Outcome:
    from snakemake_filecontract.lineage.history import choose, require_kept
    from snakemake_filecontract.lineage.rows import differing_rows

    named = [choose(origins, name, sha256) for sha256 in chosen] or [choose(origins, name, None)]
    old, new, *_ = *(require_kept(origins, v) for v in named), Path(origins.store.absolute(name))
    rows = differing_rows(old, new, name)
    signed = [(n, 0, "-", row) for n, row in rows.removed[:limit]]
    signed += [(n, 1, "+", row) for n, row in rows.added[:limit]]
    shown = [(number, sign, row) for number, _, sign, row in sorted(signed)]
    if shown and rows.header is not None and not old.is_dir():
        shown.insert(0, (1, " ", rows.header))
    lines = [cut(f"{sign} {number:>6}  {row.expandtabs()}") for number, sign, row in shown]
    summary = f"{counted(len(rows.removed), 'row')} removed, {len(rows.added):,} added."
    if not shown:
        summary = "The same rows, though their order or their line ends may differ."
    elif max(len(rows.removed), len(rows.added)) > limit:
        summary += f" The first {limit:,} of each are shown; --limit shows more."
    return Outcome({"path": name, **vars(rows)}, [*lines, summary])


def _all_kept(origins: "Origins", limit: int) -> Outcome:
    from snakemake_filecontract.contract.entries import Contract
    from snakemake_filecontract.lineage import kept

    workdir = origins.store.workdir
    sizes, budget = kept.sizes(workdir), Contract.find(workdir).history_bytes
    by_path = kept.by_path(origins.store, sizes)
    largest = sorted(by_path, key=lambda path: (-sum(by_path[path]), path))
    rows = [
        (sized(sum(by_path[p])), counted(len(by_path[p]), "version"), p) for p in largest[:limit]
    ]
    total = sum(sizes.values())
    lines = [*aligned(rows), f"{counted(len(sizes), 'kept version')}: {sized(total)}."]
    lines.append(f"The budget is {sized(budget)}. `filecontract history --free` deletes them.")
    paths = [{"path": p, "versions": len(by_path[p]), "bytes": sum(by_path[p])} for p in largest]
    return Outcome({"paths": paths, "kept_bytes": total, "max_bytes": budget}, lines)


COMMAND = Command(
    "history",
    "List a file's versions and what differed between them, or show and free all that is kept.",
    {
        "results/a.tsv": "which param, input or code changed",
        "results/a.tsv --diff": "the rows that the last change touched",
        "": "how much room kept versions take",
        "--free": "delete them",
    },
    _add_arguments,
    _run,
)
