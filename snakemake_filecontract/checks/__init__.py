"""Is this file acceptable? One module per format family; these names are for other packages."""

from snakemake_filecontract.checks.base import Candidate, Check, CheckType
from snakemake_filecontract.reading.options import InvalidOption

__all__ = ["Candidate", "Check", "CheckType", "InvalidOption"]
