"""Which files are software, or the system's, rather than a job's data."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from snakemake_filecontract.audit.trace.activity import Activity
from snakemake_filecontract.audit.trace.declaration import Declaration

_KERNEL = re.compile(r"/(proc|sys|dev(?!/shm/)|dev/shm/sem\.[^/]*|memfd:.*)(/|$)")
_SYSTEM = re.compile(
    r"/(bin|boot|etc|libx?\d*|nix|gnu|run(?!/media)|sbin|snap|usr|var/(cache|lib|log|run|spool))/"
)
_HOUSEKEEPING = re.compile(
    r"/(\.snakemake|\.git|\.filecontract-[^/]*|__pycache__|(site|dist)-packages|node_modules|renv"
    r"|\.pixi|\.ipynb_checkpoints|\.Rprofile|\.Renviron|hsperfdata_[^/]*|\.snakemake_timestamp"
    r"|[^/]*\.(egg|dist)-info|pyvenv\.cfg)(/|$)"
)
_CODE = re.compile(r"\.(so(\.\d+)*|py|pyc|jar|java|class|pm|pl|rb|jl|[Rr]|[cm]?js|smk|sif|simg)$")
_FILES_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta", "Meta/package.rds")
_PARTS_OF_AN_INSTALLATION = ("bin", "lib", "lib64", "libexec", "share", "etc", "conf", "include")
_SHARED_TMP = ("/tmp", "/var/tmp", "/dev/shm")


def with_parents(path: str) -> Iterator[str]:
    while len(path) > 1:
        yield path
        path = path.rpartition("/")[0]


class Noise:
    def __init__(self, declared: Declaration, did: Activity) -> None:
        self._workdir = declared.workdir
        self._above = set(with_parents(declared.workdir))
        self._tmp = {*declared.tmp, *_SHARED_TMP} - {declared.workdir}
        self._programs = {*did.programs, *map(_real, did.programs)}
        named = (os.path.join(declared.workdir, os.path.expanduser(p)) for p in declared.params)
        self.named = set(map(os.path.normpath, named))
        """The paths that its `params` may stand for."""
        self._code = set(declared.code) - self._above
        self._import_path = declared.import_path
        self._software = set(_installations(self._programs)) - self._above

    def covers(self, path: str) -> bool:
        if _KERNEL.match(path) or path in self._programs:
            return True
        own = path.removeprefix(self._workdir) if path.startswith(f"{self._workdir}/") else None
        folders = [folder for folder in with_parents(path) if folder not in self._above]
        if _HOUSEKEEPING.search(own or path) or not self._code.isdisjoint(folders):
            return True
        if path in self.named and not path.endswith((".jar", ".so")):
            return False  # The user has pointed at it, wherever it lies.
        if _CODE.search(path) or any(map(_is_environment, folders)):
            return True
        in_settings = any(
            f.startswith(f"{_home()}/.") and f.count("/") == _depth() for f in folders
        )
        installed = _SYSTEM.match(path) or not self._software.isdisjoint(folders)
        return own is None and bool(in_settings or installed)

    def is_temporary(self, path: str) -> bool:
        """Under a name that is new in a temporary folder."""
        return any(
            os.path.dirname(entry) in self._tmp and not os.path.lexists(entry)
            for entry in with_parents(path)
        )

    def is_searched_for_code(self, folder: str) -> bool:
        """Interpreters list these as they import."""
        holders = map(os.path.dirname, (*self._programs, *self._code))
        return folder in {*self._above, *self._tmp, *self._import_path, *holders} or self.covers(
            f"{folder}/."
        )


def _installations(programs: Iterable[str]) -> Iterator[str]:
    yield from (os.path.realpath(folder) for folder in sys.path[1:] if folder)
    yield os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"):
        yield os.environ.get(name, "")
    for program in programs:
        prefix, found, _ = program.rpartition("/bin/")
        if found:
            yield from (f"{prefix}/{part}" for part in _PARTS_OF_AN_INSTALLATION)


_real = lru_cache(maxsize=4096)(os.path.realpath)


@lru_cache(maxsize=1)
def _home() -> str:
    return str(Path.home().resolve()).rstrip("/")


def _depth() -> int:
    return _home().count("/") + 1


@lru_cache(maxsize=65536)
def _is_environment(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/{name}") for name in _FILES_OF_AN_ENVIRONMENT)
