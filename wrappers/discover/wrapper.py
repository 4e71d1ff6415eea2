from pathlib import Path

from snakemake_filecontract import api
from snakemake_filecontract.release import steps

options = dict(snakemake.params.items())
state = Path(options.pop("bindings", steps.WRAPPER_BINDINGS))
for name in ("stamp", "exclude"):  # Snakemake and fc.accepted() read these.
    options.pop(name, None)

with steps.job(snakemake.log) as findings:
    policy = api.policy_of(snakemake.input[0], options)
    findings += steps.write_manifest(policy, Path(snakemake.output[0]), state).findings
