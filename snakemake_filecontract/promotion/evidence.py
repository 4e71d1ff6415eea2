"""What earlier jobs have shown of each rule's program: that it cares where it writes, or not.

It lies under `.snakemake`. Without it a job runs in place, so a failure to write it is ignored.
"""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

from snakemake_filecontract import durable
from snakemake_filecontract.findings import require_format
from snakemake_filecontract.promotion.ledger import HOME
from snakemake_filecontract.promotion.recipe import Recipe

FORMAT_VERSION = 1


def _digest(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:24]


class Evidence:
    """Jobs on other nodes add to it, so a verdict is looked up again until there is one."""

    def __init__(self, workdir: Path) -> None:
        self._home = workdir / HOME
        self._reasons: dict[tuple[str, str], str | None] = {}
        self._indifferent: set[tuple[str, str]] = set()

    def reason_to_care(self, rule: str, source: str) -> str | None:
        """It holds for as long as the rule's code stays the same, and outweighs all else."""
        if (rule, source) not in self._reasons:
            path = self._home / "in-place" / _digest(rule, source)
            self._reasons.setdefault((rule, source), _read_reason(path))
        return self._reasons[rule, source]

    def saw_care(self, rule: str, source: str, reason: str) -> None:
        if self.reason_to_care(rule, source) is None:
            self._reasons[rule, source] = reason
            _write(self._home / "in-place" / _digest(rule, source), rule=rule, reason=reason)
            with suppress(OSError):
                durable.make_folders(self._folder(rule))

    def is_indifferent(self, rule: str, recipe: Recipe) -> bool:
        key = rule, _variant(recipe)
        if key not in self._indifferent and os.path.exists(self._folder(rule) / key[1]):
            self._indifferent.add(key)
        return key in self._indifferent

    def saw_indifference(self, rule: str, recipe: Recipe) -> None:
        if not self.is_indifferent(rule, recipe):
            self._indifferent.add((rule, _variant(recipe)))
            _write(self._folder(rule) / _variant(recipe), rule=rule)

    def knows(self, rule: str) -> bool:
        """Whether any version of the rule was seen. If another was, its outputs prove nothing."""
        return os.path.isdir(self._folder(rule))

    def _folder(self, rule: str) -> Path:
        return self._home / "indifferent" / _digest(rule)


def _variant(recipe: Recipe) -> str:
    """A program may act otherwise with other options, or for another format."""
    words = (word.partition("=")[0] for text in recipe.params for word in text.split())
    options = sorted({word for word in words if word.lstrip("-")[:1].isalpha() and word[0] == "-"})
    suffixes = {os.path.splitext(path)[1] for path in recipe.outputs.values()}
    return _digest(recipe.source, options, sorted(s for s in suffixes if s[1:2].isalpha()))


def _write(path: Path, **content: str) -> None:
    with suppress(OSError):
        durable.replace(path, json.dumps({"format_version": FORMAT_VERSION, **content}).encode())


def _read_reason(path: Path) -> str | None:
    try:
        content = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    require_format(content, FORMAT_VERSION, "placement evidence", path)
    return str(content.get("reason", "an earlier job cared where it wrote"))
