"""The `json` and `yaml` checks, each with an optional JSON Schema."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from snakemake_filecontract.checks.base import Candidate, Check, CheckType, of_files, options
from snakemake_filecontract.findings import Finding, quote
from snakemake_filecontract.reading.documents import Document, json_documents, yaml_documents
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.options import InvalidOption
from snakemake_filecontract.reading.streams import content_suffix

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

SCHEMA = {"description": "a JSON Schema, or its file", "type": ["object", "string"]}
_LONGEST_MESSAGE = 200


def _read_schema(path: Path) -> Any:
    read = json_documents if path.suffix.lower() == ".json" else yaml_documents
    return next(read(path))[1]


def validator_for(schema: str | dict[str, Any], workdir: Path) -> "Validator":
    """References reach local files only: a check must not depend on the network."""
    import jsonschema
    import referencing
    from referencing.jsonschema import DRAFT202012

    def retrieve(uri: str) -> "referencing.Resource[Any]":
        if urlsplit(uri).scheme not in ("", "file"):
            raise LookupError(uri)
        contents = _read_schema(folder / unquote(urlsplit(uri).path))
        return referencing.Resource.from_contents(contents, DRAFT202012)

    folder = (workdir / schema).parent if isinstance(schema, str) else workdir
    try:
        contents = _read_schema(workdir / schema) if isinstance(schema, str) else schema
        jsonschema.Draft202012Validator({"type": ["object", "boolean"]}).validate(contents)
        kind = jsonschema.validators.validator_for(contents, jsonschema.Draft202012Validator)
        kind.check_schema(contents)
    except OSError as error:
        found, remedy = f"{schema}: {error.strerror}", "Give its path from the working folder."
        raise InvalidOption("a schema file", found, remedy, "schema") from error
    except Fault as fault:
        found = f"{fault.finding(schema).place}: {fault.found}"
        raise InvalidOption(fault.expected, found, "Correct the schema.", "schema") from fault
    except (jsonschema.SchemaError, jsonschema.ValidationError) as error:
        found = f"at {error.json_path}: {error.message[:_LONGEST_MESSAGE]}"
        raise InvalidOption("a JSON Schema", found, "Correct the schema.", "schema") from error
    registry: Any = referencing.Registry(retrieve=retrieve)  # type: ignore[call-arg]
    validator: Validator = kind(contents, registry=registry, format_checker=kind.FORMAT_CHECKER)
    return validator


def violation(error: "ValidationError") -> Fault:
    expected = f"at {error.json_path}, {error.validator}: {quote(error.validator_value)}"
    found = error.message if len(error.message) <= _LONGEST_MESSAGE else quote(error.instance)
    return Fault("SCHEMA_VIOLATION", expected, found, "Correct the value, or the schema.")


def _build(
    value: dict[str, Any] | None, workdir: Path, read: Callable[[Candidate], Iterator[Document]]
) -> Check:
    validator = validator_for(value["schema"], workdir) if value and "schema" in value else None

    def check(candidate: Candidate) -> Iterator[Finding]:
        for line, document in read(candidate):
            for error in validator.iter_errors(document) if validator else ():
                fault = violation(error)
                fault.line = line
                yield fault.finding(candidate.name)

    return of_files(check)


def _json(value: dict[str, Any] | None, workdir: Path) -> Check:
    def read(candidate: Candidate) -> Iterator[Document]:
        given = value or {}
        lines = given.get("lines", content_suffix(candidate.name) in (".jsonl", ".ndjson"))
        return json_documents(candidate.path, lines, given.get("allow_nan", False))

    return _build(value, workdir, read)


_JSON_OPTIONS = options(
    "valid JSON, by a schema if there is one",
    bare=True,
    schema=SCHEMA,
    lines={"description": "one value on each line", "type": "boolean"},
    allow_nan={"description": "accept NaN and Infinity", "type": "boolean"},
)
TYPES = (
    CheckType("json", _JSON_OPTIONS, _json),
    CheckType(
        "yaml",
        options("valid YAML, by a schema if there is one", bare=True, schema=SCHEMA),
        lambda value, workdir: _build(value, workdir, lambda c: yaml_documents(c.path)),
    ),
)
