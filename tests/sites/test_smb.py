"""Samba with two of the kernel's clients. There a lock keeps others from reading the file."""

from sites.test_nfs import (  # noqa: F401
    shared,
    test_a_killed_snakemake_is_rolled_back_by_its_supervisor,
    test_promotion_failure_and_lineage_from_either_client,
    test_the_other_client_leaves_a_living_run_alone,
    test_the_other_client_recovers_after_a_crash,
    test_two_clients_publish_one_snapshot_at_once,
)
