"""The `command` check: any program. Paths and wildcards reach it as data, never as code."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from snakemake_filecontract.checks import process
from snakemake_filecontract.checks.base import Candidate, Check, CheckType, options
from snakemake_filecontract.findings import Finding, quote
from snakemake_filecontract.reading.options import InvalidOption

_SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`\n]|^\s*(?:!\s|\w+=)")
_PLACEHOLDER = re.compile(r"\{(\w+)(?::q)?\}")
# In a script: quoted alone, or anywhere outside single quotes, where a shell expands nothing.
_IN_SCRIPT = re.compile(r"""'\{(\w+)(?::q)?\}'|(?<!\$)\{(\w+)(?::q)?\}""")


def _words(command: str | Sequence[str]) -> list[str]:
    if not isinstance(command, str):
        return list(map(str, command))
    if _SHELL_SYNTAX.search(_QUOTED.sub("", command.strip())):
        return ["bash", "-e", "-o", "pipefail", "-c", command]
    try:
        return shlex.split(command)
    except ValueError as error:
        raise InvalidOption(
            "a command", f"{quote(command)}: {error}", "Close the quotes."
        ) from error


def _filled(words: Sequence[str], values: Mapping[str, str]) -> Iterator[str]:
    def reference(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        # This form is one word both inside and outside double quotes.
        return f'${{FILECONTRACT_{name}+"$FILECONTRACT_{name}"}}' if name in values else found[0]

    is_shell = os.path.basename(words[0]) in _SHELLS
    for before, word in zip(("", *words), words, strict=False):
        if is_shell and re.fullmatch(r"-\w*c", before):
            yield _IN_SCRIPT.sub(reference, word)
        else:
            yield _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), word)


def _build(value: Any, workdir: Path) -> Check:
    given = value if isinstance(value, dict) else {"run": value}
    words = _words(given["run"])
    if not words:
        raise InvalidOption("a command", "nothing", "Name a program.")
    if any(re.search(r"\{(?:output|input)\b", word) for word in words):
        found, remedy = quote(given["run"]), "Write {path} for the file that is checked."
        raise InvalidOption("{path} and wildcards", found, remedy)
    shown = f"`{given['run'].strip() if isinstance(given['run'], str) else shlex.join(words)}`"

    def check(candidate: Candidate) -> Iterator[Finding]:
        # Absolute, so that a name which starts with a dash is not taken for an option.
        values = {**candidate.wildcards, "path": str(candidate.path.absolute())}
        variables = {f"FILECONTRACT_{name}": text for name, text in values.items()}
        seconds = given.get("timeout", process.DEFAULT_SECONDS)
        code, said = process.run(list(_filled(words, values)), shown, workdir, seconds, variables)
        if code:
            found = f"exit code {code}\n{said}".strip()
            remedy = "Correct what the command reports."
            yield candidate.finding("COMMAND_FAILED", f"{shown} exits with 0", found, remedy)

    return check


_RUN = {"type": ["string", "array"], "items": {"type": ["string", "number"]}}
_OPTIONS = options("a command, or `run` and `timeout`", run=_RUN, timeout=process.TIMEOUT)
_OPTIONS |= _RUN | {"type": ["string", "array", "object"], "required": ["run"]}
TYPES = (CheckType("command", _OPTIONS, _build),)
