"""Whether the installed Snakemake can be guarded, asked outside of a run."""

# Its modules import each other in a circle, and load only in the order that this one gives.
import snakemake.api  # noqa: F401

from snakemake_filecontract.host.seams import FilecontractError, require_seams


def can_be_guarded() -> bool:
    try:
        require_seams()
    except FilecontractError:
        return False
    return True
