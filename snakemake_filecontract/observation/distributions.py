"""Which of Python's distributions a folder holds, and the modules that each installs."""

import csv
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache


@lru_cache(maxsize=65536)
def is_installed(folder: str) -> bool:
    """Whether it is a package that pip has put there, as with `--target`, or one's libraries."""
    site, _, name = folder.rpartition("/")
    module = module_of(name)
    is_package = bool(module) and os.path.exists(f"{site}/{module}/__init__.py")
    # An egg-info is what a checkout has, whose sources the user edits.
    owners = distributions(site, version_of_folder(site)).get(module, ()) if is_package else ()
    return any(owner.endswith("METADATA") for owner in owners)


def version_of_folder(folder: str) -> int:
    """Part of a cache's key, since a job of this very run may install a package."""
    try:
        return os.stat(folder).st_mtime_ns
    except OSError:
        return 0


def module_of(entry: str) -> str:
    return entry.partition(".")[0]


@lru_cache(maxsize=64)
def distributions(site: str, _version: int) -> dict[str, set[str]]:
    """For each top-level module, the metadata of those that install files in it."""
    owners = defaultdict(set)
    with suppress(OSError):
        for name in os.listdir(site):
            if name.endswith((".dist-info", ".egg-info")):
                file = "METADATA" if name.endswith(".dist-info") else "PKG-INFO"
                for module in _modules_of(f"{site}/{name}"):
                    owners[module].add(f"{site}/{name}/{file}")
    return owners


def _modules_of(info: str) -> set[str]:
    for name in ("top_level.txt", "RECORD"):
        if rows := list(filter(None, csv.reader(lines_of(f"{info}/{name}")))):
            return set(map(module_of, {row[0].partition("/")[0] for row in rows}))
    return set()


def lines_of(path: str) -> Iterator[str]:
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as stream:
        yield from stream
