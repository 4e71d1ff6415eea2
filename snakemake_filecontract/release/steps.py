"""The steps from registry to snapshot, as rules, wrappers, commands and Python all take them."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from snakemake_filecontract import stored
from snakemake_filecontract.discovery.discover import Discovery, discover
from snakemake_filecontract.discovery.policy import Policy
from snakemake_filecontract.findings import (
    Finding,
    Refusal,
    from_os_error,
    printable,
    refuses,
    render,
)
from snakemake_filecontract.lineage.redaction import without_secrets
from snakemake_filecontract.release import registries, stray_withdrawals, tables
from snakemake_filecontract.release.config import Config
from snakemake_filecontract.snapshot import bag
from snakemake_filecontract.snapshot.plan import Extras, PublicationPlan, plan
from snakemake_filecontract.snapshot.publish import Publication, publish
from snakemake_filecontract.snapshot.release import ALL
from snakemake_filecontract.snapshot.samples import Samples
from snakemake_filecontract.snapshot.verify import verify
from snakemake_filecontract.snapshot.withdrawal_list import WithdrawalList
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


def write_manifest(
    policy: Policy, manifest: Path, state: Path, is_trial: bool = False
) -> Discovery:
    """After a refusal the previous manifest is left as it is."""
    discovery = discover(policy, state)
    if not refuses(discovery.findings):
        stored.write(manifest, discovery.manifest.to_json())
    if not is_trial:
        registries.remember(policy, state, None if refuses(discovery.findings) else manifest)
    return discovery


def chosen_config(config: Config, whole: Mapping[str, Any]) -> dict[str, Any]:
    keys = config.release.config_keys if config.release else ()
    return {key: value for key, value in whole.items() if keys == ALL or key in keys}


def recorded_config(config: Config, whole: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a workflow's configuration that goes into provenance."""
    return dict(without_secrets(chosen_config(config, whole)))


def find_stray_withdrawals(
    config: Config, whole: Mapping[str, Any], files: Iterable[str | Path] = ()
) -> dict[str, Finding]:
    assert config.release is not None
    return stray_withdrawals.find(whole, files, config.release.withdraw)


def read_samples(config: Config, warnings: Sequence[Finding] | None = None) -> Samples:
    """Without `warnings`, those that the job of discovery has logged."""
    if not config.policy:
        samples = registries.latest()
        if samples.manifest.registry["path"] or not config.manifest.is_file():
            return samples
    log = config.manifest.with_name("findings.json")
    if warnings is None and config.policy and log.is_file():
        warnings = list(map(Finding.from_json, stored.read(log, "findings", 1)["findings"]))
    return Samples.read(config.manifest, config.bindings, config.policy, warnings or ())


def plan_release(
    config: Config, workflow: Workflow, recorded: Mapping[str, Any], samples: Samples
) -> tuple[PublicationPlan, Extras]:
    assert config.release is not None
    extras = tables.tables_to_publish(config) if config.layers.tables else Extras()
    samples = registries.added_to(samples)
    return plan(config.release, samples, extras, workflow, recorded, bool(config.policy)), extras


def publish_release(
    config: Config,
    workflow: Workflow,
    code: Path,
    recorded: Mapping[str, Any],
    samples: Samples | None = None,
) -> Publication:
    """`samples` are for a manifest that lies elsewhere than the module's."""
    assert config.release is not None
    samples = samples or read_samples(config)
    WithdrawalList.add_at_once(config.release, samples.registered | samples.deleted)
    planned, extras = plan_release(config, workflow, recorded, samples)
    return publish(planned, extras, code, recorded)


def announce(publication: Publication) -> None:
    print(
        f"{publication.snapshot.path} has the digest {publication.snapshot.digest}", file=sys.stderr
    )
    print(*map(printable, publication.disclosed.in_short()), sep="\n", file=sys.stderr)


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
    result = verify(snapshot, snapshot.name, digest)
    if result.findings:
        raise Refusal(*result.findings)
    stored.write(path, result.summary() | {"files": len(result.files), "findings": []})
