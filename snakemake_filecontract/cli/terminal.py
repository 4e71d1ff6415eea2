"""Text that fits a terminal. A path is never cut or broken, so that it can be copied."""

import shutil
import textwrap
from datetime import datetime


def width() -> int:
    return max(40, shutil.get_terminal_size((100, 24)).columns)


def wrapped(text: str, first: str = "", rest: str = "") -> list[str]:
    return textwrap.wrap(
        text,
        width(),
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def cut(text: str, keep: int = 0) -> str:
    """Leaves at least the first `keep` characters."""
    return text if len(text) <= width() else f"{text[: max(keep, width() - 4)]} ..."


def local_time(timestamp: str) -> str:
    return f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M}"
