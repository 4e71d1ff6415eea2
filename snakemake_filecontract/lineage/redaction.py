"""Taking secrets out of what is recorded."""

import os
import re
from collections.abc import Iterator, Mapping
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
_DEEPEST = 50


def without_secrets(value: Any, name: str = "", depth: int = 0) -> Any:
    """A configuration as JSON data, less whatever looks like a secret by its name or its form."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    if _SECRET_NAME.search(words) or depth > _DEEPEST:
        return REDACTED
    if isinstance(value, Mapping):
        return {str(k): without_secrets(v, str(k), depth + 1) for k, v in value.items()}
    if isinstance(value, list | tuple | set):
        items = sorted(value, key=str) if isinstance(value, set) else value
        return [without_secrets(item, "", depth + 1) for item in items]
    if value is None or isinstance(value, int | float):
        return value if value is None or abs(value) < float("inf") else str(value)
    if not isinstance(value, str | os.PathLike | date):
        return f"[{type(value).__name__}]"
    text = str(value)
    is_key = re.search(r"(?<![a-z])key$", words, re.IGNORECASE)
    if is_key or len(text) > _LONGEST_TEXT or any(s in text for s in _environment_secrets()):
        return REDACTED
    text = _URL_SECRETS.sub(REDACTED, text) if "://" in text else text
    return REDACTED if _SECRET_TEXT.search(text) else text


def _environment_secrets() -> Iterator[str]:
    for name, value in os.environ.items():
        # PWD only looks like one.
        if len(value) >= 8 and name not in ("PWD", "OLDPWD") and _SECRET_NAME.search(name):
            yield value
