"""Rolling an attempt back from its record alone. Safe to interrupt, and to repeat.

A rollback destroys no bytes that the job did not write, and puts no old output over a file that
someone else has put there.
"""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.findings import Finding, sized
from snakemake_filecontract.promotion import liveness, quarantine
from snakemake_filecontract.promotion.journal import Journal
from snakemake_filecontract.promotion.layout import HIDDEN, Layout
from snakemake_filecontract.promotion.moves import (
    INDEX_SUFFIXES,
    Move,
    has_content,
    indexes_of,
    moves,
    stage_folder,
    written_beside,
)
from snakemake_filecontract.promotion.record import Placement, Record, State, fingerprint


def roll_back_abandoned(layout: Layout, journal: Journal, record: Record) -> Record:
    """For a job that nobody saw end, so that anything may have happened to its paths since."""
    deadline = liveness.last_possible_write(record, journal.found_as)
    entries = tuple(
        replace(move.entry, is_anothers=True) if _changed_after(move, deadline) else move.entry
        for move in moves(layout, record)
    )
    if record.has_heartbeat and entries != record.entries:
        # Our own changes below will blur the times that this rests on.
        journal.append(record := replace(record, entries=entries))
    journal.touch()
    return roll_back(layout, journal, record, State.INTERRUPTED)


def _changed_after(move: Move, deadline: int) -> bool:
    return (
        os.path.lexists(move.final)
        and any(status.st_ctime_ns > deadline for _, status in durable.statuses(move.final))
        and fingerprint(move.final) != move.entry.old
    )


def roll_back(
    layout: Layout, journal: Journal, record: Record, state: State, findings: Sequence[Finding] = ()
) -> Record:
    """Put the previous outputs back, and the candidates in quarantine."""
    has_moved = record.state is State.PROMOTING or record.placement is Placement.IN_PLACE
    all_moves, findings = moves(layout, record), list(findings)
    declared = {move.final for move in all_moves}
    for move in all_moves:
        if move.entry.is_anothers or (not has_moved and _is_replaced_by_another(move)):
            findings += _leave(layout, record, move)
        elif has_moved:
            if record.placement is Placement.IN_PLACE:
                _withdraw_new_indexes(move, declared)
            _undo(move)
        else:
            _undo_direct_write(move)
    if record.mirrors and state is not State.REFUSED and not has_moved:
        _leave_checkpoints(layout, record)
    # The old outputs must be safely back before their other names, or the record, go.
    durable.sync_all(filter(Path.is_dir, (move.final.parent for move in all_moves)))
    findings += _drop_what_fills_the_disk(layout, record, state)
    # Snakemake puts back an update() output that existed, unless it is killed.
    resumes = state is State.INTERRUPTED or not any(entry.old for entry in record.entries)
    keep_incomplete = record.keep_incomplete and resumes
    record = replace(record, state=state, findings=tuple(findings), keep_incomplete=keep_incomplete)
    # From here on nobody undoes this attempt again, so it must be said before any tidying.
    journal.append(record)
    journal.sync_lines()
    tidy(layout, journal, record)
    return record


def _is_replaced_by_another(move: Move) -> bool:
    """A staged job that has written its candidate has no business at the final path."""
    return (
        not move.entry.written_directly
        and fingerprint(move.final) not in (move.entry.old, None)
        and has_content(move.staged)
    )


def _leave(layout: Layout, record: Record, move: Move) -> Iterator[Finding]:
    scratch = layout.scratch(move.entry.folder)
    kept = quarantine.place(scratch, record.attempt, move.final.name, quarantine.PREVIOUS)
    for place in (move.backup, move.staged):
        if move.entry.old and fingerprint(place) == move.entry.old:
            quarantine.put(place, kept)
    previous = f"; the previous output is at {layout.relative(kept)}" * os.path.lexists(kept)
    yield Finding(
        "OUTPUT_NOT_RESTORED",
        move.entry.path,
        expected="the previous output, or what the job wrote",
        found=f"a file that may be someone else's, and was left as it is{previous}",
        remedy="To keep it, run snakemake --touch. Otherwise the next run makes it again.",
        rule=record.rule,
        severity="warning",
    )


def _withdraw_new_indexes(move: Move, declared: Collection[Path]) -> None:
    """An index written while the old file was aside would give wrong answers beside it."""
    if not os.path.lexists(move.backup):
        return
    set_aside = os.lstat(move.backup).st_ctime_ns
    for index in indexes_of(move.final):
        if index not in declared and index.lstat().st_mtime_ns >= set_aside:
            _withdraw(replace(move, final=index, staged=move.staged.with_name(index.name)))
    # Or after a power loss one could be back, beside the restored file. Even if none was found:
    # a rollback that was killed may have moved it.
    durable.sync(move.final.parent)


def _undo(move: Move) -> None:
    if move.entry.old is None:
        _withdraw(move)
    elif os.path.lexists(move.backup):
        _restore(move)
    elif fingerprint(move.staged) == move.entry.old and not durable.exchange(
        move.staged, move.final
    ):
        # It was swapped, and cannot be swapped back: its final is gone or read-only.
        durable.make_folders(move.backup.parent)
        durable.rename(move.staged, move.backup)
        _restore(move)


def _undo_direct_write(move: Move) -> None:
    """Before promotion a staged job has left the finals alone, unless it knew their paths."""
    if move.entry.old is not None and fingerprint(move.backup) == move.entry.old:
        if fingerprint(move.final) != move.entry.old:
            _restore(move)
    elif move.entry.written_directly:
        _withdraw(move)


def _restore(move: Move) -> None:
    if os.path.lexists(move.final):
        if os.path.samestat(os.lstat(move.final), os.lstat(move.backup)):
            return
        # A file is replaced in one step, so that readers never find the path empty.
        if not durable.is_folder(move.final) and not durable.is_folder(move.backup):
            with suppress(OSError):  # On a full disk the old output matters, not the candidate.
                _clear_stage(move)
                if not durable.link(move.final, move.staged):
                    durable.rename(move.final, move.staged)
        else:
            _withdraw(move)
    durable.rename(move.backup, move.final)


def _withdraw(move: Move) -> None:
    if os.path.lexists(move.final):
        _clear_stage(move)
        durable.move_aside(move.final, move.staged)


def _clear_stage(move: Move) -> None:
    durable.remove(move.staged)
    durable.make_folders(move.staged.parent)


def _leave_checkpoints(layout: Layout, record: Record) -> None:
    """What a program wrote beside its output is left there, as in place, so that it can resume."""
    for folder in layout.folders:
        for name, path in list(written_beside(layout, record, folder)):
            final = layout.place(folder) / name
            if not name.endswith(INDEX_SUFFIXES) and not os.path.lexists(final):
                with suppress(OSError):
                    durable.rename(path, final)


def _drop_what_fills_the_disk(layout: Layout, record: Record, state: State) -> Iterator[Finding]:
    if any(entry.is_anothers for entry in record.entries):
        return
    for folder in layout.folders:
        stage = layout.stage(folder, record.attempt)
        size = durable.size_of(stage) if stage.is_dir() else 0
        if size and not quarantine.has_room(layout, stage.parent, size, state is State.REFUSED):
            durable.remove(stage)
            yield Finding(
                "CANDIDATE_DROPPED",
                folder or os.curdir,
                expected="room to keep what the job wrote",
                found=f"a disk or quota that is too full, so its {sized(size)} were deleted",
                remedy="Free some space before the job runs again.",
                rule=record.rule,
                severity="warning",
            )


def tidy(layout: Layout, journal: Journal, record: Record) -> None:
    """Keep this attempt's candidates, and no older ones."""
    # Neither another user's files nor a full disk may undo a rollback that has succeeded.
    with suppress(OSError):
        for folder in layout.folders:
            here = stage_folder(layout, record, folder)
            outputs = [
                here / name for home, name in map(layout.slot, layout.roots) if home == folder
            ]
            beside = [path for _, path in written_beside(layout, record, folder)]
            for path in filter(os.path.lexists, (*outputs, *beside)):
                target = quarantine.place(layout.scratch(folder), record.attempt, path.name)
                quarantine.put(path, target)
        quarantine.disguise_members(layout)
    with suppress(OSError):
        quarantine.drop(layout, but=record.attempt)
        for scratch in layout.scratches:
            for backup in (scratch / HIDDEN).glob("old-*"):
                durable.remove(backup)
        journal.empty_scratches(HIDDEN, f"quarantine-{record.attempt}")
