"""From a job's log to what was seen of it."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from snakemake_filecontract.observation import blind_spots, log, sources
from snakemake_filecontract.observation.log import records_in
from snakemake_filecontract.observation.log import start_log as start_log
from snakemake_filecontract.observation.places import (
    SHARED_TMP,
    Places,
    Realm,
    installations,
    paths_named,
    with_parents,
)
from snakemake_filecontract.observation.replay import Replay, Use
from snakemake_filecontract.observation.seen import (
    Expected,
    Observation,
    Opened,
    Package,
    Program,
    signature_of,
)
from snakemake_filecontract.observation.software import packages_of
from snakemake_filecontract.observation.spelling import Paths, Spelling

# What C libraries, terminals and interpreters ask for as they start, and what Snakemake sets.
_ROUTINE_VARIABLES = re.compile(
    r"(LC|LD|MALLOC|GLIBC|XDG|SSL|OPENSSL|G?OMP|ACC|GFORTRAN|GNUTLS|NETTLE|P11_KIT|FILECONTRACT|CONDA|_?R(?!_LIBS)|PERL|_+PYVENV)_.*"
    r"|_?PYTHON(?!PATH$|HASHSEED$).*|PERL(IO.*|5OPT|5DB.*)|.*_(NUM|MAXIMUM)_THREADS|.*COLORS?"
    r"|LANG(UAGE)?|TERM.*|COLUMNS|LINES|PATH|HOME|PWD|USER|LOGNAME|SHELL|TE?MP(DIR)?"
    r"|POSIXLY_CORRECT|_POSIX2_VERSION|EDITOR|PAGER|DISPLAY"
)

_places = lru_cache(maxsize=256)(Places)
_which = lru_cache(maxsize=4096)(shutil.which)


def read(log_file: Path, declared: Expected) -> Observation:
    try:
        did = Replay(records_in(log_file))
    except OSError:
        return Observation(unknown=(blind_spots.NO_LOG,))
    declared = replace(declared, logs=(*declared.logs, str(log_file.absolute())))
    return _Reading(did, declared).observation()


class _Reading:
    def __init__(self, did: Replay, declared: Expected) -> None:
        self._did, self._workdir = did, declared.workdir
        self._spelling = spelling = Spelling(declared, did.by_kind[log.SHADOW])
        self._final = spelling.final
        self._script = spelling.all_of(filter(None, [declared.script]))
        self._inputs = spelling.all_of(declared.inputs)
        # An output may be a link to any file, which that does not declare.
        self._outputs = spelling.names_of(declared.outputs)
        self._products = Paths(own := self._outputs | spelling.all_of(declared.logs))
        self._declared = Paths(own | self._inputs | self._script)
        self._on_the_way = own | self._inputs | self._script | {declared.workdir}
        self._staged = {
            spell(final): spelling.absolute(final)
            for final, shown in declared.outputs.items()
            for spell in (spelling.absolute, spelling.in_real_folder)
            if final != shown
        }
        self._named = paths_named(declared.params, declared.workdir)
        self._run = did.by_kind[log.EXECUTED] | did.by_kind[log.STARTED]
        self._on_path = {f for path in did.by_kind[log.SEARCH_PATH] for f in _folders_in(path)}
        # A script in some `bin` that is called by its path is the user's own.
        installed = (p for p in self._run if p in did.by_kind[log.STARTED] or self._is_on_path(p))
        self._places = _places(declared.workdir, frozenset(installations(installed)))
        paths = Counter(path for _, path in did.called.values())
        self._search_path = paths.most_common(1)[0][0] if paths else None
        self._reads: dict[str, Opened] = {}
        self._programs: dict[str, Program] = {}
        self._packages: set[Package] = set()

    def observation(self) -> Observation:
        seen = self._did.by_kind
        for path, use in self._uses():
            self._sort(path, use)
        for entry in seen[log.PACKAGE]:
            self._packages.update(packages_of(entry))
        changed = set(self._changed())
        listed = self._undeclared(seen[log.LISTED])
        searched = set(filter(self._is_folder_that_matters, self._undeclared(seen[log.SEARCHED])))
        missing = set(filter(self._is_in_project, self._undeclared(seen[log.MISSING])))
        kept = (path for path in changed if not self._is_temporary(path))
        written = {path for path in kept if self._places.of_file(path).matters}
        return Observation(
            reads=tuple(sorted(self._reads.values())),
            written=_in_order(written),
            appended=_in_order(written.intersection(map(self._final, self._did.only_appended))),
            listed=_in_order(filter(self._is_folder_that_matters, listed)),
            searched=_in_order(searched),
            missing=_in_order({*missing, *self._modules_not_found(searched)}),
            probed=_in_order(self._probed(changed | listed | searched)),
            programs=tuple(sorted(self._programs.values())),
            packages=tuple(sorted(self._packages)),
            search_path=self._search_path,
            variables=_in_order(v for v in seen[log.VARIABLE] if not _is_routine(v)),
            settings=seen[log.SETTING],
            possible_settings=seen[log.POSSIBLE_SETTING],
            final_paths=_in_order(self._final_paths()),
            beside=_in_order(self._beside(changed, listed)),
            ran_out_of_space=log.NO_SPACE in seen,
            unknown=tuple(dict.fromkeys((*blind_spots.blind_spots(self._did), *self._pipes()))),
        )

    def _uses(self) -> Iterator[tuple[str, Use]]:
        """With each copy and each file of bytecode replaced by what it stands for."""
        copies = tuple(f"{folder}/" for folder in self._did.by_kind[log.COPIES])
        looked_at = self._did.by_kind[log.FOUND]
        for path, use in self._did.used.items():
            if sources.is_bytecode(path):
                source = sources.source_of(path, looked_at)
                if source is None or source in self._did.own:
                    continue
                path, use = source, Use(looked_at.get(source) or _signature_now(source), "")
            if path.startswith(copies):
                path = next(path[len(c) - 1 :] for c in copies if path.startswith(c))
                readers, use = self._did.readers[use.signature], Use(_signature_now(path), "")
                self._did.readers[use.signature] |= readers
            if use.signature:
                yield path, use

    def _sort(self, used: str, use: Use) -> None:
        path = self._final(used)
        if path in self._declared:
            return
        has_target = used in self._did.by_kind[log.READ]
        target = self._final(use.target or (used if has_target else _real(path, use.signature)))
        place = self._places.of_file(path)
        if target != path and place is not Realm.SOFTWARE and self._is_a_detour(path, target):
            path, place = target, self._places.of_file(target)
            if path in self._declared:
                return
        is_run = used in self._run
        if is_run and place is not Realm.PROJECT and (not place.matters or self._is_on_path(used)):
            self._add_program(path, used, use.signature)
        elif place.matters or (path in self._named and self._places.may_be_data(path)):
            readers = self._did.readers.get(use.signature, ())
            is_code = is_run or sources.is_code(path)
            is_code = is_code and not sources.is_read_as_data(path, readers)
            opened = Opened(path, use.signature, target if target != path else None, is_code)
            self._reads.setdefault(path, opened)
        elif place is Realm.SOFTWARE or used in self._did.by_kind[log.LOADED]:
            self._packages.update(packages_of(path))

    def _is_a_detour(self, path: str, target: str) -> bool:
        """Only another route to the file, and no link that the user would point elsewhere."""
        place = self._places.of_file(path)
        if place is Realm.NOWHERE:
            return path.startswith((self._workdir, "/proc/"))
        leads_home = place is Realm.ELSEWHERE and self._is_in_project(target)
        return (leads_home or target in self._declared) and not os.path.islink(path)

    def _is_on_path(self, program: str) -> bool:
        """A program is logged as it was called, and again as the file that it led to."""
        same = (path for path, signature in self._run.items() if signature == self._run[program])
        return any(os.path.dirname(path) in self._on_path for path in same)

    def _add_program(self, path: str, used: str, signature: str) -> None:
        executed = self._did.by_kind[log.EXECUTED]
        if used not in executed and signature in executed.values():
            return
        name, _ = self._did.called.get(used, ("", ""))
        found = name and _which(name, path=self._search_path)
        is_from_search = bool(found) and self._spelling.absolute(found or "") == path
        self._programs[path] = Program(path, signature, name if is_from_search else None)

    def _undeclared(self, paths: Iterable[str]) -> set[str]:
        finals = (self._final(path) for path in paths if path not in self._did.own)
        return {path for path in finals if path not in self._declared}

    def _is_in_project(self, path: str) -> bool:
        return path.startswith(self._workdir) and self._places.of_file(path) is Realm.PROJECT

    def _is_folder_that_matters(self, path: str) -> bool:
        return path not in SHARED_TMP and self._places.of_folder(path).matters

    def _changed(self) -> Iterator[str]:
        """What the job made and left, or changed or deleted, unless it is an output or a log."""
        did = self._did
        for path, use in (did.updated | did.made).items():
            if (final := self._final(path)) in self._products or sources.is_bytecode(path):
                continue
            if path in did.by_kind[log.MADE_FOLDER] or (use.target or path) in self._products:
                continue
            now = _signature_now(use.target or path, follow_links=False)
            if self._spelling.outside_shadow(use.target or path) != (use.target or path):
                continue  # Snakemake discards that folder.
            if now and (path in did.made or now != use.signature):
                yield final
        for path in map(self._final, did.deleted):
            if path not in self._products and not os.path.lexists(path):
                yield path

    def _is_temporary(self, path: str) -> bool:
        """Left outside the project, in a temporary folder or in one that it made there."""
        shared = (*SHARED_TMP, os.environ.get("TMPDIR"))
        tops = (entry for entry in with_parents(path) if os.path.dirname(entry) in shared)
        return not self._is_in_project(path) and any(top in self._did.own for top in tops)

    def _modules_not_found(self, searched: set[str]) -> Iterator[str]:
        folders = [f for f in searched if self._places.of_folder(f) is Realm.PROJECT]
        scripts = (path for path in (*self._reads, *self._script) if path.endswith(".py"))
        for name in {name for s in scripts for name in sources.imports(s)} if folders else ():
            candidates = (f"{folder}/{name}{end}" for folder in folders for end in (".py", ""))
            yield from (path for path in candidates if not os.path.lexists(path))

    def _probed(self, known: set[str]) -> set[str]:
        found = set(filter(self._is_in_project, self._undeclared(self._did.by_kind[log.FOUND])))
        if not found:
            return found
        opened = map(self._final, (*self._did.used, *self._did.made, *self._did.updated))
        reached = {*known, *self._reads, *opened, *self._on_the_way}
        folders = {path.rpartition("/")[0] for path in reached}
        return found - reached - {above for path in folders for above in with_parents(path)}

    def _final_paths(self) -> set[str]:
        if not self._staged:
            return set()
        did, seen = self._did, self._did.by_kind
        uses = (*did.used.values(), *did.made.values(), *did.updated.values())
        looks = (path for kind in log.REACHING for path in seen[kind])
        paths = {*looks, *did.made, *(use.target for use in uses)}
        start = os.path.commonprefix(list(self._staged))  # noqa: RUF071 (it only spares work)
        reached = (p for p in map(self._spelling.outside_shadow, paths) if p.startswith(start))
        found = {
            self._staged[p] for path in reached for p in with_parents(path) if p in self._staged
        }
        gone = set(map(self._spelling.outside_shadow, (*seen[log.REMOVED], *seen[log.MOVED])))
        listed = set(map(self._spelling.outside_shadow, seen[log.LISTED]))
        for path, final in self._staged.items():
            if os.path.dirname(path) in listed or not gone.isdisjoint(with_parents(path)):
                found.add(final)
        return found

    def _beside(self, changed: set[str], listed: set[str]) -> set[str]:
        folders = set(map(os.path.dirname, self._outputs))
        # Programs look for their settings in the working folder, wherever their output goes.
        missing = self._undeclared(self._did.by_kind[log.MISSING])
        settings = f"{self._workdir}/.", f"{self._workdir}/$"
        files = changed | {path for path in missing if not path.startswith(settings)}
        near = (path for path in files if os.path.dirname(path) in folders)
        return {path for path in near if self._places.of_file(path).matters} | (listed & folders)

    def _pipes(self) -> Iterator[str]:
        for pipe in self._undeclared(self._did.by_kind[log.PIPE]):
            if self._places.of_file(pipe).matters:
                yield f"It read from the pipe {pipe}, which it had not made."


def _in_order(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(paths))


@lru_cache(maxsize=256)
def _folders_in(search_path: str) -> list[str]:
    return list(map(os.path.normpath, search_path.split(":")))


@lru_cache(maxsize=4096)
def _is_routine(variable: str) -> bool:
    return bool(_ROUTINE_VARIABLES.fullmatch(variable))


@lru_cache(maxsize=4096)
def _real(path: str, _signature: str) -> str:
    return os.path.realpath(path)


def _signature_now(path: str, follow_links: bool = True) -> str:
    with suppress(OSError):
        return signature_of(os.stat(path, follow_symlinks=follow_links))
    return ""
