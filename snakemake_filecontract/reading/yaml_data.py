"""YAML as plain data that JSON Schema can describe: keys and dates stay text."""

from dataclasses import dataclass, field
from typing import Any

import yaml

from snakemake_filecontract.findings import quote
from snakemake_filecontract.reading.fault import Fault

MOST_VALUES = 500_000
DEEPEST = 100
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STANDARD = "tag:yaml.org,2002:"
_NOT_TEXT = {f"{_STANDARD}{name}" for name in ("null", "bool", "int", "float")}
_LONGEST_NUMBER = 4000
_SIMPLIFY = "Split or flatten the file."

Location = tuple[str | int, ...]


@dataclass
class Yaml:
    documents: list[Any] = field(default_factory=list)
    lines: dict[Location, int] = field(default_factory=dict)
    """Of each value, in a file that people type."""


def load(content: bytes, is_typed: bool = False) -> Yaml:
    """Raises Fault. What people type must be one document, without tags or repeated keys."""
    try:
        _require_small(content)
        return _Builder(content, is_typed).build()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        if "nesting depth" in str(error.problem):  # libyaml has a limit of its own.
            raise _too_deep(line) from error
        remedy = "Indent with spaces, and put a value that starts with { or * in quotes."
        if (position := content.find("\N{NO-BREAK SPACE}".encode())) >= 0:
            number = content.count(b"\n", 0, position) + 1
            remedy += f"\nLine {number} has a no-break space, which YAML takes for a letter."
        text = b"".join(content.splitlines()[line - 1 : line] if line else ())
        found = f"{error.problem}, in {quote(text.decode(errors='replace'))}"
        raise Fault("YAML_INVALID", "valid YAML", found, remedy, line) from error
    except (yaml.YAMLError, UnicodeError) as error:
        found = str(error).partition("\n")[0]
        raise Fault("YAML_INVALID", "text in UTF-8", found, "Save the file as UTF-8.") from error


def _too_deep(line: int | None) -> Fault:
    return Fault("TOO_DEEP", f"at most {DEEPEST} levels of nesting", "more", _SIMPLIFY, line)


def _invalid(node: yaml.Node, expected: str, found: str, remedy: str) -> Fault:
    return Fault("YAML_INVALID", expected, found, remedy, node.start_mark.line + 1)


class _Builder:
    def __init__(self, content: bytes, is_typed: bool) -> None:
        self._loader = _Loader(content)
        self._is_typed = is_typed
        self._read = Yaml()

    def build(self) -> Yaml:
        while self._loader.check_node():
            node: Any = self._loader.get_node()
            if self._is_typed and self._read.documents:
                raise _invalid(node, "one document", "a second one", "Remove the `---` above it.")
            self._read.documents.append(self._value(node, ()))
        return self._read

    def _value(self, node: yaml.Node, where: Location) -> Any:
        if self._is_typed:
            self._read.lines.setdefault(where, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*where, i)) for i, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, where)
        if self._is_typed and not node.tag.startswith(_STANDARD):
            raise _invalid(node, "a plain value", f"the tag {node.tag}", "Put it in quotes.")
        if node.tag not in _NOT_TEXT:
            return node.value
        try:
            if len(node.value) > _LONGEST_NUMBER:
                raise ValueError("a number of thousands of digits")
            return self._loader.yaml_constructors[node.tag](self._loader, node)
        except (ValueError, LookupError, OverflowError) as error:
            raise _invalid(node, "a valid value", str(error), "Put it in quotes.") from error

    def _mapping(self, node: yaml.MappingNode, where: Location) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: list[yaml.Node] = []
        for key, value in node.value:
            if key.tag == f"{_STANDARD}merge":
                merged += value.value if isinstance(value, yaml.SequenceNode) else [value]
                continue
            is_name = isinstance(key, yaml.ScalarNode)
            if self._is_typed and not is_name:
                raise _invalid(key, "a name", "braces or brackets", "Put them in quotes.")
            name = key.value if is_name else str(self._value(key, where))
            if self._is_typed and name in mapping:
                found = f"`{name}` again, after line {self._read.lines[(*where, name)]}"
                raise _invalid(key, "each key once", found, "Merge the two, or add a `- `.")
            if self._is_typed:
                self._read.lines.setdefault((*where, name), key.start_mark.line + 1)
            mapping[name] = self._value(value, (*where, name))
        # A mapping's own keys win over merged ones, and an earlier merge over a later one.
        inherited: dict[str, Any] = {}
        for source in merged:
            if not isinstance(source, yaml.MappingNode):
                expected, remedy = "mappings to merge", "Write `<<: *name` or `<<: [*a, *b]`."
                raise _invalid(source, expected, "another kind of value", remedy)
            for name, value in self._mapping(source, where).items():
                inherited.setdefault(name, value)
        return inherited | mapping


def _require_small(content: bytes) -> None:
    """Count with aliases expanded, since a few lines of them can stand for billions of values."""
    total = 0
    anchors: dict[str | None, tuple[int, int]] = {}
    enclosing: list[tuple[str | None, int]] = []
    heights = [0]
    for event in yaml.parse(content, _Loader):
        height, line = 0, event.start_mark.line + 1 if event.start_mark else None
        if isinstance(event, yaml.CollectionStartEvent):
            enclosing.append((event.anchor, total))
            heights.append(0)
            anchors[event.anchor] = 0, DEEPEST  # An alias to it from inside never ends.
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, start), height = enclosing.pop(), heights.pop() + 1
            anchors[anchor] = total - start, height
        elif isinstance(event, yaml.AliasEvent):
            size, height = anchors.get(event.anchor, (0, 0))
            total += size
        total += 1
        heights[-1] = max(heights[-1], height)
        if len(enclosing) + height > DEEPEST:
            raise _too_deep(line)
        if total > MOST_VALUES:
            expected = f"at most {MOST_VALUES:,} values of YAML, aliases expanded"
            raise Fault("TOO_LARGE", expected, "more", _SIMPLIFY, line)
