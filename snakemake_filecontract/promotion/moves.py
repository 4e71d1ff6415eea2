"""The places between which an attempt moves files."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.access import OPEN, Access, access_to
from snakemake_filecontract.promotion.journal_line import (
    JournalEntry,
    JournalLine,
    Placement,
    fingerprint,
)
from snakemake_filecontract.promotion.layout import HIDDEN, Layout

# Of indexes and checksums: files that follow from the bytes of the one that they are named after.
INDEX_SUFFIXES = (
    *(".bai", ".crai", ".csi", ".tbi", ".sbi", ".pbi", ".fai", ".gzi", ".idx", ".index", ".dict"),
    *(".md5", ".md5sum", ".sha1", ".sha256", ".sha256sum", ".sha512", ".crc", ".checksum"),
)
_REPLACED_SUFFIXES = {".bam": ".bai", ".cram": ".crai", ".fa": ".dict", ".fasta": ".dict"}


@dataclass(frozen=True)
class Move:
    """An entry with its three places."""

    entry: JournalEntry
    final: Path
    staged: Path
    backup: Path


def moves(layout: Layout, line: JournalLine) -> list[Move]:
    stages = {f: stage_folder(layout, line, f) for f in {e.folder for e in line.entries}}
    return [
        Move(
            entry,
            final=layout.place(entry.folder) / entry.name,
            staged=Path(os.path.normpath(f"{stages[entry.folder]}/{entry.name}"))
            if entry.name.startswith(os.pardir)
            else stages[entry.folder] / entry.name,
            backup=layout.job_folder(entry.folder).joinpath(
                HIDDEN * entry.was_folder, f"old-{line.attempt}-{index}"
            ),
        )
        for index, entry in enumerate(line.entries)
    ]


def changed_since_rollback(layout: Layout, line: JournalLine) -> list[str]:
    """The outputs of a pending job at whose path someone has put or edited a file."""
    if line.state.has_succeeded or line.state.needs_undo:
        return []
    outputs = zip(layout.roots, moves(layout, line), strict=False)
    return [name for name, move in outputs if fingerprint(move.final) not in (move.entry.old, None)]


def stage_folder(layout: Layout, line: JournalLine, folder: str) -> Path:
    """What a staged job is shown in place of one of its outputs' folders."""
    if line.placement is Placement.IN_PLACE:
        return layout.withdrawn(folder, line.attempt)
    return layout.stage(folder, line.attempt) / line.mirrors.get(folder, "")


def link_target(line: JournalLine, folder: str, name: str) -> str:
    """How a link in a stage reaches the neighbour that it stands for, at any level."""
    depth = len(Path(line.mirrors.get(folder, "")).parts) + 2
    return f"{os.pardir}{os.sep}" * depth + os.path.basename(name)


def written_beside(layout: Layout, line: JournalLine, folder: str) -> Iterator[tuple[str, Path]]:
    """All that a staged job wrote besides its outputs, each by its path from `folder`."""
    declared = {name for home, name in map(layout.slot, layout.roots) if home == folder}
    here, below = stage_folder(layout, line, folder), ""
    for level in range(len(Path(line.mirrors.get(folder, "")).parts) + 1):
        for name in sorted(os.listdir(here)) if here.is_dir() else ():
            path = here / name
            if name == below or (not level and name in declared):
                continue
            from_folder = f"{os.pardir}{os.sep}" * level + name
            if not _is_as_shown(line, folder, from_folder, path):
                yield from_folder, path
        here, below = here.parent, here.name


def _is_as_shown(line: JournalLine, folder: str, name: str, path: Path) -> bool:
    if path.is_symlink():
        return os.readlink(path) == link_target(line, folder, name)
    copied = line.copies.get(os.path.join(folder, name))
    return copied is not None and copied == fingerprint(path)


def indexes_of(final: Path) -> Iterator[Path]:
    names = [final.name + suffix for suffix in INDEX_SUFFIXES]
    if replaced := _REPLACED_SUFFIXES.get(final.suffix):
        names.append(final.stem + replaced)
    folder = os.fspath(final.parent)
    return (final.with_name(name) for name in names if os.path.isfile(f"{folder}/{name}"))


def access_to_outputs(layout: Layout) -> Access:
    """What their folders keep people from, and the job folders would not."""
    access = OPEN
    for folder in layout.folders:
        access &= access_to(layout.place(folder), layout.workdir)
    return access


def has_content(path: Path) -> bool:
    return os.path.lexists(path) and any(
        status.st_size and not stat.S_ISDIR(status.st_mode) for _, status in durable.statuses(path)
    )
