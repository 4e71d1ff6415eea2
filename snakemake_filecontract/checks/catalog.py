"""The checks that a contract can name: ours, and those of other packages."""

from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from snakemake_filecontract.checks import (
    command,
    content,
    directory,
    documents,
    function,
    shrink,
    table,
)
from snakemake_filecontract.checks.base import Check, CheckType
from snakemake_filecontract.checks.records import types as records
from snakemake_filecontract.reading.options import InvalidOption

ENTRY_POINT_GROUP = "filecontract.checks"
BUILT_IN = {
    check_type.name: check_type
    for module in (content, table, documents, records, directory, shrink, command, function)
    for check_type in module.TYPES
}


def check_types() -> dict[str, CheckType]:
    """No package can replace a built-in check."""
    points = entry_points(group=ENTRY_POINT_GROUP)
    return BUILT_IN | {point.name: _load(point) for point in points if point.name not in BUILT_IN}


def _load(point: EntryPoint) -> CheckType:
    """A broken package stops only the contracts that name its check."""
    try:
        loaded = point.load()
        if isinstance(loaded, CheckType):
            return loaded
        problem = f"{point.value} is a {type(loaded).__name__}"
    except Exception as error:
        problem = f"{point.value} raised {type(error).__name__}: {error}"

    def refuse(value: Any, workdir: Path) -> Check:
        raise InvalidOption("an entry point that is a CheckType", problem, "Upgrade or remove it.")

    return CheckType(point.name, {}, refuse)
