"""`filecontract restore`: undoing a rerun."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from snakemake_filecontract.cli.command import Command, Outcome, UsageError
from snakemake_filecontract.cli.terminal import local_time, wrapped
from snakemake_filecontract.findings import Finding, Refusal, from_os_error, listed

if TYPE_CHECKING:
    from snakemake_filecontract.promotion.restoring import Done

_ACTIONS = {
    "restored": "Restored",
    "copied": "Copied to",
    "promoted": "Promoted",
    "kept": "No longer pending:",
    "edited": "Recorded the edit of",
    "unchanged": "Already accepted:",
}


def add_database_url(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--persistence-backend-db-url", dest="url", metavar="URL", help="if Snakemake was given one"
    )


def for_each_job(paths: Iterable[str], act: Callable[[str], "Done"]) -> Outcome:
    """Once for each job, however many of its outputs are named. A refusal stops no other job."""
    from snakemake_filecontract.lineage.origins import Origins
    from snakemake_filecontract.promotion.layout import folders_of

    origins, names = Origins.at(Path.cwd()), set[str]()
    done, findings = [], list[Finding]()
    for path in paths:
        if names.isdisjoint((name := origins.locate(path), *folders_of(name))):
            try:
                done.append(act(path))
                names.update(map(origins.store.name, done[-1].outputs))
            except Refusal as refusal:
                findings += refusal.findings
            except OSError as error:
                findings.append(from_os_error(error, path))
    return _outcome(done, findings)


def _outcome(done: Iterable["Done"], findings: list[Finding]) -> Outcome:
    from snakemake_filecontract.lineage.record import timestamp

    jobs, lines = [], []
    for job in done:
        findings += job.findings
        made_at = timestamp(job.made_at) if job.made_at else None
        facts = {"action": job.action, "rule": job.rule or None, "made_at": made_at}
        jobs.append({**facts, "outputs": list(job.outputs)})
        about = [job.rule and f"rule {job.rule}", made_at and f"made {local_time(made_at)}"]
        line = f"{_ACTIONS[job.action]} {listed(job.outputs, 10)}"
        lines += wrapped(f"{line} ({', '.join(filter(None, about))})".removesuffix(" ()"), "", "  ")
    return Outcome({"jobs": jobs}, lines, list(dict.fromkeys(findings)))


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH")
    parser.add_argument("--last-run", action="store_true", help="all that the last run replaced")
    parser.add_argument("--version", metavar="SHA256", help="or its start, as `history` shows it")
    parser.add_argument("--to", type=Path, metavar="FILE", help="only copy PATH's version there")
    add_database_url(parser)


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract.host.metadata_writer import MetadataWriter
    from snakemake_filecontract.lineage.origins import Origins
    from snakemake_filecontract.promotion.restoring import copy_version, restore, restore_last_run

    workdir, paths, version = Path.cwd(), arguments.paths, arguments.version
    if arguments.last_run == bool(paths) or (arguments.last_run and (version or arguments.to)):
        raise UsageError("expected either PATH, or --last-run alone")
    if arguments.last_run:
        return _outcome(restore_last_run(workdir, MetadataWriter(workdir, arguments.url)), [])
    if len(paths) > 1 and (version is not None or arguments.to):
        raise UsageError("expected one PATH with --version or --to")
    if arguments.to:
        return for_each_job(paths, lambda path: copy_version(workdir, path, version, arguments.to))
    origins, snakemake = Origins.at(workdir), MetadataWriter(workdir, arguments.url)
    # Upstream first, so that each job finds its inputs as they were.
    paths.sort(key=lambda path: sum(1 for _ in origins.ancestors(origins.locate(path))))
    return for_each_job(paths, lambda path: restore(workdir, path, version, snakemake))


COMMAND = Command(
    "restore",
    "Bring back the previous version of a job's outputs. What they replace is kept in turn.",
    {
        "results/a.tsv": "undo the last rerun of its job",
        "--last-run": "undo a whole run, or change nothing",
        "results/a.tsv --version 3f2a9c": "one that `history` lists",
        "results/a.tsv --to old.tsv": "only copy it",
    },
    _add_arguments,
    _run,
)
