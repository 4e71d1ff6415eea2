"""Which bytes came from which: the record of each job, and the versions that are kept."""
