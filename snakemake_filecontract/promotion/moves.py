"""The places between which an attempt moves files."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.promotion.layout import HIDDEN, Layout
from snakemake_filecontract.promotion.record import Entry, Record, fingerprint

INDEX_SUFFIXES = (".bai", ".crai", ".csi", ".tbi", ".sbi", ".fai", ".gzi", ".idx", ".md5")


@dataclass(frozen=True)
class Move:
    """An entry with its three places."""

    entry: Entry
    final: Path
    staged: Path
    backup: Path


def moves(layout: Layout, record: Record) -> list[Move]:
    stages = {f: stage_folder(layout, record, f) for f in {e.folder for e in record.entries}}
    return [
        Move(
            entry,
            final=layout.place(entry.folder) / entry.name,
            staged=Path(os.path.normpath(f"{stages[entry.folder]}/{entry.name}"))
            if entry.name.startswith(os.pardir)
            else stages[entry.folder] / entry.name,
            backup=layout.scratch(entry.folder).joinpath(
                HIDDEN * entry.was_folder, f"old-{record.attempt}-{index}"
            ),
        )
        for index, entry in enumerate(record.entries)
    ]


def stage_folder(layout: Layout, record: Record, folder: str) -> Path:
    """What a staged job is shown in place of one of its outputs' folders."""
    return layout.stage(folder, record.attempt) / record.mirrors.get(folder, "")


def link_target(record: Record, folder: str, name: str) -> str:
    """How a link in a stage reaches the neighbour that it stands for, at any level."""
    depth = len(Path(record.mirrors.get(folder, "")).parts) + 2
    return f"{os.pardir}{os.sep}" * depth + os.path.basename(name)


def written_beside(layout: Layout, record: Record, folder: str) -> Iterator[tuple[str, Path]]:
    """All that a staged job wrote besides its outputs, each by its path from `folder`."""
    declared = {name for home, name in map(layout.slot, layout.roots) if home == folder}
    here, below = stage_folder(layout, record, folder), ""
    for level in range(len(Path(record.mirrors.get(folder, "")).parts) + 1):
        for name in sorted(os.listdir(here)) if here.is_dir() else ():
            path = here / name
            if name == below or (not level and name in declared):
                continue
            from_folder = f"{os.pardir}{os.sep}" * level + name
            if not _is_as_shown(record, folder, from_folder, path):
                yield from_folder, path
        here, below = here.parent, here.name


def _is_as_shown(record: Record, folder: str, name: str, path: Path) -> bool:
    if path.is_symlink():
        return os.readlink(path) == link_target(record, folder, name)
    copied = record.copies.get(os.path.join(folder, name))
    return copied is not None and copied == fingerprint(path)


def indexes_of(final: Path) -> Iterator[Path]:
    names = [final.name + suffix for suffix in INDEX_SUFFIXES]
    names += [f"{final.stem}.bai"] * (final.suffix == ".bam")
    return filter(os.path.isfile, map(final.with_name, names))


def has_content(path: Path) -> bool:
    return os.path.lexists(path) and any(
        status.st_size and not stat.S_ISDIR(status.st_mode) for _, status in durable.statuses(path)
    )
