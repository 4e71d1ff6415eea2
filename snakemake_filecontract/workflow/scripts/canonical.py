from pathlib import Path

from snakemake_filecontract.release import steps
from snakemake_filecontract.release.config import Config
from snakemake_filecontract.release.tables import build_tables
from snakemake_filecontract.tables import extra

extra.tune_own_process()
with steps.job(snakemake.log) as findings:
    findings += build_tables(Config.parse(snakemake.params.config), Path(snakemake.output.tables))
