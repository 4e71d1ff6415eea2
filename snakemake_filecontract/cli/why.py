"""`filecontract why`: what made a file, as a tree up to the raw files."""

import argparse
import json
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from snakemake_filecontract.cli.command import Command, Outcome
from snakemake_filecontract.cli.terminal import cut, local_time, wrapped
from snakemake_filecontract.findings import counted, listed

if TYPE_CHECKING:
    from snakemake_filecontract.lineage.why import Ancestor, UsedFile, Why

_MOST_ITEMS = 10
_MOST_LEVELS = 15


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH")
    parser.add_argument("--all", action="store_true", help="leave no input or reason out")


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract.lineage.why import explain
    from snakemake_filecontract.promotion.pending import present_at

    answer = explain(present_at(Path.cwd()), arguments.path)
    if arguments.json:
        return Outcome(asdict(answer))
    return Outcome(lines=list(_lines(answer, None if arguments.all else _MOST_ITEMS)))


def _lines(answer: "Why", most: int | None) -> Iterator[str]:
    yield f"{answer.path}: {answer.state}"
    yield from _items(answer.reasons, most)
    if not answer.jobs:
        return
    job = answer.jobs[0]
    facts = {
        "sha256": answer.sha256,
        "made": f"{local_time(job.made_at)}"
        + (f" by {job.user} on {job.host}" if job.host else ""),
        "command": job.command and " ".join(job.command.split()),
        "script": job.script and job.script["path"],
        "settings": " ".join(answer.settings),
        "programs": _named(answer.programs, most),
        "packages": listed(answer.packages, most or len(answer.packages)),
        "software": _settings(job.software),
        "log": " ".join(job.logs),
    }
    yield ""
    for label, text in facts.items():
        yield from wrapped(text, f"{label:10}", " " * 10) if text else ()
    yield ""
    yield from _tree(answer, most)
    yield from ["", "Not known, or in doubt:"] if answer.unknown else []
    yield from _items(answer.unknown, most)


def _named(programs: list["UsedFile"], most: int | None) -> str:
    ordered = sorted(programs, key=lambda program: not program.changed)
    names = [os.path.basename(p.path) + " (CHANGED SINCE)" * bool(p.changed) for p in ordered]
    return listed(names, most or len(names))


def _items(texts: list[str], most: int | None) -> Iterator[str]:
    for text in texts[:most]:
        yield from wrapped(text, "  - ", "    ")
    if most and len(texts) > most:
        yield f"  - and {len(texts) - most:,} more; --all shows them"


def _tree(answer: "Why", most: int | None) -> Iterator[str]:
    steps = {step.id: step for step in answer.jobs}
    shown = {answer.jobs[0].id}
    yield cut(f"{answer.path}  {_made_by(answer.jobs[0])}", keep=len(answer.path))
    waiting = _branches(answer.jobs[0], "", most)
    while waiting:
        indent, is_last, source = waiting.pop()
        line = indent + ("`-- " if is_last else "|-- ")
        if isinstance(source, str):
            yield line + source
            continue
        line += source.path + ("  CHANGED SINCE" if source.changed else "")
        if not source.declared:
            made_by = steps.get(source.made_by or "")
            yield f"{line}  (undeclared{f', from rule {made_by.rule}' if made_by else ''})"
        elif source.made_by is None:
            yield f"{line}  (raw or unrecorded)"
        elif source.made_by in shown:
            yield f"{line}  (rule {steps[source.made_by].rule}, as above)"
        else:
            shown.add(source.made_by)
            yield cut(f"{line}  {_made_by(steps[source.made_by])}", keep=len(line))
            deeper = indent + ("    " if is_last else "|   ")
            is_deep = most and len(deeper) >= 4 * _MOST_LEVELS
            waiting += _branches(steps[source.made_by], deeper, 0 if is_deep else most)


def _branches(
    step: "Ancestor", indent: str, most: int | None
) -> list[tuple[str, bool, "UsedFile | str"]]:
    """Last first. What has changed is never what is left out."""
    files = [*step.inputs, *step.reads]
    sources: list[UsedFile | str] = [*sorted(files, key=lambda s: not s.changed)[:most]]
    if rest := len(files) - len(sources):
        sources.append(f"{counted(rest, 'more file')}; --all shows them")
    return [(indent, index == 0, source) for index, source in enumerate(reversed(sources))]


def _made_by(step: "Ancestor") -> str:
    params = f": {_settings(step.params)}" if step.params else ""
    return f"(rule {step.rule}, {local_time(step.made_at)}{params})"


def _settings(values: dict[str, object]) -> str:
    return " ".join(f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in values.items())


COMMAND = Command(
    "why",
    "Show what made a file, up to the raw files, and whether it is still current.",
    {"results/a.tsv": "needs no Snakefile"},
    _add_arguments,
    _run,
)
