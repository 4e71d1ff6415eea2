"""`filecontract status`: a summary by rule, and the jobs that need attention."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snakemake_filecontract.cli.command import Command, Outcome, aligned
from snakemake_filecontract.cli.terminal import cut, local_time, wrapped
from snakemake_filecontract.findings import counted, listed, sized

if TYPE_CHECKING:
    from snakemake_filecontract.promotion.overview import JobRow

_FINE = ("promoted", "superseded")
# Those that call for a look at a log come first.
_STATES = (
    *("failed", "refused", "interrupted", "modified", "deleted", "outdated", "pending", "running"),
    *("uncertain", *_FINE),
)
_MOST_JOBS = 10
_MOST_ITEMS = 3


def add_folders(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders",
        nargs="*",
        type=Path,
        metavar="FOLDER",
        help="also search here for journals, as on another filesystem",
    )


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=Path, metavar="PATH", help="only jobs with an output at or in it"
    )
    parser.add_argument("--rule", action="append", metavar="NAME", help="only this rule's jobs")
    parser.add_argument(
        "--state", action="append", choices=_STATES, metavar="STATE", help=", ".join(_STATES)
    )
    parser.add_argument("--all", action="store_true", help="describe every job, in full")


def table(jobs: Sequence[dict[str, Any]]) -> list[str]:
    rows = [(job["state"], job["rule"], listed(job["outputs"], 1)) for job in jobs]
    return aligned([("STATE", "RULE", "OUTPUTS"), *rows])


def _by_rule(jobs: Sequence["JobRow"]) -> list[str]:
    rules = defaultdict(list)
    for job in jobs:
        rules[job.rule].append(job)
    rows = [("RULE", "PLACEMENT", "LATEST", "JOBS")]
    for rule, own in rules.items():
        placements = {job.placement or "" for job in own} - {""}
        latest = max(own, key=lambda job: job.at or 0).to_json()["at"]
        placement = "both" if len(placements) > 1 else "".join(placements)
        rows.append((rule, placement, local_time(latest) if latest else "", _counts(own)))
    return list(map(cut, aligned(rows)))


def _counts(jobs: Sequence["JobRow"]) -> str:
    counts = Counter(job.state for job in jobs)
    return ", ".join(f"{counts[state]:,} {state}" for state in _STATES if counts[state])


def _details(job: dict[str, Any], in_full: bool) -> Iterator[str]:
    when = f", {local_time(job['at'])}" if job["at"] else ""
    outputs = listed(job["outputs"], len(job["outputs"]) if in_full else 1)
    yield from wrapped(f"{job['state']}: {outputs} (rule {job['rule']}{when})", "", "    ")
    groups = [
        job["reasons"],
        [f"{f['code']} {f['place']}: {f['found']}" for f in job["findings"]],
        [f"In quarantine: {c['path']} ({sized(c['bytes'])})" for c in job["quarantine"]],
        [f"Log: {log}" for log in job["logs"]],
    ]
    if job["placement"] and (in_full or job["state"] in _FINE):
        groups.append([f"{job['placement']}: {job['reason']}".removesuffix(": ")])
    for texts in groups:
        if not in_full and len(texts) > _MOST_ITEMS:
            texts = [*texts[:_MOST_ITEMS], f"and {len(texts) - _MOST_ITEMS:,} more"]
        for text in texts:
            yield from wrapped(text, "  ", "    ")


def _lines(jobs: Sequence["JobRow"], is_filtered: bool, in_full: bool) -> Iterator[str]:
    yield from _by_rule(jobs)
    # After an edit of the Snakefile all are uncertain, and one line says so.
    shown = [
        job for job in jobs if is_filtered or in_full or job.state not in ("uncertain", *_FINE)
    ]
    shown.sort(key=lambda job: _STATES.index(job.state))
    yield from [""] if shown else []
    for job in shown if in_full else shown[:_MOST_JOBS]:
        yield from _details(job.to_json(), in_full)
    if not in_full and len(shown) > _MOST_JOBS:
        yield f"And {len(shown) - _MOST_JOBS:,} more: choose with PATH, --rule, --state or --all."
    yield ""
    yield from wrapped(f"{counted(len(jobs), 'job')}: {_counts(jobs)}.")
    doubts = Counter(job.reasons[0] for job in jobs if job.state == "uncertain")
    for text, count in doubts.most_common(_MOST_ITEMS):
        yield from wrapped(f"{count:,} uncertain: {text}.")
    if unrecorded := sum(job.state in _FINE and not job.is_recorded for job in jobs):
        yield f"No record says whether {unrecorded:,} of them still fit their inputs."
    if size := _quarantine_bytes(jobs):
        yield f"`filecontract recover --empty-quarantine` frees {sized(size)}."
    if any(job.unfinished and job.unfinished["needs_recovery"] for job in jobs):
        yield "The next run, or `filecontract recover`, rolls interrupted jobs back."


def _quarantine_bytes(jobs: Sequence["JobRow"]) -> int:
    unfinished = (job.unfinished for job in jobs if job.unfinished)
    return sum(candidate["bytes"] for job in unfinished for candidate in job["quarantine"])


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract.lineage import kept
    from snakemake_filecontract.promotion.overview import overview

    workdir = Path.cwd()
    found = overview(workdir, arguments.paths, arguments.rule)
    jobs = [job for job in found if not arguments.state or job.state in arguments.state]
    is_filtered = bool(arguments.paths or arguments.rule or arguments.state)
    kept_bytes = sum(kept.sizes(workdir).values()) if arguments.json or not is_filtered else 0
    if arguments.json:
        sizes = {"quarantine_bytes": _quarantine_bytes(jobs), "kept_bytes": kept_bytes}
        return Outcome({"jobs": [job.to_json() for job in jobs], **sizes})
    if not jobs:
        return Outcome(
            lines=[f"No guarded job {'matches' if is_filtered else f'has run in {workdir}'}."]
        )
    lines = list(_lines(jobs, is_filtered, arguments.all))
    if kept_bytes:
        lines.append(f"Earlier versions take {sized(kept_bytes)}: see `filecontract history`.")
    return Outcome(lines=lines)


COMMAND = Command(
    "status",
    "Sum up the guarded jobs by rule, and describe those that need attention.",
    {
        "": "changes no result",
        "results/a.tsv": "the job of one file",
        "--rule align --state failed": "with times and logs",
    },
    _add_arguments,
    _run,
)
