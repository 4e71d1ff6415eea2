from pathlib import Path

from snakemake_filecontract import stored
from snakemake_filecontract.audit.bundle import audit
from snakemake_filecontract.release import steps

with steps.job([]) as findings:
    bundle = snakemake.params.bundle
    done = audit(Path(bundle), snakemake.params.mutation)
    print(*done.lines(Path(bundle)), sep="\n")
    findings += done.failures
    if not done.failures:
        stored.write(Path(snakemake.output.receipt), {"format_version": 1, "bundle": bundle})
