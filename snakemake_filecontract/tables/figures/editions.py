"""Every edition of a report is kept, since any of them may have been sent to someone."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

from snakemake_filecontract import durable

PAGE, FIGURES = "report.html", "figures.json"
_FOLDER, _DIGITS = "editions", 12


def keep(report: Path, contents: Mapping[str, bytes]) -> None:
    """Under the digest of its figures, which its page shows. A kept file is never replaced."""
    folder = report / _FOLDER / hashlib.sha256(contents[FIGURES]).hexdigest()[:_DIGITS]
    for name, content in contents.items():
        if not (folder / name).exists():
            durable.replace(folder / name, content)


def report_folder(edition: Path) -> Path:
    """Where an edition was written, which is where its way to the snapshot starts."""
    parent = edition.resolve().parent
    return parent.parent if parent.name == _FOLDER else edition


def edition_of(page: Path, report: Path) -> Path:
    """The edition that a page names, or else the current one."""
    digests = re.findall(rb"figures\.json: <code>([0-9a-f]{64})<", page.read_bytes())
    kept = (report / _FOLDER / digest[:_DIGITS].decode() for digest in digests)
    return next((folder for folder in kept if folder.is_dir()), report)
