"""`filecontract publish`: a snapshot from results that exist, without Snakemake."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from snakemake_filecontract.cli.command import Command, Outcome, UsageError
from snakemake_filecontract.cli.verify import caveats, lineage_fields
from snakemake_filecontract.findings import Refusal, counted

if TYPE_CHECKING:
    from snakemake_filecontract.release.config import Config

_YAML = ".yaml", ".yml", ".json"
_OPTIONS = "version", "root", "license", "authors"


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    about = "the workflow's configuration; with --run-id, the files and folders to publish"
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=about)
    parser.add_argument("--dry-run", "-n", action="store_true", help="show what would be disclosed")
    files = parser.add_argument_group("publishing files, without a configuration")
    files.add_argument("--run-id", metavar="ID", help="the snapshot's name, such as paper")
    files.add_argument("--version", metavar="TEXT", help="default: 1")
    files.add_argument("--root", metavar="DIR", help="the folder of snapshots; default: publish")
    files.add_argument("--license", metavar="ID", help="such as CC-BY-4.0")
    files.add_argument(
        "--author", dest="authors", action="append", metavar="NAME", help="repeatable"
    )


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract.host.metadata import recorded_rules
    from snakemake_filecontract.release import direct
    from snakemake_filecontract.tables import extra

    config, rules = _config(arguments), recorded_rules(Path.cwd())
    file = arguments.paths[0] if arguments.run_id is None else None
    if config.layers.tables:
        extra.tune_own_process()
    if arguments.dry_run:
        disclosed, warnings = direct.preview(config, rules, file)
        assert config.release is not None
        lines = [f"Nothing was published. This is what {config.release.path} would disclose."]
        return Outcome(disclosed.to_json(), [*lines, *disclosed.in_full()], warnings)
    publication = direct.publish(config, rules, file)
    snapshot, disclosed = publication.snapshot, publication.disclosed
    verb = "Published" if publication.is_new else "Already published, with the same content:"
    lines = [f"{verb} {snapshot.path} ({counted(len(snapshot.files), 'file')})"]
    lines += caveats(snapshot.description) if snapshot.description else ()
    lines += f"Digest: {snapshot.digest}", *disclosed.in_short()
    data = snapshot.summary() | lineage_fields(snapshot.description)
    data |= {"new": publication.is_new, "disclosed": disclosed.to_json()}
    return Outcome(data, lines, publication.warnings)


def _config(arguments: argparse.Namespace) -> "Config":
    from snakemake_filecontract.release.config import Config

    paths = arguments.paths
    given = {n: value for n in _OPTIONS if (value := getattr(arguments, n)) is not None}
    if arguments.run_id is None:
        try:
            if not given and not paths[1:]:
                return Config.read(paths[0])
        except Refusal:
            if paths[0].suffix in _YAML or paths[0].is_fifo():
                raise
        raise UsageError("give one configuration, or --run-id and the files to publish")
    if not paths[1:] and paths[0].suffix in _YAML:
        # Whoever meant to override its run id would publish the configuration itself.
        with suppress(Refusal):
            if Config.read(paths[0]).release:
                raise UsageError(f"{paths[0]} configures a release: set `run_id` there instead")
    release = {"run_id": arguments.run_id, "version": "1", "shared": paths, **given}
    return Config.parse({"publish": release})


COMMAND = Command(
    "publish",
    "Publish results that exist as a snapshot. It runs no job.",
    {
        "--run-id paper results/fig1.pdf": "these files, with what made them",
        "config.yaml": "the release in its `filecontract` section",
        "config.yaml --dry-run": "all that it would disclose",
    },
    _add_arguments,
    _run,
)
