"""SLURM on the kernel's NFS: Snakemake runs on one client, and its jobs on the other."""

import os

import pytest
from harness import PATIENCE, wait_until
from sites.two_clients import HANG, SHARES, Shared


@pytest.mark.parametrize("share", SHARES, ids=os.path.basename)
def test_jobs_are_promoted_and_cancelled_ones_rolled_back(share, slurm):
    shared = Shared(share)
    flags = (*slurm, "--default-resources", "slurm_extra=\"'--nodelist=node2'\"", "mem_mb=100")
    shared.prepare("node1", "old").run(*flags)
    assert shared.results() == {"old node2"}
    assert not shared.litter()

    node1 = shared.prepare("node1", "new", HANG)
    with node1.running(*flags, "--keep-going", until="started") as snakemake:
        shared.call(["scancel", "--me"])
        assert snakemake.wait(3 * PATIENCE) == 1
    wait_until(lambda: not shared.call(["squeue", "--noheader"]).stdout)
    assert shared.results() == {"old node2"}, snakemake.log.read_text()
    assert not node1.is_up_to_date()
