"""Records and kept versions as release 0.2 stored them."""

from collections.abc import Mapping
from typing import Any

from snakemake_filecontract.lineage.job import Role

UNOBSERVED = "it was recorded before jobs were observed"


def record_of_today(data: Mapping[str, Any]) -> Mapping[str, Any]:
    """The JSON of a record of any version, in that of version 2."""
    if "method" not in data:
        return data
    method, metadata = data["method"], dict(data["metadata"])
    digests = {f"param/{name}": digest for name, digest in method["param_digests"].items()}
    digests["environment"] = method["environment"]
    script = method["script"] and [method["script"], Role.SCRIPT, [method["code"]]]
    if not script:
        digests["source"] = method["code"]
    shown = ("rule", "wildcards", "params", "command", "script", "software")
    job = {
        **{name: method[name] for name in shown},
        "outputs": metadata.pop("outputs", None) or [output[0] for output in data["outputs"]],
        "logs": data["logs"],
        "digests": digests,
        "metadata": metadata,
    }
    new = {"script": script, "observed": {"unknown": [UNOBSERVED]}}
    return {**data, "job": job, **new, "placement": None, "placement_reason": ""}
