"""Snakemake's own metadata of a job, kept in its record so that `restore` can put it back.

Snakemake stores params and code as they are. Here, a text that may hold a secret is only a digest,
and comes back if Snakemake's present metadata still has the same text.
"""

from collections.abc import Collection, Mapping
from typing import Any

from snakemake_filecontract.lineage import redaction
from snakemake_filecontract.lineage.job import Job
from snakemake_filecontract.lineage.record import Record
from snakemake_filecontract.values import digest

UNKNOWN = "<not kept by filecontract>"
"""It equals no setting, so Snakemake makes the job again."""
_LONGEST_PARAM = 2000
_METADATA_VERSION = 6


def concealed(job: Job, shown: Mapping[str, Any], secrets: Collection[str]) -> dict[str, Any]:
    """`job` still holds its secrets; `shown` are its params without them."""
    if not job.metadata:
        return {}
    harmless = {repr(job.params[n]) for n, v in shown.items() if redaction.REDACTED not in repr(v)}
    if redaction.REDACTED not in repr(shown) and not job.unknown:
        # Snakemake writes some values, such as sets and tables, in a way of its own.
        harmless.update(text for text in job.metadata["params"] if len(text) < _LONGEST_PARAM)
    code = job.metadata["code"]
    if code and not (redaction.may_hold_a_secret(code) or any(s in code for s in secrets)):
        harmless.add(code)
    inputs = job.metadata["input"]
    harmless.update(path for path in inputs if redaction.without_url_secrets(path) == path)

    def hidden(text: str) -> str | list[str]:
        return text if text in harmless else [digest(text)]

    return {
        **job.metadata,
        "code": code and hidden(code),
        "params": list(map(hidden, job.metadata["params"])),
        "input": list(map(hidden, inputs)),
    }


def unknown(present: Mapping[str, Any]) -> dict[str, Any]:
    """For an output whose job is not known. Snakemake compares no field of an older version."""
    version = max(present.get("record_format_version") or 0, _METADATA_VERSION)
    fields = {"record_format_version": version, "code": UNKNOWN, "input": [UNKNOWN]}
    return {**present, **fields, "input_checksums": {}}


def revealed(
    record: Record, present: Mapping[str, Any], changed: Collection[str]
) -> dict[str, Any]:
    """What Snakemake would have stored for the job, but for the time of each output.

    `changed` names its inputs, and its script, that have other bytes now. The outputs are newer
    than these, so Snakemake has to learn of the change through the metadata.
    """
    stored, job = record.job.metadata, record.job
    texts = [present.get("code"), *(present.get("params") or ()), *(present.get("input") or ())]
    by_digest = {digest(text): text for text in texts}

    def text(item: Any) -> Any:
        return by_digest.get(item[0], UNKNOWN) if isinstance(item, list) else item

    is_same_software = present.get("software_stack_hash") == stored["software_stack_hash"]
    return {
        "record_format_version": stored["record_format_version"],
        "rule": job.rule,
        "code": UNKNOWN
        if record.script and record.script.path in changed
        else text(stored["code"]),
        "params": list(map(text, stored["params"])),
        "input": [*map(text, stored["input"]), *(f"<{name} as it was>" for name in changed)],
        "input_checksums": {i.path: i.content.sha256 for i in record.inputs if i.content.sha256},
        "log": sorted(job.logs),
        "shellcmd": job.command,
        "software_stack_hash": stored["software_stack_hash"],
        "conda_env": present.get("conda_env") if is_same_software else None,
        "container_img_url": job.software.get("container"),
        "job_hash": int(record.id[:7], 16),
        "incomplete": False,
    }
