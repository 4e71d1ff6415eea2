"""Publishing results that exist, without Snakemake: every step, in this process."""

import json
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from snakemake_filecontract import durable
from snakemake_filecontract.discovery.bindings import Bindings
from snakemake_filecontract.findings import Finding, Refusal, refuses, refusing_os_errors
from snakemake_filecontract.reading.settings_file import SettingsFile
from snakemake_filecontract.release import steps, tables
from snakemake_filecontract.release.config import KEY, Config
from snakemake_filecontract.snapshot import publish as publishing
from snakemake_filecontract.snapshot.disclosed import Disclosed
from snakemake_filecontract.snapshot.plan import Extras, PublicationPlan
from snakemake_filecontract.snapshot.publish import Publication
from snakemake_filecontract.snapshot.withdrawal_list import WithdrawalList
from snakemake_filecontract.snapshot.workflow import Workflow


@refusing_os_errors()
def publish(config: Config, rules: Mapping[str, str], file: Path | None = None) -> Publication:
    """`rules` has the rule that made each output. `file` is where the configuration is from."""
    plan, extras, recorded = _prepare(config, rules, file, config.manifest)
    return publishing.publish(plan, extras, Path.cwd(), recorded)


@refusing_os_errors()
def preview(
    config: Config, rules: Mapping[str, str], file: Path | None = None
) -> tuple[Disclosed, list[Finding]]:
    """With the warnings. Discovery and the tables leave their files in a temporary folder."""
    with tempfile.TemporaryDirectory() as folder:
        trial = replace(config, artifacts=Path(folder)) if config.policy else config
        if config.policy and config.bindings.is_file():
            durable.make_folders(trial.bindings.parent)
            durable.copy_content(config.bindings, trial.bindings)
        plan, extras, recorded = _prepare(trial, rules, file, config.manifest)
        return publishing.preview(plan, extras, Path.cwd(), recorded), plan.warnings


def _prepare(
    config: Config, rules: Mapping[str, str], file: Path | None, manifest: Path
) -> tuple[PublicationPlan, Extras, dict[str, Any]]:
    """`manifest` is the one that jobs may have read."""
    if config.release is None:
        raise Refusal(Finding("CONFIG_INVALID", KEY, "the key `publish`", "none", "Add it."))
    of_discovery: list[Finding] = []
    if config.policy:
        is_trial = config.manifest != manifest
        discovery = steps.write_manifest(config.policy, config.manifest, config.bindings, is_trial)
        if not is_trial:
            known = {*Bindings.load(config.bindings).samples, *discovery.manifest.samples}
            known.update(row.sample for row in discovery.manifest.rejected)
            WithdrawalList.add_at_once(config.release, known)
        if refuses(of_discovery := discovery.findings):
            raise Refusal(*of_discovery)
    if config.layers.tables:
        tables.build_tables(config, config.tables_folder)
    read = SettingsFile.read(file, "CONFIG_INVALID").data if file and file.is_file() else {}
    whole = read if KEY in read else {KEY: config.data}
    strays = steps.find_stray_withdrawals(config, whole, [file] if KEY in read and file else [])
    recorded, samples = (
        steps.recorded_config(config, whole),
        steps.read_samples(config, of_discovery),
    )
    samples = replace(samples, sheets=[*samples.sheets, str(manifest)])
    chosen = steps.chosen_config(config, _as_snakemake_reads(file)) if file and KEY in read else {}
    workflow = Workflow(rules, stray_withdrawals=strays, config=chosen)
    plan, extras = steps.plan_release(config, workflow, recorded, samples)
    plan.warnings += of_discovery
    return plan, extras, recorded


def _as_snakemake_reads(file: Path) -> Any:
    """Unlike our own reader, it makes dates, and keys that are no text."""
    content = file.read_bytes()
    try:
        return json.loads(content)
    except ValueError:
        with suppress(yaml.YAMLError, ValueError):  # Then no job has had this file.
            return yaml.safe_load(content)
    return {}
