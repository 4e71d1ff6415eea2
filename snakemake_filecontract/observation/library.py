"""The library that is preloaded into jobs, and the environment that does so."""

import atexit
import ctypes
import os
import platform
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path

LOG_VARIABLE = "FILECONTRACT_LOG"
_INPUTS_VARIABLE = "FILECONTRACT_INPUT_FOLDERS"
_MOST_INPUTS = 16
_BUILT = Path(__file__).with_name("preload") / f"libfilecontract-{platform.machine()}.so"
_ANY_ORDER = "verify_asan_link_order=0"


@cache
def library() -> str | None:
    """None where it would not load, since the loader would say so on each job's stderr."""
    try:
        if os.confstr("CS_GNU_LIBC_VERSION") and ctypes.CDLL(str(_BUILT)):
            return _without_separators(_BUILT)
    except (OSError, ValueError):
        pass
    return None


def _without_separators(path: Path) -> str:
    """LD_PRELOAD has no way to quote them."""
    if not re.search(r"[\s:$]", str(path)):
        return str(path)
    folder = tempfile.mkdtemp(prefix="filecontract-", dir="/tmp")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    link = Path(folder, path.name)
    link.symlink_to(path)
    return str(link)


def preloading(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables to set. Without a log, the library only passes calls on."""
    variables = {}
    if path := library():
        for name, item in (("LD_PRELOAD", path), ("ASAN_OPTIONS", _ANY_ORDER)):
            if item not in (given := environment.get(name, "")):
                variables[name] = f"{given}:{item}" if given else item
    return variables


def observed_environment(
    environment: Mapping[str, str], log: Path, inputs: Iterable[str] = ()
) -> dict[str, str]:
    ours = {LOG_VARIABLE: str(log), _INPUTS_VARIABLE: _folders_among(inputs)}
    return {**environment, **preloading(environment), **ours}


def _folders_among(inputs: Iterable[str]) -> str:
    """The library spares itself the reads in these. Any that are left out cost only time."""
    folders = filter(os.path.isdir, islice(inputs, _MOST_INPUTS))
    names = dict.fromkeys(name(f) for f in folders for name in (os.path.abspath, os.path.realpath))
    return "".join(f"{name}/:" for name in names if ":" not in name)


def is_preloaded() -> bool:
    """Into this process, and not for a job that this process is itself a part of."""
    with suppress(AttributeError):
        return bool(ctypes.CDLL(None).filecontract_observe) and LOG_VARIABLE not in os.environ
    return False


@contextmanager
def observing_this_process(log: Path, inputs: Iterable[str]) -> Iterator[None]:
    switch = ctypes.CDLL(None).filecontract_observe
    switch(os.fsencode(log), os.fsencode(_folders_among(inputs)))
    try:
        yield
    finally:
        switch(None, None)
