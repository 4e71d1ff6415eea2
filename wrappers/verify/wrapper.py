from pathlib import Path

from snakemake_filecontract import api
from snakemake_filecontract.release import steps

params = snakemake.params

with steps.job(snakemake.log):
    snapshot = api.snapshot_path(params.get("root", "publish"), params.get("run_id"))
    steps.write_verification(Path(snakemake.output[0]), snapshot, params.get("digest"))
