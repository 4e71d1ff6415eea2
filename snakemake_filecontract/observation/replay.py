"""A log's records, put in order: what a job found there, and what it made itself."""

import glob
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from snakemake_filecontract.observation import log
from snakemake_filecontract.observation.log import Record
from snakemake_filecontract.observation.spelling import Paths, normalised
from snakemake_filecontract.observation.tracked import KEY

_NO_PATHS = {
    *(log.HEADER, log.SEARCH_PATH, log.VARIABLE, log.NO_SPACE, log.UNSEEN, log.UNKNOWN),
    *(log.BOUND, log.CONNECTED, log.ACCEPTED, log.SETTING, log.POSSIBLE_SETTING, KEY),
}
_USES = {log.READ, log.EXECUTED, log.STARTED, log.LOADED}


class Use(NamedTuple):
    signature: str
    target: str
    """Empty if the path led nowhere else, or if the library did not ask."""


class Replay:
    """Paths are normalised, but still lead through the shadow folder and the stage."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.by_kind: dict[str, dict[str, str]] = defaultdict(dict)
        """For each subject, its first signature; where it is no path, its detail."""
        self.used: dict[str, Use] = {}
        """What it read, ran or loaded, and had not made."""
        self.made: dict[str, Use] = {}
        self.updated: dict[str, Use] = {}
        self.deleted: set[str] = set()
        self.called: dict[str, tuple[str, str]] = {}
        """For a program, the bare name and the PATH with which it was called."""
        self.readers: dict[str, set[str]] = defaultdict(set)
        """By a script's signature, which all its names share: the programs that read it."""
        self.own = Paths()
        self.is_torn = False
        self.has_started = False
        """Whether it was observed in a process that it did not start."""
        self._search_path = ""
        self._moved_to: set[str] = set()
        for record in records:
            self._take(*record)

    @property
    def only_appended(self) -> set[str]:
        appended = {*self.by_kind[log.APPENDED], *self.by_kind[log.MADE_TO_APPEND]}
        others = (log.MADE, log.UPDATED, log.REMOVED, log.MOVED)
        return appended.difference(self._moved_to, *(self.by_kind[kind] for kind in others))

    def _take(self, kind: str, signature: str, subject: str, detail: str) -> None:
        if len(kind) != 1:
            self.is_torn = True
        elif kind == log.STARTED and not subject:
            self.has_started = True
        elif kind == log.READ_BY:
            self.readers[signature].add(detail)
        elif kind in _NO_PATHS:
            self.by_kind[kind][subject or detail] = detail
            self._search_path = subject if kind == log.SEARCH_PATH else self._search_path
        elif subject:
            path = normalised(subject)
            if "/../" in subject:
                path = _through_links(subject, path)
            self.by_kind[kind].setdefault(path, signature)
            self._take_path(kind, signature, path, detail)

    def _take_path(self, kind: str, signature: str, path: str, detail: str) -> None:
        if kind in _USES:
            self._use(path, Use(signature, detail if kind == log.READ else ""))
            if kind == log.EXECUTED and detail:
                self.called.setdefault(path, (detail, self._search_path))
        elif kind in (log.MADE, log.MADE_TO_APPEND, log.MADE_FOLDER):
            self._make(path, Use(signature, detail))
        elif kind in (log.UPDATED, log.APPENDED) and (detail or path) not in self.own:
            self.updated.setdefault(path, Use(signature, detail))
        elif kind == log.REMOVED and path not in self.own:
            self.deleted.add(path)
        elif kind == log.MOVED:
            self._move(path, normalised(detail), signature)
        elif kind == log.WALKED:
            self.by_kind[log.LISTED].update((folder, "") for folder, _, _ in os.walk(path))
        elif kind == log.GLOBBED:
            self.by_kind[log.LISTED].update(dict.fromkeys(_listed_for(path), ""))
            if not glob.has_magic(path):
                self.by_kind[log.FOUND if os.path.lexists(path) else log.MISSING][path] = ""

    def _use(self, path: str, use: Use) -> None:
        if (use.target or path) in self.own:
            return
        if use.target and path in self.own:
            path, use = use.target, Use(use.signature, "")  # Through a link of its own making.
        self.used.setdefault(path, use)

    def _make(self, path: str, use: Use) -> None:
        self.made[path] = use
        self.own.add(path)
        if use.target:
            self.own.add(use.target)

    def _move(self, old: str, new: str, signature: str) -> None:
        self._moved_to.add(new)
        if old not in self.own:
            self.deleted.add(old)
        if old in self.own or old in self.used:
            self._make(new, Use(signature, ""))
        else:  # Another's folder or link, through which it still reads what it did not make.
            self.made[new] = Use(signature, "")


def _through_links(spelled: str, path: str) -> str:
    """After a link, `..` does not undo the name before it."""
    before, _, after = spelled.rpartition("/../")
    folder = os.path.realpath(f"{before}/..")
    is_plain = folder == os.path.realpath(normalised(f"{before}/.."))
    return path if is_plain else normalised(f"{folder}/{after}")


def _listed_for(pattern: str) -> Iterator[str]:
    while glob.has_magic(pattern):
        pattern, _, name = pattern.rpartition("/")
        if glob.has_magic(name):
            yield from filter(os.path.isdir, glob.glob(pattern or "/"))
