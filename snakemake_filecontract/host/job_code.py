"""Reading a job's code, in whatever form its rule gives it. What a rule's jobs share is cached."""

import dis
import functools
import hashlib
import json
import linecache
import os
import re
import string
import textwrap
import types
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from snakemake import script, wrapper
from snakemake.shell import shell

from snakemake_filecontract.host.snakefile_values import config_of, workdir_of
from snakemake_filecontract.lineage.job import Code, placeholder
from snakemake_filecontract.lineage.redaction import secrets_in
from snakemake_filecontract.observation.essence import essence, language_of
from snakemake_filecontract.promotion.placeholders import strings_in, with_placeholders
from snakemake_filecontract.values import Incomparable, plain, portable_digest

_JOB_FIELDS = {"input", "output", "params", "wildcards", "threads", "resources", "log", "rule"}
_COUNTS_FROM_ONE = ("r", "rmarkdown", "julia", "jupyter_r")


class RuleCode(NamedTuple):
    text: str = ""
    """Empty if it cannot be read."""
    language: str = ""
    script: str | None = None
    sha256: str = ""
    digests: Mapping[str, str] = {}
    secrets: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()


_known: dict[tuple[Any, str], RuleCode] = {}


def rule_code(job: Any) -> RuleCode:
    rule = job.rule
    # The path of a script may hold wildcards and params.
    varies = "{" in str(rule.script or rule.notebook or "")
    key = rule, ascii((job.wildcards_dict, list(job.params))) if varies else ""
    if key not in _known:
        try:
            code = _read(job)
        except Exception:  # Snakemake reports a missing script or variable when it runs the job.
            code = RuleCode(unknown=("its code",))
        given = {name: os.environ.get(name) for name in rule.workflow.envvars}
        secrets = {*code.secrets, *_secrets_of_config(rule), *secrets_in(given)}
        _known[key] = code._replace(secrets=tuple(secrets))
    return _known[key]


def _secrets_of_config(rule: Any) -> Iterator[str]:
    return secrets_in(config_of(rule)) if rule.run_func else iter(())


def _read(job: Any) -> RuleCode:
    rule = job.rule
    if job.is_shell:
        values = dict(_template_values(rule.shellcmd, rule.run_func.__globals__))
        workdir = workdir_of(rule.workflow)
        digests = {
            _setting(name): portable_digest(value, workdir) for name, value in values.items()
        }
        digests |= _digests(rule.shellcmd, _with_words_for_fields(rule.shellcmd), "bash")
        return RuleCode(
            str.__str__(rule.shellcmd), "shell", digests=digests, secrets=tuple(secrets_in(values))
        )
    if job.is_script or job.is_notebook or job.is_wrapper:
        return _script(job)
    if job.is_template_engine:
        digests = _digests(str(rule.template_engine), "", None)
        with suppress(Incomparable):
            digests["context"] = portable_digest(plain(config_of(rule)), workdir_of(rule.workflow))
        return RuleCode(language="template", digests=digests)
    if job.is_cwl:
        return RuleCode(digests=_digests(str(rule.cwl), "", None), unknown=("its CWL tool",))
    lines, *rest = _run_block(rule)
    source = getattr(rule, "run_func_src", None) or lines
    digests = _digests(source, textwrap.dedent(source), "python")
    return RuleCode("\n".join((lines, *rest)), "run", digests=digests)


def _digests(source: str, parsed: str, language: str | None) -> dict[str, str]:
    found = essence(parsed.encode(errors="backslashreplace"), language)
    sha256 = hashlib.sha256(source.encode(errors="backslashreplace")).hexdigest()
    return {"source": sha256} | ({"code": found[:32]} if found else {})


def _script(job: Any) -> RuleCode:
    """Through Snakemake's cache of sources, which is also where the job gets it."""
    rule, workflow = job.rule, job.dag.workflow
    path = str(rule.script or rule.notebook or "")
    if job.is_wrapper:
        prefix = workflow.workflow_settings.wrapper_prefix
        path = wrapper.get_script(rule.wrapper, workflow.sourcecache, prefix)
    file, text, language, is_local, *_ = script.get_source(
        path, workflow.sourcecache, rule.basedir, job.wildcards, job.params
    )
    with workflow.sourcecache.open(file, "rb") as stream:
        source = stream.read()
    if job.is_notebook and language.startswith("jupyter"):
        cells = json.loads(text)["cells"]
        text = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    if is_local:
        return RuleCode(
            text, language, os.path.abspath(file.path), hashlib.sha256(source).hexdigest()
        )
    content = source.decode(errors="replace")
    return RuleCode(
        text, language, digests=_digests(content, content, language_of(path, source[:200]))
    )


def _template_values(template: str, namespace: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    formatter = string.Formatter()
    for _, name, _, _ in formatter.parse(template):
        root = re.split(r"[.\[]", name or "")[0]
        if name and root in namespace and root not in _JOB_FIELDS:
            value = formatter.get_field(name, (), namespace)[0]
            try:
                yield name, plain(value)
            except Incomparable:
                yield name, str(value)


def _setting(field: str) -> str:
    """`config[a][b]` is named as if code had read it."""
    if field.startswith("config["):
        return field.replace("[", "/").replace("]", "")
    return "config" if field == "config" else f"variable/{field}"


def _with_words_for_fields(template: str) -> str:
    """Something that a shell can parse, and that is the same for all jobs of the rule."""
    return "".join(
        text + ("" if name is None else f"FIELD_{f'{name}:{form}!{conversion}'.encode().hex()}_")
        for text, name, form, conversion in string.Formatter().parse(template)
    )


def shell_digest(job: Any) -> str:
    own = job.resources.get("shell_exec") if "shell_exec" in job.rule.resources else None
    name = os.path.basename(own or shell.get_executable() or "")
    return _shell_digest(
        name, shell._process_prefix, shell._process_suffix, workdir_of(job.dag.workflow)
    )


@functools.cache
def _shell_digest(name: str, prefix: str | None, suffix: str | None, workdir: str) -> str:
    return portable_digest((name, prefix, suffix), workdir)[:16]


def around_commands() -> str:
    return f"{shell._process_prefix} {shell._process_suffix}"


def code_for_placement(job: Any, code: RuleCode) -> Code:
    facts: dict[str, Any] = {
        "params": tuple(map(str.__str__, strings_in(list(job.params)))),
        "is_cached": job.dag.workflow.workflow_settings.cache is not None and _is_cached(job),
        "is_service": bool(job.is_service),
        "has_shadow": bool(job.is_shadow),
    }
    if code.language == "template":
        return Code("template", **facts)
    if not code.text or job.dag.is_edit_notebook_job(job):
        return Code("opaque", **facts)
    if job.is_shell:
        shown = {str.__str__(output): placeholder(i) for i, output in enumerate(job.output)}
        outputs = type(job.output)(toclone=job.output, custom_map=shown.__getitem__)
        marked = job.format_wildcards(job.rule.shellcmd, output=outputs)
        return Code("shell", code.text, marked, **facts)
    names = tuple(job.output._get_names())
    marked = _marked(code.text, code.language, len(job.output), names)
    return Code("bash script" if code.language == "bash" else "script", code.text, marked, **facts)


@functools.lru_cache(maxsize=256)
def _marked(text: str, language: str, count: int, names: tuple[Any, ...]) -> str:
    ranges = {name: range(start, start + 1 if end is None else end) for name, (start, end) in names}
    return with_placeholders(
        text, count, ranges, int(language in _COUNTS_FROM_ONE), language == "run"
    )


def _is_cached(job: Any) -> bool:
    workflow = job.dag.workflow
    if hasattr(workflow, "get_cache_mode"):  # Before rules carried their own cache settings.
        return bool(workflow.get_cache_mode(job.rule))
    return bool(job.rule.cache and job.rule.cache.output)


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
