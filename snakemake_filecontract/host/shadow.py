"""Shadow rules: Snakemake moves their outputs only after the point where they are checked."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from snakemake.io import IOFile

from snakemake_filecontract import durable
from snakemake_filecontract.promotion.layout import SCRATCH_PREFIX


def mirror_stage(job: Any, staged: Iterable[str]) -> None:
    """Give the shadow folder a place for each staged path."""
    for path in staged:
        top = os.path.join(job.shadow_dir, path.split(os.sep)[0])
        if path.startswith(SCRATCH_PREFIX) and os.path.islink(top):
            # Files written beside a top-level output are to vanish with the shadow folder.
            os.unlink(top)
        os.makedirs(os.path.join(job.shadow_dir, os.path.dirname(path)), exist_ok=True)


def leave_shadow(job: Any, staged: Mapping[str, str]) -> None:
    """Move the outputs and logs out now, and leave Snakemake nothing to move later."""
    shown = (staged.get(path, path) for path in map(str, job.output))
    files = [IOFile(path, rule=job.rule) for path in shown] + list(job.log)
    written = [file for file in files if os.path.lexists(job.shadowed_path(file))]
    view = SimpleNamespace(
        shadow_dir=job.shadow_dir, shadowed_path=job.shadowed_path, output=written, log=[]
    )
    job.dag.unshadow_output(view)
    durable.remove(Path(job.shadow_dir))
    job.shadow_dir = None
