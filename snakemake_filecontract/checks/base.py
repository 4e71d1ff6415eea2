"""The interface that every check has, ours and other packages'."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from snakemake_filecontract.findings import Finding
from snakemake_filecontract.patterns import Pattern
from snakemake_filecontract.reading.streams import kind_unless_file

FILE_NAME = "filecontract.yaml"


@dataclass(frozen=True)
class Candidate:
    """A file or folder that is to be admitted or refused."""

    path: Path
    """Where its bytes lie now."""
    name: str
    """The path under which users know it. It decides the format, and findings name it."""
    workdir: Path = Path()
    previous: Path | None = None
    """The last good version, while a job replaces it."""
    wildcards: Mapping[str, str] = field(default_factory=dict)
    siblings: Mapping[str, Path] = field(default_factory=dict)
    """Where the other outputs of the same job lie now, by their names."""
    accept_shrink: bool = False

    def finding(self, code: str, expected: str, found: str, remedy: str, **place: Any) -> Finding:
        return Finding(code, self.name, expected, found, remedy, **place)


Check = Callable[[Candidate], Iterable[Finding]]
"""Yields nothing for a good candidate. If it raises, the candidate is refused."""


@dataclass(frozen=True)
class CheckType:
    """A check that a contract can name."""

    name: str
    options: Mapping[str, Any]
    """The JSON Schema of the value after the name. If it admits null, the name may stand alone."""
    build: Callable[[Any, Path], Check]
    """Takes that value and the working folder. May raise InvalidOption."""


def contract_lines(path: str, *lines: str, source: str = FILE_NAME, pattern: str = "") -> str:
    """The end of a remedy: the entry to add for this path, and the file to add it to.

    `path` is literal, and `lines` are the entry's other keys, such as "allow_empty: true".
    The entry gets the rule's own `pattern` instead, if that matches, and so covers all samples.
    """
    # A character that a pattern would take for its own is spelled as a wildcard.
    text = re.sub(r"[{}*\\]", lambda found: f"{{c{found.start()},\\x{ord(found[0]):x}}}", path)
    with suppress(ValueError):
        if pattern and Pattern.parse(pattern).match(path) is not None:
            text = pattern
    entry = [f"- path: {json.dumps(text, ensure_ascii=False)}", *(f"  {line}" for line in lines)]
    intro = f"add to {source} (`outputs:` stands only once in it):"
    return "\n".join([intro, "outputs:", *(f"  {line}" for line in entry)])


def of_files(check: Check) -> Check:
    """Wrap a check that makes no sense for a folder."""

    def check_file(candidate: Candidate) -> Iterable[Finding]:
        if candidate.path.is_file():
            return check(candidate)
        found = kind_unless_file(candidate.path.stat().st_mode) or ""
        inside = json.dumps(f"{candidate.name}/{{file}}", ensure_ascii=False)
        remedy = f"In {FILE_NAME}, narrow the entry to files, as with `path: {inside}`."
        return [candidate.finding("OUTPUT_WRONG_KIND", "a file, for this check", found, remedy)]

    return check_file


def options(
    description: str, bare: bool = False, **properties: Mapping[str, Any]
) -> dict[str, Any]:
    """The schema of a mapping that holds these options and no others."""
    return {
        "description": description,
        "type": ["object", "null"] if bare else "object",
        **({} if bare else {"minProperties": 1}),
        "properties": properties,
        "additionalProperties": False,
    }
