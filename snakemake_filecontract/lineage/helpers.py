"""Source files that a job runs without declaring them, as far as its text gives them away.

Whatever is found here can only prevent a skip.
"""

import os
import re
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from snakemake_filecontract.lineage.digests import hash_file

_SUFFIX = r"\.(?:py|[Rr]|Rmd|qmd|sh|bash|pl|pm|jl|rb|awk|sed|sql|js|lua)"
_HAS_SUFFIX = re.compile(rf"{_SUFFIX}\b")
_IS_SOURCE = re.compile(rf"{_SUFFIX}$")
_WORD = re.compile(r"[\w./+~-]+")
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from|import)[ \t]([\w., \t]+)")
_MOST_FILES = 200


def named_programs(text: str, basedir: str, declared: Collection[str] = ()) -> list[str]:
    """The digests of the scripts that a command names, as in `python scripts/plot.py`."""
    if not _HAS_SUFFIX.search(text):
        return []
    named = [word for word in _source_names(text) if word not in declared]
    return _digests(os.path.join(folder, name) for name in named for folder in ("", basedir))


def helper_digests(source: bytes, path: str | None) -> list[str]:
    """Of the files beside a local script that it imports or sources."""
    return _digests(_referred_to(source.decode(errors="replace"), path)) if path else []


def module_digests(value: Any, own_folders: Collection[str]) -> list[str]:
    """Of a module of the workflow's own, or of the one that defines a value."""
    module = sys.modules.get(getattr(value, "__module__", ""), value)
    path = os.path.abspath(getattr(module, "__file__", None) or os.sep)
    is_own = path.startswith(tuple(os.path.join(folder, "") for folder in own_folders))
    is_installed = "site-packages" in path or path.startswith(os.path.dirname(os.__file__))
    return _digests([path]) if is_own and not is_installed else []


def _source_names(text: str) -> list[str]:
    return [word for word in dict.fromkeys(_WORD.findall(text)) if _IS_SOURCE.search(word)]


def _referred_to(text: str, path: str) -> list[str]:
    folder = os.path.dirname(path)
    found = [os.path.join(home, name) for name in _source_names(text) for home in (folder, "")]
    for line in _IMPORT.findall(text):
        first, *others = [word.strip(".").replace(".", "/") for word in _WORD.findall(line)] or [""]
        for module in (first, *others, *(os.path.join(first, other) for other in others)):
            found += [os.path.join(folder, module + end) for end in (".py", "/__init__.py")]
    return found


def _digests(paths: Iterable[str]) -> list[str]:
    """Of those that exist, and of all that they refer to."""
    waiting, digests = list(paths), dict[str, str]()
    for path in map(os.path.abspath, waiting):
        if path not in digests and len(digests) < _MOST_FILES and os.path.isfile(path):
            with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
                digests[path] = hash_file(path)
                waiting += _referred_to(file.read(1 << 20), path)
    return list(digests.values())
