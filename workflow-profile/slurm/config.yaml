# Guarded jobs on SLURM. Needs snakemake-executor-plugin-slurm, and this plugin on every node.
executor: slurm
storage-provider: filecontract
jobs: 50
# How long Snakemake waits for a worker's journal to show on a shared filesystem.
latency-wait: 60
