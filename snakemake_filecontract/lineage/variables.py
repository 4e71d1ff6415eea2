"""The variables of the environment that a job may depend on. Only digests of them are recorded.

Shells and Python copy the whole environment unasked, so a name in the job's text counts as a use.
"""

import functools
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from snakemake_filecontract.lineage.job import Role
from snakemake_filecontract.lineage.record import Read
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.values import portable_digest

# They change how most programs sort, print numbers and dates, or find their modules.
_ALWAYS = ("LANG", "LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_NUMERIC", "LC_TIME", "TZ")
_ALWAYS_TOO = ("PYTHONPATH", "PERL5LIB", "R_LIBS", "R_LIBS_USER", "LD_LIBRARY_PATH")
# The shell sets these anew. The programs that PATH leads to are compared by themselves.
_NEVER = frozenset(("_", "PWD", "OLDPWD", "SHLVL", "PATH"))
_LONGEST_SCRIPT = 4 << 20


@functools.lru_cache(maxsize=256)
def words_in(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[A-Za-z_]\w*", text))


def digests_of(
    names: Iterable[str], reads: Iterable[Read], store: Store, environment: Mapping[str, str]
) -> dict[str, str | None]:
    """Of these names, and of those that are set and that a script among the `reads` mentions."""
    scripts = (read for read in reads if read.role is Role.CODE)
    words = [_words_in_file(store.absolute(read.path), read.content.sha256) for read in scripts]
    mentioned = frozenset((*_ALWAYS, *_ALWAYS_TOO)).union(*words)
    workdir = str(store.workdir)
    return {
        name: _digest(environment[name], workdir) if name in environment else None
        for name in sorted(mentioned.intersection(environment).union(names) - _NEVER)
        if not name.startswith("FILECONTRACT_")
    }


@functools.lru_cache(maxsize=1024)
def _digest(value: str, workdir: str) -> str:
    return portable_digest(value, workdir)[:12]


@functools.lru_cache(maxsize=1024)
def _words_in_file(path: str, _sha256: str | None) -> frozenset[str]:
    with suppress(OSError), open(path, encoding="ascii", errors="replace") as file:
        return words_in(file.read(_LONGEST_SCRIPT))
    return frozenset()
