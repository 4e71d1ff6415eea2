name: filecontract discover
description: Accept or reject each row of an arrival registry, and write the discovery manifest.
authors:
  - The filecontract developers
input:
  - the registry
output:
  - the manifest (JSON)
params:
  - stamp: fc.registry_stamp(registry, **options), so that a file which arrives or changes reruns the rule
  - exclude: samples that fc.accepted() leaves out
  - bindings: the file that keeps digests between runs; the publish wrapper must name the same
  - join, id, unit, files, shared, checksums, on_reject, schema, separator, encoding, quoted, sheet: as under `discovery`
notes: The log, if there is one, gets the findings as JSON.
