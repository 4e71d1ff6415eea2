"""The log of one job: records that its processes append, each in a single write.

A record is four fields, each ended by a zero byte: kind, signature, subject and detail. The log
lasts only until it is read, so its format has no version. A writer that loses a record empties
the log, which then lacks its header.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

Record = tuple[str, str, str, str]

# The library's kinds, as in preload/preload.h. The subject is a path, unless it says otherwise.
STARTED = "S"
EXECUTED = "X"  # detail: the bare name that it was called by
SEARCH_PATH = "H"  # subject: the value of PATH for the programs that follow
LOADED = "D"
PACKAGE = "K"  # subject: an entry of site-packages
READ = "R"  # detail, here and in the next four: where the path led, if elsewhere
MADE = "W"
UPDATED = "U"  # opened for writing, with its bytes left in it
MADE_TO_APPEND = "Y"
APPENDED = "O"
MADE_FOLDER = "F"
REMOVED = "Z"
MOVED = "V"  # detail: the new path
FOUND = "P"
MISSING = "M"
LISTED = "L"
SEARCHED = "I"  # listed by Python, to find modules
WALKED = "T"
GLOBBED = "G"  # subject: a pattern
VARIABLE = "E"  # subject: a name
BOUND = "B"  # subject, here and in the next two: a port or a socket; detail: which
CONNECTED = "C"
ACCEPTED = "A"
PIPE = "Q"
READ_BY = "J"  # no subject: the signature is that of a script; detail: the reader's name
NO_SPACE = "N"
UNSEEN = "?"  # subject: a program, or nothing; detail: the obstacle
REACHING = (READ, UPDATED, APPENDED, REMOVED, MOVED, FOUND, MISSING, LISTED, EXECUTED)

# The host's kinds.
HEADER = "#"
SHADOW = "s"
COPIES = "c"  # subject: a folder that holds copies of files, each under its absolute path
SETTING = "v"  # subject: a name; detail, here and in the next: a digest
POSSIBLE_SETTING = "p"
UNKNOWN = "!"  # subject: a sentence


def start_log(log: Path) -> None:
    with suppress(OSError):  # The job runs unobserved.
        log.unlink(missing_ok=True)  # A process of an earlier attempt may be writing to it.
        _write(log, os.O_CREAT | os.O_EXCL, [(HEADER, "", "", "")])


def append(log: Path, records: Iterable[Record]) -> None:
    try:
        _write(log, os.O_APPEND, records)
    except OSError:
        with suppress(OSError):
            os.truncate(log, 0)


def _write(log: Path, flags: int, records: Iterable[Record]) -> None:
    data = os.fsencode("".join(f"{field}\0" for record in records for field in record))
    with open(os.open(log, os.O_WRONLY | flags, 0o600), "wb") as stream:
        stream.write(data)


def records_in(log: Path) -> Iterator[Record]:
    """A process that outlives the job may be in the middle of the last, which is left out."""
    fields = iter(os.fsdecode(log.read_bytes()).split("\0")[:-1])
    return zip(fields, fields, fields, fields, strict=False)
