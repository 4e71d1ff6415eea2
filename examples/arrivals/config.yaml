filecontract:
  discovery:
    registry: arrivals.tsv
  publish:
    run_id: r1
    version: "1.0"
    per_sample: ["results/{sample}.count"]
    shared: [results/summary.tsv]
    columns: [site]
