"""A part of the crash matrix, and the proof that it can fail. `make test-crashes` runs it all."""

import ast
from collections import defaultdict

import pytest
from crashes.commands import MoveByCopy
from crashes.matrix import SCENARIOS, Matrix
from harness import ROOT

BY_NAME = {str(scenario): scenario for scenario in SCENARIOS}
WITNESSES = [
    BY_NAME[name]
    for name in (
        "move between filesystems",
        "file, staged, rebuild, local",
        "file, staged, rebuild that fails, no exchange or links",
        "file, staged, rebuild, local watched",
        "file, in_place, first build, local",
        "file, in_place, first build that fails, local, then made by other means",
        "file, staged, rebuild that fails, no exchange or links, then made by other means",
        "file and index, staged, first build, local",
        "file and index, staged, rebuild, no exchange or links",
        "file and index, staged, rebuild, local",
        "file and index, in_place, rebuild, local",
        "file and new index, in_place, rebuild that fails, local",
        "publication",
        "file and new folder, staged, rebuild, local",
        "several, staged, rebuild, local local",
        "file, staged, rebuild, local local",
        "file, staged, rebuild, local, submitted",
        "file, staged, rebuild, local watched, submitted",
    )
]
OTHERS = [
    BY_NAME[name]
    for name in (
        "directory, staged, rebuild, local",
        "directory, staged, rebuild, no exchange",
        "directory, in_place, rebuild that fails, local",
        "several, in_place, rebuild, no exchange or links",
        "file, staged, rebuild, local, batched",
        "restore of file, local",
        "restore of directory, no exchange or links",
        "accept of file and index, local",
        "accept of directory, local",
    )
]


@pytest.mark.parametrize("scenario", [*WITNESSES, *OTHERS], ids=str)
def test_no_kill_error_or_power_loss_breaks_a_promise(scenario):
    tried = Matrix(scenario, samples=8).run(recoveries=1)
    counts = [tried[what] for what in ("crash points", "injected errors", "power-loss states")]
    assert min(counts) > (5 if isinstance(scenario, MoveByCopy) else 9)  # A move has few steps.


def goes_red_without(site, places):
    def edit(log):
        return [operation for operation in log if operation.details[:1] != (site,)]

    for matrix, faults in places:
        try:
            matrix.lose_power(*faults, edit=edit)
        except AssertionError:
            return True
    return False


def test_removing_any_one_fsync_breaks_a_promise():
    places = defaultdict(list)
    for scenario in WITNESSES:
        matrix, unharmed = Matrix(scenario, samples=32), set()
        for faults in [(None,), *((kill, None) for kill in matrix.kills())]:
            with matrix.after(*faults) as disk:
                sites = {op.details[0] for op in disk.log if op.kind == "sync"} - {""}
            for site in sites - unharmed:
                places[site].append((Matrix(scenario, samples=32), faults))
            unharmed = unharmed or sites
    for group in places.values():
        group.sort(key=lambda place: (len(place[1]), str(place[0].scenario) != "publication"))
    assert [site for site in places if not goes_red_without(site, places[site])] == []

    # No statement that syncs has escaped the list.
    sources = [*ROOT.glob("snakemake_filecontract/promotion/*.py"), *ROOT.glob("*/snapshot/*.py")]
    statements = {
        text.splitlines()[node.lineno - 1].strip()
        for text in (path.read_text() for path in sources)
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "").startswith("sync")
    }
    in_no_scenario = ["durable.sync_tree(layout.final(name))"]  # Of `accept --kept`.
    assert [s for s in statements if not any(s in site for site in places)] == in_no_scenario


def test_a_killed_rollback_and_then_a_power_loss_leave_no_new_index_beside_the_old_file():
    matrix = Matrix(BY_NAME["file and new index, in_place, rebuild that fails, local"], samples=32)
    for kill in matrix.kills()[-12:]:
        matrix.lose_power(kill, None)
    assert matrix.tried["power-loss states"] > 50


@pytest.mark.parametrize(
    "name", ["file and index, in_place, rebuild, local", "file, in_place, rebuild, local local"]
)
def test_a_recovery_that_loses_power_leaves_no_torn_index_and_no_older_record(name):
    matrix = Matrix(BY_NAME[name], samples=32)
    for kill in matrix.kills()[15:27]:
        matrix.lose_power(kill, None)
    assert matrix.tried["power-loss states"] > 50


def test_zeros_in_place_of_a_later_record_do_not_undo_a_success():
    matrix = Matrix(BY_NAME["file, in_place, rebuild, local watched"], samples=32)
    for kill in matrix.kills()[:6]:
        matrix.lose_power(kill, None)
    assert matrix.tried["power-loss states"] > 5
