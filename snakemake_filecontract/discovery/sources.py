"""Telling which source a job's input is, however the workflow spells it."""

import functools
import os
from collections.abc import Iterable


class SourceIndex:
    def __init__(self, paths: Iterable[str]) -> None:
        # Most files share a folder, and resolving one takes a call for each of its parts.
        self._real_folder = functools.cache(os.path.realpath)
        self._paths = {self._real(path): path for path in paths if "\0" not in path}
        self.find = functools.cache(self._find)

    def _find(self, name: str) -> str | None:
        """The source that a path leads to, or that holds it."""
        path = self._real(name)
        while path not in self._paths:
            if path == (path := os.path.dirname(path)):
                return None
        return self._paths[path]

    def inside(self, folder: str) -> list[str]:
        """The sources that a folder holds, at any depth."""
        return self._by_folder.get(self._real(folder), [])

    @functools.cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for real, path in self._paths.items():
            while real != (real := os.path.dirname(real)):
                found.setdefault(real, []).append(path)
        return found

    def _real(self, path: str) -> str:
        folder, base = os.path.split(path)
        if base in ("", ".", "..") or os.path.islink(path):
            return os.path.realpath(path)
        return os.path.join(self._real_folder(folder), base)
