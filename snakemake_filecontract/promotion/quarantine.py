"""Where the candidates of a failed job lie: under names that no search for results matches."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.promotion.journal import make_shared_folder
from snakemake_filecontract.promotion.layout import HIDDEN, Layout

CANDIDATES = "quarantine"
PREVIOUS = "previous"


def disguised(name: str) -> str:
    """`a.txt` becomes `%a%2Etxt%`, which has neither its start nor its extension."""
    if name.startswith("%") and name.endswith("%"):
        return name
    return f"%{name.replace('%', '%25').replace('.', '%2E').replace('/', '%2F')}%"


def real_name(name: str) -> str:
    if not (name.startswith("%") and name.endswith("%")):
        return name
    return name[1:-1].replace("%2F", "/").replace("%2E", ".").replace("%25", "%")


def place(layout: Layout, folder: str, name: str, attempt: str, kind: str = CANDIDATES) -> Path:
    """`name` leads from one of the outputs' folders to the file."""
    # A name that has no room for the disguise stays as it is.
    fits = len(os.fsencode(disguised(name))) <= 255
    shown = disguised(name) if fits else os.path.basename(name)
    return layout.quarantine(folder, attempt, kind) / shown


def put(source: Path, target: Path) -> None:
    """Safe to repeat. A folder's members are disguised later, by `disguise_members`."""
    make_shared_folder(target.parent.parent)
    make_shared_folder(target.parent)
    durable.remove(target)
    durable.move(source, target)


def take(source: Path, target: Path) -> None:
    durable.move(source, target)
    _reveal_members(target)


def lend(source: Path, target: Path) -> None:
    """As `take`, but the candidate also stays where it is, in case that is rolled back."""
    durable.link_or_copy(source, target)
    _reveal_members(target)


def disguise_members(layout: Layout) -> None:
    for path in quarantined(layout):
        for member, renamed in _renames(path, disguised):
            with suppress(OSError):  # Too long for its disguise, or in a read-only folder.
                durable.rename(member, renamed)


def _reveal_members(root: Path) -> None:
    for member, renamed in _renames(root, real_name):
        durable.rename(member, renamed)


def _renames(root: Path, new_name: Callable[[str], str]) -> Iterator[tuple[Path, Path]]:
    for folder, folders, files in os.walk(root, topdown=False) if durable.is_folder(root) else ():
        for name in (*files, *folders):
            if new_name(name) != name:
                yield Path(folder, name), Path(folder, new_name(name))


def _folders(layout: Layout, kind: str) -> list[Path]:
    # Version 1 had them outside the hidden folder.
    places = (place for folder in layout.job_folders for place in (folder / HIDDEN, folder))
    return [folder for place in places for folder in place.glob(f"{kind}-*")]


def quarantined(layout: Layout) -> list[Path]:
    """The candidates that lie in a job's quarantine, and previous outputs that were displaced."""
    folders = (*_folders(layout, CANDIDATES), *_folders(layout, PREVIOUS))
    return sorted(path for folder in folders for path in folder.glob("*"))


def candidates(layout: Layout, attempt: str) -> dict[tuple[str, str], Path]:
    """By folder and name: the outputs of an attempt, and the files that it wrote beside them."""
    return {
        (folder, real_name(path.name)): path
        for folder in layout.folders
        for path in sorted(layout.quarantine(folder, attempt, CANDIDATES).glob("*"))
    }


def drop(layout: Layout, kind: str = CANDIDATES, but: str | None = None) -> None:
    """`but` names an attempt to spare."""
    for folder in _folders(layout, kind):
        if folder.name.split("-")[1] != but:
            durable.remove(folder)
