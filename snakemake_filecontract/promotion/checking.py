"""Checking the outputs of a job that has ended, in one pass that also hashes and searches them."""

import hashlib
import os
import stat
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from snakemake_filecontract.checks.base import Candidate, contract_lines
from snakemake_filecontract.contract.entries import Contract, Terms
from snakemake_filecontract.contract.validation import validate
from snakemake_filecontract.findings import Finding
from snakemake_filecontract.lineage.job import Job, Output
from snakemake_filecontract.promotion.moves import has_content, written_beside
from snakemake_filecontract.promotion.run import Run
from snakemake_filecontract.promotion.search import Reader, Search
from snakemake_filecontract.promotion.transaction import Transaction

_POLL_SECONDS = 0.2
_MOST_WARNINGS = 20


@dataclass
class Checked:
    findings: list[Finding] = field(default_factory=list)
    readers: dict[str, Reader] = field(default_factory=dict)
    """For each file that was read, by its final path."""

    @property
    def digests(self) -> dict[str, str]:
        return {name: r.digest.hexdigest() for name, r in self.readers.items() if r.digest}


def check_outputs(
    run: Run, job: Job, transaction: Transaction, search: Search | None, decodes: bool
) -> Checked:
    checked, hashes = Checked(), bool(job.code) and not run.options.defer_hashing
    if run.options.checks == "skip":
        return checked

    def watch(file: Candidate) -> Reader | None:
        if hashes or search:
            checked.readers[file.name] = Reader(file.path, hashes, search, decodes)
        return checked.readers.get(file.name)

    paths = {output.path: transaction.content_of(output.path) for output in job.guarded}
    statuses = _wait_for(paths, run.options.latency_wait)
    siblings = {os.path.normpath(name): path for name, path in paths.items()}
    empty: list[tuple[Output, Terms]] = []
    found: list[Finding] = []
    for output in (output for output in job.guarded if not output.is_placeholder):
        name, status = output.path, statuses.get(output.path)
        previous = transaction.previous(name) if run.contract.entries else None
        candidate = Candidate(
            paths[name],
            name,
            run.workdir,
            previous,
            job.wildcards,
            siblings,
            run.options.accept_shrink,
        )
        if status is None or stat.S_ISDIR(status.st_mode) != output.is_directory:
            written = replace(candidate, path=transaction.candidate(name))
            checked.findings.append(_absent_or_of_another_kind(written, status))
            continue
        checked.findings += _ensure(candidate, output, status)
        terms = run.contract.terms(name, job.rule)
        is_empty = stat.S_ISREG(status.st_mode) and not status.st_size
        if is_empty:
            empty.append((output, terms))
        # Whether a file may be empty is decided below, for the job as a whole.
        terms = replace(terms, allow_empty=is_empty or terms.allow_empty is not False)
        found += validate(candidate, run.contract, terms, watch)
    found += _empty_outputs(empty, len(empty) == len(paths), transaction)
    if run.options.checks == "warn":
        found = [replace(f, severity="warning") if f.refuses else f for f in found]
    checked.findings = [replace(f, rule=job.rule) for f in (*checked.findings, *found)]
    if search and transaction.line.mirrors:
        _search_beside(transaction, checked, search)
    return checked


def _search_beside(transaction: Transaction, checked: Checked, search: Search) -> None:
    """Files that a staged program wrote beside its outputs are not checked, but promoted too."""

    def watch(file: Candidate) -> Reader:
        return checked.readers.setdefault(file.name, Reader(file.path, False, search, True))

    for folder in transaction.layout.folders:
        for name, path in written_beside(transaction.layout, transaction.line, folder):
            beside = Candidate(path, os.path.join(folder, name))
            if not path.name.endswith(".log"):
                validate(beside, Contract(), Terms(default_checks=False), watch)


def _wait_for(paths: Mapping[str, Path], seconds: float) -> dict[str, os.stat_result]:
    deadline = time.monotonic() + seconds
    found: dict[str, os.stat_result] = {}
    while True:
        for name in paths.keys() - found.keys():
            try:
                found[name] = os.stat(paths[name])
            except OSError:
                continue
        if len(found) == len(paths) or time.monotonic() >= deadline:
            return found
        time.sleep(_POLL_SECONDS)


def _absent_or_of_another_kind(candidate: Candidate, status: os.stat_result | None) -> Finding:
    path = candidate.path
    if status is None:
        return candidate.finding(
            "OUTPUT_MISSING",
            expected="the job writes this output",
            found=f"a dangling link to {os.readlink(path)}" if path.is_symlink() else "nothing",
            remedy="Check the rule's command; on a slow filesystem, raise --latency-wait.",
        )
    found, expected = ("a folder", "a file") if path.is_dir() else ("a file", "a folder")
    remedy = "Declare a folder, and only a folder, with directory()."
    return candidate.finding("OUTPUT_WRONG_KIND", expected, found, remedy)


def _ensure(candidate: Candidate, output: Output, status: os.stat_result) -> Iterator[Finding]:
    """Snakemake checks `ensure()` only at the final path, which would be too late."""
    remedy = "Check the rule's command, or its ensure()."
    if output.ensures_non_empty and not status.st_size:
        yield candidate.finding("ENSURE_FAILED", "a file that is not empty", "no bytes", remedy)
    if output.checksum:
        algorithm, expected = output.checksum
        with candidate.path.open("rb") as file:
            found = hashlib.file_digest(file, algorithm).hexdigest()
        if found != expected:
            wanted = f"{algorithm} checksum {expected}"
            yield candidate.finding("ENSURE_FAILED", wanted, found, remedy)


def _empty_outputs(
    empty: list[tuple[Output, Terms]], are_all_outputs: bool, transaction: Transaction
) -> Iterator[Finding]:
    """Side outputs and placeholders are everyday practice. Losing all results to them is not."""
    warnings = 0
    for output, terms in empty:
        name = output.path
        if terms.allow_empty or (output.is_touched and terms.allow_empty is None):
            continue
        lines = contract_lines(name, "allow_empty: true", pattern=output.pattern)
        allow = f"If that is intended, {lines}"
        if terms.allow_empty is False:
            expected = "content, since the contract says `allow_empty: false`"
            yield Finding("EMPTY_FILE", name, expected, "no bytes", "Check the rule's command.")
        elif are_all_outputs and (old := transaction.previous(name)) and has_content(old.resolve()):
            found = "no bytes in this or any other output of the job"
            yield Finding("EMPTY_FILE", name, "content, as in the previous output", found, allow)
        elif (warnings := warnings + 1) <= _MOST_WARNINGS:
            yield Finding("EMPTY_FILE", name, "content", "no bytes", allow, severity="warning")
