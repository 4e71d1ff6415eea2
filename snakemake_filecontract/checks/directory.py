"""The `directory` check: members that must be there."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from snakemake_filecontract.checks.base import Candidate, Check, CheckType, options
from snakemake_filecontract.findings import Finding, quote
from snakemake_filecontract.patterns import fill
from snakemake_filecontract.reading.options import InvalidOption


def _build(value: dict[str, Any], workdir: Path) -> Check:
    for index, member in enumerate(value["members"]):
        if os.path.isabs(member) or ".." in Path(member).parts:
            remedy = "Write it relative to the folder."
            raise InvalidOption("a path inside the folder", quote(member), remedy, "members", index)

    def check(candidate: Candidate) -> Iterator[Finding]:
        if not candidate.path.is_dir():
            remedy = "In filecontract.yaml, narrow the entry's `path` to the directory output."
            yield candidate.finding("OUTPUT_WRONG_KIND", "a folder", "a file", remedy)
            return
        escaped = {name: glob.escape(text) for name, text in candidate.wildcards.items()}
        for member in value["members"]:
            name = fill(member, candidate.wildcards)
            matches = glob.glob(fill(member, escaped), root_dir=candidate.path, recursive=True)
            if not any((candidate.path / match).exists() for match in (name, *matches)):
                found = quote(", ".join(sorted(os.listdir(candidate.path))[:20]))
                remedy = "Check the job's log, and the member's name."
                yield candidate.finding("MEMBER_MISSING", name, f"only {found}", remedy)

    return check


_MEMBERS = {"type": "array", "items": {"type": "string", "minLength": 1}}
TYPES = (CheckType("directory", options("a list of `members`", members=_MEMBERS), _build),)
