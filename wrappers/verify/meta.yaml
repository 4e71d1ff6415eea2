name: filecontract verify
description: Verify every byte of a snapshot, and that published = accepted = complete.
authors:
  - The filecontract developers
input:
  - optional, such as the output of the publish wrapper
output:
  - a JSON file that names the snapshot; declare it with temp(), so that each request verifies again
params:
  - run_id: required; nothing ever picks the newest
  - root: the folder of snapshots (default publish)
  - digest: optional, to require the very snapshot that was quoted
notes: The log, if there is one, gets the findings as JSON.
