"""A snapshot's README, for a reader who knows neither the project nor this tool."""

import re
from collections.abc import Iterable, Iterator, Mapping

from snakemake_filecontract.findings import counted, listed, printable
from snakemake_filecontract.snapshot import bag
from snakemake_filecontract.snapshot.description import DISCOVERY, Description
from snakemake_filecontract.snapshot.disclosure import WITHHELD
from snakemake_filecontract.snapshot.lineage import Lineage, LineageFile, LineageJob, LineageState

_MOST_LINES = 200
_SHOWN = 12
_DIGEST = re.compile(r"sha256:(\w{12})\w+$")
_AS_WRITTEN = "Parameters and commands are as the workflow has them, before values were filled in."
_UNNAMED = "A file outside the project is listed only if its step declared it."
_VERIFY = f"""\
With the Python package `snakemake-storage-plugin-filecontract`, this shows that no file was
changed, lost or added, and that the list of jobs fits the files:

    filecontract verify FOLDER_OR_ZIP --digest DIGEST

Take the digest from the authors, as from their paper. Its first 12 characters will do. A digest
that came with this folder shows only that the folder agrees with itself.

Without installing anything, run this in the folder. The last line prints the digest.

    sha256sum -c {bag.MANIFEST} {bag.TAG_MANIFEST}
    sha256sum {bag.TAG_MANIFEST}

Neither shows that the results are right, or runs the analysis again."""
_OWN_FILES = {
    DISCOVERY: "the list of samples",
    "sources": "an export as it was received, from which a table was read",
    "canonical": "a table, read from its exports and checked",
    "csv": "a table, as CSV",
}
_OTHER_FILES = f"""\
`{bag.DESCRIPTION}` lists every job with its inputs and their checksums, and
`{bag.CRATE}` says the same as an RO-Crate. The folder is a BagIt bag."""


def to_bytes(description: Description, names: Iterable[str]) -> bytes:
    lineage = description.lineage or Lineage()
    how = "" if lineage.is_filled_in else "\n" + _AS_WRITTEN
    parts = [
        "# Published results",
        _block(_heading(description)),
        "## What is here",
        f"The results are in the folder `{bag.PAYLOAD}`.",
        _block(f"{name}: {_origin(name, lineage)}" for name in sorted(names)),
        _OTHER_FILES,
        "## What made it",
        f"These steps are in the project's records, the earliest first.\n{_UNNAMED}{how}",
        _block(_steps(lineage), None) or "No step was recorded.",
        "## Software",
        "A package is given with its version, and a program with the start of its SHA-256.",
        _block(_software(description, lineage), None),
    ]
    if notes := _block(_notes(description)):
        parts += "## What to bear in mind", notes
    parts += "## How to verify it", _VERIFY
    return "\n\n".join(parts).encode() + b"\n"


def _block(texts: Iterable[str], most: int | None = _MOST_LINES) -> str:
    """Indented, so that no viewer takes a user's text for Markdown or HTML."""
    lines = [line for text in texts for line in text.split("\n")]
    if most and len(lines) > most:
        lines[most:] = [f"and {len(lines) - most:,} more lines: see {bag.DESCRIPTION}"]
    return "\n".join(f"    {printable(line)}".rstrip() for line in lines)


def _heading(description: Description) -> Iterator[str]:
    terms = description.terms or {}
    yield f"Release:   {description.run_id}, version {description.version}"
    yield f"Published: {description.provenance.get('published_at')}"
    for author in terms.get("authors", ()):
        yield f"Author:    {', '.join(author.values())}"
    yield f"Licence:   {terms.get('license') or 'none is stated'}"
    if description.published:
        yield f"Samples:   {len(description.published):,}"


def _origin(name: str, lineage: Lineage) -> str:
    if (file := lineage.files.get(name)) is None:
        return _OWN_FILES.get(name.partition("/")[0], "made from the tables")
    if file.job is None:
        return "raw data" if file.state is LineageState.SOURCE else "no record says what made it"
    edit = ", then edited by hand" if file.state is LineageState.EDITED else ""
    return f"made by the step {lineage.jobs[file.job].rule}{edit}"


def _steps(lineage: Lineage) -> Iterator[str]:
    by_rule: dict[str, list[LineageJob]] = {}
    for job in lineage.jobs.values():
        by_rule.setdefault(job.rule, []).append(job)
    for number, (rule, jobs) in enumerate(by_rule.items()):
        if number:
            yield ""
        yield f"{rule} ({counted(len(jobs), 'job')}, last on {max(j.made_at for j in jobs)[:10]})"
        facts: Mapping[str, Iterable[str]] = {
            "inputs": _paths(read for job in jobs for read in job.inputs),
            "also read": _paths(read for job in jobs for read in job.reads),
            "outputs": (path for job in jobs for path in job.outputs),
            "parameters": (f"{n} = {text}" for job in jobs for n, text in job.param_texts.items()),
            "script": (job.script["path"] for job in jobs if job.script),
        }
        for label, items in facts.items():
            if distinct := list(dict.fromkeys(items)):
                yield f"  {label}: {listed(distinct, _SHOWN)}"
        commands = list(dict.fromkeys(job.command.strip() for job in jobs if job.command))
        if commands:
            label = f"the first of {len(commands):,} commands" if commands[1:] else "command"
            yield f"  {label}: {commands[0]}"
        if any(job.is_adopted for job in jobs):
            yield "  It was recorded only after it had run, from the workflow as it was then."
        if not all(job.is_observed for job in jobs):
            yield "  It may have read other files, or run other programs, than are listed here."


def _paths(files: Iterable[LineageFile]) -> Iterator[str]:
    return (file.path for file in files)


def _software(description: Description, lineage: Lineage) -> Iterator[str]:
    by_rule: dict[str, dict[str, None]] = {}
    for job in lineage.jobs.values():
        used = [
            f"{kind} {value}" for kind, value in job.software.items() if kind != "conda_packages"
        ]
        used += (_DIGEST.sub(r"(\1)", program) for program in lineage.programs_of(job))
        by_rule.setdefault(job.rule, {}).update(dict.fromkeys(used))
    for rule, names in by_rule.items():
        yield f"{rule}: {listed(list(names), 4 * _SHOWN) or 'not recorded'}"
    facts = description.provenance
    versions = [f"{name} {version}" for name, version in facts.get("software", {}).items()]
    yield f"Published with {listed(versions)}"
    if revision := facts.get("code", {}).get("revision"):
        changes = "" if facts["code"]["clean"] else ", with changes that were not committed"
        yield f"The project was then at git revision {revision}{changes}"


def _notes(description: Description) -> Iterator[str]:
    for sample, reason in description.exclusions.items():
        verb = "withdrawn" if sample in description.withdrawn else "left out"
        yield f"{sample} was {verb}: {reason}"
    if description.rejected:
        yield f"{counted(len(description.rejected), 'row')} of the sample sheet could not be used."
    if description.parity and description.parity["result"] != "PASS":
        yield "Parity was not checked: no second program compared the tables with their sources."
    for warning in description.warnings:
        yield f"Warning {warning.code} at {warning.place}"
        if warning.expected != WITHHELD:
            yield f"  expected: {warning.expected}\n  found: {warning.found}"
