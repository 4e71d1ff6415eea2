# `snakemake --profile audit` tests a built-in specimen, in any folder, and not the workflow there.
# For that, run `filecontract audit --trace`.
snakefile: Snakefile
cores: 1
