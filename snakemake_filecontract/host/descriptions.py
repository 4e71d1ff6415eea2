"""Snakemake's jobs and DAG in the plain terms of `promotion/`."""

import hashlib
from collections.abc import Sequence
from typing import Any

from snakemake.io import get_flag_value, is_flagged

from snakemake_filecontract.host.job_settings import settings_of
from snakemake_filecontract.host.outputs import settings_of_tags
from snakemake_filecontract.host.recipes import logs_of, recipe_of, text
from snakemake_filecontract.host.settings import options_of_job
from snakemake_filecontract.promotion.job import Job, Output
from snakemake_filecontract.promotion.neighbours import Declared


def describe(job: Any, guarded: Sequence[Any], is_piped: bool) -> Job:
    settings = settings_of(job)
    patterns = dict(zip(job.output, map(str, job.rule.output), strict=False))
    return Job(
        rule=job.rule.name,
        outputs=tuple(_output(output, patterns.get(output, ""), job) for output in guarded),
        wildcards=settings.wildcards,
        recipe=recipe_of(job, set(guarded)),
        settings=settings,
        finished_inputs=_finished_inputs(job, is_piped),
        is_piped=is_piped,
        options=options_of_job(settings_of_tags(job)),
    )


def _output(output: Any, pattern: str, job: Any) -> Output:
    ensure, checksum = get_flag_value(output, "ensure") or {}, None
    # The first releases of Snakemake 9 know only `sha256`. Later ones give the algorithm, as a
    # name or as a constructor.
    if expected := ensure.get("checksum") or ensure.get("sha256"):
        algorithm = ensure.get("checksum_algorithm") or "sha256"
        name = (algorithm() if callable(algorithm) else hashlib.new(algorithm)).name
        checksum = name, str(expected(job.wildcards) if callable(expected) else expected)
    return Output(
        text(output),
        is_directory=bool(output.is_directory),
        is_touched=is_flagged(output, "touch"),
        is_updated=is_flagged(output, "update"),
        ensures_non_empty=bool(ensure.get("non_empty")),
        checksum=checksum,
        pattern=text(pattern),
    )


def _finished_inputs(job: Any, is_piped: bool) -> tuple[str, ...]:
    group = job.dag.get_job_group(job) if is_piped else ()
    running = {output for other in group for output in other.output}
    return tuple(
        text(name)
        for name in job.input
        if name not in running and not is_flagged(name, "before_update") and not name.is_storage
    )


def declared_by(workflow: Any) -> Declared:
    jobs = list(workflow.dag.jobs)
    return Declared(
        products=[name for job in jobs for name in (*map(text, job.output), *logs_of(job))],
        inputs={text(name) for job in jobs for name in job.input},
        patterns=[
            text(name)
            for rule in workflow.rules
            for name in rule.products()
            if isinstance(name, str) and not callable(name)
        ],
        knows_all_jobs=bool(workflow.is_main_process),
    )
