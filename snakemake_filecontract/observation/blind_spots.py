"""Why a log may not hold all that its job depended on."""

import os
import re
from collections.abc import Iterator

from snakemake_filecontract.observation import log
from snakemake_filecontract.observation.replay import Replay

NO_LOG = "Its log of reads is missing."
_OBSTACLES = {
    "static": "It ran {}, which is linked statically.",
    "go": "It ran {}, a Go program, which bypasses the C library.",
    "foreign": "It ran {}, which is built for another C library or processor.",
    "privileged": "It ran {}, which gains privileges and takes no preloaded library.",
    "unreadable": "It ran {}, which could not be examined.",
    "call": "It started a program by a call that is not followed.",
    "io_uring": "It set up io_uring, through which files can be opened unseen.",
    "root": "It changed its root folder or its mounts, as a container does.",
    "user": "It went on as another user.",
    "nested": "It ran jobs that were observed for another workflow.",
    "library": "The observing library was out of its reach.",
    "path": "It used a path that is very long or could not be resolved.",
}
# Python's ctypes asks this static program where libraries lie. It reads only their index.
_HARMLESS = ("/sbin/ldconfig", "/usr/sbin/ldconfig", "/sbin/ldconfig.real")
# Those that give the names of users and hosts, or take messages for the system's log.
_SERVICES = re.compile(
    r"/dev/log|(/var)?/run/(nscd|nslcd|systemd/(userdb|journal|resolve)|samba/winbindd)/.*"
    r"|/var/lib/sss/.*"
)


def blind_spots(did: Replay) -> Iterator[str]:
    if log.HEADER not in did.by_kind or did.is_torn:
        yield "Its log of reads is incomplete: a disk may have been full."
    elif not (did.has_started or did.by_kind[log.STARTED] or did.by_kind[log.UNKNOWN]):
        yield "None of its processes loaded the observing library."
    yield from did.by_kind[log.UNKNOWN]
    for program, obstacle in did.by_kind[log.UNSEEN].items():
        if program not in _HARMLESS:
            yield _OBSTACLES[obstacle].format(os.path.normpath(program))
    yield from _conversations(did)


def _conversations(did: Replay) -> Iterator[str]:
    """All but those between the job's own processes."""
    own, reached = did.by_kind[log.BOUND], did.by_kind[log.CONNECTED]
    for address, sort in reached.items():
        if sort == "remote":
            yield "It used the network."
        elif address in own or _SERVICES.fullmatch(address):
            continue
        elif sort == "local":
            yield "It talked to a server on this machine."
        else:
            yield f"It talked to a daemon at {address}."
    if did.by_kind[log.ACCEPTED].keys() - reached.keys():
        yield "It served a client from outside the job."
