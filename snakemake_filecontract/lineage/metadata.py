"""Snakemake's own metadata of a job, kept in its record so that `restore` can put it back.

Snakemake stores params and code as they are. Here, a text that may hold a secret is only a digest,
and comes back if Snakemake's present metadata still has the same text.
"""

from collections.abc import Mapping
from typing import Any

from snakemake_filecontract.lineage import redaction
from snakemake_filecontract.lineage.record import JobSettings, Method
from snakemake_filecontract.lineage.values import digest

UNKNOWN = "<not kept by filecontract>"
"""It equals no setting, so Snakemake makes the job again."""


def concealed(settings: JobSettings, method: Method) -> dict[str, Any]:
    if not settings.metadata:
        return {}
    shown = (name for name, value in method.params.items() if redaction.REDACTED not in repr(value))
    harmless = {repr(settings.params[name]) for name in shown}
    code = settings.metadata["code"]
    if code and not (redaction.may_hold_a_secret(code) or any(s in code for s in settings.secrets)):
        harmless.add(code)
    inputs = settings.metadata["input"]
    harmless.update(path for path in inputs if redaction.without_url_secrets(path) == path)

    def hidden(text: str) -> str | list[str]:
        return text if text in harmless else [digest(text)]

    return {
        "outputs": settings.outputs,
        "code": code and hidden(code),
        "params": list(map(hidden, settings.metadata["params"])),
        "input": list(map(hidden, inputs)),
        "software_stack_hash": settings.metadata["software_stack_hash"],
    }


def revealed(record: Mapping[str, Any], present: Mapping[str, Any]) -> dict[str, Any]:
    """The fields to write over Snakemake's `present` metadata."""
    texts = [present.get("code"), *(present.get("params") or ()), *(present.get("input") or ())]
    by_digest = {digest(text): text for text in texts}

    def text(item: Any) -> Any:
        return by_digest.get(item[0], UNKNOWN) if isinstance(item, list) else item

    return {
        "code": text(record["code"]),
        "params": list(map(text, record["params"])),
        "input": list(map(text, record["input"])),
        "software_stack_hash": record["software_stack_hash"],
    }
