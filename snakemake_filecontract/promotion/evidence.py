"""What earlier jobs have shown of each rule's program: that it cares where it writes, or not.

It lies among the records. Without it a job runs in place, so a failure to write it is ignored.
"""

import hashlib
import os
from typing import Any

from snakemake_filecontract.lineage.job import Job
from snakemake_filecontract.lineage.store import Store
from snakemake_filecontract.promotion import version_2

_CARES, _INDIFFERENT, _OBSERVED = "cares", "indifferent", "observed"


class Evidence:
    """Jobs on other nodes add to it, so it is read again until it has an answer."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[str, dict[tuple[str, str], Any]] = {}

    def reason_to_care(self, job: Job) -> str | None:
        """It holds for as long as the rule's code stays the same, and outweighs all else."""
        reason: str | None = self._of(job).get((_CARES, _digest(job.rule, _source(job))))
        return reason

    def saw_care(self, job: Job, reason: str) -> None:
        self._add(job, _CARES, _digest(job.rule, _source(job)), reason)

    def is_indifferent(self, job: Job) -> bool:
        key = _INDIFFERENT, _variant(job)
        return key in self._of(job) or key in self._of(job, again=True)

    def was_observed(self, job: Job) -> bool:
        """Whether its indifference was seen, and not only inferred from what it left."""
        return (_OBSERVED, _variant(job)) in self._of(job)

    def saw_indifference(self, job: Job, is_observed: bool = False) -> None:
        for kind in (_INDIFFERENT, _OBSERVED)[: 1 + is_observed]:
            self._add(job, kind, _variant(job), True)

    def knows(self, job: Job) -> bool:
        """Whether any version of the rule was seen. If another was, its outputs prove nothing."""
        return bool(self._of(job))

    def _of(self, job: Job, again: bool = False) -> dict[tuple[str, str], Any]:
        if again or job.rule not in self._known:
            keys = _digest(job.rule), _digest(job.rule, _source(job))
            notes = version_2.evidence(self._store.workdir, *keys)
            notes += self._store.read(f"\0rule {job.rule}").notes
            self._known.setdefault(job.rule, {}).update({(k, key): v for k, key, v in notes})
        return self._known[job.rule]

    def _add(self, job: Job, kind: str, key: str, value: object) -> None:
        if (kind, key) not in self._of(job):
            self._known[job.rule][kind, key] = value
            self._store.try_to_append(f"\0rule {job.rule}", ("note", (kind, key, value)))


def _digest(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:24]


def _source(job: Job) -> str:
    return job.code.source if job.code else ""


def _variant(job: Job) -> str:
    """A program may act otherwise with other options, or for another format."""
    texts = job.code.params if job.code else ()
    words = (word.partition("=")[0] for text in texts for word in text.split())
    options = sorted({word for word in words if word.lstrip("-")[:1].isalpha() and word[0] == "-"})
    suffixes = {os.path.splitext(output.path)[1] for output in job.guarded}
    return _digest(_source(job), options, sorted(s for s in suffixes if s[1:2].isalpha()))
