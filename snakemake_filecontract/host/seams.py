"""Wrapping the internals of Snakemake, once it is certain that they are as we know them."""

import functools
import importlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from snakemake_interface_common.exceptions import WorkflowError

from snakemake_filecontract.findings import Finding, Refusal, from_os_error
from snakemake_filecontract.host.seam_table import OWNERS, READS, WRAPS

SUPPORTED = "9.0.0 to 9.27.2"


def require_seams() -> None:
    """Refuse to run on a Snakemake whose internals differ, rather than run unguarded."""
    seams = [(wrap.owner, wrap.name, wrap.parameters) for wrap in WRAPS]
    seams += [(owner, name, "") for owner, names in READS.items() for name in names.split()]
    changed = [f"{seam[0]}.{seam[1].rstrip('?')}" for seam in seams if not _is_as_expected(*seam)]
    if changed:
        raise unsupported(f"a Snakemake in which these differ: {', '.join(changed)}")


def unsupported(found: str) -> Exception:
    finding = Finding(
        "UNSUPPORTED_SNAKEMAKE",
        "snakemake",
        expected=f"the internals of Snakemake {SUPPORTED}",
        found=found,
        remedy="Install one of those versions, upgrade filecontract, or run without it.",
    )
    return workflow_error(finding)


def _is_as_expected(owner: str, name: str, parameters: str) -> bool:
    found = next((c for c in _classes(owner) if name.rstrip("?") in _attributes(c)), None)
    if found is None or not parameters:
        return found is not None or name.endswith("?")
    function = getattr(found, name.rstrip("?"), None)
    if not callable(function):
        return False
    actual = ["async"] * inspect.iscoroutinefunction(function)
    actual += inspect.signature(function).parameters
    return actual[: len(parameters.split())] == parameters.split()


@functools.cache
def _classes(owner: str) -> list[Any]:
    found = []
    for place in OWNERS[owner].split():
        module_name, _, class_name = place.partition(":")
        with suppress(ImportError, AttributeError):
            module = importlib.import_module(f"snakemake.{module_name}")
            found.append(getattr(module, class_name) if class_name else module)
    return found


@functools.cache
def _attributes(owner: Any) -> set[str]:
    """Of a module or class. Those of an instance show only in the methods that use them."""
    names = set(dir(owner))
    for base in getattr(owner, "__mro__", ()):
        names.update(vars(base).get("__annotations__", ()))
        for method in filter(inspect.isfunction, vars(base).values()):
            names.update(method.__code__.co_names)
    return names


def wrap(instance: Any, name: str, wrapper: Callable[..., Any]) -> Callable[[], None]:
    """Send one object's calls of a method to `wrapper`, with the original as first argument.

    Returns what undoes that.
    """
    original = getattr(instance, name)
    setattr(instance, name, functools.partial(wrapper, original))
    return functools.partial(setattr, instance, name, original)


class FilecontractError(WorkflowError):  # type: ignore[misc]
    """Snakemake prints the frames of an error that are not its own. Ours would tell nothing."""

    __traceback__ = property(lambda self: None, lambda self, frames: None)


def workflow_error(*findings: Finding) -> Exception:
    return FilecontractError(f"filecontract cannot go on.\n{Refusal(*findings)}")


@contextmanager
def as_workflow_error() -> Iterator[None]:
    """Snakemake prints its own errors without a traceback."""
    try:
        yield
    except Refusal as refusal:
        raise workflow_error(*refusal.findings) from None
    except OSError as error:
        raise workflow_error(from_os_error(error, ".")) from None
