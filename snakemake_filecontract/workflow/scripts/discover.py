from pathlib import Path

from snakemake_filecontract.release import steps
from snakemake_filecontract.release.config import Config

with steps.job(snakemake.log) as findings:
    config = Config.parse(snakemake.params.config)
    manifest = Path(snakemake.output.manifest)
    findings += steps.write_manifest(config.policy, manifest, config.bindings).findings
