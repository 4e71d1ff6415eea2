"""Nothing is trusted because it exists: outputs, samples and snapshots are checked first.

These names are the Python interface. Snakemake imports this package at every start, so each is
loaded when it is first used.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

if TYPE_CHECKING:
    from snakemake_filecontract.api import accepted as accepted
    from snakemake_filecontract.api import diff as diff
    from snakemake_filecontract.api import discover as discover
    from snakemake_filecontract.api import history as history
    from snakemake_filecontract.api import open_snapshot as open_snapshot
    from snakemake_filecontract.api import publish as publish
    from snakemake_filecontract.api import registry_stamp as registry_stamp
    from snakemake_filecontract.api import verify as verify
    from snakemake_filecontract.api import why as why
    from snakemake_filecontract.bundled import snakefile as snakefile
    from snakemake_filecontract.bundled import wrapper as wrapper
    from snakemake_filecontract.findings import Finding as Finding
    from snakemake_filecontract.findings import Refusal as Refusal

_MODULES = {
    "api": "accepted diff discover history open_snapshot publish registry_stamp verify why",
    "bundled": "snakefile wrapper",
    "findings": "Finding Refusal",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
