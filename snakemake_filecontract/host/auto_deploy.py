"""Cloud executors make each job `pip install` every storage plugin that is installed here."""

import functools
import re
from contextlib import suppress
from typing import Any

_PACKAGE = "snakemake-storage-plugin-filecontract"
_INSTALL = re.compile(r"pip install --target '[^']*'( snakemake-storage-plugin-[\w-]+)+")


def keep_out_of_other_workflows() -> None:
    # This runs for every workflow, and so may not fail, whatever has changed in Snakemake.
    with suppress(ImportError, AttributeError):
        from snakemake.spawn_jobs import SpawnedJobArgsFactory

        original = SpawnedJobArgsFactory.precommand

        @functools.wraps(original)
        def precommand(factory: Any, *arguments: Any, **options: Any) -> str:
            command: str = original(factory, *arguments, **options)
            if _PACKAGE not in command or _jobs_need_the_package(factory.workflow):
                return command
            return " && ".join(filter(None, map(_without_the_package, command.split(" && "))))

        SpawnedJobArgsFactory.precommand = precommand


def _jobs_need_the_package(workflow: Any) -> bool:
    if not hasattr(workflow, "filecontract_guard"):
        return False
    from snakemake.settings.types import SharedFSUsage

    return SharedFSUsage.SOFTWARE_DEPLOYMENT not in workflow.storage_settings.shared_fs_usage


def _without_the_package(step: str) -> str:
    if not _INSTALL.fullmatch(step):
        return step
    rest = " ".join(word for word in step.split(" ") if word != _PACKAGE)
    # pip fails when it is given nothing to install.
    return rest if _INSTALL.fullmatch(rest) else ""
