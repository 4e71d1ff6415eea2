"""Reading a job's code, in whatever form its rule gives it."""

import dis
import json
import linecache
import types
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from snakemake import script, wrapper
from snakemake.io import is_flagged

from snakemake_filecontract.promotion.recipe import (
    Kind,
    Recipe,
    placeholder,
    strings_in,
    with_placeholders,
)

_COUNTS_FROM_ONE = ("r", "rmarkdown", "julia", "jupyter_r")
_scripts: WeakKeyDictionary[Any, dict[str, tuple[Kind, str, str]]] = WeakKeyDictionary()


def recipe_of(job: Any, guarded: Collection[str]) -> Recipe:
    kind, source, code = _code(job)
    cache = job.dag.workflow.workflow_settings.cache
    return Recipe(
        kind=kind,
        code=code,
        source=source,
        outputs={i: text(output) for i, output in enumerate(job.output) if output in guarded},
        inputs=list(map(text, job.input)),
        logs=logs_of(job),
        params=list(map(text, strings_in(list(job.params)))),
        touched=[text(output) for output in job.output if is_flagged(output, "touch")],
        is_cached=cache is not None and _is_cached(job),
        is_service=bool(job.is_service),
        has_shadow=bool(job.is_shadow),
    )


def logs_of(job: Any) -> list[str]:
    return [*map(text, job.log), *([text(job.benchmark)] if job.benchmark else [])]


def text(value: str) -> str:
    """Snakemake's own strings would take their rule along into a pickle."""
    return str.__str__(value)


def _is_cached(job: Any) -> bool:
    workflow = job.dag.workflow
    if hasattr(workflow, "get_cache_mode"):  # Before rules carried their own cache settings.
        return bool(workflow.get_cache_mode(job.rule))
    return bool(job.rule.cache and job.rule.cache.output)


def _code(job: Any) -> tuple[Kind, str, str]:
    """Its kind, its text as it is written, and that text with placeholders for the outputs."""
    rule = job.rule
    if job.is_template_engine:
        return "template", "", ""
    if job.is_shell:
        shown = {text(output): placeholder(i) for i, output in enumerate(job.output)}
        outputs = type(job.output)(toclone=job.output, custom_map=shown.__getitem__)
        return "shell", text(rule.shellcmd), job.format_wildcards(rule.shellcmd, output=outputs)
    names = {
        name: range(start, start + 1 if end is None else end)
        for name, (start, end) in job.output._get_names()
    }
    # The path of a script may hold wildcards and params.
    varies = "{" in str(rule.script or rule.notebook or "")
    key = ascii((names, len(job.output), varies and (job.wildcards_dict, list(job.params))))
    known = _scripts.setdefault(rule, {})
    if key not in known:
        source, language = _source(job)
        first = int(language in _COUNTS_FROM_ONE)
        kind: Kind = "bash script" if language == "bash" else "script" if source else "opaque"
        code = with_placeholders(source, len(job.output), names, first, job.is_run)
        known[key] = kind, source, code
    return known[key]


def _source(job: Any) -> tuple[str, str]:
    rule, workflow = job.rule, job.dag.workflow
    if job.is_cwl or job.is_template_engine or job.dag.is_edit_notebook_job(job):
        return "", ""
    if job.is_run:
        return "\n".join(_run_block(rule)), "python"
    try:
        path = str(rule.script or rule.notebook or "")
        if job.is_wrapper:
            prefix = workflow.workflow_settings.wrapper_prefix
            path = wrapper.get_script(rule.wrapper, workflow.sourcecache, prefix)
        _, source, language, *_ = script.get_source(
            path, workflow.sourcecache, rule.basedir, job.wildcards, job.params
        )
        if job.is_notebook and language.startswith("jupyter"):
            cells = json.loads(source)["cells"]
            source = "\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "code")
    except Exception:  # Snakemake reports a missing or broken script when it runs the job.
        return "", ""
    return source, language


def _run_block(rule: Any) -> Iterator[str]:
    """The block's lines, then what they leave out: long strings, and the functions called."""
    block = rule.run_func.__code__
    linemap = rule.workflow.linemaps.get(block.co_filename, {})
    # The first instruction belongs to the rule's header.
    numbers = {linemap[n] for offset, n in dis.findlinestarts(block) if offset and n in linemap}
    lines = "".join(linecache.getline(block.co_filename, number) for number in sorted(numbers))
    yield lines
    namespace = rule.run_func.__globals__
    waiting, seen = [(block, False)], set()
    while waiting:
        code, is_helper = waiting.pop()
        if code in seen:
            continue
        seen.add(code)
        for constant in code.co_consts:
            if isinstance(constant, types.CodeType):
                waiting.append((constant, is_helper))
            elif isinstance(constant, str) and (is_helper or constant not in lines):
                yield f'"{constant}"'
        for name in code.co_names:
            value = namespace.get(name)
            if is_helper:
                yield f".{name}("
            if isinstance(value, types.FunctionType) and value.__globals__ is namespace:
                waiting.append((value.__code__, True))
            elif isinstance(value, str | Path):
                yield f'"{value}"'
