import pytest
from harness import ROOT


@pytest.fixture
def slurm():
    """The flags of a run on the test cluster, which has no accounting."""
    return (
        *("--profile", str(ROOT / "workflow-profile/slurm"), "--slurm-status-command", "squeue"),
        *("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"),
        *("--slurm-no-account", "--latency-wait", "20"),
    )
