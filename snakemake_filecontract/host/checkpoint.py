"""Reading a discovery checkpoint from inside a function of a rule."""

import functools
import sys
import traceback
from typing import Any

from snakemake_filecontract.discovery.discover import discover
from snakemake_filecontract.discovery.projection import Accepted, accepted_in
from snakemake_filecontract.findings import Refusal, refuses
from snakemake_filecontract.release.config import Config


def accepted_by(checkpoint: Any) -> Accepted:
    """Until the checkpoint has run, Snakemake's `get` raises, and Snakemake asks again later."""
    from snakemake.exceptions import IncompleteCheckpointException

    rule = checkpoint.rule
    try:
        return accepted_in(checkpoint.get().output[0], frozenset(rule.params.get("exclude") or ()))
    except IncompleteCheckpointException as incomplete:
        if rule.params.get("config") and _is_never_asked_again(incomplete.targetfile):
            return _discover_now(rule)
        raise


def _is_never_asked_again(manifest: str) -> bool:
    """Snakemake fails a function under `params`, unless its rule has the manifest as an input."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    asking = next((frame for frame in frames if frame.f_code.co_name == "expand_params"), None)
    return asking is not None and manifest not in asking.f_locals["input"]


@functools.cache
def _discover_now(rule: Any) -> Accepted:
    """The decision that the module's checkpoint will make."""
    config, workflow = Config.parse(rule.params.get("config")), rule.workflow
    assert config.policy is not None
    may_write = workflow.is_main_process and workflow.executor_plugin and not workflow.dryrun
    discovery = discover(config.policy, config.bindings, bool(may_write))
    if refuses(discovery.findings):
        raise Refusal(*discovery.findings)
    return Accepted(discovery.manifest.accepted, rule.params.get("exclude"))
