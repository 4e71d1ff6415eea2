"""Making a job's description fit to be recorded: its secrets go, and digests stand for them."""

import functools
import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from snakemake_filecontract.lineage import metadata, redaction
from snakemake_filecontract.lineage.job import Job
from snakemake_filecontract.values import digest, portable_digest


class Environment(NamedTuple):
    """The software that a rule asks for, and where it is installed."""

    conda_spec: str | None = None
    conda_prefix: str | None = None
    container: str | None = None
    container_image: str | None = None
    modules: tuple[str, ...] = ()
    wrapper: str | None = None


def described(
    job: Job,
    workdir: str,
    environment: Environment = Environment(),  # noqa: B008 (it is frozen)
    secrets: Iterable[str] = (),
    incidental: Collection[str] = (),
) -> Job:
    """`job` has its params as `values.plain` gives them. The `incidental` ones are computed from
    threads, resources or copies of inputs, and so may differ though nobody has changed them."""
    secrets = *_environment_secrets(), *secrets, *redaction.secrets_in(job.params)
    redactor = redaction.Redactor(secrets)
    digests = {
        f"{'incidental' if name in incidental else 'param'}/{name}": portable_digest(value, workdir)
        for name, value in job.params.items()
    }
    software, digests["environment"], packages = _software(environment)
    params = redactor.value(job.params)
    return job._replace(
        params=params,
        command=job.command and redactor.command(job.command),
        written=job.written and _written_without_secrets(job.written, redactor),
        software=software,
        digests={**job.digests, **digests},
        metadata=metadata.concealed(job, params, secrets),
        conda_packages=packages,
        container_image=environment.container_image,
    )


@functools.cache
def _environment_secrets() -> tuple[str, ...]:
    return tuple(redaction.environment_secrets())


def _written_without_secrets(
    written: Mapping[str, Any], redactor: redaction.Redactor
) -> dict[str, Any]:
    return {
        "params": redactor.value(written["params"]),
        "expressions": redactor.value(written["expressions"]),
        "command": written["command"] and redactor.command(written["command"]),
    }


def _software(environment: Environment) -> tuple[dict[str, Any], str, tuple[str, ...]]:
    prefix = environment.conda_prefix
    with suppress(OSError):  # Its time, since an environment may be made after it was first asked.
        made = prefix and os.stat(os.path.join(prefix, "conda-meta")).st_mtime_ns
        return _named_software(environment, made)
    return _named_software(environment, None)


@functools.cache
def _named_software(
    environment: Environment, _made: object
) -> tuple[dict[str, Any], str, tuple[str, ...]]:
    named: dict[str, Any] = {}
    if environment.wrapper:
        named["wrapper"] = redaction.without_url_secrets(environment.wrapper)
    if environment.modules:
        named["modules"] = list(environment.modules)
    if environment.container:
        named["container"] = redaction.without_url_secrets(environment.container)
    packages = _conda_packages(environment)
    if environment.conda_spec is not None:
        named["conda_packages"] = len(packages)
    return named, digest((named, environment.conda_spec, packages))[:32], tuple(packages)


def _conda_packages(environment: Environment) -> list[str]:
    """As name=version=build: those installed, or else those that the specification pins."""
    if environment.conda_prefix:
        with suppress(OSError):
            files = os.listdir(os.path.join(environment.conda_prefix, "conda-meta"))
            return sorted("=".join(f[:-5].rsplit("-", 2)) for f in files if f.endswith(".json"))
    return sorted(re.findall(r"(?m)^\s*- ([\w.-]+=[^=\s]+=[^=\s]+)$", environment.conda_spec or ""))
