"""Reading settings that people type, and saying where they depart from their JSON Schema."""

import difflib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from snakemake_filecontract.findings import Finding, Refusal, from_os_error, quote
from snakemake_filecontract.reading import streams, yaml_data
from snakemake_filecontract.reading.fault import Fault

if TYPE_CHECKING:
    from jsonschema import ValidationError

MOST_BYTES = 1 << 20
MOST_MISTAKES = 100
DEEPEST = yaml_data.DEEPEST
_MOST_COMPARED = 500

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
    by_folded = {option.casefold(): option for option in islice(valid, _MOST_COMPARED)}
    close = difflib.get_close_matches(str(name)[:200].casefold(), by_folded, n=1, cutoff=0.5)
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
class SettingsFile:
    """Parsed settings that remember the line of each value."""

    source: str
    code: str
    """The finding code of a mistake in them."""
    data: Any
    lines: Mapping[tuple[str | int, ...], int]

    @classmethod
    def read(cls, path: Path, code: str, shown_as: str | None = None) -> Self:
        source = shown_as or str(path)
        try:
            # A pipe is read only where the user has asked for one, as with <(...) in a shell.
            is_piped = str(path).startswith(("/dev/fd/", "/dev/stdin", "/dev/null"))
            with path.open("rb") if is_piped else streams.open_raw(path) as file:
                content = file.read(MOST_BYTES + 1)
            if len(content) > MOST_BYTES:
                expected, remedy = f"at most {MOST_BYTES >> 20} MiB", "Use patterns to shorten it."
                raise Fault(code, expected, "a larger file", remedy)
            read = yaml_data.load(content, is_typed=True)
        except OSError as error:
            raise Refusal(from_os_error(error, source)) from error
        except Fault as fault:
            raise Refusal(replace(fault.finding(source), code=code)) from fault
        return cls(source, code, next(iter(read.documents), None), read.lines)

    def mistake(self, where: Location, expected: str, found: str, remedy: str) -> Finding:
        ancestors = (tuple(where[:end]) for end in range(len(where), -1, -1))
        line = next((self.lines[a] for a in ancestors if a in self.lines), None)
        source = self.source if line or not where else f"{self.source}.{'.'.join(map(str, where))}"
        return Finding(self.code, source, expected, found, remedy, line=line)

    def require(self, schema: Mapping[str, Any]) -> None:
        """Raise a refusal that lists the departures from the schema."""
        from jsonschema import Draft202012Validator

        errors = Draft202012Validator(schema).iter_errors(self.data)
        explained = (finding for error in errors for finding in self._explain(error))
        mistakes = chain(self._nul_characters(self.data, ()), explained)
        if findings := dict.fromkeys(islice(mistakes, MOST_MISTAKES)):
            raise Refusal(*sorted(findings, key=lambda finding: finding.line or 0))

    def _nul_characters(self, value: Any, where: tuple[str | int, ...]) -> Iterator[Finding]:
        """No path, name or command can hold one. Only a search of a file's text may."""
        if isinstance(value, str) and "\0" in value and {"contains", "excludes"}.isdisjoint(where):
            remedy = "Remove it. Between double quotes, \\0 stands for NUL."
            yield self.mistake(where, "text without a NUL character", quote(value), remedy)
        elif isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield from self._nul_characters(item, (*where, key))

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
            elif "object" in types and "additionalProperties" in schema and value is not None:
                remedy = "Write each as `name: value`, with no dash before it."
            elif value is None and types == ["string"]:
                remedy = f"Write {schema.get('description', 'a value')} after the colon."
            yield self.mistake(
                where, expected, "nothing" if value is None else quote(value), remedy
            )
        else:
            expected = schema.get("description", f"{error.validator} {quote(limit)}")
            yield self.mistake(where, f"for {name}: {expected}", quote(value), "Correct the value.")
