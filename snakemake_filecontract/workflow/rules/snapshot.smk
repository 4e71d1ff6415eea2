rule publish:
    """Publish the snapshot. The output only names it, since Snakemake deletes outputs."""
    input:
        manifest=[str(CONFIG.manifest)] if CONFIG.policy else [],
        per_sample=lambda wildcards: MODULE.per_sample(checkpoints),
        tables=[str(CONFIG.tables_folder)] if CONFIG.layers.tables else [],
        shared=list(CONFIG.release.shared),
        references=list(CONFIG.release.references),
    output:
        receipt=MODULE.artifact("publish"),
    log:
        MODULE.artifact("publish", "findings.json"),
    params:
        config=CONFIG.data,
        recorded=MODULE.recorded_config,
        code=MODULE.snakefile,
    script:
        "../scripts/publish.py"


rule verify:
    """Verify every byte of the snapshot, each time that this is asked for."""
    input:
        receipt=MODULE.artifact("publish"),
    output:
        receipt=MODULE.always(MODULE.artifact("verify")),
    log:
        MODULE.artifact("verify", "findings.json"),
    script:
        "../scripts/verify.py"
