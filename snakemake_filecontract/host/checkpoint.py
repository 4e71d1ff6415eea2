"""Reading a discovery checkpoint from inside an input function."""

from typing import Any


def manifest_of(checkpoint: Any) -> tuple[str, frozenset[str]]:
    """Its manifest and the samples to leave out. Until it has run, Snakemake's `get` raises."""
    exclude = frozenset(checkpoint.rule.params.get("exclude") or ())
    return checkpoint.get().output[0], exclude
