"""Snakemake as the audit traces it: every job runs here and now, and signals its begin and end.

`python -m` runs this inside a disposable view, as the main process and for each spawned job.
"""

import functools
import json
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from snakemake import cli
from snakemake.dag import DAG
from snakemake.exceptions import print_exception
from snakemake.executors import local
from snakemake.io import is_flagged
from snakemake.jobs import Job
from snakemake.settings.enums import RerunTrigger
from snakemake.workflow import Workflow
from snakemake_interface_executor_plugins.settings import ExecMode

from snakemake_filecontract import bundled, durable
from snakemake_filecontract.audit.footprint import Declaration, File
from snakemake_filecontract.audit.trace.processes import BEGIN, END
from snakemake_filecontract.findings import Finding
from snakemake_filecontract.host.outputs import guarded_outputs
from snakemake_filecontract.host.seams import require_seams, workflow_error
from snakemake_filecontract.host.snakefile_values import workdir_of
from snakemake_filecontract.promotion.placeholders import strings_in

Original = Callable[..., Any]

_MODULE = "snakemake_filecontract.host.traced"
_OVERRIDES = {
    "executor": "local",
    "forceall": True,
    "keep_going": True,
    "nolock": True,
    "rerun_incomplete": True,
    "immediate_submit": False,
    "cache": None,
    "logger": [],
}
# Made beforehand: a job in a shadow folder changes its working folder, and the plugin would take
# our look at a staged job's final paths for the job's.
_prepared: dict[tuple[str, tuple[str, ...]], tuple[Any, Declaration]] = {}


def main() -> bool:
    require_seams()
    _patch(local.Executor, "job_args_and_prepare", _remember)
    _patch(local.Executor, "format_job_exec", _spawn_this_module)
    _patch(local, "run_wrapper", _run_between_signals)
    _patch(DAG, "register_running", _make_way)
    # Only the view's copy of a protected output is replaced.
    Job.check_protected_output = _protect_nothing
    # These announce a run, or ship its results, and this is no real run.
    Workflow.onsuccess = Workflow.onerror = _drop_handler
    parser, arguments = cli.parse_args(sys.argv[1:])
    if arguments.mode == ExecMode.DEFAULT:
        vars(arguments).update(_OVERRIDES)
        arguments.cores = arguments.cores or len(os.sched_getaffinity(0))
    return bool(cli.args_to_api(arguments, parser))


# These keep the signatures of the originals, since the plugin checks them again as it attaches.
async def _protect_nothing(self: Any) -> None:
    pass


def _drop_handler(self: Any, func: Any) -> None:
    pass


def _patch(owner: Any, name: str, wrapper: Original) -> None:
    original = getattr(owner, name)
    patched = functools.wraps(original)(lambda *arguments: wrapper(original, *arguments))
    setattr(owner, name, patched)


def _remember(prepare: Original, executor: Any, job: Any) -> Any:
    arguments = prepare(executor, job)
    _prepared[job.rule.name, tuple(job.wildcards)] = job, _declaration(job)
    return arguments


def _spawn_this_module(format_job_exec: Original, executor: Any, job: Any) -> Any:
    return format_job_exec(executor, job).replace(" -m snakemake ", f" -m {_MODULE} ", 1)


def _make_way(register_running: Original, dag: Any, scheduled: Any) -> None:
    for job in (job for unit in scheduled for job in (unit if unit.is_group() else (unit,))):
        for path in (*job.output, *job.log):
            if path.is_storage:
                expected, found = "local outputs", "one in storage, which no view can protect"
                remedy = "Leave the rule out with --omit-from, or trace without that storage."
                name, rule = path.storage_object.print_query, job.rule.name
                raise workflow_error(
                    Finding("TRACE_UNAVAILABLE", name, expected, found, remedy, rule=rule)
                )
        # An overlay cannot rename an original folder, and a protected one resists Snakemake.
        for output in guarded_outputs(job, every_rule=True) if dag.workflow.is_main_process else ():
            if output.is_directory and not is_flagged(output, "update"):
                durable.remove(Path(output))
    register_running(dag, scheduled)


def _run_between_signals(run_wrapper: Original, rule: Any, *arguments: Any) -> None:
    _, shown_outputs, _, wildcards, *_ = arguments
    job, declared = _prepared[rule.name, tuple(wildcards)]
    if list(shown_outputs) != list(map(str, job.output)):
        declared = replace(declared, placement=declared.placement and "staged")
    stem = Path(declared.workdir, ".snakemake", os.urandom(8).hex())
    stem.with_suffix(BEGIN).write_text(json.dumps(asdict(declared)))
    outcome = "failed"
    try:
        run_wrapper(rule, *arguments)
        outcome = "finished"
    finally:
        stem.with_suffix(END).write_text("finished" if job.is_service else outcome)


def _declaration(job: Any) -> Declaration:
    rule, workflow = job.rule, job.dag.workflow
    workdir = workdir_of(workflow)
    cache, params = workflow.sourcecache, list(strings_in(list(job.params)))
    copies = os.path.join(cache.runtime_cache_path, "file")
    cached = {
        os.path.realpath(name): os.path.normpath(name.removeprefix(copies))
        for name in map(str, (*params, *job.input))
        if name.startswith(f"{copies}/")
    }

    def file(name: Any, blind_spot: str = "", follows_link: bool = True) -> File:
        if original := cached.get(os.path.realpath(name)):
            return File(original.removeprefix(f"{workdir}/"), [original], blind_spot)
        path = os.path.normpath(os.path.join(workdir, name))
        in_real_folder = os.path.join(os.path.realpath(os.path.dirname(path)), Path(path).name)
        target = os.path.realpath(path) if follows_link else path
        paths = list(dict.fromkeys((path, in_real_folder, target)))
        return File(str(name), paths, blind_spot, is_flagged(name, "ensure"))

    guard = getattr(workflow, "filecontract_guard", None)
    is_guarded = guard and guarded_outputs(job, guard.every_rule)
    ours = str(Path(bundled.snakefile()).with_name("rules")), f"file:{bundled.bundled('wrappers')}"
    code = [cache.cache_path, cache.runtime_cache_path, rule.snakefile, workflow.main_snakefile]
    if source := rule.script or rule.notebook:
        code.append(os.path.join(str(rule.basedir), str(source)))
    if str(rule.wrapper).startswith("file:"):
        code.append(rule.wrapper.removeprefix("file:").replace("//", "/"))
    line = workflow.linemaps.get(rule.snakefile, {}).get(rule.lineno, rule.lineno)
    return Declaration(
        rule=rule.name,
        place=f"{str(rule.snakefile).removeprefix(f'{workdir}/')}:{line}",
        workdir=workdir,
        shadow=job.shadow_dir and os.path.realpath(os.path.join(workdir, job.shadow_dir)),
        wildcards=dict(job.wildcards_dict),
        params=[*params, *cached.values()],
        inputs=[file(name, _blind_spot(job, name, workdir)) for name in job.input],
        outputs=[file(name, follows_link=is_flagged(name, "update")) for name in job.output],
        logs=[file(name) for name in (*job.log, *([job.benchmark] if job.benchmark else ()))],
        code=[os.path.realpath(os.path.join(workdir, str(path))) for path in code],
        import_path=list(map(os.path.realpath, sys.path)),
        cached=cached,
        tmp=[
            os.path.realpath(p) for p in (tempfile.gettempdir(), job.resources.get("tmpdir")) if p
        ],
        placement="in_place" if is_guarded else None,
        is_audited=not job.is_norun and not str(rule.wrapper or rule.snakefile).startswith(ours),
    )


def _blind_spot(job: Any, name: Any, workdir: str) -> str:
    if name.is_ancient:
        return "it is ancient()"
    # Early releases of Snakemake 9 hold the default triggers as text.
    if {RerunTrigger.MTIME, "mtime"}.isdisjoint(job.dag.workflow.dag_settings.rerun_triggers):
        return "--rerun-triggers lacks mtime"
    if os.path.isdir(os.path.join(workdir, name)):
        return "an edit to a file inside a folder does not change the folder's time"
    return ""


if __name__ == "__main__":
    try:
        sys.exit(0 if main() else 1)
    except Exception as error:
        print_exception(error)
        sys.exit(1)
