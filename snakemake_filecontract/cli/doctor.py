"""`filecontract doctor`: which promises hold in this folder."""

import argparse
from dataclasses import asdict
from pathlib import Path

from snakemake_filecontract.cli.command import Command, Outcome, aligned
from snakemake_filecontract.findings import Finding


def _run(arguments: argparse.Namespace) -> Outcome:
    # These load Snakemake and the tracer, which no other command should wait for.
    from snakemake_filecontract.doctor.mount import Mount
    from snakemake_filecontract.doctor.probes import try_all
    from snakemake_filecontract.doctor.promises import ESSENTIAL, PROMISES

    workdir = Path.cwd()
    mount, results = Mount.holding(workdir), try_all(workdir)
    lines = [
        f"Tried in {workdir}, on {mount.type} mounted at {mount.point}:",
        *aligned([("", _word(result.ok), result.name, result.found) for result in results]),
        "",
        "What holds here:",
    ]
    promises = []
    for promise in PROMISES:
        lacks = promise.lacks(results)
        promises.append(
            {"name": promise.name, "text": promise.text, "holds": not lacks, "lacks": lacks}
        )
        lines.append(f"  {_word(not lacks):3}  {promise.text}")
        if lacks:
            lines.append(f"       It needs: {', '.join(lacks)}. {promise.otherwise}")
    findings = [
        Finding(
            "CANNOT_GUARD_HERE",
            str(workdir),
            expected="a supported Snakemake, and a filesystem that renames files and folders",
            found=f"{result.name}: {result.found}",
            remedy="Install a supported Snakemake, or work on another filesystem.",
        )
        for result in results
        if result.name in ESSENTIAL and not result.ok
    ]
    data = {
        "filesystem": {"type": mount.type, "mount_point": mount.point},
        "probes": list(map(asdict, results)),
        "promises": promises,
    }
    return Outcome(data, lines, findings)


def _word(holds: bool) -> str:
    return "yes" if holds else "no"


COMMAND = Command(
    "doctor",
    "Try what the guarantees rest on, and say which of them hold in this folder.",
    {"": "leaves nothing behind", "-d /scratch/results": "where the outputs lie"},
    lambda parser: None,
    _run,
)
