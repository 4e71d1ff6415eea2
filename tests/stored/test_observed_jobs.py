"""Records of version 2 and journals of version 3. Never remake the archive.

One job ran twice with another hidden input, one was refused, and one was killed in place.
"""

import tarfile
from pathlib import Path
from unittest import mock

import pytest

import snakemake_filecontract as fc
from snakemake_filecontract.cli.main import main
from snakemake_filecontract.promotion import liveness, recovery


@pytest.fixture
def stored(here):
    with tarfile.open(Path(__file__).with_name("jobs-3.tar.gz")) as archive:
        archive.extractall(here.path, filter="data")
    return here


def test_a_record_has_its_hidden_input_and_its_kept_version(stored):
    why = fc.why("out/top.txt")
    assert (why.current, why.observed, [read.path for read in why.reads]) == (True, True, ["limit"])
    stored.write("limit", "3\n")
    assert fc.why("out/top.txt").state == "outdated"
    assert main(["restore", "--last-run"]) == 0
    assert (stored.read("out/top.txt"), fc.why("out/top.txt").current) == ("a\nb\nc", True)


def test_a_killed_job_is_rolled_back_and_a_refused_one_can_be_accepted(stored):
    assert stored.read("o/killed.txt") == "half"
    with mock.patch.object(liveness, "LAST_WRITE_NS", 10**12):  # Unpacking has set all times anew.
        states = [recovery.recover(job).state for job in recovery.unfinished_jobs(stored.path)]
    assert (states, stored.read("o/killed.txt")) == (["interrupted", "refused"], "good")
    assert main(["accept", "--force", "o/refused.gz"]) == 0
    assert (stored / "o/refused.gz").stat().st_size == 20
