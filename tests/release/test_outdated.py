"""Which outputs the module has Snakemake make again."""

import os
import time
from pathlib import Path

import pytest
from lineage.bench import Bench

from snakemake_filecontract.discovery.bindings import Bindings
from snakemake_filecontract.discovery.discover import discover
from snakemake_filecontract.discovery.policy import Policy
from snakemake_filecontract.release.outdated import SampleReruns
from snakemake_filecontract.snapshot.workflow import PlannedJob

JOBS = [
    PlannedJob("call", {"s": "a"}, ["./raw/a"], ["a.out"], [], False),
    PlannedJob("call", {"s": "b"}, ["link"], ["b.out"], [], False),
    PlannedJob("merge", {}, ["a.out", "b.out"], ["all"], [0, 1], False),
    PlannedJob("design", {}, [], ["design"], [], False),
]


@pytest.fixture
def bench(here):
    here.write("raw/a", "a"), here.write("raw/b", "b"), (here / "link").symlink_to("raw/b")
    here.write("s.csv", "sample,path,condition,site\na,raw/a,x,n\nb,raw/b,y,n\n")
    bench = Bench(here)
    for job in JOBS:
        bench.make(dict.fromkeys(job.outputs, "made"), job.inputs, rule=job.rule)
    time.sleep(0.02)  # Files are stamped by a coarse clock.
    return bench


def outdated(**options):
    policy = Policy.from_options({"registry": "s.csv", **options})
    discover(policy, Path("state/bindings.json"))
    return sorted(SampleReruns(policy, Bindings.load(Path("state/bindings.json"))).outputs(JOBS))


def test_a_record_shows_a_source_that_was_replaced_before_it_was_ever_bound(bench):
    os.utime(bench.write("raw/b", "other"), (0, 0))
    os.chmod("raw/a", 0o444)
    assert outdated() == ["b.out"]


@pytest.mark.parametrize(
    ("rebuild_on", "expected"),
    [
        ([], []),
        (["site"], []),
        (["Condition"], ["all", "b.out"]),
        ({"condition": ["design"]}, ["design"]),
    ],
)
def test_a_changed_cell_rebuilds_what_rebuild_on_names(bench, rebuild_on, expected):
    assert outdated(rebuild_on=rebuild_on) == []
    bench.write("s.csv", bench.project.read("s.csv").replace(",y", ",z"))
    assert outdated(rebuild_on=rebuild_on) == expected
