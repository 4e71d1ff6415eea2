"""From a job's settings to the method that is recorded, and what differs between two methods."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.lineage import redaction
from snakemake_filecontract.lineage.digests import Digests
from snakemake_filecontract.lineage.record import JobRecord, JobSettings, Method, Software
from snakemake_filecontract.values import digest

_LONGEST_VALUE = 60


class Methods:
    """Reads each environment once."""

    def __init__(self, digests: Digests) -> None:
        self._digests = digests
        self._environments: dict[Software, tuple[dict[str, Any], str]] = {}
        self._secrets = tuple(redaction.environment_secrets())

    def of(self, settings: JobSettings) -> Method:
        if settings.software not in self._environments:
            self._environments[settings.software] = self._environment(settings.software)
        software, environment = self._environments[settings.software]
        secrets = *self._secrets, *settings.secrets, *redaction.secrets_in(settings.params)
        redactor = redaction.Redactor(secrets)
        params = {name: digest(value)[:32] for name, value in settings.params.items()}
        decisive = settings.command, settings.code, settings.context, environment, params
        names = settings.rule, dict(settings.wildcards), settings.outputs, settings.logs
        inputs = [declared.path for declared in settings.inputs]
        return Method(
            rule=settings.rule,
            wildcards=settings.wildcards,
            params=redactor.value(settings.params),
            param_digests=params,
            derived_params=list(settings.derived_params),
            command=settings.command and redactor.command(settings.command),
            code=settings.code,
            script=settings.script and self._digests.store.name(settings.script),
            variables=settings.variables,
            software=software,
            environment=environment,
            identity=None if settings.unknowns else digest((decisive, names, inputs)),
            written=settings.written and _without_secrets(settings.written, redactor),
        )

    def _environment(self, software: Software) -> tuple[dict[str, Any], str]:
        store = self._digests.store
        named: dict[str, Any] = {}
        if software.wrapper:
            named["wrapper"] = redaction.without_url_secrets(software.wrapper)
        if software.modules:
            named["modules"] = list(software.modules)
        if software.container:
            named["container"] = redaction.without_url_secrets(software.container)
        if software.container_image:
            image = self._digests.content(store.name(software.container_image))
            named["container_sha256"] = image.sha256
        packages = _conda_packages(software)
        if software.conda_spec is not None:
            named["conda_packages"] = len(packages)
        environment = digest((named, software.conda_spec, packages))[:32]
        with suppress(OSError, Refusal):
            if packages and not store.read(packages_name(environment)).packages:
                store.append(packages_name(environment), [("packages", packages)])
        return named, environment


def _without_secrets(written: Mapping[str, Any], redactor: redaction.Redactor) -> dict[str, Any]:
    return {
        "params": redactor.value(written["params"]),
        "expressions": redactor.value(written["expressions"]),
        "command": written["command"] and redactor.command(written["command"]),
    }


def packages_name(environment: str) -> str:
    """The store's name for an environment's packages. No path holds a NUL."""
    return f"\0{environment}"


def _conda_packages(software: Software) -> list[str]:
    """As name=version=build: those installed, or else those that the specification pins."""
    if software.conda_prefix:
        with suppress(OSError):
            files = os.listdir(os.path.join(software.conda_prefix, "conda-meta"))
            return sorted("=".join(f[:-5].rsplit("-", 2)) for f in files if f.endswith(".json"))
    return sorted(re.findall(r"(?m)^\s*- ([\w.-]+=[^=\s]+=[^=\s]+)$", software.conda_spec or ""))


class Change(NamedTuple):
    kind: str
    """rule, param, derived_param, code, setting, config, environment, command or input."""
    name: str
    text: str


def differences(old: Method, new: Method) -> Iterator[Change]:
    if old.rule != new.rule:
        yield Change("rule", new.rule, f"rule: {old.rule} -> {new.rule}")
    for name in {**old.params, **new.params}:
        if old.param_digests.get(name) != new.param_digests.get(name):
            kind = "derived_param" if name in new.derived_params else "param"
            yield Change(kind, name, f"param {name}: {_shown(old, name)} -> {_shown(new, name)}")
    if old.code != new.code:
        yield Change("code", new.script or "", f"code of {new.script or f'rule {new.rule}'}")
    for name in sorted(old.variables.keys() & new.variables.keys()):
        if old.variables[name] != new.variables[name]:
            # A command holds the very value. A script may use only a part of it.
            yield Change("setting" if new.command else "config", name, f"the value of {name}")
    if old.environment != new.environment:
        yield Change("environment", "", "software environment")


def changes(old: JobRecord, new: JobRecord, digests: Digests | None = None) -> list[Change]:
    """What differed between two runs. `digests` finds those that were put off."""
    found = list(differences(old.method, new.method))
    before, after = ({read.path: read.content for read in job.inputs} for job in (old, new))
    for path in {**before, **after}:
        if path not in before or path not in after:
            verb = "added" if path in after else "removed"
            found.append(Change("input", path, f"input {path} was {verb}"))
            continue
        pair = before[path], after[path]
        first, second = (digests.resolve(path, c) if digests else c.sha256 for c in pair)
        if first and second and first != second:
            found.append(Change("input", path, f"input {path}: {first[:12]} -> {second[:12]}"))
        elif not (first and second) and pair[0].signature != pair[1].signature:
            found.append(Change("input", path, f"input {path}, perhaps: it was not hashed"))
    if not found and old.method.identity != new.method.identity:
        text = "the command, or a setting that the code can read"
        found.append(Change("command", "", text))
    return found


def _shown(method: Method, param: str) -> str:
    if param not in method.params:
        return "(none)"
    text = json.dumps(method.params[param], ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."
