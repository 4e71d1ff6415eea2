import gzip
import json
import os

import pytest
from lineage.bench import attempt

import snakemake_filecontract as fc
from snakemake_filecontract.promotion import quarantine

NEVER = "outputs: [{rule: make, checks: [{command: 'false'}]}]"
WHOLE = gzip.compress(b"text")


def test_a_candidate_is_checked_again_and_promoted_with_its_record(here, cli):
    attempt(here, {"a": "old", "x/d": {"m.txt": "old"}})
    here.contract(NEVER)
    attempt(here, {"a": "new", "x/d": {"m.txt": "new"}})
    assert "COMMAND_FAILED" in cli("accept", "a", code=1)
    assert here.read("a") == "old"
    (here / "filecontract.yaml").unlink()
    (accepted,) = json.loads(cli("accept", "x/d/m.txt", "a", "--json"))["jobs"]
    assert (accepted["action"], here.read("a"), here.read("x/d/m.txt")) == (
        "promoted",
        *["new"] * 2,
    )
    assert [(v.event, v.kept) for v in fc.history("a").versions] == [
        ("made", False),
        ("made", True),
    ]
    assert fc.why("x/d").current and not here.scratches()
    assert "Already accepted" in cli("accept", "a")


@pytest.mark.parametrize("how", [{"fails": True}, {"checksum": ("sha256", "0" * 64)}])
def test_a_failed_job_and_an_unmet_ensure_need_force(here, cli, how):
    attempt(here, {"a": "new"}, **how)
    assert "add --force" in cli("accept", "a", code=1)
    cli("accept", "a", "--force")
    assert (here.read("a"), fc.why("a").params, fc.why("a").current) == ("new", {"n": 1}, True)


def test_a_candidate_repaired_in_quarantine_is_recorded_as_edited(here, cli):
    ending = attempt(here, {"a.gz": WHOLE[:-4]})
    assert quarantine.real_name(os.path.basename(ending.quarantined[0])) == "a.gz"
    here.write(ending.quarantined[0], WHOLE)
    cli("accept", "a.gz")
    assert [version.event for version in fc.history("a.gz").versions] == ["edited", "made"]


def test_nothing_is_accepted_in_part(here, cli):
    attempt(here, {"a": "new", "b": None})
    here.write("raw", "r")
    for arguments in (["a", "--force"], ["a", "--kept"], ["raw"]):
        assert "NOTHING_TO_ACCEPT" in cli("accept", *arguments, code=1)
    assert not (here / "a").exists() and here.scratches()


def test_kept_outputs_can_be_declared_good(here, cli):
    attempt(here, {"a": "old"})
    attempt(here, {"a": "partial"}, fails=True)
    assert fc.why("a").state == "pending"
    cli("accept", "--kept", "a")
    assert (here.read("a"), fc.why("a").state, here.scratches()) == ("old", "current", [])


def test_an_edit_is_checked_and_recorded(here, cli):
    attempt(here, {"a.gz": WHOLE})
    here.write("a.gz", WHOLE[:-4])
    assert "TRUNCATED" in cli("accept", "a.gz", code=1) and fc.why("a.gz").state == "modified"
    cli("accept", "a.gz", "--force")
    assert (fc.why("a.gz").state, fc.history("a.gz").versions[0].event) == ("current", "edited")


def test_between_a_candidate_and_a_file_put_there_by_hand_the_user_chooses(here, cli):
    attempt(here, {"a.gz": WHOLE})
    attempt(here, {"a.gz": WHOLE[:-4]})
    here.write("a.gz", by_hand := gzip.compress(b"by hand"))
    assert "add --kept" in cli("accept", "a.gz", code=1)
    cli("accept", "a.gz", "--kept")
    assert (here / "a.gz").read_bytes() == by_hand and fc.why("a.gz").state == "current"


def test_snakemake_finds_an_accepted_job_done_and_still_sees_changes(forked, cli, mode):
    forked.snakefile("""
        rule make:
            input: "source"
            output: "out/a.txt"
            params: n=config["size"], options={"a": [1]}, chosen={3}
            shell: "cp {input} {output}; cp {input} {output}.idx"
    """)
    forked.write("source", "text")
    forked.contract(f"outputs: [{{rule: make, mode: {mode}, checks: [{{command: 'false'}}]}}]")
    forked.fail("--config", "size=1")
    (forked / "filecontract.yaml").unlink()
    assert "warning" not in cli("accept", "out/a.txt")
    assert (forked.read("out/a.txt"), forked.read("out/a.txt.idx")) == ("text", "text")
    assert forked.is_up_to_date("--config", "size=1", guarded=False)
    assert not forked.is_up_to_date("--config", "size=2", guarded=False)
