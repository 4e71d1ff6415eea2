"""`filecontract schema`: the JSON Schema of the contract, for editors."""

import argparse
import json

from snakemake_filecontract.cli.command import Command, Outcome
from snakemake_filecontract.contract import schema as contract


def _run(arguments: argparse.Namespace) -> Outcome:
    from snakemake_filecontract.checks.catalog import check_types

    schema = contract.schema(check_types())
    return Outcome({"schema": schema}, json.dumps(schema, indent=2).splitlines())


COMMAND = Command(
    "schema",
    "Print the JSON Schema of filecontract.yaml, with the checks of installed packages.",
    {"> filecontract.schema.json": "for an editor"},
    lambda parser: None,
    _run,
)
