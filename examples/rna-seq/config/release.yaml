filecontract:
  discovery:
    registry: config/units.tsv
    join: config/samples.tsv
  publish:
    run_id: r1
    version: "1.0"
    per_sample:
      - results/sorted/{sample}.bam
      - results/sorted/{sample}.bam.bai
      - results/trimmed/{sample}/{unit}.fastp.json
    shared: [results/counts/genes.tsv, results/qc/multiqc_report.html]
    columns: [condition]
    references: [data/genome.fa, data/genes.gtf]
