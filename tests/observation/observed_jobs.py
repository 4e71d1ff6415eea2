"""Imported by a Snakefile, this observes plain Snakemake's jobs and keeps what was seen."""

import os
import pickle
from pathlib import Path

from snakemake.executors.local import Executor
from snakemake_interface_executor_plugins.settings import ExecMode

from snakemake_filecontract.host import observing, snakefile_values
from snakemake_filecontract.observation import reader
from snakemake_filecontract.observation.seen import Expected

KEPT = Path(".snakemake/seen").absolute()
_init, _run, _format = Executor.__post_init__, Executor.cached_or_run, Executor.format_job_exec


def init(executor):
    observing.attach(executor.workflow)
    _init(executor)


def cached_or_run(executor, job, run, *arguments):
    if executor.workflow.exec_mode == ExecMode.SUBPROCESS:
        with observing.observing(job, None):
            return _run(executor, job, run, *arguments)
    KEPT.mkdir(parents=True, exist_ok=True)
    log = KEPT / f"{job.rule.name}-{os.getpid()}-{job.jobid}.log"
    reader.start_log(log)
    with observing.observing(job, log, is_spawned=run == executor.spawn_job):
        _run(executor, job, run, *arguments)
    script = job.rule.script or job.rule.notebook
    declared = Expected(
        str(KEPT.parent.parent),
        inputs=tuple(map(str, job.input)),
        outputs={str(output): str(output) for output in job.output},
        logs=tuple(map(str, (*job.log, *filter(None, [job.benchmark])))),
        script=script and str(script),
    )
    seen = reader.read(log, declared)
    for name, value in seen.settings.items():
        assert snakefile_values.current_digest(job.rule, name) == value, name
    return log.with_suffix(".pickle").write_bytes(pickle.dumps((job.rule.name, seen)))


Executor.__post_init__, Executor.cached_or_run = init, cached_or_run
Executor.format_job_exec = lambda executor, job: observing.command_prefix() + _format(executor, job)
