from pathlib import Path

from snakemake_filecontract import stored
from snakemake_filecontract.audit.bundle import audit
from snakemake_filecontract.cli.command import aligned
from snakemake_filecontract.release import steps

with steps.job([]) as findings:
    bundle = snakemake.params.bundle
    done = audit(Path(bundle), snakemake.params.mutation)
    print(*aligned(done.rows), f"Start with {bundle}/route.txt", sep="\n")
    findings += done.failures
    if not done.failures:
        stored.write(Path(snakemake.output.receipt), {"format_version": 1, "bundle": bundle})
