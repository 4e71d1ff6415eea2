"""`filecontract status`: a summary by rule, and the jobs that need attention."""

import argparse
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snakemake_filecontract import durable
from snakemake_filecontract.cli.command import Command, Outcome, aligned
from snakemake_filecontract.cli.terminal import cut, local_time, wrapped
from snakemake_filecontract.findings import counted, listed, sized
from snakemake_filecontract.promotion import recovery
from snakemake_filecontract.promotion.quarantine import quarantined

if TYPE_CHECKING:
    from snakemake_filecontract.lineage.tracing import Tracer

_FINE = ("promoted", "superseded")
# Those that call for a look at a log come first.
_STATES = (
    *("failed", "refused", "interrupted", "modified", "deleted", "outdated", "pending", "running"),
    *_FINE,
)
_MOST_JOBS = 10
_MOST_ITEMS = 3

Described = dict[str, Any]


def add_folders(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders",
        nargs="*",
        type=Path,
        metavar="FOLDER",
        help="also search here for scratch, if outputs lie outside the working folder "
        "and .snakemake was deleted",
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


def to_json(job: recovery.Job) -> Described:
    return {
        "rule": job.record.rule,
        "outputs": list(job.record.outputs),
        "state": job.state,
        "pending": not job.state.is_current,
        "needs_recovery": job.is_abandoned,
        "placement": job.record.placement,
        "reason": job.record.reason,
        "findings": [finding.to_json() for finding in job.record.findings],
        "quarantine": [
            {"path": job.layout.relative(path), "bytes": durable.size_of(path)}
            for path in quarantined(job.layout)
        ],
    }


def table(jobs: Sequence[Described]) -> list[str]:
    rows = [(job["state"], job["rule"], listed(job["outputs"], 1)) for job in jobs]
    return aligned([("STATE", "RULE", "OUTPUTS"), *rows])


def _with_lineage(job: recovery.Job, tracer: "Tracer") -> Described:
    from snakemake_filecontract.lineage.record import timestamp
    from snakemake_filecontract.lineage.tracing import Verdict
    from snakemake_filecontract.lineage.why import state_of

    names = list(map(tracer.store.name, job.record.outputs))
    origin, described = tracer.origin(names[0]), to_json(job)
    at, logs = (origin.job.finished, origin.job.logs) if origin else (None, ())
    logs = job.record.logs or logs
    reasons = []
    if described["pending"]:
        with suppress(OSError):
            at = job.layout.primary.stat().st_mtime
    elif origin:
        found = [reason for name in names for reason in tracer.verdict_of_file(name).reasons]
        if found := found + tracer.verdict_of_job(origin.job).reasons:
            described["state"], reasons = state_of(Verdict(found)), [r.text for r in found]
    elif gone := [name for name in names if not os.path.lexists(name)]:
        described["state"], reasons = "deleted", [f"{name} has been deleted" for name in gone]
    extra = {"recorded": bool(origin), "at": at and timestamp(at), "reasons": reasons}
    return described | extra | {"logs": list(logs)}


def _is_chosen(job: recovery.Job, paths: Sequence[str], tracer: "Tracer") -> bool:
    """An output at or in one of the paths, or a folder output that holds one."""
    outputs = [_with_slash(tracer.store.name(output), tracer) for output in job.record.outputs]
    return any(o.startswith(path) or path.startswith(o) for o in outputs for path in paths)


def _with_slash(name: str, tracer: "Tracer") -> str:
    return os.path.join(os.path.normpath(tracer.store.absolute(name)), "")


def _by_rule(jobs: Sequence[Described]) -> list[str]:
    rules = defaultdict(list)
    for job in jobs:
        rules[job["rule"]].append(job)
    rows = [("RULE", "PLACEMENT", "LATEST", "JOBS")]
    for rule, own in rules.items():
        placements = {job["placement"] for job in own} - {None}
        latest = max(job["at"] or "" for job in own)
        placement = "both" if len(placements) > 1 else "".join(placements)
        rows.append((rule, placement, latest and local_time(latest), _counts(own)))
    return list(map(cut, aligned(rows)))


def _counts(jobs: Sequence[Described]) -> str:
    counts = Counter(job["state"] for job in jobs)
    return ", ".join(f"{counts[state]:,} {state}" for state in _STATES if counts[state])


def _details(job: Described, in_full: bool) -> Iterator[str]:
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


def _lines(jobs: Sequence[Described], is_filtered: bool, in_full: bool) -> Iterator[str]:
    yield from _by_rule(jobs)
    shown = [job for job in jobs if is_filtered or in_full or job["state"] not in _FINE]
    shown.sort(key=lambda job: _STATES.index(job["state"]))
    yield from [""] if shown else []
    for job in shown if in_full else shown[:_MOST_JOBS]:
        yield from _details(job, in_full)
    if not in_full and len(shown) > _MOST_JOBS:
        yield f"And {len(shown) - _MOST_JOBS:,} more: choose with PATH, --rule, --state or --all."
    yield ""
    yield from wrapped(f"{counted(len(jobs), 'job')}: {_counts(jobs)}.")
    if unrecorded := sum(job["state"] in _FINE and not job["recorded"] for job in jobs):
        yield f"No record says whether {unrecorded:,} of them still fit their inputs."
    if any(job["quarantine"] for job in jobs):
        yield f"`filecontract recover --empty-quarantine` frees {sized(_quarantine_bytes(jobs))}."
    if any(job["needs_recovery"] for job in jobs):
        yield "The next run, or `filecontract recover`, rolls interrupted jobs back."


def _quarantine_bytes(jobs: Sequence[Described]) -> int:
    return sum(candidate["bytes"] for job in jobs for candidate in job["quarantine"])


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract.lineage import versions
    from snakemake_filecontract.promotion.questions import tracer_of

    workdir = Path.cwd()
    tracer = tracer_of(workdir)
    found = recovery.all_jobs(workdir, list(filter(Path.is_dir, arguments.paths)))
    paths = [_with_slash(tracer.locate(path), tracer) for path in arguments.paths]
    chosen = (job for job in found if not paths or _is_chosen(job, paths, tracer))
    chosen = (job for job in chosen if not arguments.rule or job.record.rule in arguments.rule)
    described = (_with_lineage(job, tracer) for job in chosen)
    jobs = [job for job in described if not arguments.state or job["state"] in arguments.state]
    kept = sum(versions.sizes(workdir).values())
    data = {"jobs": jobs, "quarantine_bytes": _quarantine_bytes(jobs), "kept_bytes": kept}
    if not found:
        return Outcome(data, [f"No guarded job has run in {workdir}."])
    if not jobs:
        return Outcome(data, [f"None of the {counted(len(found), 'guarded job')} matches."])
    is_filtered = bool(paths or arguments.rule or arguments.state)
    lines = [] if arguments.json else list(_lines(jobs, is_filtered, arguments.all))
    if kept:
        lines.append(f"Earlier versions take {sized(kept)}: see `filecontract history`.")
    return Outcome(data, lines)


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
