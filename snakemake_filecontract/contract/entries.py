"""`filecontract.yaml`: what users require of their outputs, beyond the defaults."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from snakemake_filecontract.checks.base import FILE_NAME, Check, CheckType
from snakemake_filecontract.contract.schema import MODES, VERSION, schema
from snakemake_filecontract.findings import Finding, Refusal, quote, require_format
from snakemake_filecontract.patterns import Pattern, PatternIndex
from snakemake_filecontract.reading.options import InvalidOption
from snakemake_filecontract.stored import digest_of

if TYPE_CHECKING:
    from snakemake_filecontract.reading.settings_file import Location, SettingsFile

__all__ = ["FILE_NAME", "MODES", "MOST_UNUSED", "Contract", "Terms"]

HISTORY_BYTES = 10**9
_SWITCHES = ("mode", "allow_empty", "default_checks", "keep", "trust")
MOST_UNUSED = 20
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
    trust: str = "observed"
    checks: tuple[tuple[str, Check, Mapping[str, str]], ...] = ()
    source: str = FILE_NAME
    """The contract, for remedies to name."""


@dataclass(frozen=True)
class ContractEntry:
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
    """Findings of an audit that the user has weighed."""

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
    entries: tuple[ContractEntry, ...] = ()
    source: str = FILE_NAME
    accepted: tuple[Acceptance, ...] = ()
    history_bytes: int = HISTORY_BYTES
    emptiness: Finding | None = None
    """What to tell of a file that is there, but sets nothing."""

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
        from snakemake_filecontract.reading.settings_file import MOST_MISTAKES, SettingsFile

        settings = SettingsFile.read(path, _CODE, shown_as)
        if settings.data is None:
            return cls(source=settings.source, emptiness=_empty(settings.source, "warning"))
        if isinstance(settings.data, dict):
            version = {"format_version": settings.data.get("version")}
            require_format(version, VERSION, "contract", settings.source)
        types = check_types()
        settings.require(schema(types))
        mistakes: list[Finding] = []
        built: dict[tuple[str, str], Check] = {}

        def build(name: str, value: Any) -> Check:
            """Once for all entries that share it, since that may read a schema or a script."""
            if (key := (name, repr(value))) not in built:
                built[key] = types[name].build(value, workdir)
            return built[key]

        entries = tuple(
            _entry(settings, ("outputs", index), item, types, build, mistakes)
            for index, item in enumerate(settings.data.get("outputs") or ())
        )
        accepted = tuple(_acceptances(settings, mistakes))
        history_bytes = _history_bytes(settings, mistakes)
        if mistakes:
            raise Refusal(*mistakes[:MOST_MISTAKES])
        # With a version alone it is as `init` wrote it, and hardly one that has lost its text.
        is_blank = not (entries or accepted or settings.data.get("history"))
        severity: Literal["warning", "note"] = "note" if "version" in settings.data else "warning"
        emptiness = _empty(settings.source, severity) if is_blank else None
        return cls(entries, settings.source, accepted, history_bytes, emptiness)

    @cached_property
    def _by_path(self) -> PatternIndex[int]:
        return PatternIndex((e.pattern, i) for i, e in enumerate(self.entries) if e.pattern)

    @cached_property
    def _by_rule_alone(self) -> dict[str | None, list[int]]:
        positions = defaultdict(list)
        for i, entry in enumerate(self.entries):
            if not entry.pattern:
                positions[entry.rule].append(i)
        return dict(positions)

    def _matching(self, path: str, rule: str | None) -> Iterator[tuple[int, dict[str, str]]]:
        """The position of each entry that applies, in order, with the values of its wildcards."""
        for i in sorted((*self._by_path.candidates(path), *self._by_rule_alone.get(rule, ()))):
            if (wildcards := self.entries[i].match(path, rule)) is not None:
                yield i, wildcards

    def reason_to_accept(self, finding: Finding) -> str | None:
        return next((entry.reason for entry in self.accepted if entry.covers(finding)), None)

    def accepts_hidden_input(self, path: str, rule: str) -> bool:
        return bool(self.reason_to_accept(Finding("HIDDEN_INPUT", path, "", "", "", rule=rule)))

    def terms(self, path: str, rule: str | None = None, within: Terms | None = None) -> Terms:
        """Every matching entry applies; where two set the same switch, the later one wins.

        A file inside a directory output starts from the switches of that directory.
        """
        checks: list[tuple[str, Check, Mapping[str, str]]] = []
        switches: dict[str, Any] = {}
        for i, wildcards in self._matching(path, rule) if self.entries else ():
            checks += ((*check, wildcards) for check in self.entries[i].checks)
            switches |= self.entries[i].switches
        return replace(within or Terms(), checks=tuple(checks), source=self.source, **switches)

    def terms_within(self, path: str, rules: Mapping[str, str]) -> Terms:
        """For a path that may lie inside a directory output. `rules` names each output's rule."""
        terms = Terms(source=self.source)
        for step in (*map(str, reversed(Path(path).parents[:-1])), path) if self.entries else ():
            terms = self.terms(step, rules.get(step), within=terms)
        return terms

    def identity(self, paths: Collection[str]) -> str:
        """A digest of the entries that apply to these files, and of no others."""
        used = {i for path in paths for i, _ in self._matching(path, None)}
        return digest_of([self.entries[i].as_written for i in sorted(used)])

    def unmatched(
        self, outputs: Mapping[str, Collection[str]], directories: Collection[str]
    ) -> Iterator[Finding]:
        """Warn of an empty file, and of entries that match none of each rule's output patterns."""
        if self.emptiness:
            yield self.emptiness
        if not self.entries:
            return
        from snakemake_filecontract.reading.settings_file import nearest

        patterns: dict[str | None, list[Pattern]] = {
            rule: list(map(Pattern.parse, paths)) for rule, paths in outputs.items() if paths
        }
        members = [Pattern.parse(f"{directory}/{{member_}}") for directory in directories]
        patterns[None] = [*chain.from_iterable(patterns.values()), *members]
        unused = self._unused(patterns)
        for entry in unused[:MOST_UNUSED]:
            if entry.pattern and (possible := patterns.get(entry.rule)):
                name, names = entry.pattern.text, [pattern.text for pattern in possible]
            else:
                name, names = entry.rule or "", [rule for rule in patterns if rule]
            hint, found = nearest(name, names), f"{quote(name)}, which matches none"
            if len(unused) > MOST_UNUSED and entry is unused[MOST_UNUSED - 1]:
                found += f", nor do {len(unused) - MOST_UNUSED:,} later entries"
            yield Finding(
                "CONTRACT_ENTRY_UNUSED",
                self.source,
                expected="an entry that matches an output of the workflow",
                found=found,
                remedy=hint if hint.endswith("?") else "Correct the entry, or remove it.",
                line=entry.line,
                severity="warning",
            )

    def unapplied(self, rules: Mapping[str, str], others: Iterable[str]) -> Iterator[Finding]:
        """As `unmatched`, for files that exist. `rules` names the rule of each known output."""
        outputs: dict[str, list[str]] = defaultdict(list)
        for path in {*rules, *others} if self.entries else ():
            if "{" not in path:  # It would be read as a pattern.
                outputs[rules.get(path, "")].append(path)
        folders = [path for paths in outputs.values() for path in paths if os.path.isdir(path)]
        return self.unmatched(outputs, folders)

    def _unused(self, patterns: Mapping[str | None, list[Pattern]]) -> list[ContractEntry]:
        """`patterns` has the outputs of each rule, and all of them under None."""
        used: set[int] = set()
        open_ended: dict[str | None, list[Pattern]] = defaultdict(list)
        for rule, group in patterns.items():
            used.update(self._by_rule_alone.get(rule, ()))
            for pattern in group:
                if pattern.names:
                    open_ended[rule].append(pattern)
                else:
                    used.update(i for i, _ in self._matching(pattern.text, rule))
        return [
            entry
            for i, entry in enumerate(self.entries)
            if i not in used
            and not (entry.pattern and any(map(entry.pattern.may_overlap, open_ended[entry.rule])))
        ]


def _empty(source: str, severity: Literal["warning", "note"]) -> Finding:
    expected, found = "entries under `outputs`", "none, so only the default checks apply"
    remedy = "Add an entry, or delete the file."
    return Finding("CONTRACT_EMPTY", source, expected, found, remedy, severity=severity)


def _entry(
    settings: "SettingsFile",
    where: "Location",
    item: Mapping[str, Any],
    types: Mapping[str, CheckType],
    build_check: Callable[[str, Any], Check],
    mistakes: list[Finding],
) -> ContractEntry:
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
            checks.append((name, attempt(("checks", index, name), build_check, name, value)))
    return ContractEntry(
        line=settings.lines.get(tuple(where)),
        pattern=attempt(("path",), _pattern, item["path"]) if "path" in item else None,
        rule=item.get("rule"),
        switches={k: item[k] for k in _SWITCHES if k in item},
        checks=tuple(checks),
        as_written=item,
    )


def _acceptances(settings: "SettingsFile", mistakes: list[Finding]) -> Iterator[Acceptance]:
    for index, item in enumerate((settings.data.get("audit") or {}).get("accept") or ()):
        try:
            pattern = _pattern(item["path"]) if "path" in item else None
        except InvalidOption as error:
            where = "audit", "accept", index, "path"
            mistakes.append(settings.mistake(where, error.expected, error.found, error.remedy))
        else:
            yield Acceptance(item["reason"], item.get("code"), item.get("rule"), pattern)


def _history_bytes(settings: "SettingsFile", mistakes: list[Finding]) -> int:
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
        raise InvalidOption(expected, f"{quote(text)}: {error}", "Correct the wildcard.") from error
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
