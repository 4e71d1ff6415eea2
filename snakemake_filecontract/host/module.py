"""What the rules of the includable module need from the workflow that includes them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from snakemake_filecontract import api
from snakemake_filecontract.discovery.bindings import Bindings
from snakemake_filecontract.discovery.discover import Survey, is_current
from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.host import reruns
from snakemake_filecontract.host.seams import as_workflow_error, require_seams
from snakemake_filecontract.release import steps, tables
from snakemake_filecontract.release.config import Config
from snakemake_filecontract.snapshot.verify import receipt_is_current


class Module:
    def __init__(self, workflow: Any, data: object) -> None:
        require_seams()
        self._workflow = workflow
        self._default_target = workflow.default_target
        self._main_globals = workflow.modifier_stack[0].globals
        self._always: list[str] = []
        with as_workflow_error():
            self.config = Config.parse(data, workflow.configfiles)
        reruns.rerun(workflow, self._outdated)

    def restore_default_target(self) -> None:
        """Snakemake makes a module's first rule the default of a workflow that has none yet."""
        self._workflow.default_target = self._default_target

    def always(self, output: str) -> str:
        """An output that is made each time: an old receipt proves nothing about today's bytes."""
        self._always.append(output)
        return output

    def artifact(self, step: str, name: str = "receipt.json") -> str:
        return str(self.config.artifact(step, name))

    @property
    def code_folder(self) -> str:
        return os.path.dirname(str(self._workflow.main_snakefile))

    @property
    def mutation(self) -> str | None:
        """From --config alone: a configuration file may well use this word for its own ends."""
        name = self._workflow.config_settings.config.get("mutation")
        return None if name is None else str(name)

    def recorded_config(self, wildcards: Any) -> dict[str, Any]:
        """Called late, when the workflow has read all its configuration."""
        return steps.recorded_config(self.config, self._main_globals["config"])

    def per_sample(self, checkpoints: Any) -> list[str]:
        release = self.config.release
        if not self.config.policy or not release:
            return []
        with as_workflow_error():
            return api.accepted(checkpoints.discover).expand(release.per_sample)

    def _outdated(self, dag: Any) -> Iterator[str]:
        config = self.config
        yield from self._always
        if config.release:
            receipt = self.artifact("publish")
            if not receipt_is_current(Path(receipt), steps.settings_digest(config)):
                yield receipt
        if config.layers.tables and not tables.is_current(config):
            yield str(config.tables_folder)
        if config.policy:
            bindings = Bindings.load(config.bindings)
            survey = None
            with suppress(Refusal, OSError):  # The job of discovery says why.
                survey = Survey.take(config.policy, bindings.valid_paths)
            if not (survey and is_current(survey, config.manifest, bindings)):
                yield str(config.manifest)
            changed = {path: b.replaced_at for path, b in bindings.files.items() if b.replaced_at}
            yield from reruns.made_from_other_samples(dag)
            yield from reruns.older_than_their_sources(dag, changed)
