"""Snakemake's job as the one description that all else goes by. It is made in the scheduler."""

import functools
import hashlib
import inspect
import os
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from snakemake.io import get_flag_value, is_flagged
from snakemake.persistence import RECORD_FORMAT_VERSION
from snakemake.settings.types import DeploymentMethod

from snakemake_filecontract.bundled import is_own_script
from snakemake_filecontract.host import job_code
from snakemake_filecontract.host.outputs import settings_of_tags
from snakemake_filecontract.host.rule_text import rule_text
from snakemake_filecontract.host.settings import options_of_job
from snakemake_filecontract.host.snakefile_values import workdir_of
from snakemake_filecontract.lineage.describing import Environment, described
from snakemake_filecontract.lineage.job import Input, Job, Output, Role
from snakemake_filecontract.lineage.variables import words_in
from snakemake_filecontract.promotion.layout import normal
from snakemake_filecontract.promotion.neighbours import Declared
from snakemake_filecontract.values import Incomparable, digest, plain, portable_digest

# What Snakemake makes of a param whose function reads a file that is gone.
_UNDETERMINED = "<TBD>"
_conda: dict[Any, tuple[str, str | None]] = {}


def describe(
    job: Any, workflow: str | None, guarded: Collection[Any] | None = None, is_piped: bool = False
) -> Job:
    """Call it while the job has its final paths. Without `guarded`, it is only to be compared."""
    rule, code, workdir = job.rule, job_code.rule_code(job), workdir_of(job.dag.workflow)
    params, unknown = _params(job)
    roles = dict.fromkeys(_streams_into(job) if is_piped else (), Role.STREAM)
    roles |= dict.fromkeys(job.output, Role.OWN)
    inputs = tuple(
        _input(f)._replace(role=roles[f]) if f in roles else _input(f) for f in job.input
    )
    words = words_in(code.text) | words_in(job_code.around_commands())
    words |= words_in(ascii(params)) if params else frozenset()
    description = Job(
        rule=rule.name,
        outputs=tuple(Output(text(f), is_temporary=bool(f.is_temp)) for f in job.output),
        inputs=inputs,
        logs=tuple(map(text, job.log)),
        wildcards={name: text(value) for name, value in (job.wildcards_dict or {}).items()},
        params=params,
        script=code.script and normal(code.script, workdir),
        digests=_digests(job, code, inputs, workdir),
        workflow=workflow,
        unknown=(*unknown, *code.unknown),
        benchmark=text(job.benchmark) if job.benchmark else None,
        variables=tuple(
            sorted({*words.intersection(_names_of_variables()), *rule.workflow.envvars})
        ),
    )
    if guarded is not None:
        description = _ready_to_run(description, job, code, set(guarded), is_piped)
    has_copies = any(declared.copy for declared in inputs)
    incidental = _incidental_params(rule, has_copies)
    return described(description, workdir, _environment(job), code.secrets, incidental)


def _streams_into(job: Any) -> list[Any]:
    """An input that is spelled out lacks the flags of the output that it names."""
    outputs = (output for other in job.dag.dependencies[job] for output in other.output)
    return [f for f in outputs if is_flagged(f, "pipe") or is_flagged(f, "service")]


def _names_of_variables() -> frozenset[str]:
    return _names_among(len(os.environ))


@functools.lru_cache(maxsize=1)
def _names_among(_count: int) -> frozenset[str]:
    """Going through `os.environ` takes longer than all the rest of a description."""
    return frozenset(os.environ)


def _ready_to_run(
    description: Job, job: Any, code: job_code.RuleCode, guarded: Collection[Any], is_piped: bool
) -> Job:
    command = job.shellcmd
    for declared in description.inputs:
        if command and declared.copy and declared.role is Role.FILE:
            # Each run has a cache of sources of its own.
            command = command.replace(declared.copy, declared.path)
    options = options_of_job(settings_of_tags(job))
    if code.script and is_own_script(code.script):
        # They hash files that do not go into their outputs, and know themselves when to run.
        options["observes"] = False
    patterns = dict(zip(job.output, map(str, job.rule.output), strict=False))
    return description._replace(
        outputs=tuple(_output(f, job, f in guarded, patterns.get(f, "")) for f in job.output),
        command=command,
        written=rule_text(job.rule),
        metadata=_metadata(job),
        code=job_code.code_for_placement(job, code),
        script_sha256=code.sha256,
        awaited=awaited_inputs(job, is_piped),
        is_piped=is_piped,
        options=options,
    )


def _digests(
    job: Any, code: job_code.RuleCode, inputs: tuple[Input, ...], workdir: str
) -> dict[str, str]:
    names = [files._names for files in (job.input, job.output, job.log)]
    paths = [
        [declared.path for declared in inputs],
        *(list(map(text, f)) for f in (job.output, job.log)),
    ]
    digests = {
        "files": portable_digest((names, paths), workdir)[:16],
        "shell": job_code.shell_digest(job),
    }
    words = words_in(code.text)
    if not words.isdisjoint(("threads", "resources")):
        resources = job.resources.items() if "resources" in words else ()
        named = sorted((name, str(value)) for name, value in resources if name != "tmpdir")
        digests["context"] = digest(("threads" in words and job.threads, named))[:16]
    return digests | dict(code.digests)


def _output(output: Any, job: Any, is_guarded: bool, pattern: str) -> Output:
    ensure, checksum = get_flag_value(output, "ensure") or {}, None
    # The first releases of Snakemake 9 know only `sha256`. Later ones give the algorithm, as a
    # name or as a constructor.
    if expected := ensure.get("checksum") or ensure.get("sha256"):
        algorithm = ensure.get("checksum_algorithm") or "sha256"
        name = (algorithm() if callable(algorithm) else hashlib.new(algorithm)).name
        checksum = name, str(expected(job.wildcards) if callable(expected) else expected)
    may_be_made = output.is_temp or os.path.lexists(output)
    return Output(
        text(output),
        is_directory=bool(output.is_directory),
        is_temporary=bool(output.is_temp),
        is_touched=is_flagged(output, "touch"),
        is_updated=is_flagged(output, "update"),
        is_guarded=is_guarded,
        ensures_non_empty=bool(ensure.get("non_empty")),
        checksum=checksum,
        pattern=text(pattern),
        finished_at=finished_at(output, job.dag.workflow) if may_be_made else None,
    )


def finished_at(output: Any, workflow: Any) -> float | None:
    """The time that the output had when its job last succeeded, by Snakemake's metadata."""
    metadata = workflow.persistence.metadata(output)
    return dict(metadata.items()).get("endtime") if metadata else None


def awaited_inputs(
    job: Any, is_piped: bool = False, group: Collection[Any] = ()
) -> tuple[str, ...]:
    group = job.dag.get_job_group(job) if is_piped else group
    running = {output for other in group for output in other.output}
    return tuple(
        text(name)
        for name in job.input
        if name not in running and not is_flagged(name, "before_update") and not name.is_storage
    )


def products_of(job: Any) -> list[str]:
    return list(map(text, job.products()))


def declared_by(workflow: Any) -> Declared:
    jobs = list(workflow.dag.jobs)
    return Declared(
        products=[name for job in jobs for name in products_of(job)],
        inputs={text(name) for job in jobs for name in job.input},
        patterns=[
            text(name)
            for rule in workflow.rules
            for name in rule.products()
            if isinstance(name, str) and not callable(name)
        ],
        knows_all_jobs=bool(workflow.is_main_process),
    )


def _metadata(job: Any) -> dict[str, Any]:
    """Snakemake caches these, and needs them itself when the job ends."""
    persistence, settings = job.dag.workflow.persistence, job.dag.workflow.workflow_settings
    return {
        "record_format_version": RECORD_FORMAT_VERSION,
        "has_database_url": bool(getattr(settings, "persistence_backend_db_url", None)),
        "code": persistence._code(job.rule),
        "params": persistence._params(job),
        "input": list(map(text, persistence._input(job))),
        "software_stack_hash": persistence._software_stack_hash(job),
    }


def text(value: Any) -> str:
    """Snakemake's own strings would take their rule along into a pickle."""
    return str.__str__(value) if isinstance(value, str) else str(value)


def _params(job: Any) -> tuple[dict[str, Any], list[str]]:
    if not job.rule.params:
        return {}, []
    try:
        values = job.params
    except Exception:  # A function may read a file that is gone. If the job runs, it shows that.
        return {}, ["its params"]
    names = {start: name for name, (start, _) in values._get_names()}
    params, unknown = {}, []
    for index, value in enumerate(values):
        name = names.get(index, str(index))
        try:
            params[name] = plain(value)
        except Incomparable as error:
            params[name] = f"[{error}]"
            unknown.append(f"param {name}, a {error},")
        if _UNDETERMINED in ascii(params[name]):
            del params[name]
            unknown.append(f"param {name}")
    return params, unknown


@functools.cache
def _incidental_params(rule: Any, has_copies: bool) -> frozenset[str]:
    names = {start: name for name, (start, _) in rule.params._get_names()}
    arguments = {"threads", "resources", *(["input"] if has_copies else [])}
    return frozenset(
        names.get(index, str(index))
        for index, item in enumerate(rule.params)
        if callable(item) and inspect.signature(item).parameters.keys() & arguments
    )


def ancient_inputs(job: Any) -> list[str]:
    return [
        declared.path for f in job.input if f.flags and (declared := _input(f)).role is Role.ANCIENT
    ]


def _input(file: Any) -> Input:
    flags, path = file.flags, text(file)
    if not flags:
        return Input(path)
    if file.is_storage:
        return Input(text(file.storage_object.query), Role.STORAGE, path)
    if flags.get("pipe") or flags.get("service"):
        return Input(path, Role.STREAM)
    if flags.get("sourcecache_entry"):
        source = text(get_flag_value(file, "sourcecache_entry"))
        return Input(source, Role.STORAGE if "://" in source else Role.FILE, path)
    is_ancient = flags.get("ancient") or flags.get("before_update")
    return Input(path, Role.ANCIENT if is_ancient else Role.FILE)


def _environment(job: Any) -> Environment:
    rule, methods = job.rule, job.dag.workflow.deployment_settings.deployment_method
    if not methods and not rule.wrapper:
        return Environment()
    environment = job.conda_env if DeploymentMethod.CONDA in methods else None
    if environment and environment not in _conda:
        _conda[environment] = _conda_environment(environment)
    spec, prefix = _conda[environment] if environment else (None, None)
    image = job.container_img
    has_modules = DeploymentMethod.ENV_MODULES in methods and job.env_modules
    return Environment(
        conda_spec=spec,
        conda_prefix=prefix,
        container=text(image.url) if image else None,
        container_image=text(image.path) if image else None,
        modules=tuple(map(text, job.env_modules.names)) if has_modules else (),
        wrapper=text(rule.wrapper) if rule.wrapper else None,
    )


def _conda_environment(environment: Any) -> tuple[str, str | None]:
    """Its specification and its folder. For a named one, Snakemake asks `conda env export`."""
    if environment.dir:
        return "", text(environment.dir)
    spec = str(environment.name)
    with suppress(Exception):  # Snakemake reports a broken environment when it runs the job.
        spec = environment.content.decode(errors="replace")
        if environment.file:
            return f"{spec}\n# {environment.content_hash}", text(environment.address)
    return spec, None
