"""Taking secrets out of what is recorded."""

import functools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import Any

REDACTED = "[redacted]"
# Any text under such a name is a secret.
_SECRET_NAME = re.compile(
    r"pass(?:w|phrase|code)|credential|authoriz|cookie|webhook|bearer"
    r"|(?:secret|token)s?(?![a-z])|secret[ _-]?key"
    r"|(?:api|access|private|licen[cs]e|account|encryption|signing|ssh)[ _-]?key"
    r"|(?<![a-z])(?:pwd|creds?|dsn|auth)(?![a-z])"
    r"|(?:ncbi|entrez|aws|openai|s3|app|client|master|service|subscription)[_-]?key$"
    r"|(?:^|(?:db|ftp|sql|smtp|user|proxy|admin)[_-]?)(?:pass|pw)$",
    re.IGNORECASE,
)
# These are also words of science, as in `sort_key` and `sig_level`. There the value decides.
_AMBIGUOUS_NAME = re.compile(
    r"(?<![a-z])(?:key|pass|pw|pat|sas|sig|signature|salt)(?![a-z])", re.IGNORECASE
)
_LOOKS_RANDOM = re.compile(
    r"""(?=.*\d)(?=.*[a-zA-Z]) \S*? [a-zA-Z\d+%]{16} \S*     # a long run of letters and digits
    | (?=\S{12}) \S*? (?:[a-zA-Z]++\d++){4} \S*                # or the two in turn""",
    re.VERBOSE,
)
_NAME_AND_VALUE = re.compile(
    r"""(?<![\w-]) (?= (?: (?P<name>[\w-]++) ["']? \s*[=:]\s* | (?P<option>-[\w-]++) \  )
    ["']? (?P<value>[^\s"';&]{1,200}) )""",
    re.VERBOSE,
)
_KNOWN_FORM = re.compile(
    r"""(?i:bearer\ \S) | PRIVATE\ KEY | hooks\.slack\.com
    | \b(?:AKIA|ASIA|AIza|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|sk[-_]|hf_|eyJ)[\w-]{12}""",
    re.VERBOSE,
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
        if len(value) >= 8 and name not in ("PWD", "OLDPWD") and _is_secret(name, value):
            yield value


def secrets_in(value: Any, is_secret: bool = False, depth: int = 0) -> Iterator[str]:
    """The values that their names give away, so that they are also known under other names."""
    if depth > _DEEPEST:
        return
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from secrets_in(item, is_secret or _is_secret(str(name), item), depth + 1)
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
        if _is_secret(name, value) or depth > _DEEPEST:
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
        if len(text) > _LONGEST_TEXT or any(s in text for s in self._known):
            return REDACTED
        text = without_url_secrets(text)
        return text if _start_of_secret(text) is None else REDACTED

    def command(self, text: str) -> str:
        """Where a secret ends cannot be told from its form, so all that follows one goes too."""
        for secret in self._known:
            text = text.replace(secret, REDACTED)
        if len(text) > _LONGEST_COMMAND:
            text = text[:_LONGEST_COMMAND].rpartition(" ")[0] + " ..."
        text = without_url_secrets(text)
        start = _start_of_secret(text)
        return text if start is None else text[:start] + REDACTED


@functools.lru_cache(maxsize=256)
def may_hold_a_secret(code: str) -> bool:
    return _start_of_secret(code) is not None or without_url_secrets(code) != code


def without_url_secrets(text: str) -> str:
    return _URL_SECRETS.sub(REDACTED, text) if "://" in text else text


def _start_of_secret(text: str) -> int | None:
    starts = [found.start()] if (found := _KNOWN_FORM.search(text)) else []
    for pair in _NAME_AND_VALUE.finditer(text):
        if _is_secret((pair["name"] or pair["option"]).lstrip("-"), pair["value"]):
            return min([pair.start(), *starts])
    return min(starts, default=None)


def _is_secret(name: str, value: Any) -> bool:
    is_certain, is_possible = _what_name_suggests(name)
    if is_certain:
        # As in `max_tokens: 512` and `use_auth: true`.
        is_count = isinstance(value, int | float) or (isinstance(value, str) and value.isdecimal())
        return not isinstance(value, bool | None) and not (is_count and "token" in name.lower())
    return is_possible and isinstance(value, str) and bool(_LOOKS_RANDOM.fullmatch(value[:200]))


@functools.lru_cache(maxsize=1024)
def _what_name_suggests(name: str) -> tuple[bool, bool]:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return bool(_SECRET_NAME.search(words)), bool(_AMBIGUOUS_NAME.search(words))
