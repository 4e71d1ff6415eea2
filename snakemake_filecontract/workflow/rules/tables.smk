rule canonical:
    """Read the bound exports into canonical tables, and derive what lies on top."""
    input:
        manifest=str(CONFIG.manifest),
    output:
        tables=directory(str(CONFIG.tables_folder)),
    log:
        MODULE.artifact("canonical", "findings.json"),
    params:
        config=settings_of(CONFIG),
    script:
        "../scripts/canonical.py"


rule parity:
    """Compare the implementations with the oracle, each time that this is asked for."""
    input:
        receipt=MODULE.artifact("publish"),
    output:
        # The results lie beside it and are no outputs, so that a FAIL outlives the job.
        receipt=MODULE.always(MODULE.artifact("parity")),
    log:
        MODULE.artifact("parity", "findings.json"),
    params:
        config=CONFIG.data,
    script:
        "../scripts/parity.py"


rule report:
    """Compute the figures from the snapshot, once parity has passed."""
    input:
        receipt=MODULE.artifact("publish"),
        parity=MODULE.artifact("parity"),
    output:
        # Snakemake would delete the previous edition before the job could keep it.
        page=update(str(CONFIG.report / "report.html")),
        figures=update(str(CONFIG.report / "figures.json")),
    log:
        MODULE.artifact("report", "findings.json"),
    params:
        config=CONFIG.data,
    script:
        "../scripts/report.py"
