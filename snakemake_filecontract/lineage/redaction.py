"""Taking secrets out of what is recorded."""

import functools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import Any

REDACTED = "[redacted]"
_SECRET = (
    r"pass(?:w|phrase|code)|secret|token(?!i[sz])|credential|authoriz|cookie|webhook|bearer"
    r"|(?:api|access|private|licen[cs]e|account|encryption|signing|ssh)[ _-]?key"
    r"|(?<![a-z])(?:pass|pwd?|auth|creds?|dsn|pat|sas|sig|signature|salt)(?![a-z])"
)
_SECRET_NAME = re.compile(_SECRET, re.IGNORECASE)
_SECRET_TEXT = re.compile(
    rf"""(?:{_SECRET})\w*\s*[=:]\s*\S | --?\w*(?:{_SECRET})\S*\ \S | bearer\ \S | PRIVATE\ KEY
    | (?-i:\b(?:AKIA|ASIA|AIza|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|sk[-_]|hf_|eyJ)[\w-]{{12}})
    | hooks\.slack\.com""",
    re.IGNORECASE | re.VERBOSE,
)
_URL_SECRETS = re.compile(r"(?<=://)[^/\s]*(?=@)|(?<=\?)[\w-]+=\S*")
_LONGEST_TEXT = 2000
_LONGEST_COMMAND = 10_000
_SHORTEST_SECRET = 4
_DEEPEST = 50


def without_secrets(value: Any) -> Any:
    """A configuration as JSON data, less whatever looks like a secret by its name or its form."""
    return Redactor(environment_secrets()).value(value)


def environment_secrets() -> Iterator[str]:
    for name, value in os.environ.items():
        # PWD only looks like one.
        if len(value) >= 8 and name not in ("PWD", "OLDPWD") and _SECRET_NAME.search(name):
            yield value


def secrets_in(value: Any, is_secret: bool = False, depth: int = 0) -> Iterator[str]:
    """The values that their names give away, so that they are also known under other names."""
    if depth > _DEEPEST:
        return
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from secrets_in(item, is_secret or _names_a_secret(str(name)), depth + 1)
    elif isinstance(value, list | tuple | set):
        for item in value:
            yield from secrets_in(item, is_secret, depth + 1)
    elif is_secret and type(value) in (str, int) and len(str(value)) >= _SHORTEST_SECRET:
        yield str(value)


class Redactor:
    def __init__(self, known_secrets: Iterable[str]) -> None:
        # Longest first, since one may hold another.
        self._known = sorted(known_secrets, key=len, reverse=True)

    def value(self, value: Any, name: str = "", depth: int = 0) -> Any:
        if _names_a_secret(name) or depth > _DEEPEST:
            return REDACTED
        if isinstance(value, Mapping):
            return {str(k): self.value(v, str(k), depth + 1) for k, v in value.items()}
        if isinstance(value, list | tuple | set):
            items = sorted(value, key=str) if isinstance(value, set) else value
            return [self.value(item, "", depth + 1) for item in items]
        if value is None or isinstance(value, int | float):
            return value if value is None or abs(value) < float("inf") else str(value)
        if not isinstance(value, str | os.PathLike | date):
            return f"[{type(value).__name__}]"
        text = str(value)
        if _names_a_key(name) or len(text) > _LONGEST_TEXT or any(s in text for s in self._known):
            return REDACTED
        text = without_url_secrets(text)
        return REDACTED if _SECRET_TEXT.search(text) else text

    def command(self, text: str) -> str:
        """Where a secret ends cannot be told from its form, so all that follows one goes too."""
        for secret in self._known:
            text = text.replace(secret, REDACTED)
        if len(text) > _LONGEST_COMMAND:
            text = text[:_LONGEST_COMMAND].rpartition(" ")[0] + " ..."
        text = without_url_secrets(text)
        found = _SECRET_TEXT.search(text)
        return text[: found.start()] + REDACTED if found else text


@functools.lru_cache(maxsize=256)
def may_hold_a_secret(code: str) -> bool:
    return bool(_SECRET_TEXT.search(code)) or without_url_secrets(code) != code


def without_url_secrets(text: str) -> str:
    return _URL_SECRETS.sub(REDACTED, text) if "://" in text else text


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)


@functools.lru_cache(maxsize=1024)
def _names_a_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(_words(name)))


@functools.lru_cache(maxsize=1024)
def _names_a_key(name: str) -> bool:
    return bool(re.search(r"(?<![a-z])key$", _words(name), re.IGNORECASE))
