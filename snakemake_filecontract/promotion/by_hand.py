"""A file that someone has put at the path of a pending job's output is never lost in silence."""

import os
from collections.abc import Iterator

from snakemake_filecontract import durable
from snakemake_filecontract.findings import Finding
from snakemake_filecontract.promotion import quarantine
from snakemake_filecontract.promotion.layout import Layout
from snakemake_filecontract.promotion.ledger import HOME
from snakemake_filecontract.promotion.moves import Move, moves
from snakemake_filecontract.promotion.record import Record, fingerprint


def changed_outputs(layout: Layout, record: Record) -> list[Move]:
    """Those that are no longer what the job's rollback left."""
    if record.state.has_succeeded or record.state.needs_undo:
        return []
    outputs = moves(layout, record)[: len(layout.roots)]
    return [move for move in outputs if fingerprint(move.final) not in (move.entry.old, None)]


def finding(move: Move, rule: str, fate: str, remedy: str) -> Finding:
    expected = "what the failed job's rollback left at this path"
    found = f"a file that has been put or changed there since; {fate}"
    path = move.entry.path
    return Finding("OUTPUT_CHANGED", path, expected, found, remedy, rule=rule, severity="warning")


def keep_changed_outputs(layout: Layout, record: Record) -> Iterator[Finding]:
    """Before the job runs again. Nothing deletes these copies but their owner."""
    for move in changed_outputs(layout, record):
        folder = layout.workdir / HOME / "replaced" / os.urandom(4).hex()
        kept = folder / quarantine.place(folder, "", move.final.name).name
        durable.make_folders(folder)
        # Not a link, which a job that appends to the final path would change.
        durable.copy(move.final, kept)
        fate = f"the job replaces it, and a copy is kept as {layout.relative(kept)}"
        yield finding(move, record.rule, fate, "Delete the copy, or move it where you want it.")
