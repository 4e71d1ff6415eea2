import json
import os

import pytest
from lineage.bench import attempt

LONG = "results/" + "a-long-folder/" * 4


@pytest.fixture
def states(here):
    """One job in each state, of a rule that is named after it."""
    for state in ("promoted", "outdated", "modified", "deleted"):
        here.write(f"raw-{state}", "raw")
        attempt(here, {f"{LONG}{state}": "text"}, rule=state, inputs=[f"raw-{state}"])
    attempt(here, {f"{LONG}failed": "half"}, rule="failed", logs=("failed.log",), fails=True)
    here.write("raw-outdated", "war")
    os.utime("raw-outdated", (1, 1))
    here.write(f"{LONG}modified", "txet")
    os.unlink(f"{LONG}deleted")


def test_only_an_intact_and_current_output_is_called_promoted(states, cli):
    jobs = json.loads(cli("status", "--json"))["jobs"]
    assert len(jobs) == 5 and all(job["state"] == job["rule"] for job in jobs)
    assert [job["rule"] for job in jobs if job["pending"]] == ["failed"]


def test_details_fit_a_terminal_and_are_only_for_what_needs_attention(states, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    printed = cli("status")
    assert all(len(line) <= 80 or " " not in line.strip() for line in printed.splitlines())
    assert "Log: failed.log" in printed and "raw-outdated has changed" in printed
    assert f"{LONG}promoted" not in printed


@pytest.mark.parametrize(
    "choice", [[f"{LONG}deleted"], ["--rule", "deleted"], ["results", "--state", "deleted"]]
)
def test_jobs_are_chosen_by_path_rule_or_state(states, cli, choice):
    assert [job["rule"] for job in json.loads(cli("status", *choice, "--json"))["jobs"]] == [
        "deleted"
    ]
