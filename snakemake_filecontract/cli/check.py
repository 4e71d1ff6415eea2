"""`filecontract check`: check files that already exist, as promotion would."""

import argparse
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import BrokenExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path

from snakemake_filecontract import progress
from snakemake_filecontract.checks.base import Candidate
from snakemake_filecontract.cli.command import Command, Outcome, UsageError, positive
from snakemake_filecontract.contract.entries import MOST_UNUSED, Contract, Terms
from snakemake_filecontract.contract.validation import parts, validate_alone
from snakemake_filecontract.findings import Finding, Refusal, counted, refuses
from snakemake_filecontract.host.metadata import recorded_rules
from snakemake_filecontract.promotion.overview import rules_of_outputs


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files, and folders to search")
    parser.add_argument(
        "--outputs", action="store_true", help="check every output that Snakemake has made here"
    )
    parser.add_argument("--contract", type=Path, metavar="FILE", help="not ./filecontract.yaml")
    parser.add_argument("-j", "--jobs", type=positive, metavar="N", help="default: every core")


def _rules_by_output(workdir: Path) -> dict[str, str]:
    promoted = rules_of_outputs(workdir)
    return {os.path.normpath(k): rule for k, rule in (promoted | recorded_rules(workdir)).items()}


def _name_of(path: str, workdir: Path) -> str:
    """As the workflow and its contract would spell it."""
    absolute = Path(os.path.abspath(path))
    for spelling in (absolute, absolute.parent.resolve() / absolute.name):
        if spelling.is_relative_to(workdir):
            return str(spelling.relative_to(workdir))
    return os.path.normpath(path)


def _parts(
    path: str, workdir: Path, contract: Contract, rules: Mapping[str, str]
) -> Iterator[tuple[Candidate, Terms]]:
    name = _name_of(path, workdir)
    return parts(
        Candidate(Path(path), name, workdir), contract, contract.terms_within(name, rules), rules
    )


def _check(part: tuple[Candidate, Terms]) -> list[Finding]:
    candidate = part[0]
    if not candidate.path.exists():
        found = "a dangling link" if candidate.path.is_symlink() else "nothing"
        return [candidate.finding("FILE_MISSING", "a file or a folder", found, "Check the path.")]
    return validate_alone(*part)


def _run(arguments: argparse.Namespace) -> Outcome:
    if not arguments.paths and not arguments.outputs:
        raise UsageError("name a PATH, or give --outputs")
    workdir = Path.cwd()
    given = arguments.contract
    contract = Contract.read(given, workdir) if given else Contract.find(workdir)
    needs_rules = arguments.outputs or any(entry.rule for entry in contract.entries)
    rules = _rules_by_output(workdir) if needs_rules else {}
    paths = [
        *arguments.paths,
        *(filter(os.path.exists, sorted(rules)) if arguments.outputs else ()),
    ]
    groups = [list(_parts(path, workdir, contract, rules)) for path in paths]
    work = [part for group in groups for part in group]
    sizes = [c.path.stat().st_size if c.path.is_file() else 0 for c, _ in work]
    # Default checks release the GIL for most of their time; those of a contract do not.
    processes = len(work) > 1 and any(terms.checks for _, terms in work)
    try:
        verdicts = progress.map_files(_check, work, sizes, "checking", arguments.jobs, processes)
    except BrokenExecutor:
        found, remedy = "its process died", "Check the files one by one, or with more memory."
        raise Refusal(Finding("CHECK_CRASHED", paths[0], "a verdict", found, remedy)) from None
    files, findings, remaining = [], [], iter(verdicts)
    for path, group in zip(paths, groups, strict=True):
        own = [replace(f, rule=rules.get(f.path)) for _ in group for f in next(remaining)]
        findings += own
        files.append({"path": path, "ok": not refuses(own), "findings": [f.to_json() for f in own]})
    checked = sum(not candidate.path.is_dir() for candidate, _ in work)
    refused = sum(map(refuses, verdicts))
    warned = sum(bool(verdict) and not refuses(verdict) for verdict in verdicts)
    summary = f"{counted(checked, 'file')} checked: {refused:,} refused, {warned:,} with warnings."
    findings += islice(_unknown_rules(contract, rules), MOST_UNUSED)
    if arguments.outputs:
        folders = [path for path in rules if os.path.isdir(path)]
        by_path = replace(contract, entries=tuple(e for e in contract.entries if not e.rule))
        findings += by_path.unmatched({"": [p for p in rules if "{" not in p]}, folders)
    if not any(terms.checks for _, terms in work):
        summary += " No check of a contract applied."
    return Outcome({"files": files, "checked": checked}, [summary], findings)


def _unknown_rules(contract: Contract, rules: Mapping[str, str]) -> Iterator[Finding]:
    known = {None, *rules.values()}
    for entry in (entry for entry in contract.entries if entry.rule not in known):
        yield Finding(
            "CONTRACT_ENTRY_UNUSED",
            contract.source,
            expected=f"a record of the outputs of rule {entry.rule}",
            found="none under .snakemake, so this entry was not applied",
            remedy="Check the rule's name, or match its outputs by `path`.",
            line=entry.line,
            severity="warning",
        )


COMMAND = Command(
    "check",
    "Check files and folders: by their extension, and by filecontract.yaml if there is one.",
    {
        "results/": "every file in a folder",
        "a.bam b.vcf.gz --json": "one verdict for each path",
        "--outputs": "after tightening the contract; reruns nothing",
    },
    _add_arguments,
    _run,
)
