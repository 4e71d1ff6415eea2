"""What a snapshot records of how it was made: chosen facts, no environment, no secrets."""

import os
import platform
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from snakemake_filecontract import __version__, progress
from snakemake_filecontract.reading.streams import sha256


def gather(
    code: Path,
    config: Mapping[str, Any],
    references: Sequence[str],
    is_sheet: Callable[[str], bool],
) -> dict[str, Any]:
    """`code` is the Snakefile, or a folder of its repository; `config` is without secrets."""
    is_file = code.is_file()
    is_here = code.is_relative_to(Path.cwd())
    name = os.path.relpath(code) if is_here else code.name
    paths = (path for top in map(Path, references) for path in (top, *sorted(top.rglob("*"))))
    files = [path for path in paths if path.is_file()]
    digests = progress.map_files(sha256, files, [f.stat().st_size for f in files], "references")
    return {
        "published_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "code": _revision(code.parent if is_file else code),
        "snakefile": {"path": name, "sha256": sha256(code)} if is_file else None,
        "config": config,
        "software": {"filecontract": __version__, "python": platform.python_version()}
        | dict(versions("snakemake", "duckdb")),
        "references": {
            name: None if is_sheet(name) else digest
            for name, digest in zip(map(str, files), digests, strict=True)
        },
    }


def versions(*packages: str) -> Iterator[tuple[str, str]]:
    for package in packages:
        with suppress(metadata.PackageNotFoundError):
            yield package, metadata.version(package)


def _revision(folder: Path) -> dict[str, Any]:
    def git(*words: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(folder), *words]
        return subprocess.run(command, capture_output=True, check=True).stdout.decode().strip()

    try:
        # Results are rarely tracked, so only tracked files say whether the code was changed.
        changes = git("status", "--porcelain", "--untracked-files=no")
        return {"revision": git("rev-parse", "HEAD"), "clean": not changes}
    except (OSError, ValueError, subprocess.CalledProcessError):
        return {"revision": None, "clean": None}
