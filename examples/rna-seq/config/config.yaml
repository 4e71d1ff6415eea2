samples: config/samples.tsv
units: config/units.tsv
genome: data/genome.fa
annotation: data/genes.gtf

# The simulated genome is tiny. For a human one, STAR's default of 14 is right.
star_index_options: --genomeSAindexNbases 6
