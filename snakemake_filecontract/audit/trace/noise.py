"""What an audit leaves out: all that matters to no result, and code, which no rule declares."""

import os
from functools import lru_cache

from snakemake_filecontract.audit.footprint import Declaration
from snakemake_filecontract.audit.trace.activity import Activity
from snakemake_filecontract.observation.places import (
    SHARED_TMP,
    Places,
    installations,
    paths_named,
    with_parents,
)
from snakemake_filecontract.observation.sources import is_bytecode, is_code

_real = lru_cache(maxsize=4096)(os.path.realpath)


class Noise:
    def __init__(self, declared: Declaration, did: Activity) -> None:
        self._above = set(with_parents(declared.workdir))
        self._tmp = {*declared.tmp, *SHARED_TMP} - {declared.workdir}
        self._programs = {*did.programs, *map(_real, did.programs)}
        self.named = paths_named(declared.params, declared.workdir)
        self._code = set(declared.code) - self._above
        self._import_path = declared.import_path
        software = frozenset((*installations(self._programs), *declared.import_path))
        self._places = Places(declared.workdir, software)

    def covers(self, path: str) -> bool:
        """For a read."""
        if path in self._programs:
            return True
        return self.is_of_no_account(path) or (not self._is_named(path) and is_code(path))

    def is_of_no_account(self, path: str) -> bool:
        if is_bytecode(path) or not self._code.isdisjoint(with_parents(path)):
            return True
        return not self._is_named(path) and not self._places.of_file(path).matters

    def _is_named(self, path: str) -> bool:
        return path in self.named and self._places.may_be_data(path)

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
