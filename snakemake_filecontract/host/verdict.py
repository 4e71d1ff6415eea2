"""Judging the outputs of a job that has ended, before any of them is promoted."""

import hashlib
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from snakemake.io import get_flag_value, is_flagged

from snakemake_filecontract.checks.base import Candidate
from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.contract.validation import validate
from snakemake_filecontract.findings import Finding
from snakemake_filecontract.promotion.transaction import Transaction

_POLL_SECONDS = 0.2


def judge_outputs(
    job: Any,
    outputs: Sequence[Any],
    transaction: Transaction,
    contract: Contract,
    accept_shrink: bool,
) -> list[Finding]:
    paths = {str(output): transaction.candidate(str(output)) for output in outputs}
    deadline = time.monotonic() + job.dag.workflow.execution_settings.latency_wait
    while not all(map(os.path.exists, paths.values())) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    findings: list[Finding] = []
    for output in outputs:
        name = str(output)
        candidate = Candidate(
            paths[name],
            name,
            transaction.layout.workdir,
            transaction.previous(name) if contract.entries else None,
            job.wildcards_dict,
            {os.path.normpath(sibling): path for sibling, path in paths.items()},
            accept_shrink,
        )
        if unfit := _presence(candidate, output):
            findings.append(unfit)
            continue
        findings += _ensure(candidate, get_flag_value(output, "ensure") or {}, job.wildcards)
        terms = contract.terms(name, job.rule.name)
        if is_flagged(output, "touch"):
            terms = replace(terms, allow_empty=True)
        findings += validate(candidate, contract, terms)
    return [replace(finding, rule=job.rule.name) for finding in findings]


def _presence(candidate: Candidate, output: Any) -> Finding | None:
    path = candidate.path
    if not path.exists():
        return candidate.finding(
            "OUTPUT_MISSING",
            expected="the job writes this output",
            found=f"a dangling link to {os.readlink(path)}" if path.is_symlink() else "nothing",
            remedy="Check the rule's command; on a slow filesystem, raise --latency-wait.",
        )
    if path.is_dir() != bool(output.is_directory):
        found, expected = ("a folder", "a file") if path.is_dir() else ("a file", "a folder")
        remedy = "Declare a folder, and only a folder, with directory()."
        return candidate.finding("OUTPUT_WRONG_KIND", expected, found, remedy)
    return None


def _ensure(candidate: Candidate, ensure: dict[str, Any], wildcards: Any) -> Iterator[Finding]:
    """Snakemake judges `ensure()` only at the final path, which would be too late."""
    remedy = "Check the rule's command, or its ensure()."
    if ensure.get("non_empty") and not candidate.path.stat().st_size:
        yield candidate.finding("ENSURE_FAILED", "a file that is not empty", "no bytes", remedy)
    # The first releases of Snakemake 9 know only `sha256`. Later ones give the algorithm, as a
    # name or as a constructor.
    if expected := ensure.get("checksum") or ensure.get("sha256"):
        expected = expected(wildcards) if callable(expected) else expected
        with candidate.path.open("rb") as file:
            digest = hashlib.file_digest(file, ensure.get("checksum_algorithm") or "sha256")
        if (found := digest.hexdigest()) != expected:
            wanted = f"{digest.name} checksum {expected}"
            yield candidate.finding("ENSURE_FAILED", wanted, found, remedy)
