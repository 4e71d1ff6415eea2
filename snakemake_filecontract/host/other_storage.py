"""Set-ups in which outputs do not lie on a filesystem that the guard can reach."""

from collections.abc import Iterator
from typing import Any

from snakemake.io import is_flagged
from snakemake.settings.types import SharedFSUsage

from snakemake_filecontract.findings import Finding
from snakemake_filecontract.host.outputs import asks_for_guard
from snakemake_filecontract.host.seams import workflow_error


def require_shared_outputs(workflow: Any, place: str) -> None:
    if SharedFSUsage.INPUT_OUTPUT not in workflow.storage_settings.shared_fs_usage:
        raise _not_shared(place, "outputs", "input-output")


def require_shared_filesystem(workflow: Any) -> None:
    """With the guard as its default provider, Snakemake has no storage to send anything through."""
    require_shared_outputs(workflow, "--storage-provider")
    traits = workflow.executor_plugin.common_settings
    is_sent = traits.job_deploy_sources and not traits.can_transfer_local_files
    if is_sent and SharedFSUsage.SOURCES not in workflow.storage_settings.shared_fs_usage:
        raise _not_shared("--storage-provider", "the workflow's sources", "sources")


def _not_shared(place: str, what: str, usage: str) -> Exception:
    finding = Finding(
        "NO_SHARED_FILESYSTEM",
        place,
        expected=f"{what} on a filesystem that Snakemake and its jobs share",
        found=f"an executor that shares none, or --shared-fs-usage without {usage}",
        remedy=f"If it is shared, add {usage} to that flag. "
        "Otherwise use a storage plugin that transfers files, in place of filecontract.",
    )
    return workflow_error(finding)


def requests_without_effect(workflow: Any, every_rule: bool) -> Iterator[Finding]:
    storage_settings = workflow.storage_settings
    prefix = storage_settings.default_storage_prefix
    other = storage_settings.default_storage_provider
    if every_rule and prefix not in (None, "", ".", "./"):
        yield Finding(
            "BAD_OPTION",
            "--default-storage-prefix",
            expected="no prefix, since filecontract keeps outputs at their ordinary paths",
            found=f"{prefix}, to which nothing will be written",
            remedy="Drop it, or name the storage provider that it is meant for.",
            severity="warning",
        )
    for rule in workflow.rules:
        for output in rule.output:
            if asks_for_guard(output) and is_flagged(output, "storage_object"):
                yield Finding(
                    "OTHER_DEFAULT_PROVIDER",
                    output.storage_object.query,
                    expected="a local output, as storage.filecontract() asks for",
                    found=f"{other} stores it, so it is not guarded",
                    remedy="To keep and guard it here, write local(storage.filecontract(path)).",
                    rule=rule.name,
                    severity="warning",
                )
