"""Rolling an attempt back from its journal alone. Safe to interrupt, and to repeat.

A rollback destroys no bytes that the job did not write, and puts no old output over a file that
someone else has put there.
"""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from snakemake_filecontract import durable
from snakemake_filecontract.access import access_to
from snakemake_filecontract.findings import Finding, sized
from snakemake_filecontract.promotion import liveness, quarantine, room
from snakemake_filecontract.promotion.journal import Journal
from snakemake_filecontract.promotion.journal_line import (
    JobState,
    JournalLine,
    Placement,
    fingerprint,
)
from snakemake_filecontract.promotion.layout import HIDDEN, Layout
from snakemake_filecontract.promotion.moves import (
    INDEX_SUFFIXES,
    Move,
    access_to_outputs,
    has_content,
    indexes_of,
    moves,
    stage_folder,
    written_beside,
)


def roll_back_abandoned(layout: Layout, journal: Journal, line: JournalLine) -> JournalLine:
    """For a job that nobody saw end, so that anything may have happened to its paths since."""
    deadline = liveness.last_possible_write(line, journal.found_as)
    entries = tuple(
        replace(move.entry, is_foreign=True) if _changed_after(move, deadline) else move.entry
        for move in moves(layout, line)
    )
    if line.has_heartbeat and entries != line.entries:
        # Our own changes below will blur the times that this rests on.
        journal.append(line := replace(line, entries=entries))
    journal.touch()
    return roll_back(layout, journal, line, JobState.INTERRUPTED)


def _changed_after(move: Move, deadline: int) -> bool:
    return (
        os.path.lexists(move.final)
        and any(status.st_ctime_ns > deadline for _, status in durable.statuses(move.final))
        and fingerprint(move.final) != move.entry.old
    )


def roll_back(
    layout: Layout,
    journal: Journal,
    line: JournalLine,
    state: JobState,
    findings: Sequence[Finding] = (),
) -> JournalLine:
    """Put the previous outputs back, and the candidates in quarantine."""
    has_moved = line.state is JobState.PROMOTING or line.placement is Placement.IN_PLACE
    all_moves, findings = moves(layout, line), list(findings)
    declared = {move.final for move in all_moves}
    for move in all_moves:
        if move.entry.old and os.path.lexists(move.backup):
            _make_folder_again(move.final.parent, layout, line)
        if move.entry.is_foreign or (not has_moved and _is_replaced_by_another(move)):
            findings += _leave(layout, line, move)
        elif has_moved:
            if line.placement is Placement.IN_PLACE:
                _withdraw_new_indexes(move, declared)
            _undo(move)
        else:
            _undo_direct_write(move)
    if line.mirrors and state is not JobState.REFUSED and not has_moved and not line.before:
        _leave_checkpoints(layout, line)
    # The old outputs must be safely back before their other names, or the journal, go.
    durable.sync_all(filter(Path.is_dir, (move.final.parent for move in all_moves)))
    if line.before:
        line = JournalLine.from_json(line.before)
    else:
        findings += _drop_what_fills_the_disk(layout, line, state)
        # Snakemake puts back an update() output that existed, unless it is killed.
        resumes = state is JobState.INTERRUPTED or not any(entry.old for entry in line.entries)
        facts: dict[str, Any] = {"keep_incomplete": line.keep_incomplete and resumes}
        # A first build may only now have made its folder, and a private one.
        facts["access"] = line.access & access_to_outputs(layout)
        line = replace(line, state=state, findings=tuple(findings), **facts)
    # From here on nobody undoes this attempt again, so it must be said before any tidying.
    journal.append(line)
    journal.sync_lines()
    tidy(layout, journal, line)
    return line


def _make_folder_again(folder: Path, layout: Layout, line: JournalLine) -> None:
    """The job may have removed it, and may have made another that is not as private."""
    durable.make_folders(folder)
    now = access_to(folder, layout.workdir)
    if now & line.access != now and len(layout.folders) == 1:
        line.access.restrict(folder)


def _is_replaced_by_another(move: Move) -> bool:
    """A staged job that has written its candidate has no business at the final path."""
    return (
        not move.entry.written_directly
        and fingerprint(move.final) not in (move.entry.old, None)
        and has_content(move.staged)
    )


def _leave(layout: Layout, line: JournalLine, move: Move) -> Iterator[Finding]:
    entry = move.entry
    aside = quarantine.place(layout, entry.folder, entry.name, line.attempt, quarantine.PREVIOUS)
    for place in (move.backup, move.staged):
        if move.entry.old and fingerprint(place) == move.entry.old:
            quarantine.put(place, aside)
    previous = f"; the previous output is at {layout.relative(aside)}" * os.path.lexists(aside)
    yield Finding(
        "OUTPUT_NOT_RESTORED",
        move.entry.path,
        expected="the previous output, or what the job wrote",
        found=f"a file that may be someone else's, and was left as it is{previous}",
        remedy="To keep it, run snakemake --touch. Otherwise the next run makes it again.",
        rule=line.rule,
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
    elif _was_exchanged(move) and not durable.exchange(move.staged, move.final):
        # It was swapped, and cannot be swapped back: its final is gone or read-only.
        durable.make_folders(move.backup.parent)
        durable.move(move.staged, move.backup)
        _restore(move)


def _was_exchanged(move: Move) -> bool:
    """Only folders are. A job's copy of an old index has the same fingerprint, and may be torn."""
    return durable.is_folder(move.staged) and fingerprint(move.staged) == move.entry.old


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
                    durable.move(move.final, move.staged)
        else:
            _withdraw(move)
    durable.move(move.backup, move.final)


def _withdraw(move: Move) -> None:
    if os.path.lexists(move.final):
        _clear_stage(move)
        durable.move(move.final, move.staged)


def _clear_stage(move: Move) -> None:
    durable.remove(move.staged)
    durable.make_folders(move.staged.parent)


def _leave_checkpoints(layout: Layout, line: JournalLine) -> None:
    """What a program wrote beside its output is left there, as in place, so that it can resume."""
    for folder in layout.folders:
        for name, path in list(written_beside(layout, line, folder)):
            final = layout.place(folder) / name
            if not name.endswith(INDEX_SUFFIXES) and not os.path.lexists(final):
                with suppress(OSError):
                    durable.rename(path, final)


def _drop_what_fills_the_disk(
    layout: Layout, line: JournalLine, state: JobState
) -> Iterator[Finding]:
    if any(entry.is_foreign for entry in line.entries):
        return
    for folder in layout.folders:
        is_staged = line.placement is Placement.STAGED
        stage = (layout.stage if is_staged else layout.withdrawn)(folder, line.attempt)
        size = durable.size_of(stage) if stage.is_dir() else 0
        if size and not room.may_stay(layout.workdir, stage, size, state is JobState.REFUSED):
            durable.remove(stage)
            yield Finding(
                "CANDIDATE_DROPPED",
                folder or os.curdir,
                expected="room to keep what the job wrote",
                found=f"a disk or quota that is too full, so its {sized(size)} were deleted",
                remedy="Free some space before the job runs again.",
                rule=line.rule,
                severity="warning",
            )


def tidy(layout: Layout, journal: Journal, line: JournalLine) -> None:
    """Keep this attempt's candidates, and no older ones."""
    # Neither another user's files nor a full disk may undo a rollback that has succeeded.
    with suppress(OSError):
        for folder in layout.folders:
            here = stage_folder(layout, line, folder)
            names = [name for home, name in map(layout.slot, layout.roots) if home == folder]
            written = {name: here / name for name in names} | dict(
                written_beside(layout, line, folder)
            )
            for name, path in written.items():
                if os.path.lexists(path):
                    quarantine.put(path, quarantine.place(layout, folder, name, line.attempt))
        quarantine.disguise_members(layout)
    with suppress(OSError):
        quarantine.drop(layout, but=line.attempt)
        for job_folder in layout.job_folders:
            for backup in (job_folder / HIDDEN).glob("old-*"):
                durable.remove(backup)
        journal.empty(HIDDEN, f"quarantine-{line.attempt}")
