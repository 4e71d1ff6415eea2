"""The one account of which files matter: is a path data, software, or nothing to a result?"""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cache, lru_cache
from pathlib import Path

from snakemake_filecontract.observation.distributions import is_installed

_OF_THE_SYSTEM = re.compile(
    r"/(proc|sys|dev/(?!shm(/|$))[^/]+|dev/shm/sem\.[^/]*|memfd:.*"
    r"|boot|etc|run/(?!media)[^/]+|var/(cache|log|run|spool))(/|$)"
)
_OF_THE_KERNEL = ("/proc/", "/sys/", "/dev/")
_SYSTEM_SOFTWARE = re.compile(r"/(bin|libx?\d*|nix|gnu|sbin|snap|usr|var/lib)(/|$)")
_HOUSEKEEPING = re.compile(
    r"\.snakemake|\.git|\.filecontract-.*|__pycache__|\.ipynb_checkpoints|hsperfdata_.*"
    r"|\.snakemake_timestamp|pyvenv\.cfg"
)
_INSTALLED = re.compile(r"(site|dist)-packages|node_modules|renv|\.pixi|.*\.(egg|dist)-info")
_FILES_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta", "Meta/package.rds")
_PARTS_OF_AN_INSTALLATION = ("bin", "lib", "lib64", "libexec", "share", "etc", "conf", "include")
_PACKAGE = Path(__file__).parents[1]
_PLUGIN = (str(_PACKAGE), str(_PACKAGE.with_name("snakemake_storage_plugin_filecontract")))
SHARED_TMP = ("/tmp", "/var/tmp", "/dev/shm")


class Realm(Enum):
    PROJECT = "in the working folder"
    ELSEWHERE = "among data elsewhere"
    SOFTWARE = "in a software folder"
    NOWHERE = "of the kernel, the system's settings, or housekeeping"

    @property
    def matters(self) -> bool:
        return self in (Realm.PROJECT, Realm.ELSEWHERE)


def with_parents(path: str) -> Iterator[str]:
    while len(path) > 1:
        yield path
        path = path.rpartition("/")[0]


def paths_named(params: Iterable[str], workdir: str) -> set[str]:
    """Those that the strings in a job's `params` may stand for."""
    return {os.path.normpath(os.path.join(workdir, os.path.expanduser(text))) for text in params}


def installations(programs: Iterable[str]) -> Iterator[str]:
    """The folders that belong to programs which lie in a `bin`."""
    for program in programs:
        prefix, found, _ = program.rpartition("/bin/")
        if found:
            yield from (f"{prefix}/{part}" for part in _PARTS_OF_AN_INSTALLATION)


class Places:
    """A folder takes the place of the one that holds it, unless it says otherwise itself."""

    def __init__(self, workdir: str, software: frozenset[str]) -> None:
        """`software` are further folders to count as such, unless they lie in the project."""
        self._workdir = workdir
        self._software = {*software, sys.prefix, sys.base_prefix, *_PLUGIN}
        self._folders = dict.fromkeys(("", *with_parents(workdir)), Realm.ELSEWHERE)
        self._folders[workdir] = Realm.PROJECT

    def of_file(self, path: str) -> Realm:
        folder, _, name = path.rpartition("/")
        if _HOUSEKEEPING.fullmatch(name):
            return Realm.NOWHERE
        return _within(self.of_folder(folder), path)

    def of_folder(self, path: str) -> Realm:
        if (place := self._folders.get(path)) is None:
            place = self._folders[path] = self._examine(path)
        return place

    def may_be_data(self, path: str) -> bool:
        """Whether a file is data if the user points at it, as one under /usr/share can be."""
        names = path.removeprefix(f"{self._workdir}/").split("/")
        is_kept_by_a_tool = any(map(_HOUSEKEEPING.fullmatch, names))
        is_software = any(map(_INSTALLED.fullmatch, names)) or path.endswith((".jar", ".so"))
        return not (is_kept_by_a_tool or is_software or path.startswith(_OF_THE_KERNEL))

    def _examine(self, path: str) -> Realm:
        parent, _, name = path.rpartition("/")
        outer = self.of_folder(parent)
        if outer is Realm.SOFTWARE:
            return outer
        is_named = path in self._software and (outer is not Realm.PROJECT or path in _PLUGIN)
        if is_named or _INSTALLED.fullmatch(name) or _is_environment(path):
            return Realm.SOFTWARE
        if outer is Realm.ELSEWHERE and is_installed(path):
            return Realm.SOFTWARE
        if _HOUSEKEEPING.fullmatch(name):
            return Realm.NOWHERE
        return _within(outer, path)


def _within(outer: Realm, path: str) -> Realm:
    if outer is not Realm.SOFTWARE and path.startswith(_dot_files()):
        # The working folder may be the home folder, or lie among its dot files.
        is_at_the_top = f"{path.rpartition('/')[0]}/." in _dot_files()
        return Realm.NOWHERE if is_at_the_top else outer
    if outer is not Realm.ELSEWHERE:
        return outer
    if path in _folders_for_settings() or _OF_THE_SYSTEM.match(path):
        return Realm.NOWHERE
    return Realm.SOFTWARE if _SYSTEM_SOFTWARE.match(path) else outer


@cache
def _dot_files() -> tuple[str, ...]:
    return tuple(os.path.join(home, ".") for home in (Path.home(), Path.home().resolve()))


@cache
def _folders_for_settings() -> set[str | None]:
    names = "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"
    return set(map(os.environ.get, names))


@lru_cache(maxsize=65536)
def _is_environment(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/{name}") for name in _FILES_OF_AN_ENVIRONMENT)
