"""Which outputs of a job are guarded."""

import os
import stat
from typing import Any

from snakemake.io import AnnotatedString, get_flag_value, is_flagged

from snakemake_filecontract.host.settings import Settings

_FLAG = "filecontract"
_TAG_FLAG = "filecontract_settings"
# Streams, files on a node's own disk, and files that another storage plugin holds.
_LEFT_ALONE = ("pipe", "service", "nodelocal", "storage_object")


class GuardRequest:
    """What `storage.filecontract(path)` gets in place of a storage object.

    Snakemake would move the path under its local prefix and flag it as storage. This keeps it
    ordinary, so that other rules can name it, with a flag of our own.
    """

    def __init__(self, query: str, tagged: Settings | None) -> None:
        self.query = query
        self._tagged = tagged

    def local_path(self) -> Any:
        path = AnnotatedString(self.query)
        path.flags = _FlagsWithoutStorage({_FLAG: True, _TAG_FLAG: self._tagged})
        return path


class _FlagsWithoutStorage(dict[str, Any]):
    def __setitem__(self, name: str, value: Any) -> None:
        if name != "storage_object":
            super().__setitem__(name, value)


def asks_for_guard(output: Any) -> bool:
    return bool(is_flagged(output, _FLAG))


def settings_of_tags(job: Any) -> list[Settings]:
    return list(filter(None, (get_flag_value(output, _TAG_FLAG) for output in job.output)))


def guarded_outputs(job: Any, every_rule: bool) -> list[Any]:
    """The unit is the job, so one flagged output brings the others with it."""
    is_executed = job.dag.workflow.execution_settings is not None
    if job.is_norun or (is_executed and job.dag.is_draft_notebook_job(job)):
        return []
    if not every_rule and not any(map(asks_for_guard, job.output)):
        return []
    return [output for output in dict.fromkeys(job.output) if _can_be_replaced(output)]


def _can_be_replaced(output: Any) -> bool:
    if any(is_flagged(output, flag) for flag in _LEFT_ALONE):
        return False
    if os.path.basename(output) in ("", ".", "..") or os.path.dirname(output) in (
        "/dev",
        "/dev/fd",
    ):
        return False
    try:
        mode = os.lstat(output).st_mode
    except OSError:
        return True
    if stat.S_ISLNK(mode):
        # An update goes through the link, to a file that is not the job's own.
        return not is_flagged(output, "update")
    if stat.S_ISDIR(mode):
        # Snakemake never deletes a full folder that stands where a file was declared.
        return bool(output.is_directory) or not os.listdir(output)
    return True
