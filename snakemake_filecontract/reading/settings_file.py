"""Reading settings that people type, and saying where they depart from their JSON Schema."""

import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import yaml

from snakemake_filecontract.findings import Finding, Refusal, from_os_error, quote

if TYPE_CHECKING:
    from jsonschema import ValidationError

MOST_BYTES = 1 << 20
MOST_VALUES = 200_000
DEEPEST = 50

Location = Sequence[str | int]
_TYPE_NAMES = {
    "object": "a mapping of names to values",
    "array": "a list",
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "null": "nothing",
}


def nearest(name: object, valid: Iterable[str]) -> str:
    """A remedy that offers the valid name closest to a wrong one."""
    by_folded = {option.casefold(): option for option in valid}
    close = difflib.get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.5)
    return f"Did you mean `{by_folded[close[0]]}`?" if close else "Use one of the expected names."


def section(properties: Mapping[str, Any], *required: str) -> dict[str, Any]:
    """The schema of a mapping that has these keys and no others."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


@dataclass(frozen=True)
class Settings:
    """Parsed settings that remember the line of each value."""

    source: str
    code: str
    """The finding code of a mistake in them."""
    data: Any
    lines: Mapping[tuple[str | int, ...], int]

    @classmethod
    def read(cls, path: Path, code: str, shown_as: str | None = None) -> Self:
        source = shown_as or str(path)

        def refusal(line: int | None, expected: str, found: str, remedy: str) -> Refusal:
            return Refusal(Finding(code, source, expected, found, remedy, line=line))

        try:
            with path.open("rb") as file:
                content = file.read(MOST_BYTES + 1)
            if len(content) > MOST_BYTES:
                raise refusal(None, "at most 1 MiB", "a larger file", "Use patterns to shorten it.")
            builder = _Builder(content, refusal)
            return cls(source, code, builder.document(), builder.lines)
        except OSError as error:
            raise Refusal(from_os_error(error, source)) from error
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else None
            remedy = "Indent with spaces, and put a value that starts with { or * in quotes."
            text = b"".join(content.splitlines()[line - 1 : line] if line else ())
            found = f"{error.problem}, in {quote(text.decode(errors='replace'))}"
            raise refusal(line, "valid YAML", found, remedy) from error
        except yaml.YAMLError as error:
            found = str(error).splitlines()[0]
            raise refusal(None, "text in UTF-8", found, "Save the file as UTF-8.") from error
        except RecursionError as error:
            raise refusal(None, f"at most {DEEPEST} levels", "more", "Flatten it.") from error

    def mistake(self, where: Location, expected: str, found: str, remedy: str) -> Finding:
        ancestors = (tuple(where[:end]) for end in range(len(where), -1, -1))
        line = next((self.lines[a] for a in ancestors if a in self.lines), None)
        source = self.source if line or not where else f"{self.source}.{'.'.join(map(str, where))}"
        return Finding(self.code, source, expected, found, remedy, line=line)

    def require(self, schema: Mapping[str, Any]) -> None:
        """Raise a refusal that lists every departure from the schema."""
        from jsonschema import Draft202012Validator

        errors = Draft202012Validator(schema).iter_errors(self.data)
        findings = dict.fromkeys(finding for error in errors for finding in self._explain(error))
        if findings:
            raise Refusal(*sorted(findings, key=lambda finding: finding.line or 0))

    def _explain(self, error: "ValidationError") -> Iterator[Finding]:
        where = list(error.absolute_path)
        value: Any = error.instance
        limit: Any = error.validator_value
        schema: Any = error.schema
        name = next((f"`{part}`" for part in reversed(where) if isinstance(part, str)), "the top")
        if error.validator == "additionalProperties":
            valid = list(schema["properties"])
            for key in (key for key in value if key not in valid):
                expected = f"one of {', '.join(valid)}"
                yield self.mistake([*where, key], expected, quote(key), nearest(key, valid))
        elif error.validator == "enum":
            valid = list(map(str, limit))
            expected = f"for {name}, one of {', '.join(valid)}"
            yield self.mistake(where, expected, quote(value), nearest(value, valid))
        elif error.validator == "required":
            for key in (key for key in limit if key not in value):
                yield self.mistake(where, f"the key `{key}`", f"none under {name}", "Add it.")
        elif error.validator == "type":
            types = [limit] if isinstance(limit, str) else limit
            expected = f"for {name}, {' or '.join(_TYPE_NAMES[kind] for kind in types)}"
            remedy = "Put the value in quotes." if "string" in types else "Correct the value."
            if value is None or types in (["array"], ["object"]):
                remedy = "Check the indentation, and that each item of a list starts with `- `."
            if "object" in types and "properties" in schema and not isinstance(value, list | None):
                first = next(iter(schema["properties"]))
                remedy = f"Write its options by name, as in {{{first}: ...}}."
            yield self.mistake(
                where, expected, "nothing" if value is None else quote(value), remedy
            )
        else:
            expected = schema.get("description", f"{error.validator} {quote(limit)}")
            yield self.mistake(where, f"for {name}: {expected}", quote(value), "Correct the value.")


class _Builder:
    """Turns YAML into plain data. Keys stay text, so that a column may be named `no` or `1`."""

    def __init__(self, content: bytes, refusal: Callable[..., Refusal]) -> None:
        self._loader = yaml.SafeLoader(content)
        self._refusal = refusal
        self._values = 0
        self.lines: dict[tuple[str | int, ...], int] = {}

    def document(self) -> Any:
        root = self._loader.get_single_node()
        return None if root is None else self._build(root, ())

    def _build(self, node: yaml.Node, where: tuple[str | int, ...]) -> Any:
        line = self.lines.setdefault(where, node.start_mark.line + 1)
        self._values += 1
        if len(where) > DEEPEST or self._values > MOST_VALUES:
            limits = f"at most {DEEPEST} levels and {MOST_VALUES:,} values, aliases expanded"
            raise self._refusal(line, limits, "more", "Simplify the file.")
        if isinstance(node, yaml.SequenceNode):
            return [self._build(item, (*where, i)) for i, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, where)
        if node.tag.endswith(":timestamp"):
            return node.value
        try:
            return self._loader.construct_object(node)
        except ValueError as error:
            raise self._refusal(line, "a valid value", str(error), "Put it in quotes.") from error

    def _mapping(self, node: yaml.MappingNode, where: tuple[str | int, ...]) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise self._refusal(line, "a name", "braces or brackets", "Put them in quotes.")
            if key.value in mapping:
                found = f"`{key.value}` again, after line {self.lines[(*where, key.value)]}"
                raise self._refusal(line, "each key once", found, "Merge the two, or add a `- `.")
            self.lines[(*where, key.value)] = line
            built = self._build(value, (*where, key.value))
            if key.tag.endswith(":merge") and isinstance(built, dict):
                merged = built
            else:
                mapping[key.value] = built
        return merged | mapping
