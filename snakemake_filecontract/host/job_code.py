"""The digest of a rule's code, and the values that the code can read besides its job's."""

import hashlib
import os
import re
import string
import sys
import types
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from snakemake import script, wrapper
from snakemake.shell import shell

from snakemake_filecontract.lineage.helpers import helper_digests, module_digests, named_programs
from snakemake_filecontract.lineage.redaction import secrets_in
from snakemake_filecontract.values import Incomparable, digest, plain

_JOB_FIELDS = {"input", "output", "params", "wildcards", "threads", "resources", "log", "rule"}
# config["a"] and config.get("a") in Python, config[["a"]] in R; or any other mention.
_CONFIG_USE = re.compile(r"""config(?:(?:\[\[?|\.get\()\s*(["'])([^"'\\]+)\1\s*[\]),])?""")


@dataclass(frozen=True)
class Code:
    digest: str
    script: str | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    context: str = ""
    secrets: tuple[str, ...] = ()
    reads_threads: bool = False
    reads_resources: bool = False
    unknowns: tuple[str, ...] = ()


def code_of(job: Any) -> Code:
    rule, workflow = job.rule, job.dag.workflow
    namespace = rule.run_func.__globals__ if rule.run_func else {}
    config = namespace.get("config", {})
    source, path, unknowns = b"", None, []
    read: dict[str, Any] = {}
    named: dict[str, Any] = {}
    helpers: list[str] = []
    try:
        if job.is_shell:
            source = rule.shellcmd.encode(errors="backslashreplace")
            read = named = dict(_template_values(rule.shellcmd, namespace))
        elif job.is_script or job.is_notebook or job.is_wrapper:
            source, path = _script(job)
            helpers = helper_digests(source, path)
            keys = {found[2] for found in _CONFIG_USE.finditer(source.decode(errors="replace"))}
            named = {f"config[{key}]": config.get(key) for key in sorted(keys - {None})}
            read = {"config": config} if None in keys else named
        elif job.is_template_engine:
            source, read = str(rule.template_engine).encode(), {"config": config}
        elif job.is_cwl:
            source, unknowns = str(rule.cwl).encode(), ["what the CWL tool refers to"]
        else:
            source = (getattr(rule, "run_func_src", None) or "").encode(errors="backslashreplace")
            read = dict(_function_values(rule.run_func, (os.getcwd(), str(workflow.basedir))))
        read = plain(read)
        named = {name: digest(plain(value))[:32] for name, value in named.items()}
    except Incomparable as error:
        read, named, unknowns = {}, {}, [f"a {error} that the code reads"]
    except Exception:  # Snakemake reports a missing script or variable when it runs the job.
        read, named, unknowns = {}, {}, ["the code"]
    environment = {name: os.environ.get(name) for name in sorted(workflow.envvars)}
    around = shell._process_prefix, shell._process_suffix, shell.get_executable()
    # A shell command shows these itself. Other code is searched whole, helper functions included.
    text = b"" if job.is_shell else source + ascii(read).encode()
    programs = named_programs(text.decode(errors="replace"), str(rule.basedir))
    return Code(
        digest=hashlib.sha256(source).hexdigest(),
        script=path,
        variables=named,
        context=digest((read, environment, around, helpers, programs)),
        secrets=tuple({*secrets_in([config, read, environment])}),
        reads_threads=b"threads" in text,
        reads_resources=b"resources" in text,
        unknowns=tuple(unknowns),
    )


def _script(job: Any) -> tuple[bytes, str | None]:
    """Through Snakemake's cache of sources, which is also where the job gets it."""
    rule, workflow = job.rule, job.dag.workflow
    path = str(rule.script or rule.notebook or "")
    if job.is_wrapper:
        prefix = workflow.workflow_settings.wrapper_prefix
        path = wrapper.get_script(rule.wrapper, workflow.sourcecache, prefix)
    file, _, _, is_local, *_ = script.get_source(
        path, workflow.sourcecache, rule.basedir, job.wildcards, job.params
    )
    with workflow.sourcecache.open(file, "rb") as stream:
        return stream.read(), os.path.abspath(file.path) if is_local else None


def _template_values(template: str, namespace: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    formatter = string.Formatter()
    for _, name, _, _ in formatter.parse(template):
        root = re.split(r"[.\[]", name or "")[0]
        if name and root in namespace and root not in _JOB_FIELDS:
            yield name, formatter.get_field(name, (), namespace)[0]


def _function_values(block: Any, own_folders: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """The bytecode of a `run` block and of the Snakefile's functions that it calls, since their
    source lines are not all to be had, and the global variables that these name."""
    waiting, seen = [(block.__code__, block.__globals__)], set()
    snakefiles = block.__globals__["workflow"].linemaps
    while waiting:
        code, namespace = waiting.pop()
        if code in seen:
            continue
        seen.add(code)
        constants = [c for c in code.co_consts if not isinstance(c, types.CodeType)]
        waiting += [(c, namespace) for c in code.co_consts if isinstance(c, types.CodeType)]
        yield f"code {len(seen)}", (code.co_code, code.co_names, [c for c in constants if c != ...])
        # `shell` and `expand` fill in the variables that a string names.
        texts = " ".join(c for c in constants if isinstance(c, str))
        for name in dict.fromkeys([*code.co_names, *re.findall(r"\{(\w+)", texts)]):
            if name in ("globals", "eval", "exec"):
                raise Incomparable(f"variable, through {name}(),")
            if name not in namespace or (name in _JOB_FIELDS and code is block.__code__):
                continue
            value, label = namespace[name], f"{len(seen)} {name}"
            if isinstance(value, types.FunctionType) and value.__code__.co_filename in snakefiles:
                cells = [cell.cell_contents for cell in value.__closure__ or ()]
                yield label, (value.__defaults__, value.__kwdefaults__, cells)
                waiting.append((value.__code__, value.__globals__))
            elif _is_imported(value):
                yield label, (value.__name__, module_digests(value, own_folders))
            else:
                yield label, value


def _is_imported(value: Any) -> bool:
    """A module, or what a module's file defines."""
    if isinstance(value, types.ModuleType):
        return True
    if not isinstance(value, type | types.FunctionType | types.BuiltinFunctionType):
        return False
    return getattr(sys.modules.get(value.__module__), value.__name__, None) is value
