"""Running every check that applies to a candidate, and to the files inside a folder."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from snakemake_filecontract.checks.base import FILE_NAME, Candidate
from snakemake_filecontract.checks.defaults import default_check, has_default_check
from snakemake_filecontract.checks.watching import WatchedFile, Watcher
from snakemake_filecontract.contract.entries import Contract, Terms
from snakemake_filecontract.findings import Finding, Refusal, from_os_error
from snakemake_filecontract.reading.fault import Fault

MOST_FINDINGS = 20


Watch = Callable[[Candidate], Watcher | None]


def validate(
    candidate: Candidate, contract: Contract, terms: Terms, watch: Watch | None = None
) -> list[Finding]:
    """Return all findings. A check that fails to run refuses the candidate.

    `watch` is called for each regular file that can be opened and is not reached by a link.
    """
    findings = []
    for part, part_terms in parts(candidate, contract, terms):
        mode = _mode(part.path, os.lstat)
        if stat.S_ISLNK(mode) and part is candidate:
            watch = None
        findings += _validate(part, part_terms, mode, watch)
    return findings


def parts(
    candidate: Candidate, contract: Contract, terms: Terms, rules: Mapping[str, str] | None = None
) -> Iterator[tuple[Candidate, Terms]]:
    """The candidate itself, then all that it holds, each with the terms that apply to it.

    `rules` names the rule that made a member, where a folder holds outputs of its own.
    """
    yield candidate, terms
    try:
        with os.scandir(candidate.path) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError:
        return  # It is a file, or `validate_alone` reports the error.
    prefix = os.path.normpath(os.path.join(candidate.name, "_"))[:-1]
    for entry in entries:
        if (name := entry.name).startswith((".filecontract-", ".snakemake")):
            continue
        member = replace(
            candidate,
            path=candidate.path / name,
            name=prefix + name,
            previous=_existing(candidate.previous and candidate.previous / name),
        )
        member_terms = contract.terms(member.name, (rules or {}).get(member.name), within=terms)
        if entry.is_dir(follow_symlinks=False):
            yield from parts(member, contract, member_terms, rules)
        # A link to a folder could lead anywhere, or in a circle.
        elif not entry.is_symlink() or os.path.isfile(member.path):
            yield member, member_terms


def validate_alone(candidate: Candidate, terms: Terms) -> list[Finding]:
    """The findings of one file, or of one folder without its members."""
    return _validate(candidate, terms, _mode(candidate.path, os.stat), None)


def _mode(path: Path, status_of: Callable[[Path], os.stat_result]) -> int:
    try:
        return status_of(path).st_mode
    except OSError:
        return 0


def _validate(candidate: Candidate, terms: Terms, mode: int, watch: Watch | None) -> list[Finding]:
    findings = []
    if stat.S_ISLNK(mode):
        mode, watch = _mode(candidate.path, os.stat), None
    if stat.S_ISDIR(mode):
        findings += _run("listing", candidate, partial(_list_folder, candidate.path))
    elif stat.S_ISREG(mode):
        findings += _run("default", candidate, partial(_read_once, candidate, terms, watch))
    for name, check, wildcards in terms.checks:
        with_wildcards = replace(candidate, wildcards={**candidate.wildcards, **wildcards})
        findings += _run(name, candidate, partial(check, with_wildcards))
    if terms.source != FILE_NAME:  # Checks do not know which contract has named them.
        findings = [replace(f, remedy=f.remedy.replace(FILE_NAME, terms.source)) for f in findings]
    return list(dict.fromkeys(findings))


def _read_once(candidate: Candidate, terms: Terms, watch: Watch | None) -> Iterator[Finding]:
    is_checked = terms.default_checks and has_default_check(candidate.name)
    if terms.allow_empty is False and not candidate.path.stat().st_size:
        expected, remedy = f"content, by `allow_empty: false` in {terms.source}", "Check the job."
        yield candidate.finding("EMPTY_FILE", expected, "no bytes", remedy)
    if not (is_checked or watch):
        return
    try:
        source = WatchedFile(candidate.path)
    except PermissionError:
        if is_checked:
            raise
        return  # Snakemake accepts an output that nobody may read.
    with source:
        source.show_to(watch(candidate) if watch else None)
        if is_checked:
            yield from default_check(candidate, source, terms.allow_empty is None)
        source.finish()


def _list_folder(path: Path) -> list[Finding]:
    os.scandir(path).close()
    return []


def _existing(path: Path | None) -> Path | None:
    return path if path and os.path.exists(path) else None


def _run(name: str, candidate: Candidate, check: Callable[[], Iterable[Finding]]) -> list[Finding]:
    findings: list[Finding] = []
    try:
        for finding in check():
            if not isinstance(finding, Finding):
                raise TypeError(f"it yielded {type(finding).__name__}, not Finding")
            if len(findings) == MOST_FINDINGS:
                found, remedy = "it stopped there", "Correct those, and check again."
                expected = f"at most {MOST_FINDINGS} findings from the {name} check"
                findings.append(candidate.finding("TOO_MANY_FINDINGS", expected, found, remedy))
                break
            findings.append(finding)
    except Fault as fault:
        findings.append(fault.finding(candidate.name))
    except Refusal as refusal:
        findings += refusal.findings
    except (Exception, SystemExit) as error:
        if (
            isinstance(error, OSError)
            and error.errno
            and str(error.filename) == str(candidate.path)
        ):
            findings.append(replace(from_os_error(error, ""), path=candidate.name))
        else:
            findings.append(
                candidate.finding(
                    "CHECK_CRASHED",
                    expected=f"the {name} check gives a verdict",
                    found=f"{type(error).__name__}: {error}",
                    remedy="Correct the check, or take it out of filecontract.yaml.",
                )
            )
    return findings
