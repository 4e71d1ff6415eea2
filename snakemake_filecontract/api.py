"""The functions of `import snakemake_filecontract as fc`. Each raises Refusal on bad input."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from snakemake_filecontract.discovery import discover as discovery
from snakemake_filecontract.discovery.manifest import Manifest
from snakemake_filecontract.discovery.policy import Policy
from snakemake_filecontract.discovery.projection import Accepted, accepted_in
from snakemake_filecontract.findings import Finding, Refusal, refuses, refusing_os_errors
from snakemake_filecontract.host.checkpoint import accepted_by
from snakemake_filecontract.host.metadata import recorded_rules
from snakemake_filecontract.lineage.history import History, history_of
from snakemake_filecontract.lineage.origins import Origins
from snakemake_filecontract.lineage.why import Why, explain
from snakemake_filecontract.promotion.pending import present_at
from snakemake_filecontract.reading.options import InvalidOption
from snakemake_filecontract.release import direct
from snakemake_filecontract.release.config import Config
from snakemake_filecontract.snapshot import verify as verification
from snakemake_filecontract.snapshot.difference import Difference
from snakemake_filecontract.snapshot.publish import Publication
from snakemake_filecontract.snapshot.release import require_run_id
from snakemake_filecontract.tables.snapshot import Snapshot

PathLike = str | os.PathLike[str]


def policy_of(registry: PathLike, options: Mapping[str, Any]) -> Policy:
    given = {name: value for name, value in options.items() if value is not None}
    policy = Config.parse({"discovery": {"registry": registry, **given}}).policy
    assert policy is not None
    return policy


@refusing_os_errors()
def discover(registry: PathLike, **options: Any) -> Manifest:
    """Admit the rows of a registry. The options are those under `discovery`."""
    result = discovery.discover(policy_of(registry, options))
    if refuses(result.findings):
        raise Refusal(*result.findings)
    return result.manifest


def registry_stamp(registry: PathLike, **options: Any) -> str:
    """For a checkpoint's `params`: it changes when a registered file arrives or changes."""
    policy = policy_of(registry, options)
    try:
        return discovery.Survey.take(policy).stamp
    except (Refusal, OSError):
        return "unreadable"  # The job says why.


def accepted(source: Any) -> Accepted:
    """The records of a discovery checkpoint, inside a rule's function; or of a manifest."""
    if isinstance(source, Manifest):
        return Accepted(source.accepted)
    if isinstance(source, str | os.PathLike):
        return accepted_in(source, frozenset())
    return accepted_by(source)


def publish(config: Mapping[str, Any] | Config) -> Publication:
    """Discover and publish without Snakemake, from results that exist. It builds the tables."""
    return direct.publish(
        config if isinstance(config, Config) else Config.parse(config), recorded_rules(Path.cwd())
    )


def verify(path: PathLike, digest: str | None = None) -> verification.Verification:
    """Every reason not to trust a snapshot, in `.findings`. This one does not raise."""
    return verification.verify(Path(path), digest=digest)


def snapshot_path(root: PathLike, run_id: str) -> Path:
    try:
        require_run_id(run_id)
    except InvalidOption as error:
        raise Refusal(
            Finding("BAD_ID", str(root), error.expected, error.found, error.remedy)
        ) from None
    return Path(root, run_id)


def open_snapshot(root: PathLike, run_id: str, digest: str | None = None) -> Snapshot:
    """Verify a snapshot and open it. `digest` pins the very one that was quoted."""
    return Snapshot.open(snapshot_path(root, run_id), digest, run_id)


def diff(first: PathLike, second: PathLike) -> Difference:
    """Verify two snapshots, and say which samples, files, rows and cells differ."""
    from snakemake_filecontract.tables.difference import table_changes

    old, new = Snapshot.open(Path(first)), Snapshot.open(Path(second))
    difference = Difference.between(old, new)
    return replace(difference, tables=table_changes(old, new, difference.files.changed))


@refusing_os_errors()
def why(path: PathLike, workdir: PathLike = ".") -> Why:
    """What made a file, and whether that still holds. A relative path starts from `workdir`."""
    return explain(present_at(Path(workdir).resolve()), path)


@refusing_os_errors()
def history(path: PathLike, workdir: PathLike = ".") -> History:
    """A file's versions, newest first, each with what differs from the one before."""
    return history_of(Origins.at(Path(workdir).resolve()), path)
