"""From the path that a job used to the one that the workflow knows."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache

from snakemake_filecontract.observation.places import with_parents
from snakemake_filecontract.observation.seen import Expected

_STAGE = re.compile(r".*/\.filecontract-[0-9a-f]+/new-[^/]+(?=/|$)")


def normalised(path: str) -> str:
    is_normal = "/." not in path and "//" not in path and not path.endswith("/")
    return path if is_normal else os.path.normpath("/" + path.lstrip("/"))


class Spelling:
    def __init__(self, expected: Expected, shadows: Iterable[str]) -> None:
        self._workdir = expected.workdir
        self._shadows = tuple(f"{shadow}/" for shadow in shadows)
        self._stages: dict[str, str] = {}
        self._real_folder = lru_cache(maxsize=None)(os.path.realpath)
        for final, shown in expected.outputs.items():
            for spell in (self.absolute, self.in_real_folder):
                if stage := _STAGE.match(spell(shown)):
                    # A stage may repeat the folders above the output.
                    levels = spell(shown)[stage.end() :].count("/")
                    self._stages[stage[0]] = self.absolute(final).rsplit("/", levels)[0]

    def absolute(self, path: str) -> str:
        return normalised(os.path.join(self._workdir, path))

    def in_real_folder(self, path: str) -> str:
        folder, name = os.path.split(self.absolute(path))
        return os.path.join(self._real_folder(folder), name)

    def names_of(self, paths: Iterable[str]) -> set[str]:
        """As declared, and as the kernel names them."""
        return {spell(path) for path in paths for spell in (self.absolute, self.in_real_folder)}

    def all_of(self, paths: Iterable[str]) -> set[str]:
        """With where they lead."""
        names = self.names_of(paths)
        return names | {os.path.realpath(name) for name in names if os.path.islink(name)}

    def outside_shadow(self, path: str) -> str:
        for shadow in self._shadows:
            if f"{path}/".startswith(shadow):
                return self._workdir + path[len(shadow) - 1 :]
        return path

    def is_staged(self, path: str) -> bool:
        return "/.filecontract-" in path

    def final(self, path: str) -> str:
        if not self._shadows and not self.is_staged(path):
            return path
        path = self.outside_shadow(path)
        if self.is_staged(path) and (stage := _STAGE.match(path)) and stage[0] in self._stages:
            return self._stages[stage[0]] + path[stage.end() :]
        return path


class Paths:
    """Files, and folders with all that lies in them."""

    def __init__(self, paths: Iterable[str] = ()) -> None:
        self._paths = set(paths)
        self._folders: dict[str, bool] = {}

    def __contains__(self, path: str) -> bool:
        if path in self._paths:
            return True
        folder = path.rpartition("/")[0]
        if (is_held := self._folders.get(folder)) is None:
            is_held = self._folders[folder] = not self._paths.isdisjoint(with_parents(folder))
        return is_held

    def add(self, path: str) -> None:
        self._paths.add(path)
        self._folders.clear()
