"""A job inside the Snakemake that was spawned for it. The parent reports its events."""

import os
from functools import cached_property
from typing import Any

from snakemake.io import is_flagged

from snakemake_filecontract.host import shadow
from snakemake_filecontract.host.guarded_job import GuardedJob, Postprocess
from snakemake_filecontract.host.local_job import Prepare, show_paths
from snakemake_filecontract.promotion.lifecycle import Stage

_STAGE_VARIABLE = "FILECONTRACT_STAGED_ATTEMPT"
_MIRRORED = "+"


def telling_stage(command: str, stage: Stage | None) -> str:
    """The parent's command line. The paths themselves could be too many for it."""
    value = stage.attempt + _MIRRORED * stage.is_mirrored if stage and stage.paths else ""
    return f"export {_STAGE_VARIABLE}={value} && {command}"


class SpawnedJob(GuardedJob):
    @cached_property
    def _staged_paths(self) -> dict[str, str]:
        attempt, is_mirrored, _ = os.environ.get(_STAGE_VARIABLE, "").partition(_MIRRORED)
        mirrors = self.layout.mirrors() if is_mirrored else {}
        return self.layout.staged_paths(attempt, mirrors) if attempt else {}

    async def remove_unguarded(self) -> None:
        await super().remove_unguarded()
        # The old outputs are aside, but parsing the Snakefile again may have created others.
        for output in () if self._staged_paths else self.outputs:
            if not is_flagged(output, "update"):
                await output.remove(remove_non_empty_dir=False)

    def prepare(self, prepare: Prepare) -> tuple[Any, ...]:
        return show_paths(self.job, prepare(self.job), self._staged_paths)

    async def succeed(self, postprocess: Postprocess) -> None:
        """The parent does Snakemake's own postprocessing, once the outputs are promoted."""
        if self.job.shadow_dir:
            with self.failing_the_job():
                shadow.leave_shadow(self.job, self._staged_paths)
