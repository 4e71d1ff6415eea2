"""The one way in which every part of the product says what is wrong."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, Self

_LONGEST_QUOTE = 120


@dataclass(frozen=True)
class Finding:
    """One fault, or one warning, at one place."""

    code: str
    path: str
    expected: str
    found: str
    remedy: str
    line: int | None = None
    column: str | None = None
    rule: str | None = None
    severity: Literal["error", "warning", "note"] = "error"

    @property
    def refuses(self) -> bool:
        return self.severity == "error"

    @property
    def place(self) -> str:
        line = "" if self.line is None else f":{self.line}"
        column = "" if self.column is None else f", column {self.column}"
        rule = "" if self.rule is None else f" (rule {self.rule})"
        return f"{self.path}{line}{column}{rule}"

    def to_json(self) -> dict[str, Any]:
        return {"code": self.code, "place": self.place, **asdict(self)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        return cls(**{field.name: data[field.name] for field in fields(cls) if field.name in data})

    def __str__(self) -> str:
        label = "" if self.refuses else f"{self.severity}: "
        lines = (
            f"{label}{self.code} {self.place}",
            f"    expected: {self.expected}",
            *_indented("found:", self.found),
            *_indented("remedy:", self.remedy),
        )
        return "\n".join(map(printable, lines))


def _indented(label: str, text: str) -> Iterator[str]:
    for number, line in enumerate(text.split("\n")):
        yield f"    {'' if number else label:<10}{line}"


class Refusal(Exception):
    """An expected failure, with every finding that led to it."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    def __str__(self) -> str:
        return render(self.findings)


def refuses(findings: Iterable[Finding]) -> bool:
    return any(finding.refuses for finding in findings)


def render(findings: Iterable[Finding]) -> str:
    return "\n".join(map(str, findings))


def printable(text: str) -> str:
    """Escape control characters, so that text from a file cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def quote(value: object) -> str:
    """Show a value in a finding, cut to a readable length."""
    text = repr(value)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = 200) -> str:
    rest = f", and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def sized(count: int) -> str:
    from humanfriendly import format_size

    return str(format_size(count))


def from_os_error(error: OSError, path: object) -> Finding:
    return Finding(
        "IO_ERROR",
        str(error.filename or path),
        expected="the file operation succeeds",
        found=error.strerror or str(error),
        remedy="Check the path, its permissions, the free space and the quota, then try again.",
    )


@contextmanager
def refusing_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(from_os_error(error, ".")) from error


def require_format(data: Mapping[str, Any], supported: int, what: str, path: object) -> None:
    """Refuse, by name, stored data that a later release wrote."""
    version = data.get("format_version")
    if isinstance(version, int) and version > supported:
        raise Refusal(
            Finding(
                "FORMAT_TOO_NEW",
                str(path),
                expected=f"{what} format version {supported} or lower",
                found=f"{what} format version {version}",
                remedy="Upgrade filecontract; a later release wrote this file.",
            )
        )
