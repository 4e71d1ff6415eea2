"""The kinds of prediction that a claim makes about the evidence of a step."""

from collections.abc import Callable
from dataclasses import dataclass

from snakemake_filecontract.audit.evidence import StepEvidence


@dataclass(frozen=True)
class Check:
    step: str
    subject: str
    expected: str
    observe: Callable[[StepEvidence], str]


def plans(step: str, *rules: str) -> Check:
    def observe(seen: StepEvidence) -> str:
        # A Snakemake that crashes plans nothing either.
        if seen.exit_code:
            return f"unknown, after exit code {seen.exit_code}"
        return ", ".join(sorted(seen.jobs)) or "none"

    return Check(step, "the jobs", ", ".join(sorted(rules)) or "none", observe)


def exits(step: str, code: int) -> Check:
    return Check(step, "the exit code", str(code), lambda seen: str(seen.exit_code))


def says(step: str, line: str) -> Check:
    """At the start of a line, since Snakemake also echoes the command that failed."""

    def observe(seen: StepEvidence) -> str:
        said = any(printed.startswith(line) for printed in seen.printed.splitlines())
        return "printed" if said else "not printed"

    return Check(step, f"the message `{line}`", "printed", observe)


def holds(step: str, path: str, *lines: str) -> Check:
    def observe(seen: StepEvidence) -> str:
        content = seen.file(path)
        return "absent" if content is None else " | ".join(content.splitlines())

    return Check(step, path, " | ".join(lines), observe)


def exists(step: str, path: str, expected: bool = True) -> Check:
    words = {True: "present", False: "absent"}
    return Check(step, path, words[expected], lambda r: words[r.file(path) is not None])
