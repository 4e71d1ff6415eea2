"""The same workflow and the same sheets, with the module added: from reads to a verified release.

    snakemake --cores 2 --storage-provider filecontract --snakefile release.smk fc_verify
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
