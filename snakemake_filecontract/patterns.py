"""Snakemake's path patterns, such as `results/{sample}.tsv`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Generic, Self, TypeVar

from snakemake_filecontract.findings import Finding, Refusal, quote

# A name, then an optional constraint that may hold a repeat count such as {2,3}.
_WILDCARD = re.compile(r"\{\s*(\w+)\s*(?:,\s*((?:[^{}]|\{\d+(?:,\d*)?\})*))?\}")
_MOST_WILDCARDS = 100
_LONGEST = 4096
# A regular expression may try every way to share a path out among its wildcards.
_MOST_FOR_A_REGEX = 4
_MOST_STEPS = 1_000_000

Item = TypeVar("Item")


@dataclass(frozen=True)
class Pattern:
    text: str
    literals: tuple[str, ...]
    """The text before, between and after the wildcards."""
    names: tuple[str, ...]
    """Of each wildcard, as often as it stands there."""
    constraints: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError if a wildcard or its constraint is malformed."""
        text = text.removeprefix("./").rstrip("/")
        if len(text) > _LONGEST or len(pieces := _WILDCARD.split(text)) > 3 * _MOST_WILDCARDS + 1:
            raise ValueError(f"more than {_LONGEST:,} characters or {_MOST_WILDCARDS} wildcards")
        names, by_name = tuple(pieces[1::3]), dict[str, str]()
        # A wildcard that is repeated keeps its first constraint.
        pairs = zip(names, pieces[2::3], strict=True)
        constraints = tuple(by_name.setdefault(name, given or ".+") for name, given in pairs)
        pattern = cls(text, tuple(pieces[::3]), names, constraints)
        try:
            # Compiling is slow, and most patterns of a long contract are never tried.
            if any(pieces[2::3]) or not all(map(str.isidentifier, names)):
                pattern._regex  # noqa: B018
            if len(names) > _MOST_FOR_A_REGEX:
                list(map(re.compile, constraints))
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(getattr(error, "msg", str(error))) from error
        return pattern

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        source = re.escape(self.literals[0])
        for i, name in enumerate(self.names):
            is_repeat = name in self.names[:i]
            source += f"(?P={name})" if is_repeat else f"(?P<{name}>{self.constraints[i]})"
            source += re.escape(self.literals[i + 1])
        return re.compile(source, re.DOTALL)

    @property
    def wildcards(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.names))

    def match(self, path: str) -> dict[str, str] | None:
        path = path.removeprefix("./")
        if not self.names:
            return {} if path == self.text else None
        if not self._literals_fit(path):
            return None
        if len(self.names) > _MOST_FOR_A_REGEX:
            return self._search(path)
        found = self._regex.fullmatch(path)
        return found.groupdict() if found else None

    def _literals_fit(self, path: str) -> bool:
        """Decides most paths that do not match, without trying values for the wildcards."""
        if not (path.startswith(self.literals[0]) and path.endswith(self.literals[-1])):
            return False
        position = len(self.literals[0])
        for constraint, literal in zip(self.constraints, self.literals[1:], strict=True):
            if (found := path.find(literal, position + (constraint == ".+"))) < 0:
                return False
            position = found + len(literal)
        return True

    def _search(self, path: str) -> dict[str, str] | None:
        """Longest value first, as a regular expression would, but no dead end is tried twice."""
        steps = 0

        @cache
        def rest(i: int, start: int, bound: tuple[tuple[str, str], ...]) -> dict[str, str] | None:
            nonlocal steps
            if i == len(self.names):
                return {} if start == len(path) else None
            name, literal, known = self.names[i], self.literals[i + 1], dict(bound)
            constraint = re.compile(self.constraints[i], re.DOTALL)
            later_names = self.names[i + 1 :]
            carried = tuple(pair for pair in bound if pair[0] in later_names)
            ends = [start + len(known[name])] if name in known else range(len(path), start - 1, -1)
            binds = name in later_names and name not in known
            for end in ends:
                # A step that binds a value is rarely taken twice, and costs about ten others.
                if (steps := steps + (10 if binds else 1)) > _MOST_STEPS:
                    expected, found = "a pattern that can be matched quickly", quote(self.text)
                    remedy = "Put text between its wildcards, or repeat fewer of them."
                    raise Refusal(Finding("TOO_LARGE", path, expected, found, remedy))
                if not path.startswith(literal, end):
                    continue
                value = path[start:end]
                if known[name] == value if name in known else constraint.fullmatch(value):
                    values = (*carried, (name, value)) if binds else carried
                    if (later := rest(i + 1, end + len(literal), values)) is not None:
                        return {name: value} | later
            return None

        return rest(0, len(self.literals[0]), ())

    def may_overlap(self, other: Self) -> bool:
        """False only if no path can match both."""
        if not self.names:
            return other.match(self.text) is not None
        if not other.names:
            return self.match(other.text) is not None
        ours, theirs = self.literals, other.literals
        return (ours[0].startswith(theirs[0]) or theirs[0].startswith(ours[0])) and (
            ours[-1].endswith(theirs[-1]) or theirs[-1].endswith(ours[-1])
        )


class PatternIndex(Generic[Item]):
    """Finds the few patterns that may match a path, in a time that does not grow with the rest."""

    def __init__(self, items: Iterable[tuple[Pattern, Item]]) -> None:
        items = list(items)
        uses = Counter(literal for pattern, _ in items for literal in set(pattern.literals))
        self._by_path: dict[str, list[Item]] = defaultdict(list)
        self._by_rarest_literal: dict[str, list[Item]] = defaultdict(list)
        for pattern, item in items:
            if pattern.names:
                rarest = min(filter(None, pattern.literals), key=uses.__getitem__, default="")
                self._by_rarest_literal[rarest].append(item)
            else:
                self._by_path[pattern.text].append(item)
        self._lengths = set(map(len, self._by_rarest_literal))

    def candidates(self, path: str) -> list[Item]:
        literals: Iterable[str] = self._by_rarest_literal
        if len(self._by_rarest_literal) > len(path) * len(self._lengths):
            literals = {path[i : i + n] for n in self._lengths for i in range(len(path) - n + 1)}
        groups = (self._by_rarest_literal.get(text, ()) for text in literals if text in path)
        exact = self._by_path.get(path.removeprefix("./"), ())
        return [*exact, *(item for group in groups for item in group)]


@lru_cache(maxsize=1024)
def wildcards_in(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name, _ in _WILDCARD.findall(text)))


@lru_cache(maxsize=1024)
def without_constraints(text: str) -> Pattern:
    """For a pattern from a stored file, whose regular expressions are not to be run."""
    aliases = {
        name: name if name == "sample" else f"w{i}" for i, name in enumerate(wildcards_in(text))
    }
    return Pattern.parse(
        fill(text, {name: f"{{{alias},[^/]+}}" for name, alias in aliases.items()})
    )


def fill(text: str, values: Mapping[str, str]) -> str:
    """Replace the wildcards that have a value, and leave any other braces alone."""
    return _WILDCARD.sub(lambda found: values.get(found[1], found[0]), text)
