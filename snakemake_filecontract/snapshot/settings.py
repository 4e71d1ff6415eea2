"""Holding the configuration that is published against the one that the jobs had."""

import ast
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from snakemake_filecontract import values
from snakemake_filecontract.findings import Finding
from snakemake_filecontract.lineage.record import Record
from snakemake_filecontract.lineage.workflow_files import given_keys
from snakemake_filecontract.observation import config_keys
from snakemake_filecontract.snapshot.collecting import Collected


def value_of(expression: str, config: Mapping[str, Any]) -> Any:
    """Of a param such as `config["a"]["b"]`. Raises LookupError for any other, or if unset."""

    def look_up(node: ast.expr) -> Any:
        match node:
            case ast.Subscript(value=section, slice=ast.Constant(value=key)):
                return within(section)[key]
            case ast.Call(ast.Attribute(value=section, attr="get"), [ast.Constant(value=key), *_]):
                return within(section)[key]
        raise LookupError(expression)

    def within(node: ast.expr) -> Any:
        return config if isinstance(node, ast.Name) and node.id == "config" else look_up(node)

    try:
        return look_up(ast.parse(expression, mode="eval").body)
    except (SyntaxError, TypeError) as error:
        raise LookupError(expression) from error


def against_config(collected: Collected, config: Mapping[str, Any]) -> Iterator[Finding]:
    """For a publisher that has not read the Snakefile, and so knows nothing of `--config`."""
    outputs: dict[tuple[str, str], str] = {}
    present = collected.verdicts.present
    for record in collected.records.values() if config else ():
        # Any of these may have reached it through a param that was computed.
        given = given_keys(present.store, present.review(record).workflow)
        for name in _differing(record, config, given):
            outputs.setdefault((record.job.rule, name), record.outputs[0].path)
    for (rule, name), output in outputs.items():
        expected, found = "a result of the configuration that is published", f"another {name}"
        remedy = "Put the value that it was made with in the file, or run the workflow again "
        remedy += "without overriding it. If the Snakefile changes that key, or gives a module "
        remedy += "its own, publish with `fc_publish`, or take the key out of `config_keys`."
        yield Finding("STALE_RESULT", output, expected, found, remedy, rule=rule)


def _differing(
    record: Record, config: Mapping[str, Any], given: Mapping[str, str]
) -> Iterator[str]:
    job, workdir = record.job, os.getcwd()
    for name, digest in {**given, **job.digests, **record.observed.settings}.items():
        if name.startswith(f"{config_keys.ROOT}/"):
            with suppress(values.Incomparable):
                now = config_keys.digest_of_key(name, config, workdir)
                if now not in (digest, config_keys.ABSENT):
                    yield name
    for name, expression in (job.written or {}).get("expressions", {}).items():
        with suppress(LookupError, values.Incomparable):
            value = values.plain(value_of(expression, config))
            # Snakemake fills in the wildcards of a param's texts.
            is_as_given = isinstance(value, dict) or "{" not in repr(value)
            if is_as_given and job.digests[f"param/{name}"] != values.portable_digest(
                value, workdir
            ):
                yield expression
