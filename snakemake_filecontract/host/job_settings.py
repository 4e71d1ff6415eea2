"""A Snakemake job as lineage sees it. This runs in the scheduler, so it caches what it can."""

from contextlib import suppress
from typing import Any

from snakemake.io import get_flag_value
from snakemake.persistence import RECORD_FORMAT_VERSION
from snakemake.settings.types import DeploymentMethod

from snakemake_filecontract.host.job_code import Code, code_of
from snakemake_filecontract.host.rule_text import rule_text
from snakemake_filecontract.lineage.helpers import named_programs
from snakemake_filecontract.lineage.record import DeclaredInput, JobSettings, Role, Software
from snakemake_filecontract.values import Incomparable, plain

_NO_SOFTWARE = Software()
_codes: dict[tuple[Any, str], Code] = {}
_derived: dict[Any, frozenset[int]] = {}
_conda: dict[Any, tuple[str, str | None]] = {}


def settings_of(job: Any) -> JobSettings:
    """Call it while the job has its final paths, not staged ones."""
    rule = job.rule
    params, derived, unknowns = _params(job)
    # The path of a script may hold wildcards and params.
    varies = "{" in str(rule.script or rule.notebook or "")
    key = rule, ascii((job.wildcards_dict, params)) if varies else ""
    code = _codes.get(key) or _codes.setdefault(key, code_of(job))
    outputs = tuple(map(_text, job.output))
    inputs = declared_inputs(job)
    if not (own := set(outputs)).isdisjoint(declared.path for declared in inputs):
        inputs = tuple(i._replace(role=Role.OWN) if i.path in own else i for i in inputs)
    command = job.shellcmd
    for declared in inputs:
        if command and declared.copy and declared.role is Role.FILE:
            # Each run has a cache of sources of its own.
            command = command.replace(declared.copy, declared.path)
    context = [code.context, job.input._names, job.output._names, job.log._names]
    if words := command or (params and ascii(params)):
        context.append(named_programs(words, str(rule.basedir), (*own, *map(_text, job.input))))
    if code.reads_threads:
        context.append(job.threads)
    if code.reads_resources:
        context.append(sorted((k, str(v)) for k, v in job.resources.items() if k != "tmpdir"))
    return JobSettings(
        rule=rule.name,
        wildcards={name: _text(value) for name, value in (job.wildcards_dict or {}).items()},
        params=params,
        derived_params=derived,
        command=command,
        code=code.digest,
        script=code.script,
        variables=code.variables,
        context=ascii(context),
        software=_software(job),
        inputs=inputs,
        outputs=outputs,
        temporary=tuple(map(_text, job.temp_output)),
        logs=tuple(map(_text, job.log)),
        metadata=_metadata(job),
        secrets=code.secrets,
        unknowns=(*unknowns, *code.unknowns),
        written=rule_text(rule),
    )


def _metadata(job: Any) -> dict[str, Any]:
    """Snakemake caches these, and needs them itself when the job ends."""
    persistence, settings = job.dag.workflow.persistence, job.dag.workflow.workflow_settings
    return {
        "record_format_version": RECORD_FORMAT_VERSION,
        "has_database_url": bool(getattr(settings, "persistence_backend_db_url", None)),
        "code": persistence._code(job.rule),
        "params": persistence._params(job),
        "input": list(map(_text, persistence._input(job))),
        "software_stack_hash": persistence._software_stack_hash(job),
    }


def _text(value: Any) -> str:
    """Snakemake's own strings would take their rule along into a pickle."""
    return str.__str__(value) if isinstance(value, str) else str(value)


def _params(job: Any) -> tuple[dict[str, Any], tuple[str, ...], list[str]]:
    rule = job.rule
    if rule not in _derived:
        deriving = (i for i, item in enumerate(rule.params) if rule._is_deriving_function(item))
        _derived[rule] = frozenset(deriving)
    names = {start: name for name, (start, _) in job.params._get_names()}
    params, unknowns = {}, []
    for index, value in enumerate(job.params):
        name = names.get(index, str(index))
        try:
            params[name] = plain(value)
        except Incomparable as error:
            params[name] = f"[{error}]"
            unknowns.append(f"param {name}, a {error}")
    return params, tuple(names.get(i, str(i)) for i in sorted(_derived[rule])), unknowns


def declared_inputs(job: Any) -> tuple[DeclaredInput, ...]:
    return tuple(_input(file) for file in job.input)


def _input(file: Any) -> DeclaredInput:
    flags, path = file.flags, _text(file)
    if not flags:
        return DeclaredInput(path)
    if file.is_storage:
        return DeclaredInput(_text(file.storage_object.query), Role.STORAGE, path)
    if flags.get("pipe") or flags.get("service"):
        return DeclaredInput(path, Role.STREAM)
    if flags.get("sourcecache_entry"):
        source = _text(get_flag_value(file, "sourcecache_entry"))
        return DeclaredInput(source, Role.STORAGE if "://" in source else Role.FILE, path)
    is_ancient = flags.get("ancient") or flags.get("before_update")
    return DeclaredInput(path, Role.ANCIENT if is_ancient else Role.FILE)


def _software(job: Any) -> Software:
    rule, methods = job.rule, job.dag.workflow.deployment_settings.deployment_method
    if not methods and not rule.wrapper:
        return _NO_SOFTWARE
    environment = job.conda_env if DeploymentMethod.CONDA in methods else None
    if environment and environment not in _conda:
        _conda[environment] = _conda_environment(environment)
    spec, prefix = _conda[environment] if environment else (None, None)
    image = job.container_img
    has_modules = DeploymentMethod.ENV_MODULES in methods and job.env_modules
    return Software(
        conda_spec=spec,
        conda_prefix=prefix,
        container=_text(image.url) if image else None,
        container_image=_text(image.path) if image else None,
        modules=tuple(map(_text, job.env_modules.names)) if has_modules else (),
        wrapper=_text(rule.wrapper) if rule.wrapper else None,
    )


def _conda_environment(environment: Any) -> tuple[str, str | None]:
    """Its specification and its folder. For a named one, Snakemake asks `conda env export`."""
    if environment.dir:
        return "", _text(environment.dir)
    spec = str(environment.name)
    with suppress(Exception):  # Snakemake reports a broken environment when it runs the job.
        spec = environment.content.decode(errors="replace")
        if environment.file:
            return f"{spec}\n# {environment.content_hash}", _text(environment.address)
    return spec, None
