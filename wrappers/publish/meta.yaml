name: filecontract publish
description: Publish results as an immutable snapshot in which published = accepted = complete.
authors:
  - The filecontract developers
input:
  - manifest: the discovery manifest
  - every file that is to be published
output:
  - a JSON file that names the snapshot, outside it
params:
  - run_id, version, root, per_sample, per_group, shared, references, exclude, withdraw, reinstate, columns, config_keys, license, authors: as under `publish`
  - bindings: as for the discover wrapper
notes: |
  Give per_sample and per_group as functions, or Snakemake takes {sample} for a wildcard of the rule.
  A result of other bytes than today's inputs is refused; only the module rebuilds it, and compares params.
