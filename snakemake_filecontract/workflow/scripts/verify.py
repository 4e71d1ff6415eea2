from pathlib import Path

from snakemake_filecontract.release import steps

with steps.job(snakemake.log):
    snapshot, digest = steps.read_publication(Path(snakemake.input.receipt))
    steps.write_verification(Path(snakemake.output.receipt), snapshot, digest)
