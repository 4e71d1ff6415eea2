"""What differs between two descriptions of a job, by their `digests`.

param/NAME        a param
incidental/NAME   a param that is computed from threads, resources or the copy of an input
source, code      the rule's command or block, and the same without comments and layout
files             the names and the order of its inputs and outputs
shell             the shell that runs it, with its prefix and suffix
config/KEY, variable/NAME      what its command fills in besides the job's own fields
environment       its conda packages, container, modules and wrapper
context           the threads and resources, where its code names them
"""

import json
from collections.abc import Iterator

from snakemake_filecontract.lineage.job import Job
from snakemake_filecontract.lineage.redaction import REDACTED
from snakemake_filecontract.lineage.verdict import Kind, Reason

_LONGEST_VALUE = 60
_IF_BOTH_HAVE_IT = {
    "files": (Kind.INPUT, "the names or the order of its inputs and outputs"),
    "shell": (Kind.CODE, "the shell, or its prefix"),
    "environment": (Kind.DOUBT, "software environment"),
    "context": (Kind.DOUBT, "the threads or resources that its code names"),
}


def differences(old: Job, new: Job) -> Iterator[Reason]:
    if old.rule != new.rule:
        yield Reason(Kind.DOUBT, "rule", f"rule: {old.rule} -> {new.rule}")
    if old.digests == new.digests and old.script == new.script:
        return
    yield from _of_params(old, new)
    before, after = old.digests, new.digests
    is_reworded = "code" in before and before["code"] == after.get("code")
    has_other_source = before.get("source") != after.get("source") and not is_reworded
    if old.script != new.script or (has_other_source and ("source" in after or not new.unknown)):
        now = new.script or after.get("code") or after.get("source", "")
        yield Reason(Kind.CODE, "code", f"code of rule {new.rule}", now)
    for name in sorted(before.keys() & after.keys()):
        if before[name] == after[name]:
            continue
        if name in _IF_BOTH_HAVE_IT:
            kind, text = _IF_BOTH_HAVE_IT[name]
            yield Reason(kind, name, text, after[name])
        elif name.startswith(("config", "variable/")):
            yield Reason(kind_of_setting(name), name, f"the value of {name}", after[name])


def kind_of_setting(name: str) -> Kind:
    return Kind.PARAMS if name.startswith("config") else Kind.CODE


def _of_params(old: Job, new: Job) -> Iterator[Reason]:
    for name in {**old.params, **new.params}:
        before, after = (
            job.digests.get(f"param/{name}") or job.digests.get(f"incidental/{name}")
            for job in (old, new)
        )
        values = [json.dumps(job.params.get(name), ensure_ascii=False) for job in (old, new)]
        # Records of version 1 have digests that change when the project moves.
        is_same_text = not old.workflow and values[0] == values[1] and REDACTED not in values[0]
        if (
            before == after
            or (after is None and new.unknown)
            or (before and after and is_same_text)
        ):
            continue
        shown = (
            _cut(text) if name in job.params else "(none)"
            for job, text in zip((old, new), values, strict=True)
        )
        kind = Kind.DOUBT if f"incidental/{name}" in new.digests else Kind.PARAMS
        yield Reason(kind, f"param/{name}", f"param {name}: {' -> '.join(shown)}", after or "")


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."
