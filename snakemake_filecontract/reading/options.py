"""What all readers of options share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InvalidOption(Exception):
    """A mistake in options that their schema cannot express."""

    def __init__(self, expected: str, found: str, remedy: str, *where: str | int) -> None:
        super().__init__(f"expected {expected}, found {found}")
        self.expected, self.found, self.remedy, self.where = expected, found, remedy, where


def as_list(value: str | Iterable[str] | None) -> list[str]:
    """An option that takes a list also takes its one item alone."""
    return [value] if isinstance(value, str) else list(value or ())


@contextmanager
def under(*where: str | int) -> Iterator[None]:
    """Place the mistakes that the block finds below these keys."""
    try:
        yield
    except InvalidOption as error:
        error.where = (*where, *error.where)
        raise
