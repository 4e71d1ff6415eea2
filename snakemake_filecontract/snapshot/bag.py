"""The files of a BagIt 1.0 bag (RFC 8493), and the marker that seals it."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

from snakemake_filecontract import __version__, durable, stored
from snakemake_filecontract.findings import Finding, quote
from snakemake_filecontract.reading import streams
from snakemake_filecontract.reading.fault import Fault

PAYLOAD = "data"
MANIFEST = "manifest-sha256.txt"
TAG_MANIFEST = "tagmanifest-sha256.txt"
DESCRIPTION = "snapshot.json"
MARKER = "COMPLETE"
CRATE = "ro-crate-metadata.json"
README = "README.md"
TAG_FILES = ("bag-info.txt", "bagit.txt", MANIFEST, DESCRIPTION)
"""Those of every version. Version 2 also has the crate, and version 3 the README."""
_LINE = re.compile(r"([0-9a-fA-F]{64})[ \t]+(.+)", re.DOTALL)
_MARKER_TEXT = re.compile(r"run_id: (.+)\ntagmanifest_sha256: ([0-9a-f]{64})\n")
# The RFC wants % written as %25, which neither bagit-python nor sha256sum reads back. So % is
# written as it is, and the names that a reader would then decode are not published.
_NOT_PORTABLE = re.compile(r"%0[AD]|[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]|\s$", re.IGNORECASE)
_LITTER = re.compile(
    r"(^|/)(__MACOSX/.*|\._[^/]*|\.DS_Store|\.directory|(eh)?thumbs\.db|desktop\.ini)$",
    re.IGNORECASE,
)


def is_litter(name: str) -> bool:
    """What a file manager leaves in the folders that it shows."""
    return bool(_LITTER.search(name))


def is_portable(name: str) -> bool:
    return not _NOT_PORTABLE.search(name)


def seal(folder: Path, run_id: str, digests: Mapping[str, str], own: Mapping[str, bytes]) -> None:
    """Write every tag file, given the digest of each file under data/, and our own two."""
    size = durable.size_of(folder / PAYLOAD)
    info = {
        "Bag-Software-Agent": f"filecontract {__version__}",
        "Bagging-Date": datetime.now(UTC).date(),
        "External-Identifier": run_id,
        "Payload-Oxum": f"{size}.{len(digests)}",
    }
    for name, content in {
        "bagit.txt": b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
        "bag-info.txt": "".join(f"{label}: {value}\n" for label, value in info.items()).encode(),
        MANIFEST: _manifest({f"{PAYLOAD}/{name}": digest for name, digest in digests.items()}),
        **own,
    }.items():
        durable.write(folder / name, content)
    tags = _manifest({name: streams.sha256(folder / name) for name in (*TAG_FILES, *own)})
    durable.write(folder / TAG_MANIFEST, tags)
    marker = f"run_id: {run_id}\ntagmanifest_sha256: {streams.sha256(folder / TAG_MANIFEST)}\n"
    durable.write(folder / MARKER, marker.encode())


def _manifest(digests: Mapping[str, str]) -> bytes:
    return "".join(f"{digests[name]}  {name}\n" for name in sorted(digests)).encode()


def read_marker(folder: Path) -> tuple[str, str] | None:
    """The run id and the digest of the tag manifest, which stands for the whole snapshot."""
    if not (folder / MARKER).is_file():
        return None
    with (folder / MARKER).open("rb") as file:
        found = _MARKER_TEXT.fullmatch(file.read(1024).decode(errors="replace"))
    return (found[1], found[2]) if found else None


def read_manifest(path: Path, inside: str) -> Iterator[tuple[str, str] | Finding]:
    """Each path with its digest. Every path must start with `inside`."""
    remedy = "Restore the snapshot from a good copy."
    seen = set()
    try:
        if path.stat().st_size > stored.LARGEST:
            raise Fault("TOO_LARGE", f"at most {stored.LARGEST >> 20} MiB", "more", remedy)
        with streams.open_raw(path) as file:
            for number, line in streams.lines(file):
                found = _LINE.fullmatch(line.decode(errors="replace"))
                if not found or found[2] in seen:
                    expected = "a digest and a path that is not listed yet"
                    raise Fault("MALFORMED", expected, quote(line), remedy, number)
                seen.add(name := found[2])
                if name.startswith(inside) and {"", ".", ".."}.isdisjoint(name.split("/")):
                    yield name, found[1].lower()
                else:
                    expected = f"a plain path inside {inside or 'the snapshot'}"
                    yield Finding("UNSAFE_PATH", str(path), expected, quote(name), remedy, number)
    except Fault as fault:
        yield fault.finding(path)
