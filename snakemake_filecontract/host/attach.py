"""Finding the workflow that has asked for the provider, and putting a guard on it."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

from snakemake_filecontract.host.seams import require_seams, unsupported
from snakemake_filecontract.host.settings import Settings
from snakemake_filecontract.promotion.layout import SCRATCH_PREFIX


def attach(given: Any, name: str, is_default: bool) -> Callable[[str], Any] | None:
    """Guard the calling workflow, and return what makes the provider's objects there.

    `name` is the provider's tag, if it has one. None if it is used outside of a workflow.
    """
    call = _call_of_register_storage()
    if call is None:
        return None
    workflow, tag = call["self"].workflow, call["tag"]
    is_first = not hasattr(workflow, "filecontract_guard")
    if is_first:
        require_seams()
    from snakemake_filecontract.host.guard import Guard
    from snakemake_filecontract.host.outputs import GuardRequest

    settings = Settings.parse(given, list(call["settings"]))
    if is_first:
        tagged = workflow.storage_provider_settings.get("filecontract")
        untagged = Settings.parse((tagged and tagged.get_settings(None)) or type(given)())
        workflow.filecontract_guard = Guard(workflow, untagged, is_default)
        if is_default:
            workflow.storage_settings = _WithoutDefaultProvider(workflow.storage_settings)
        _hide_scratch_from_globs(vars(sys.modules[type(workflow).__module__]))
    if tag is None:
        workflow.filecontract_guard.settings = settings
    else:
        settings.require_fit_for_a_tag(tag, workflow.filecontract_guard.settings)
    # With its first tagged provider, Snakemake makes an untagged one of the same settings.
    return functools.partial(GuardRequest, tagged=settings if name == tag else None)


def _call_of_register_storage() -> dict[str, Any] | None:
    """Its arguments."""
    frame = inspect.currentframe()
    inside_workflow = False
    while frame := frame and frame.f_back:
        module = frame.f_globals.get("__name__")
        is_it = (module, frame.f_code.co_name) == ("snakemake.storage", "register_storage")
        if is_it and {"self", "tag", "settings"} <= frame.f_locals.keys():
            return dict(frame.f_locals)
        inside_workflow |= module in ("snakemake.workflow", "snakemake.storage")
    if inside_workflow:
        raise unsupported("a workflow that does not use StorageRegistry.register_storage")
    return None


class _WithoutDefaultProvider:
    """Snakemake's storage settings, less the default provider, so that paths stay ordinary."""

    default_storage_provider = None

    def __init__(self, settings: Any) -> None:
        vars(self)["_settings"] = settings

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self)["_settings"], name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._settings, name, value)


def _hide_scratch_from_globs(snakefile_globals: dict[str, Any]) -> None:
    """`glob_wildcards` descends into hidden folders, and would take a candidate for a sample."""
    original: Callable[..., Any] = inspect.unwrap(snakefile_globals["glob_wildcards"])

    @functools.wraps(original)
    def glob_wildcards(*arguments: Any, **options: Any) -> Any:
        found = original(*arguments, **options)
        rows = [row for row in zip(*found, strict=True) if SCRATCH_PREFIX not in "/".join(row)]
        return type(found)(*([row[index] for row in rows] for index in range(len(found))))

    snakefile_globals["glob_wildcards"] = glob_wildcards
