"""The JSON Schema of `filecontract.yaml`."""

from collections.abc import Mapping
from typing import Any

from snakemake_filecontract.checks.base import FILE_NAME, CheckType

VERSION = 1
MODES = ("auto", "staged", "in_place")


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
            "allow_empty": {
                "description": "whether it may have no bytes",
                "type": "boolean",
            },
            "default_checks": {"description": "check by extension", "type": "boolean"},
            "keep": {
                "description": "how many earlier versions to keep, 0 or more",
                "type": "integer",
                "minimum": 0,
            },
            "trust": {
                "description": "what a job may be skipped on",
                "enum": ["observed", "declared"],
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
