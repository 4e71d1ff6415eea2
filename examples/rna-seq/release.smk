"""The same workflow and the same sheets, with the module added: from reads to a verified release.

    snakemake --cores 2 --storage-provider filecontract --snakefile release.smk
"""

import snakemake_filecontract as fc


include: "Snakefile"


configfile: "config/release.yaml"


module filecontract:
    snakefile:
        fc.snakefile()
    config:
        config["filecontract"]


use rule * from filecontract as fc_*


rule release:
    input:
        rules.fc_verify.output,
