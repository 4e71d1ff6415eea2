"""`filecontract restore`: undoing a rerun."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from snakemake_filecontract.cli.command import Command, Outcome, UsageError
from snakemake_filecontract.cli.terminal import local_time, wrapped
from snakemake_filecontract.findings import Finding, Refusal, from_os_error, listed

if TYPE_CHECKING:
    from snakemake_filecontract.promotion.restoring import Result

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


def for_each_job(paths: Iterable[str], act: Callable[[str], "Result"]) -> Outcome:
    """Once for each job, however many of its outputs are named. A refusal stops no other job."""
    from snakemake_filecontract.lineage.record import timestamp
    from snakemake_filecontract.lineage.tracing import Tracer
    from snakemake_filecontract.promotion.layout import folders_of

    tracer, done = Tracer(Path.cwd()), set[str]()
    jobs, lines, findings = [], [], list[Finding]()
    for path in paths:
        if not done.isdisjoint((name := tracer.locate(path), *folders_of(name))):
            continue
        try:
            result = act(path)
        except Refusal as refusal:
            findings += refusal.findings
            continue
        except OSError as error:
            findings.append(from_os_error(error, path))
            continue
        done.update(map(tracer.store.name, result.outputs))
        findings += result.findings
        made_at = timestamp(result.made_at) if result.made_at else None
        facts = {"action": result.action, "rule": result.rule or None, "made_at": made_at}
        jobs.append({**facts, "outputs": list(result.outputs)})
        about = [result.rule and f"rule {result.rule}", made_at and f"made {local_time(made_at)}"]
        line = f"{_ACTIONS[result.action]} {listed(result.outputs, 10)}"
        lines += wrapped(f"{line} ({', '.join(filter(None, about))})".removesuffix(" ()"), "", "  ")
    return Outcome({"jobs": jobs}, lines, list(dict.fromkeys(findings)))


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH")
    parser.add_argument("--version", metavar="SHA256", help="or its start, as `history` shows it")
    parser.add_argument("--to", type=Path, metavar="FILE", help="only copy PATH's version there")
    add_database_url(parser)


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract.host.metadata_writer import MetadataWriter
    from snakemake_filecontract.lineage.tracing import Tracer
    from snakemake_filecontract.promotion.restoring import copy_version, restore

    workdir, paths, version = Path.cwd(), arguments.paths, arguments.version
    if len(paths) > 1 and (version is not None or arguments.to):
        raise UsageError("expected one PATH with --version or --to")
    if arguments.to:
        return for_each_job(paths, lambda path: copy_version(workdir, path, version, arguments.to))
    tracer, snakemake = Tracer(workdir), MetadataWriter(workdir, arguments.url)
    # Upstream first, so that each job finds its inputs as they were.
    paths.sort(key=lambda path: sum(1 for _ in tracer.ancestors(tracer.locate(path))))
    return for_each_job(paths, lambda path: restore(workdir, path, version, snakemake))


COMMAND = Command(
    "restore",
    "Bring back the previous version of a job's outputs. What they replace is kept in turn.",
    {
        "results/a.tsv": "undo the last rerun of its job",
        "results/a.tsv --version 3f2a9c": "one that `history` lists",
        "results/a.tsv --to old.tsv": "only copy it",
    },
    _add_arguments,
    _run,
)
