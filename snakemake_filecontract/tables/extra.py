"""The optional libraries that parity, derived tables and the report need."""

import atexit
import gc
import importlib.util
import sys

from snakemake_filecontract.findings import Finding, Refusal

REQUIREMENT = "snakemake-storage-plugin-filecontract[parity]"
_PARITY = ("duckdb", "polars")


def is_installed() -> bool:
    return all(map(_is_installed, _PARITY))


def require(*libraries: str) -> None:
    """Call it before importing a module that needs them."""
    missing = [name for name in libraries or _PARITY if not _is_installed(name)]
    if missing:
        remedy = f"pip install '{'pandas' if missing == ['pandas'] else REQUIREMENT}'"
        found = f"no {' and no '.join(missing)}"
        raise Refusal(Finding("EXTRA_MISSING", "filecontract", "its libraries", found, remedy))


def tune_own_process() -> None:
    """For building tables. Never in a user's process: Arrow would not know their data frames."""
    # Arrow imports NumPy and pandas if it can, which takes as long as half a million rows.
    sys.meta_path.insert(0, _Hider())
    # The libraries' modules are no garbage, but would be searched for it at import and at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # The threads that read and write need the interpreter only between Arrow's calls.
    sys.setswitchinterval(0.0005)


class _Hider:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name in ("numpy", "pandas"):
            raise ModuleNotFoundError(f"this process does without {name}", name=name)


def _is_installed(name: str) -> bool:
    return importlib.util.find_spec(name) is not None
