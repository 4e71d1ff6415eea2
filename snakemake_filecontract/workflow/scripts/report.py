from pathlib import Path

from snakemake_filecontract.release import steps, tables
from snakemake_filecontract.release.config import Config

with steps.job(snakemake.log):
    config = Config.parse(snakemake.params.config)
    snapshot, digest = steps.read_publication(Path(snakemake.input.receipt))
    tables.write_report(list(map(Path, snakemake.output)), config, snapshot, digest)
