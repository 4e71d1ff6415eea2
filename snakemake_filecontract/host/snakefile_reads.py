"""The files that the Snakefiles open while they are read."""

import functools
import os
import sys
from typing import Any

_listening: list["SnakefileReads"] = []


class SnakefileReads:
    """From now on. A sample sheet that a Snakefile reads is part of the workflow."""

    def __init__(self) -> None:
        self._paths: set[str] = set()
        self._written: set[str] = set()
        _listening[:] = [self]
        _install_hook()

    def stop(self) -> set[str]:
        _listening.clear()
        return self._paths - self._written


@functools.cache
def _install_hook() -> None:
    """Python cannot remove it again, so it does next to nothing afterwards."""
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if _listening and event == "open":
        path, reads = arguments[0], _listening[0]
        if isinstance(path, str | os.PathLike):
            is_written = arguments[2] & (os.O_WRONLY | os.O_RDWR)
            (reads._written if is_written else reads._paths).add(os.path.abspath(os.fsdecode(path)))
