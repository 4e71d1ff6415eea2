"""`filecontract.yaml`: what users require of their outputs, beyond the defaults."""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from snakemake_filecontract.checks.base import Check, CheckType
from snakemake_filecontract.findings import Finding, Refusal, quote, require_format
from snakemake_filecontract.patterns import Pattern
from snakemake_filecontract.reading.options import InvalidOption
from snakemake_filecontract.stored import digest_of

if TYPE_CHECKING:
    from snakemake_filecontract.reading.settings_file import Location, Settings

FILE_NAME = "filecontract.yaml"
VERSION = 1
MODES = ("auto", "staged", "in_place")
HISTORY_BYTES = 10**9
_SWITCHES = ("mode", "allow_empty", "default_checks", "keep")
_CODE = "CONTRACT_INVALID"
_NEAR_MISSES = ("filecontract.yml", "filecontract.yaml.txt", "FileContract.yaml")


@dataclass(frozen=True)
class Terms:
    """All that the matching entries say about one path."""

    mode: str | None = None
    allow_empty: bool | None = None
    """None where the contract is silent."""
    default_checks: bool = True
    keep: int = 1
    checks: tuple[tuple[str, Check, Mapping[str, str]], ...] = ()


@dataclass(frozen=True)
class Entry:
    line: int | None
    pattern: Pattern | None
    rule: str | None
    switches: Mapping[str, Any]
    checks: tuple[tuple[str, Check], ...]
    as_written: Mapping[str, Any]

    def match(self, path: str, rule: str | None) -> dict[str, str] | None:
        if self.rule is not None and self.rule != rule:
            return None
        return self.pattern.match(path) if self.pattern else {}


@dataclass(frozen=True)
class Acceptance:
    """Findings of a trace that the user has weighed."""

    reason: str
    code: str | None
    rule: str | None
    pattern: Pattern | None

    def covers(self, finding: Finding) -> bool:
        return (
            self.code in (None, finding.code)
            and self.rule in (None, finding.rule)
            and (self.pattern is None or self.pattern.match(finding.path) is not None)
        )


@dataclass(frozen=True)
class Contract:
    entries: tuple[Entry, ...] = ()
    source: str = FILE_NAME
    accepted: tuple[Acceptance, ...] = ()
    history_bytes: int = HISTORY_BYTES

    @classmethod
    def find(cls, workdir: Path) -> Self:
        """The contract in a working folder, or an empty one."""
        if os.path.lexists(workdir / FILE_NAME):
            return cls.read(workdir / FILE_NAME, workdir, FILE_NAME)
        for name in _NEAR_MISSES:
            if (workdir / name).exists():
                expected = f"the name {FILE_NAME}"
                raise Refusal(Finding(_CODE, name, expected, name, "Rename the file."))
        return cls()

    @classmethod
    def read(cls, path: Path, workdir: Path, shown_as: str | None = None) -> Self:
        from snakemake_filecontract.checks.catalog import check_types
        from snakemake_filecontract.reading.settings_file import Settings

        settings = Settings.read(path, _CODE, shown_as)
        if settings.data is None:
            return cls()
        if isinstance(settings.data, dict):
            version = {"format_version": settings.data.get("version")}
            require_format(version, VERSION, "contract", settings.source)
        types = check_types()
        settings.require(schema(types))
        mistakes: list[Finding] = []
        entries = tuple(
            _entry(settings, ("outputs", index), item, types, workdir, mistakes)
            for index, item in enumerate(settings.data.get("outputs") or ())
        )
        accepted = tuple(_acceptances(settings, mistakes))
        history_bytes = _history_bytes(settings, mistakes)
        if mistakes:
            raise Refusal(*mistakes)
        return cls(entries, settings.source, accepted, history_bytes)

    def reason_to_accept(self, finding: Finding) -> str | None:
        return next((entry.reason for entry in self.accepted if entry.covers(finding)), None)

    def terms(self, path: str, rule: str | None = None, within: Terms | None = None) -> Terms:
        """Every matching entry applies; where two set the same switch, the later one wins.

        A file inside a directory output starts from the switches of that directory.
        """
        terms = replace(within, checks=()) if within else Terms()
        for entry in self.entries:
            if (wildcards := entry.match(path, rule)) is not None:
                checks = (*terms.checks, *((*check, wildcards) for check in entry.checks))
                terms = replace(terms, checks=checks, **entry.switches)
        return terms

    def terms_within(self, path: str, rules: Mapping[str, str]) -> Terms:
        """For a path that may lie inside a directory output. `rules` names each output's rule."""
        terms = Terms()
        for step in (*map(str, reversed(Path(path).parents[:-1])), path) if self.entries else ():
            terms = self.terms(step, rules.get(step), within=terms)
        return terms

    def identity(self, paths: Collection[str]) -> str:
        """A digest of the entries that apply to these files, and of no others."""
        used = (e for e in self.entries if any(e.match(path, None) is not None for path in paths))
        return digest_of([entry.as_written for entry in used])

    def unmatched(
        self, outputs: Mapping[str, Collection[str]], directories: Collection[str]
    ) -> Iterator[Finding]:
        """Warn of entries that no rule can match, given each rule's output patterns."""
        if not self.entries:
            return
        from snakemake_filecontract.reading.settings_file import nearest

        patterns = {rule: list(map(Pattern.parse, paths)) for rule, paths in outputs.items()}
        members = [Pattern.parse(f"{directory}/{{member_}}") for directory in directories]
        for entry in self.entries:
            if entry.rule is None:
                possible = [pattern for group in patterns.values() for pattern in group] + members
            else:
                possible = patterns.get(entry.rule, [])
            if any(not entry.pattern or entry.pattern.may_overlap(p) for p in possible):
                continue
            if entry.pattern and possible:
                found, names = entry.pattern.text, [pattern.text for pattern in possible]
            else:
                found, names = entry.rule or "", [rule for rule in patterns if patterns[rule]]
            hint = nearest(found, names)
            yield Finding(
                "CONTRACT_ENTRY_UNUSED",
                self.source,
                expected="an entry that matches an output of the workflow",
                found=f"{quote(found)}, which matches none",
                remedy=hint if hint.endswith("?") else "Correct the entry, or remove it.",
                line=entry.line,
                severity="warning",
            )


def _entry(
    settings: "Settings",
    where: "Location",
    item: Mapping[str, Any],
    types: Mapping[str, CheckType],
    workdir: Path,
    mistakes: list[Finding],
) -> Entry:
    def attempt(place: "Location", build: Any, *arguments: Any) -> Any:
        try:
            return build(*arguments)
        except InvalidOption as error:
            place = (*where, *place, *error.where)
            mistakes.append(settings.mistake(place, error.expected, error.found, error.remedy))

    checks = []
    for index, check in enumerate(item.get("checks") or ()):
        name, value = (check, None) if isinstance(check, str) else next(iter(check.items()))
        if value is None and not _may_stand_alone(types[name]):
            expected = f"`{name}:` with a value: {types[name].options.get('description', '')}"
            place = (*where, "checks", index)
            mistakes.append(settings.mistake(place, expected, "the name alone", "Add the value."))
        else:
            checks.append(
                (name, attempt(("checks", index, name), types[name].build, value, workdir))
            )
    return Entry(
        line=settings.lines.get(tuple(where)),
        pattern=attempt(("path",), _pattern, item["path"]) if "path" in item else None,
        rule=item.get("rule"),
        switches={k: item[k] for k in _SWITCHES if k in item},
        checks=tuple(checks),
        as_written=item,
    )


def _acceptances(settings: "Settings", mistakes: list[Finding]) -> Iterator[Acceptance]:
    for index, item in enumerate((settings.data.get("audit") or {}).get("accept") or ()):
        try:
            pattern = _pattern(item["path"]) if "path" in item else None
        except InvalidOption as error:
            where = "audit", "accept", index, "path"
            mistakes.append(settings.mistake(where, error.expected, error.found, error.remedy))
        else:
            yield Acceptance(item["reason"], item.get("code"), item.get("rule"), pattern)


def _history_bytes(settings: "Settings", mistakes: list[Finding]) -> int:
    from snakemake_filecontract.checks.bounds import size_in_bytes

    size = (settings.data.get("history") or {}).get("max_bytes", HISTORY_BYTES)
    try:
        return size_in_bytes(size, "max_bytes")
    except InvalidOption as error:
        where = "history", "max_bytes"
        mistakes.append(settings.mistake(where, error.expected, error.found, error.remedy))
        return 0


def _pattern(text: str) -> Pattern:
    expected = "a Snakemake pattern, such as results/{sample}.tsv"
    try:
        pattern = Pattern.parse(text)
    except ValueError as error:
        raise InvalidOption(expected, f"{quote(text)}: {error}", "Mend the wildcard.") from error
    literal = "".join(pattern.literals)
    if "*" in literal:
        raise InvalidOption(expected, quote(text), "Write a wildcard such as {name} for each *.")
    if "{" in literal or "}" in literal:
        raise InvalidOption(expected, quote(text), "Write each wildcard as {name}.")
    if "\\" in literal:
        raise InvalidOption(expected, quote(text), "Separate folders with /.")
    return pattern


def _may_stand_alone(check_type: CheckType) -> bool:
    return "null" in check_type.options.get("type", ["null"])


def schema(types: Mapping[str, CheckType]) -> dict[str, Any]:
    """The JSON Schema of a contract that may name these checks."""
    check = {
        "if": {"type": "string"},
        "then": {"enum": list(types)},
        "else": {
            "description": "one check for each list item, its options indented below its name",
            "type": "object",
            "minProperties": 1,
            "maxProperties": 1,
            "properties": {name: check_type.options for name, check_type in types.items()},
            "additionalProperties": False,
        },
    }
    entry = {
        "description": "an entry with `path`, `rule` or both",
        "type": "object",
        "properties": {
            "path": {"description": "a Snakemake pattern", "type": "string", "minLength": 1},
            "rule": {"description": "the name of a rule", "type": "string", "minLength": 1},
            "mode": {"description": "where the job writes", "enum": list(MODES)},
            "allow_empty": {"description": "excuse a file of no bytes", "type": "boolean"},
            "default_checks": {"description": "check by extension", "type": "boolean"},
            "keep": {
                "description": "how many earlier versions to keep, 0 or more",
                "type": "integer",
                "minimum": 0,
            },
            "checks": {"type": ["array", "null"], "items": check},
        },
        "anyOf": [{"required": ["path"]}, {"required": ["rule"]}],
        "additionalProperties": False,
    }
    acceptance = {
        "description": "an entry with a `reason`, and with `path`, `rule` or both",
        "type": "object",
        "properties": {
            "code": {
                "enum": ["HIDDEN_INPUT", "UNDECLARED_OUTPUT", "CHANGED_INPUT", "UNREAD_INPUT"]
            },
            "path": {"description": "a Snakemake pattern", "type": "string", "minLength": 1},
            "rule": {"description": "the name of a rule", "type": "string", "minLength": 1},
            "reason": {"description": "why it is fine", "type": "string", "minLength": 1},
        },
        "required": ["reason"],
        "anyOf": entry["anyOf"],
        "additionalProperties": False,
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": FILE_NAME,
        "type": "object",
        "properties": {
            "version": {
                "description": "the version of this format",
                "enum": [VERSION, str(VERSION)],
            },
            "outputs": {"type": ["array", "null"], "items": entry},
            "history": {
                "type": ["object", "null"],
                "properties": {
                    "max_bytes": {
                        "description": "the room for earlier versions, such as 500 MB",
                        "type": ["integer", "string"],
                    }
                },
                "additionalProperties": False,
            },
            "audit": {
                "type": ["object", "null"],
                "properties": {"accept": {"type": ["array", "null"], "items": acceptance}},
                "additionalProperties": False,
            },
        },
        "additionalProperties": False,
    }
