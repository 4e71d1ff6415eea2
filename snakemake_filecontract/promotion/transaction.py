"""The file operations of one attempt at a job. `lifecycle.py` says when each is due."""

import os
import stat
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from snakemake_filecontract import durable
from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.promotion import liveness, quarantine, recovery, undo
from snakemake_filecontract.promotion.journal import Journal, make_shared_folder
from snakemake_filecontract.promotion.journal_line import (
    JobState,
    JournalEntry,
    JournalLine,
    Placement,
    fingerprint,
)
from snakemake_filecontract.promotion.layout import Layout
from snakemake_filecontract.promotion.moves import (
    INDEX_SUFFIXES,
    Move,
    access_to_outputs,
    changed_since_rollback,
    has_content,
    indexes_of,
    link_target,
    moves,
    stage_folder,
    written_beside,
)


class Transaction:
    """Holds a job's journal while its outputs are replaced."""

    def __init__(self, layout: Layout, journal: Journal, line: JournalLine, rule: str) -> None:
        self.layout = layout
        self.journal = journal
        self.earlier = line
        """What the last attempt left."""
        self.line = self._continued(line, rule)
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
        silence: float = liveness.HEARTBEAT_TIMEOUT,
    ) -> Self:
        """Take the job's journal, and roll back what a dead attempt has left."""
        recovery.upgrade_if_old(layout, wait)
        journal = Journal.acquire(layout, wait, silence)
        try:
            line = journal.found or JournalLine.first(layout, rule, JobState.PENDING)
            if line.state.needs_undo:
                # The rule may have had other outputs then, and so other folders.
                line = undo.roll_back_abandoned(line.layout(layout.workdir), journal, line)
        except BaseException:
            journal.close()
            raise
        return cls(layout, journal, line, rule)

    def _continued(self, line: JournalLine, rule: str) -> JournalLine:
        first = JournalLine.first(self.layout, rule, line.state)
        if (line.outputs, line.elsewhere) != (first.outputs, first.elsewhere):
            return replace(first, submission=line.submission, run=line.run)
        return replace(line, rule=rule, workdir=first.workdir)

    def changed_since_rollback(self) -> list[str]:
        return changed_since_rollback(self.layout, self.line)

    @property
    def is_staged(self) -> bool:
        return self.line.placement is Placement.STAGED

    def candidate(self, output: str) -> Path:
        return self.layout.workdir / self.staged_paths.get(output, output)

    def content_of(self, output: str) -> Path:
        """Where a candidate can be read. A relative link leads on from where it will be."""
        path = self.candidate(output)
        if self.is_staged and not path.exists() and path.is_symlink():
            return self.layout.final(output).parent / os.readlink(path)
        return path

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
        self,
        placement: Placement,
        reason: str,
        neighbours: Sequence[tuple[str, str]],
        by_hand: Collection[str] = (),
        **facts: Any,
    ) -> None:
        """Make room for the job. `facts` are further fields of its journal's line.

        A staged job is shown the `neighbours`: each is an output's folder, and a path from there.
        What is now at the outputs `by_hand` was not put there by a job.
        """
        slots = {root: self.layout.slot(root) for root in self.layout.roots}
        entries = tuple(self._entry(*slot, root in by_hand) for root, slot in slots.items())
        if placement is Placement.IN_PLACE:
            entries += tuple(self._entry(*slot) for slot in self._indexes_of_old(entries))
        outdates_a_line = self.journal.found is not None or self.line.state is not JobState.PENDING
        self.line = replace(self.line, mirrors={}, findings=(), record=None, before=None)
        self._write(
            state=JobState.RUNNING,
            placement=placement,
            reason=reason,
            attempt=os.urandom(4).hex(),
            owner=liveness.this_process(),
            has_heartbeat=True,
            entries=entries,
            access=access_to_outputs(self.layout),
            copies=self._old_indexes(neighbours),
            **facts,
        )
        self._by_slot = {(move.entry.folder, move.entry.name): move for move in self.moves}
        self.staged_paths, self._links, self._new_folders = {}, [], []
        for folder in {move.backup.parent for move in self.moves if move.entry.was_folder}:
            make_shared_folder(folder)
        if self.is_staged:
            self._stage(outdates_a_line)
            self._show(neighbours)
        else:
            self._set_aside()

    def _stage(self, outdates_a_line: bool) -> None:
        layout, line = self.layout, self.line
        self.staged_paths = layout.staged_paths(line.attempt, line.mirrors)
        self._make_stages()
        for output in set(layout.outputs) - set(layout.roots):
            durable.make_folders(self.candidate(output).parent)
        for move in self.moves:
            # Linked this early, the old file survives even a job that replaces the final path.
            _link_old(move)
        if outdates_a_line:
            self.journal.sync_lines()
        if any(entry.old for entry in line.entries):
            # The job folder is what keeps an old output from passing as current.
            durable.sync_all((layout.primary.parent, layout.primary.parent.parent))

    def _make_stages(self) -> None:
        for folder in self.layout.folders:
            make_shared_folder(self.layout.scratch(folder))
            durable.make_folder(path := self.layout.stage(folder, self.line.attempt))
            for name in Path(self.line.mirrors.get(folder, "")).parts:
                durable.make_folder(path := path / name)

    def _set_aside(self) -> None:
        # Nothing may move, and no partial file appear, before the journal says so durably.
        self.journal.sync()
        for scratch in self.layout.scratches:  # A power loss may have brought one back.
            durable.remove(scratch)
        aside = [move for move in self.moves if move.entry.old]
        for move in aside:
            durable.move(move.final, move.backup)
        # Or after a power loss the job's new file could have replaced the old one's only name.
        durable.sync_all(path.parent for move in aside for path in (move.backup, move.final))
        for move in self.moves[len(self.layout.roots) :]:
            # Snakemake leaves an index where it is, and the job may write into it.
            durable.copy(move.backup, move.final)

    def _indexes_of_old(self, entries: Sequence[JournalEntry]) -> Iterator[tuple[str, str]]:
        finals = {self.layout.place(entry.folder) / entry.name: entry for entry in entries}
        olds = (final for final, entry in finals.items() if entry.old)
        indexes = {index: finals[final].folder for final in olds for index in indexes_of(final)}
        return ((folder, index.name) for index, folder in indexes.items() if index not in finals)

    def new_indexes(self) -> dict[str, Path]:
        """The indexes and checksums that the job has written beside its outputs."""
        layout, found = self.layout, {}
        if self.is_staged:
            for folder in layout.folders:
                for name, path in written_beside(layout, self.line, folder):
                    if name.endswith(INDEX_SUFFIXES) and path.is_file():
                        found[os.path.join(folder, name)] = path
            return found
        old = {move.final: move.entry.old for move in self.moves}
        for move in self.moves[: len(layout.roots)]:
            for index in indexes_of(move.final):
                name = os.path.join(move.entry.folder, index.name)
                if name not in layout.outputs and fingerprint(index) != old.get(index):
                    found[name] = index
        return found

    def remove_beside(self, folder: str, name: str) -> None:
        """Let the promotion take a file beside the outputs away."""
        self._links.append((folder, name))

    def _old_indexes(self, neighbours: Sequence[tuple[str, str]]) -> dict[str, str | None]:
        """Through a link, a job that then fails would leave a new index beside the old output."""
        shown = {self.layout.place(f) / name: os.path.join(f, name) for f, name in neighbours}
        finals = map(self.layout.final, self.layout.roots) if shown else ()
        indexes = (index for final in finals for index in indexes_of(final) if index in shown)
        return {shown[index]: fingerprint(index) for index in indexes if not index.is_symlink()}

    def _show(self, neighbours: Iterable[tuple[str, str]]) -> None:
        for folder, name in neighbours:
            path = stage_folder(self.layout, self.line, folder) / name
            if os.path.lexists(path):  # Behind a link, a folder may have a mirror's name.
                continue
            if os.path.join(folder, name) in self.line.copies:
                durable.copy(self.layout.place(folder) / name, path)
            else:
                durable.symlink(link_target(self.line, folder, name), path)
            self._links.append((folder, name))
        for mark in self._marks():
            durable.write(mark, b"")

    def _marks(self) -> set[Path]:
        """They tell a scratch folder with links from one that the job has made in its place."""
        folders = {folder for folder, _ in self._links}
        return {self.layout.stage(f, self.line.attempt).with_suffix(".links") for f in folders}

    def restore_deleted_folders(self) -> list[str] | None:
        """Gives the outputs whose previous version went with them, or None if none is gone."""
        scratches = self.layout.scratches if self.is_staged else ()
        is_unstaged = not all(map(Path.exists, (*scratches, *self._marks())))
        if not self.journal.replace_deleted() and not is_unstaged:
            return None
        lost = {
            move.entry: replace(move.entry, old=None, was_folder=False)
            for move in self.moves
            if move.entry.old
            and not os.path.lexists(move.backup)
            and not (self.is_staged and os.path.lexists(move.final))
        }
        self._write(entries=tuple(lost.get(entry, entry) for entry in self.line.entries))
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
        entries = (replace(e, written_directly=e in blamed) for e in self.line.entries)
        self.line = replace(self.line, entries=tuple(entries))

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
            if entries != self.line.entries:
                self.line = replace(self.line, entries=entries)
                self.moves = moves(self.layout, self.line)
        for move in self.moves if self.is_staged else self.moves[: len(self.layout.roots)]:
            if not move.entry.is_removed:
                # The data must be on disk before the name that calls it good.
                durable.sync_tree(move.staged if self.is_staged else move.final)
            # In place, these are the only undeclared files that can be told to be the job's.
            durable.sync_all(() if self.is_staged else indexes_of(move.final))

    def _written_beside(self) -> Iterator[JournalEntry]:
        for folder in self.layout.folders:
            for top, top_path in written_beside(self.layout, self.line, folder):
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

    def _removed_beside(self) -> Iterator[JournalEntry]:
        for folder, name in self._links:
            is_gone = not os.path.lexists(stage_folder(self.layout, self.line, folder) / name)
            if is_gone and (entry := self._entry(folder, name)).old:
                yield replace(entry, is_removed=True)

    def promote(self) -> None:
        """Put the sealed candidates at the final paths. This can still be rolled back."""
        for move in self.moves[len(self.layout.roots) :]:
            if self.is_staged:
                make_shared_folder(move.backup.parent)
                _link_old(move)
        self._one_step = self.is_staged and len(self.moves) == 1 and _is_one_rename(self.moves[0])
        self._write(state=JobState.PROMOTING)
        if not self.is_staged:
            return
        # One rename leaves the old or the new output: there is no mixture to undo.
        if not self._one_step:
            # The journal and the links to the old files must be on disk before the first rename.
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
        done = replace(self.line, **facts)
        try:
            self.journal.append(done)
            is_first_build = self._one_step and not self.moves[0].entry.old
            if not is_first_build or done.state is JobState.OUTDATED:
                # Or a power loss could restore some of the old outputs, after others were dropped.
                self.journal.sync_lines()
        except BaseException:
            # The caller rolls back now, which must not be cut short under a line that says done.
            self.journal.append(self.line)
            raise
        self.line = done

    def roll_back(self, state: JobState, findings: Sequence[Finding] = ()) -> None:
        if self.line.state.needs_undo:
            self.line = undo.roll_back(self.layout, self.journal, self.line, state, findings)
        else:
            self.set_state(state, findings=tuple(findings))

    def set_state(self, state: JobState, **facts: Any) -> None:
        """Write down, durably, a change that moves no file."""
        if self.line.state.has_succeeded:
            self.line = replace(self.line, entries=(), record=None)
        self._write(state=state, **facts)
        self.journal.sync()

    def take_from_quarantine(self, attempt: str, output: str) -> bool:
        """Make an earlier attempt's candidate this one's, if it is still there."""
        folder, name = self.layout.slot(output)
        source = quarantine.place(self.layout, folder, name, attempt)
        if is_there := os.path.lexists(source):
            quarantine.take(source, self.candidate(output))
        return is_there

    def close(self) -> None:
        self.journal.close()

    def _write(self, **changes: Any) -> None:
        line = replace(self.line, **changes)
        self.journal.append(line)
        self.line = line
        if "entries" in changes:
            self.moves = moves(self.layout, line)

    def _entry(self, folder: str, name: str, is_by_hand: bool = False) -> JournalEntry:
        old = fingerprint(path := self.layout.place(folder) / name)
        was_folder = bool(old) and durable.is_folder(path)
        return JournalEntry(folder, name, old, was_folder=was_folder, is_by_hand=is_by_hand)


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
    if is_replaced and move.entry.was_folder:
        # An exchange leaves the old folder in the stage, so the way there must be on disk.
        durable.sync_all(f for f in move.staged.parents if f.is_relative_to(move.final.parent))
        if durable.exchange(move.staged, move.final):
            return
    durable.move(move.final, move.backup)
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
