"""`filecontract discover`: which rows of a registry are accepted, and why the others are not."""

import argparse
from pathlib import Path

from snakemake_filecontract.cli.command import Command, Outcome
from snakemake_filecontract.findings import counted


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("registry", type=Path, metavar="REGISTRY", help="a table: text, or .xlsx")
    add("--id", metavar="COLUMN", help="default: sample, Sample_ID or sample_name")
    add("--unit", metavar="COLUMN", help="a lane or a date; default: unit or unit_name")
    add(
        "--files",
        nargs="*",
        action="extend",
        metavar="COLUMN",
        help="or a pattern; default: path, fastq_1 and fastq_2, fq1 and fq2, and the like",
    )
    add("--join", action="append", metavar="TABLE", help="add each sample's columns from it")
    add("--shared", action="append", metavar="COLUMN", help="several rows may name one file in it")
    add(
        "--no-checksums",
        dest="checksums",
        action="store_const",
        const=False,
        help="do not read columns such as md5 as checksums",
    )
    add("--on-reject", choices=("fail", "record"), help="default: fail")
    add("--schema", metavar="FILE", help="a JSON Schema for the other columns")
    add("--encoding", metavar="NAME", help="for text that is not Unicode, such as cp1252")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add(
        "--output", type=Path, metavar="FILE", help="write the manifest, and its bindings beside it"
    )
    add("--expand", action="append", metavar="PATTERN", help="count the targets of a pattern")
    add(
        "--unregistered",
        nargs="*",
        type=Path,
        metavar="FOLDER",
        help="list files that no row names; by default, those beside registered ones",
    )


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract import api
    from snakemake_filecontract.discovery.discover import discover, unregistered
    from snakemake_filecontract.release import steps

    names = ("id", "unit", "join", "checksums", "on_reject", "schema", "encoding", "sheet")
    options = {name: getattr(arguments, name) for name in names}
    for option in ("files", "shared"):
        if (words := getattr(arguments, option)) is not None:
            options[option] = [name for word in words for name in word.split(",")]
    policy = api.policy_of(arguments.registry, options)
    if output := arguments.output:
        result = steps.write_manifest(policy, output, output.with_name("bindings.json"))
    else:
        result = discover(policy)
    manifest = result.manifest
    data = manifest.to_json()
    lines = [
        *(f"accepted  {r.sample} {r.unit}".rstrip() for r in manifest.accepted),
        *(f"rejected  {r.sample} (line {r.line}): {r.code}" for r in manifest.rejected),
    ]
    if arguments.unregistered is not None:
        data["unregistered"] = unregistered(policy, result.registry, arguments.unregistered)
        lines += [f"present but not registered: {path}" for path in data["unregistered"]]
    if arguments.expand:
        data["targets"] = {p: api.accepted(manifest).expand(p) for p in arguments.expand}
        lines += [f"{counted(len(t), 'job')} for {p}" for p, t in data["targets"].items()]
    samples, rows = counted(len(manifest.samples), "sample"), counted(len(manifest.accepted), "row")
    lines.append(f"{samples} accepted, from {rows}; {len(manifest.rejected):,} rejected.")
    return Outcome(data, lines, result.findings)


COMMAND = Command(
    "discover",
    "Accept or reject each row of an arrival registry.",
    {
        "arrivals.tsv": "changes nothing",
        "samples.csv --unit lane --unregistered": "also list stray files",
        "config/units.tsv --join config/samples.tsv": "a pair of sheets",
        "arrivals.tsv --expand 'results/{sample}.bam'": "how many jobs that makes",
    },
    _add_arguments,
    _run,
)
