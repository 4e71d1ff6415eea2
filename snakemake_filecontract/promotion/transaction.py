"""The file operations of one attempt at a job. `lifecycle.py` says when each is due."""

import os
import stat
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from snakemake_filecontract import durable
from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.promotion import liveness, quarantine, undo
from snakemake_filecontract.promotion.journal import Journal, make_scratch
from snakemake_filecontract.promotion.layout import Layout
from snakemake_filecontract.promotion.moves import (
    Move,
    has_content,
    indexes_of,
    link_target,
    moves,
    stage_folder,
    written_beside,
)
from snakemake_filecontract.promotion.record import Entry, Placement, Record, State, fingerprint


class Transaction:
    """Holds a job's journal while its outputs are replaced."""

    def __init__(self, layout: Layout, journal: Journal, record: Record) -> None:
        self.layout = layout
        self.journal = journal
        self.record = record
        self.moves: list[Move] = []
        self.staged_paths: dict[str, str] = {}
        """What the job is shown in place of each output; empty if it runs in place."""
        self._links: list[tuple[str, str]] = []
        self._new_folders: list[tuple[Path, int]] = []
        self._one_step = False

    @classmethod
    def open(
        cls,
        layout: Layout,
        rule: str,
        wait: float = 0,
        silence: float = liveness.SILENCE_OF_THE_DEAD,
    ) -> Self:
        """Take the job's journal, and roll back what a dead attempt has left."""
        journal = Journal.acquire(layout, wait, silence)
        try:
            record = journal.found or Record(rule, layout.outputs, State.PENDING)
            if record.state.needs_undo:
                # The rule may have had other outputs then, and so other scratch folders.
                earlier = Layout(layout.workdir, record.outputs)
                record = undo.roll_back_abandoned(earlier, journal, record)
        except BaseException:
            journal.close()
            raise
        return cls(layout, journal, replace(record, rule=rule, outputs=layout.outputs))

    @property
    def is_staged(self) -> bool:
        return self.record.placement is Placement.STAGED

    def candidate(self, output: str) -> Path:
        return self.layout.workdir / self.staged_paths.get(output, output)

    def previous(self, output: str) -> Path | None:
        """Where the last good version lies while the attempt runs."""
        path = self.layout.final(output)
        if not self.is_staged:
            folder, name = self.layout.slot(output)
            root, _, rest = name.partition(os.sep)
            move = self._by_slot[folder, root]
            # The content of a relative link is not found from its place aside.
            if move.backup.is_symlink():
                path = move.final.parent / os.readlink(move.backup) / rest
            else:
                path = move.backup / rest
        return path if path.exists() else None

    def begin(
        self, placement: Placement, reason: str, neighbours: Sequence[tuple[str, str]], **facts: Any
    ) -> None:
        """Make room for the job. `facts` are further fields of its record.

        A staged job is shown the `neighbours`: each is an output's folder, and a path from there.
        """
        entries = tuple(self._entry(*self.layout.slot(root)) for root in self.layout.roots)
        outdates_a_line = self.journal.found is not None or self.record.state is not State.PENDING
        self.record = replace(self.record, mirrors={}, findings=(), lineage=None)
        self._record(
            state=State.RUNNING,
            placement=placement,
            reason=reason,
            attempt=os.urandom(4).hex(),
            owner=liveness.this_process(),
            has_heartbeat=True,
            entries=entries,
            copies=self._old_indexes(neighbours),
            **facts,
        )
        self._by_slot = {(move.entry.folder, move.entry.name): move for move in self.moves}
        self.staged_paths, self._links, self._new_folders = {}, [], []
        for folder in {move.backup.parent for move in self.moves if move.entry.was_folder}:
            make_scratch(folder)
        if self.is_staged:
            self._stage(outdates_a_line)
            self._show(neighbours)
        else:
            self._set_aside()

    def _stage(self, outdates_a_line: bool) -> None:
        layout, record = self.layout, self.record
        self.staged_paths = layout.staged_paths(record.attempt, record.mirrors)
        self._make_stages()
        for output in set(layout.outputs) - set(layout.roots):
            durable.make_folders(self.candidate(output).parent)
        for move in self.moves:
            # Linked this early, the old file survives even a job that replaces the final path.
            _link_old(move)
        if outdates_a_line:
            self.journal.sync_lines()
        if any(entry.old for entry in record.entries):
            # The scratch folder is what keeps an old output from passing as current.
            durable.sync(layout.primary.parent)

    def _make_stages(self) -> None:
        for folder in self.layout.folders:
            durable.make_folder(path := self.layout.stage(folder, self.record.attempt))
            for name in Path(self.record.mirrors.get(folder, "")).parts:
                durable.make_folder(path := path / name)

    def _set_aside(self) -> None:
        # Nothing may move, and no partial file appear, before the record of it is durable.
        self.journal.sync()
        aside = [move for move in self.moves if move.entry.old]
        for move in aside:
            durable.move_aside(move.final, move.backup)
        # Or after a power loss the job's new file could have replaced the old one's only name.
        durable.sync_all(path.parent for move in aside for path in (move.backup, move.final))

    def _old_indexes(self, neighbours: Sequence[tuple[str, str]]) -> dict[str, str | None]:
        """Through a link, a job that then fails would leave a new index beside the old output."""
        shown = {self.layout.place(f) / name: os.path.join(f, name) for f, name in neighbours}
        finals = map(self.layout.final, self.layout.roots) if shown else ()
        indexes = (index for final in finals for index in indexes_of(final) if index in shown)
        return {shown[index]: fingerprint(index) for index in indexes if not index.is_symlink()}

    def _show(self, neighbours: Iterable[tuple[str, str]]) -> None:
        for folder, name in neighbours:
            path = stage_folder(self.layout, self.record, folder) / name
            if os.path.lexists(path):  # Behind a link, a folder may have a mirror's name.
                continue
            if os.path.join(folder, name) in self.record.copies:
                durable.copy(self.layout.place(folder) / name, path)
            else:
                durable.symlink(link_target(self.record, folder, name), path)
            self._links.append((folder, name))

    def restore_deleted_scratch(self) -> list[str] | None:
        """Gives the outputs whose previous version went with it, or None if it is still there."""
        if not self.journal.replace_deleted():
            return None
        lost = {
            move.entry: replace(move.entry, old=None, was_folder=False)
            for move in self.moves
            if move.entry.old
            and not os.path.lexists(move.backup)
            and not (self.is_staged and os.path.lexists(move.final))
        }
        self._record(entries=tuple(lost.get(entry, entry) for entry in self.record.entries))
        self.journal.sync()
        if self.is_staged:
            self._make_stages()
            # A link that went with its stage does not mean that the job deleted the neighbour.
            self._links = []
        return [entry.path for entry in lost]

    def direct_writes(self) -> list[Move]:
        """The outputs of a staged job whose final path has changed while it ran."""
        staged = self.moves if self.is_staged else ()
        return [move for move in staged if fingerprint(move.final) not in (move.entry.old, None)]

    def adopt(self, direct: Collection[Move]) -> bool:
        """Take direct writes as the candidates, unless they could mix with other content."""
        if any(move.entry.old or has_content(move.staged) for move in direct):
            return False
        for move in direct:
            durable.remove(move.staged)
            durable.rename(move.final, move.staged)
        return True

    def blame_the_job(self, direct: Collection[Move]) -> None:
        """Let a rollback undo these changes to final paths."""
        blamed = {move.entry for move in direct}
        entries = (replace(e, written_directly=e in blamed) for e in self.record.entries)
        self.record = replace(self.record, entries=tuple(entries))

    def seal(self) -> None:
        """Find what changed beside the outputs, and make every candidate durable."""
        if self.is_staged:
            # An old output may have been deleted while the job ran.
            outputs = [
                replace(move.entry, old=None)
                if move.entry.old and not os.path.lexists(move.final)
                else move.entry
                for move in self.moves
            ]
            entries = (*outputs, *self._written_beside(), *self._removed_beside())
            if entries != self.record.entries:
                self.record = replace(self.record, entries=entries)
                self.moves = moves(self.layout, self.record)
        for move in self.moves:
            if not move.entry.is_removed:
                # The data must be on disk before the name that calls it good.
                durable.sync_tree(move.staged if self.is_staged else move.final)
            # In place, these are the only undeclared files that can be told to be the job's.
            durable.sync_all(() if self.is_staged else indexes_of(move.final))

    def _written_beside(self) -> Iterator[Entry]:
        for folder in self.layout.folders:
            for top, top_path in written_beside(self.layout, self.record, folder):
                for path, status in durable.walk(top_path):
                    name = top + str(path).removeprefix(str(top_path))
                    final = self.layout.place(folder) / name
                    if os.path.lexists(final) and final.is_dir() != path.is_dir():
                        raise Refusal(_sidecar_conflict(os.path.join(folder, name), final))
                    # Other jobs may own the rest of a folder, so only files ever move.
                    if not stat.S_ISDIR(status.st_mode):
                        yield self._entry(folder, name)
                    elif not final.is_dir():
                        self._new_folders.append((final, status.st_mode))

    def _removed_beside(self) -> Iterator[Entry]:
        for folder, name in self._links:
            is_gone = not os.path.lexists(stage_folder(self.layout, self.record, folder) / name)
            if is_gone and (entry := self._entry(folder, name)).old:
                yield replace(entry, is_removed=True)

    def promote(self) -> None:
        """Put the sealed candidates at the final paths. This can still be rolled back."""
        for move in self.moves[len(self.layout.roots) :]:
            make_scratch(move.backup.parent)
            _link_old(move)
        self._one_step = self.is_staged and len(self.moves) == 1 and _is_one_rename(self.moves[0])
        self._record(state=State.PROMOTING)
        if not self.is_staged:
            return
        # One rename leaves the old or the new output: there is no mixture to undo.
        if not self._one_step:
            # The record and the links to the old files must be on disk before the first rename.
            self.journal.sync()
        for folder, _ in self._new_folders:
            durable.make_folders(folder)
        for move in self.moves:
            _install(move)
        for folder, mode in self._new_folders:
            if folder.stat().st_mode != mode:
                durable.set_mode(folder, mode)

    def commit(self, synced: set[Path], **facts: Any) -> None:
        """The point of no return. `synced` holds the folders that were synced since `promote`."""
        folders = {move.final.parent for move in self.moves} - synced
        # The new names must be on disk before the old outputs are dropped.
        durable.sync_all(sorted(folders))
        synced.update(folders)
        done = replace(self.record, **facts)
        try:
            self.journal.append(done)
            is_first_build = self._one_step and not self.moves[0].entry.old
            if not is_first_build or done.state is State.OUTDATED:
                # Or a power loss could restore some of the old outputs, after others were dropped.
                self.journal.sync_lines()
        except BaseException:
            # The caller rolls back now, which must not be cut short under a line that says done.
            self.journal.append(self.record)
            raise
        self.record = done

    def roll_back(self, state: State, findings: Sequence[Finding] = ()) -> None:
        if self.record.state.needs_undo:
            self.record = undo.roll_back(self.layout, self.journal, self.record, state, findings)
        else:
            self.set_state(state, findings=tuple(findings))

    def set_state(self, state: State, **facts: Any) -> None:
        """Record, durably, a change that moves no file."""
        if self.record.state.has_succeeded:
            self.record = replace(self.record, entries=(), lineage=None)
        self._record(state=state, **facts)
        self.journal.sync()

    def take_from_quarantine(self, attempt: str, output: str) -> bool:
        """Make an earlier attempt's candidate this one's, if it is still there."""
        folder, name = self.layout.slot(output)
        source = quarantine.place(self.layout.scratch(folder), attempt, name)
        if is_there := os.path.lexists(source):
            quarantine.take(source, self.candidate(output))
        return is_there

    def close(self) -> None:
        self.journal.close()

    def _record(self, **changes: Any) -> None:
        record = replace(self.record, **changes)
        self.journal.append(record)
        self.record = record
        if "entries" in changes:
            self.moves = moves(self.layout, record)

    def _entry(self, folder: str, name: str) -> Entry:
        old = fingerprint(path := self.layout.place(folder) / name)
        return Entry(folder, name, old, was_folder=bool(old) and durable.is_folder(path))


def _link_old(move: Move) -> None:
    if move.entry.old and not move.entry.was_folder:
        durable.link(move.final, move.backup)


def _is_one_rename(move: Move) -> bool:
    return move.entry.old is None or (
        os.path.lexists(move.backup)
        and not durable.is_folder(move.staged)
        and not move.entry.is_removed
    )


def _install(move: Move) -> None:
    if _is_one_rename(move):
        durable.rename(move.staged, move.final)
        return
    durable.remove(move.backup)
    is_replaced = not move.entry.is_removed
    if is_replaced and move.entry.was_folder and durable.exchange(move.staged, move.final):
        return
    durable.move_aside(move.final, move.backup)
    # Or the next rename could reach the disk first, and replace the old one's only name.
    durable.sync_all((move.backup.parent, move.final.parent))
    if is_replaced:
        durable.rename(move.staged, move.final)


def _sidecar_conflict(name: str, final: Path) -> Finding:
    there, written = ("folder", "file") if final.is_dir() else ("file", "folder")
    return Finding(
        "SIDECAR_CONFLICT",
        name,
        expected=f"room for the {written} that the job wrote beside its output",
        found=f"a {there} of that name",
        remedy=f"Move the {there} away, or let the rule write under another name.",
    )
