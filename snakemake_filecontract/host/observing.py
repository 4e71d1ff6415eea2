"""Putting a job under observation: its commands, its script's settings, and a `run` block."""

import copy
import functools
import importlib
import os
import shlex
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake_interface_executor_plugins.settings import ExecMode

from snakemake_filecontract.host import snakefile_values
from snakemake_filecontract.observation import config_keys, library
from snakemake_filecontract.observation import log as logs
from snakemake_filecontract.observation.log import Record
from snakemake_filecontract.observation.places import Places
from snakemake_filecontract.observation.seen import signature_of
from snakemake_filecontract.observation.tracked import tracked
from snakemake_filecontract.values import digest

_SPAWNED_LOG = "FILECONTRACT_SPAWNED_LOG"
_VALUES_IN_PARENT = "FILECONTRACT_SPAWNED_VALUES"
_NO_LIBRARY = "The observing library is not built for this platform."


@dataclass(frozen=True)
class _Observed:
    job: Any
    log: Path


class _JobThread(threading.local):
    observed: _Observed | None = None


_thread = _JobThread()


def attach(workflow: Any) -> None:
    """Once the Snakefile has been read, and before the executor is made."""
    snakefile_values.workdir_of(workflow)
    _wrap_snakemake()
    allowed = workflow.dag_settings.allowed_rules or ()
    has_block = any(rule.is_run and rule.name in allowed for rule in workflow.rules)
    if workflow.exec_mode == ExecMode.REMOTE and has_block and library.library():
        # A cluster job would run the block in its own process, which has started without the
        # library. It spawns one instead, as it does in a group.
        workflow.execution_settings.use_threads = False


@functools.cache
def _wrap_snakemake() -> None:
    """These are no instances, but the wraps act only in the thread of an observed job."""
    shell_module: Any = importlib.import_module("snakemake.shell")
    shell_module.sp = _Subprocess()
    script_class = importlib.import_module("snakemake.script").ScriptBase
    script_class.evaluate = functools.partialmethod(_evaluate, script_class.evaluate)


@contextmanager
def observing(job: Any, log_file: Path | None, is_spawned: bool = False) -> Iterator[None]:
    """Around the job's code, in its thread. A spawned Snakemake passes None, for its parent's."""
    if log_file is None and (inherited := os.environ.pop(_SPAWNED_LOG, None)):
        log_file = Path(inherited)
    if log_file is None:
        yield
        return
    observed = _Observed(job, log_file.absolute())
    with ExitStack() as stack:
        stack.callback(setattr, _thread, "observed", None)
        _thread.observed = observed
        if not is_spawned:
            logs.append(observed.log, _circumstances(job))
            if job.is_run and not job.is_template_engine:
                stack.enter_context(_observing_block(observed))
        yield


def command_prefix() -> str:
    """For the command that spawns this thread's job. It ends in `&& `, unless it is empty."""
    if (observed := _thread.observed) is None:
        return ""
    variables = {_SPAWNED_LOG: str(observed.log)}
    if observed.job.is_run:
        used = snakefile_values.used_by(observed.job.rule)
        variables[_VALUES_IN_PARENT] = ",".join(map(_token, used.digests.items()))
        variables |= library.preloading(os.environ)
    return "".join(f"export {name}={shlex.quote(value)} && " for name, value in variables.items())


def _token(setting: tuple[str, str]) -> str:
    return digest(setting)[:8]


def _circumstances(job: Any) -> Iterator[Record]:
    copies = os.path.join(job.dag.workflow.sourcecache.runtime_cache_path, "file")
    for folder in {os.path.abspath(copies), _real(copies)}:
        yield logs.COPIES, "", folder, ""
    for folder in (os.path.abspath, os.path.realpath) if job.shadow_dir else ():
        yield logs.SHADOW, "", folder(job.shadow_dir), ""
    if not library.library():
        yield _unknown(_NO_LIBRARY)
    elif job.is_template_engine:
        yield _unknown("Snakemake rendered its template in its own process.")
    elif _is_in_container(job):
        yield _unknown("It ran in a container.")


_real = functools.cache(os.path.realpath)


def _is_in_container(job: Any) -> bool:
    return job.container_img is not None


def _unknown(sentence: str) -> Record:
    return logs.UNKNOWN, "", sentence, ""


class _Subprocess:
    """What `snakemake.shell` takes for the module, and starts every command of a job with."""

    def __getattr__(self, name: str) -> Any:
        return getattr(subprocess, name)

    def Popen(self, *arguments: Any, **options: Any) -> Any:
        observed = _thread.observed
        if observed and library.library() and not _is_in_container(observed.job):
            given = options.get("env") or os.environ
            options["env"] = library.observed_environment(given, observed.log, observed.job.input)
        return subprocess.Popen(*arguments, **options)


def _evaluate(runner: Any, evaluate: Callable[..., None], *arguments: Any, **options: Any) -> None:
    """Runs a script, a wrapper or a notebook."""
    if (observed := _thread.observed) is None:
        return evaluate(runner, *arguments, **options)
    config, text = runner.config, runner.source.replace('\\"', '"')
    is_python = type(runner).__name__ in ("PythonScript", "PythonJupyterNotebook")
    can_log = not _is_in_container(observed.job)
    is_tracked = is_python and can_log and config_keys.can_be_tracked(config, text)
    if is_tracked:
        runner.config = config_keys.ForScript(config, observed.log)
    try:
        return evaluate(runner, *arguments, **options)
    finally:
        _note_config(observed, text, is_tracked)


def _note_config(observed: _Observed, text: str, is_tracked: bool) -> None:
    rule = observed.job.rule
    config = snakefile_values.config_of(rule)
    with suppress(OSError):  # Without its log, the job counts as unobserved.
        if is_tracked:
            read = config_keys.keys_read(observed.log)
            possible = config_keys.sections_passed_on(text, config) - read
        else:
            text = "\n".join((text, *_helpers(observed)))
            read = config_keys.keys_named(text, config, observed.job.wildcards_dict.values())
            possible = {config_keys.ROOT}
        logs.append(observed.log, _settings(rule, read, possible))


def _helpers(observed: _Observed) -> Iterator[str]:
    """The text of each that shares the script's variables: R and bash source theirs."""
    places = Places(snakefile_values.workdir_of(observed.job.rule.workflow), frozenset())
    read = {path for kind, _, path, _ in logs.records_in(observed.log) if kind == logs.READ}
    for path in sorted(read):
        if path.lower().endswith((".r", ".sh", ".bash", ".jl")) and places.of_file(path).matters:
            with suppress(OSError):
                yield Path(path).read_text(errors="replace")


def _settings(rule: Any, read: Iterable[str], possible: Iterable[str]) -> Iterator[Record]:
    for kind, names in ((logs.SETTING, read), (logs.POSSIBLE_SETTING, possible)):
        for name in sorted(names):
            if value := snakefile_values.current_digest(rule, name):
                yield kind, "", name, value
            else:
                yield _unknown(f"Its code was given {name}, which cannot be compared.")


@contextmanager
def _observing_block(observed: _Observed) -> Iterator[None]:
    rule = observed.job.rule
    used, namespace = snakefile_values.used_by(rule), rule.run_func.__globals__
    logs.append(observed.log, _names_used(rule))
    text = f"{getattr(rule, 'run_func_src', None) or ''} {' '.join(used.names)}"
    config = snakefile_values.config_of(rule)
    is_alone = rule.workflow.exec_mode == ExecMode.SUBPROCESS
    is_tracked = is_alone and config_keys.can_be_tracked(config, text)
    with ExitStack() as stack:
        stack.callback(_note_config, observed, text, is_tracked)
        if is_alone:
            stack.callback(namespace.update, config=config)
            with suppress(Exception):  # The digests are of what the block was given.
                stack.callback(namespace.update, config=copy.deepcopy(config))
        if is_tracked:
            namespace["config"] = tracked(config, str(observed.log))
        if is_alone and library.is_preloaded():
            logs.append(observed.log, [(logs.STARTED, "", "", "")])
            stack.enter_context(library.observing_this_process(observed.log, observed.job.input))
        elif library.library():
            logs.append(observed.log, [_unknown("Its run block ran inside Snakemake's process.")])
        yield


def _names_used(rule: Any) -> Iterator[Record]:
    """A value that differs from the parent's comes from the clock or chance, and reruns nothing."""
    used = snakefile_values.used_by(rule)
    in_parent = os.environ.pop(_VALUES_IN_PARENT, "").split(",")
    for name, value in used.digests.items():
        is_steady = _token((name, value)) in in_parent
        is_certain = name.startswith(("function/", "variable/")) and is_steady
        yield logs.SETTING if is_certain else logs.POSSIBLE_SETTING, "", name, value
    yield from map(_unknown, used.unknown)
    for path in sorted(used.files):
        with suppress(OSError):
            yield logs.READ, signature_of(os.stat(path)), path, os.path.realpath(path)
