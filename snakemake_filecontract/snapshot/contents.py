"""The files of a snapshot that is to be verified, in a folder or in a zip."""

import hashlib
import lzma
import os
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from snakemake_filecontract import durable, stored
from snakemake_filecontract.findings import Finding, Refusal, listed, quote
from snakemake_filecontract.reading import streams
from snakemake_filecontract.snapshot import bag
from snakemake_filecontract.snapshot.description import DISCOVERY

_PARSED = bag.MARKER, bag.TAG_MANIFEST, bag.MANIFEST, bag.DESCRIPTION, f"{bag.PAYLOAD}/{DISCOVERY}"
# zipfile raises RuntimeError for a password, and for a method that it lacks.
_DAMAGE = zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, RuntimeError
_HAS_UTF8_NAME = 0x800


@dataclass(frozen=True)
class Contents:
    folder: Path
    """Holds at least the files that verification parses."""
    sizes: dict[str, int]
    """Of each plain file."""
    irregular: dict[str, str]
    """What each other entry is."""
    sha256: Callable[[str], str]
    """Raises OSError."""


@contextmanager
def opened(path: Path) -> Iterator[Contents]:
    if path.is_dir():
        yield _of_folder(path)
        return
    if not path.is_file():
        remedy = "Name the snapshot's own folder, such as publish/r1, or a zip of it."
        raise Refusal(Finding("FILE_MISSING", str(path), "a snapshot", "no folder or zip", remedy))
    try:
        archive = zipfile.ZipFile(path)
    except _DAMAGE as error:
        remedy = "If it is a zip, fetch it again. Unpack any other archive first."
        expected = "a snapshot's folder, or a whole zip of it"
        raise Refusal(Finding("MALFORMED", str(path), expected, str(error), remedy)) from error
    with archive, tempfile.TemporaryDirectory() as folder:
        yield _of_zip(path, archive, Path(folder))


def _of_folder(folder: Path) -> Contents:
    sizes, irregular, root = {}, {}, folder.resolve()
    for path, status in durable.walk(root):
        name = str(path)[len(str(root)) + 1 :]
        if stat.S_ISREG(status.st_mode):
            sizes[name] = status.st_size
        elif not stat.S_ISDIR(status.st_mode):
            is_link = path.is_symlink()
            irregular[name] = f"a link to {os.readlink(path)}" if is_link else "a pipe or a device"
    return Contents(folder, sizes, irregular, lambda name: streams.sha256(folder / name))


def _of_zip(path: Path, archive: zipfile.ZipFile, folder: Path) -> Contents:
    """Results are hashed as they are unpacked, so they need no room, and no name is followed."""
    entries = [(_name(entry), entry) for entry in archive.infolist()]
    entries = [(name, entry) for name, entry in entries if name and not name.endswith("/")]
    top = _top(path, [name for name, _ in entries])
    members: dict[str, zipfile.ZipInfo] = {}
    irregular = {}
    for whole, entry in entries:
        name = whole.removeprefix(top)
        if not whole.startswith(top):
            # It may be unpacked over a file that was verified. Others are not the snapshot's.
            if ".." in whole.split("/") or whole.startswith("/"):
                irregular[f"../{whole.lstrip('/')}"] = "a path that leaves the zip's folder"
        elif name in members:
            irregular[name] = "two entries with this name"
        elif stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG):
            irregular[name] = "a link, a pipe or a device"
        else:
            members[name] = entry

    @contextmanager
    def unpacked(name: str) -> Iterator[zipfile.ZipExtFile]:
        try:
            with archive.open(members[name]) as stream:
                assert isinstance(stream, zipfile.ZipExtFile)
                yield stream
        except _DAMAGE as error:
            raise OSError(0, f"it cannot be unpacked: {error}", str(path / name)) from error

    def sha256(name: str) -> str:
        with unpacked(name) as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    durable.make_folder(folder / bag.PAYLOAD)
    for name in members.keys() & _PARSED:
        if members[name].file_size > stored.LARGEST:
            expected, remedy = f"at most {stored.LARGEST >> 20} MiB", "Fetch the snapshot again."
            raise Refusal(Finding("TOO_LARGE", str(path / name), expected, "more", remedy))
        with unpacked(name) as stream:
            durable.write(folder / name, stream.read())
    return Contents(folder, {n: entry.file_size for n, entry in members.items()}, irregular, sha256)


def _name(entry: zipfile.ZipInfo) -> str:
    """Some programs write UTF-8 without saying so, and some on Windows write backslashes."""
    name = entry.filename
    if not entry.flag_bits & _HAS_UTF8_NAME:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return (name if "/" in name else name.replace("\\", "/")).removeprefix("./")


def _top(path: Path, names: list[str]) -> str:
    """The snapshot's folder in the zip, with its final slash. A result may itself be a snapshot."""
    marks = [name for name in names if os.path.basename(name) in (bag.MARKER, bag.TAG_MANIFEST)]
    folders = {name.removesuffix(os.path.basename(name)) for name in marks}
    tops = sorted(f for f in folders if not any(f != g and f.startswith(g) for g in folders))
    if len(tops) > 1:
        found, remedy = listed(list(map(quote, tops))), "Unpack it, and verify each folder."
        raise Refusal(Finding("MALFORMED", str(path), "a zip of one snapshot", found, remedy))
    return tops[0] if tops else ""
