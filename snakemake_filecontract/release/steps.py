"""The steps from registry to snapshot, as rules, wrappers, commands and Python all take them."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from snakemake_filecontract import stored
from snakemake_filecontract.discovery.bindings import Bindings
from snakemake_filecontract.discovery.discover import Discovery, discover
from snakemake_filecontract.discovery.manifest import Manifest
from snakemake_filecontract.discovery.policy import Policy
from snakemake_filecontract.findings import Finding, Refusal, from_os_error, refuses, render
from snakemake_filecontract.lineage.redaction import without_secrets
from snakemake_filecontract.release import tables
from snakemake_filecontract.release.config import Config
from snakemake_filecontract.snapshot import bag
from snakemake_filecontract.snapshot.plan import Extras, Samples, plan
from snakemake_filecontract.snapshot.publish import Publication, publish
from snakemake_filecontract.snapshot.verify import verify
from snakemake_filecontract.snapshot.workflow import FORMAT_VERSION, Workflow

WRAPPER_BINDINGS = ".snakemake/filecontract/bindings.json"


@contextmanager
def job(logs: list[str]) -> Iterator[list[Finding]]:
    """Run a step as a job: findings go to stderr and to its log, which outlives a failure."""
    findings: list[Finding] = []
    try:
        yield findings
    except Refusal as refusal:
        findings += refusal.findings
    except OSError as error:
        findings.append(from_os_error(error, "."))
    if findings:
        print(render(findings), file=sys.stderr)
    for log in logs[:1]:
        with suppress(OSError):
            stored.write_findings(Path(log), findings)
    if refuses(findings):
        sys.exit(1)


def write_manifest(policy: Policy, manifest: Path, state: Path) -> Discovery:
    """After a refusal the previous manifest is left as it is."""
    discovery = discover(policy, state)
    if not refuses(discovery.findings):
        stored.write(manifest, discovery.manifest.to_json())
    return discovery


def recorded_config(config: Config, whole: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a workflow's configuration that goes into provenance."""
    keys = config.release.config_keys if config.release else None
    chosen = {key: value for key, value in whole.items() if keys is None or key in keys}
    return dict(without_secrets(chosen))


def publish_release(
    config: Config,
    workflow: Workflow,
    code: Path,
    recorded: Mapping[str, Any],
    discovered: tuple[Path, Path] | None = None,
) -> Publication:
    """`discovered` are the manifest and the bindings, if they lie elsewhere than the module's."""
    assert config.release is not None
    manifest, bindings = discovered or (config.manifest, config.bindings)
    samples = None
    if config.policy:
        samples = Samples(Manifest.read(manifest), config.policy, Bindings.load(bindings))
    extras = tables.tables_to_publish(config) if config.layers.tables else Extras()
    return publish(plan(config.release, samples, extras, workflow), extras, code, recorded)


def leave_workflow(config: Config, workflow: Workflow) -> None:
    """For the job that publishes, which runs in a process of its own."""
    stored.write(config.workflow, workflow.to_json())


def read_workflow(config: Config, rules: Mapping[str, str]) -> Workflow:
    return Workflow.from_json(stored.read(config.workflow, "workflow plan", FORMAT_VERSION), rules)


def settings_digest(config: Config) -> str:
    return stored.digest_of(config.data)


def write_publication(path: Path, config: Config, publication: Publication) -> None:
    stored.write(path, publication.snapshot.summary() | {"settings": settings_digest(config)})


def is_published(config: Config) -> bool:
    """Whether these settings have been published, and their snapshot is still there."""
    try:
        data = stored.read(config.publication, "publication", 1)
        is_there = bag.read_marker(Path(data["path"])) == (data["run_id"], data["digest"])
        return is_there and data["settings"] == settings_digest(config)
    except (OSError, Refusal, KeyError, TypeError):
        return False


def read_publication(path: Path) -> tuple[Path, str]:
    """The snapshot that a publication made, and its digest."""
    data = stored.read(path, "publication", 1)
    return Path(data["path"]), data["digest"]


def write_verification(path: Path, snapshot: Path, digest: str | None = None) -> None:
    result = verify(snapshot, digest=digest)
    if result.findings:
        raise Refusal(*result.findings)
    stored.write(path, result.summary() | {"files": len(result.files), "findings": []})
