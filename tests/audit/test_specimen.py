import csv
import json

import pytest

from snakemake_filecontract.audit import bundle
from snakemake_filecontract.audit.claims import CLAIMS
from snakemake_filecontract.audit.evidence import perform
from snakemake_filecontract.audit.experiments import EXPERIMENTS
from snakemake_filecontract.audit.mutations import MUTATIONS
from snakemake_filecontract.audit.review import review

BUNDLE = "artifacts/audit/file-contracts"
BY_CODE = {claim.code: claim for claim in CLAIMS}
MODULE = """
    import snakemake_filecontract as fc
    module filecontract:
        snakefile: fc.snakefile()
        config: {"audit": {"dir": "my audit"}}
    use rule * from filecontract as fc_*
"""


def summary(folder):
    with (folder / "summary.tsv").open() as file:
        return {row["finding"]: row for row in csv.DictReader(file, delimiter="\t")}


def test_the_profile_passes_in_an_empty_folder_whatever_the_users_profiles_say(project):
    project.cli("init")
    project.write("mine/config.yaml", "storage-provider: filecontract\nforceall: true")
    project.env |= {"SNAKEMAKE_PROFILE": str(project / "mine")}
    done = project.call(["snakemake", "--profile", "audit"])
    said = done.stdout.splitlines()
    assert (said[0], said[-1]) == (bundle.TESTED, bundle.NEXT)

    rows = summary(project / BUNDLE)
    assert {code: (row["result"], row["decision"]) for code, row in rows.items()} == {
        claim.code: ("PASS", claim.decision) for claim in CLAIMS
    }
    assert sorted(path.name for path in (project / BUNDLE).iterdir()) == [
        *("evidence", "report.html", "report.json", "route.txt", "specimen", "summary.tsv")
    ]
    report = json.loads(project.read(f"{BUNDLE}/report.json"))
    assert [e for e in report["graphs"]["real"] if e not in report["graphs"]["declared"]] == [
        {"input": "policy/threshold.txt", "rule": "hidden_report", "output": "results/hidden.txt"}
    ]
    assert len(report["graphs"]["declared"]) == 3
    assert all(len(f["ledger"]) == 7 and all(f["ledger"].values()) for f in report["findings"])
    assert "power loss" in project.read(f"{BUNDLE}/route.txt")
    page = project.read(f"{BUNDLE}/report.html")
    assert page.count('class="hidden"') == 1
    assert "http:" not in page
    assert page.partition("<body")[2].index("not read or run") < page.partition("<body")[2].index(
        "PASS"
    )
    assert "not of your workflow" in project.read(f"{BUNDLE}/route.txt").splitlines()[0]
    assert report["tested"] == "specimen"

    # The verdict follows the evidence.
    evidence, claim = project / BUNDLE / "evidence", BY_CODE["IN_PLACE_FAILURE_POISONS_FINAL"]
    (evidence / "in-place-failure/1-write/files/published/in_place.txt").write_text("trusted")
    assert review(claim, evidence).result == "FAIL"


def test_the_modules_rule_fails_under_a_mutation_after_it_has_written_the_bundle(project):
    project.snakefile(MODULE)
    project.write("my audit.passed.json", "{}")
    arguments = "fc_file_contract_audit", "--config", "mutation=undeclare-registry"
    assert "CONTRAST_GONE" in project.fail(*arguments, guarded=False)
    failed = [
        code for code, row in summary(project / "my audit").items() if row["result"] != "PASS"
    ]
    assert failed == ["REGISTRY_CHANGE_INVALIDATES_DISCOVERY"]
    assert not (project / "my audit.passed.json").exists()


def test_the_specimens_rules_work_inside_the_module_under_its_folder(project):
    project.snakefile(MODULE)
    project.run("fc_declared_report", "fc_hidden_report", "fc_specimen_members")
    assert project.read("my audit/work/results/hidden.txt").startswith("threshold=10")
    assert project.read("my audit/work/results/members.txt") == "reads of alpha\nreads of beta"
    assert {path.name for path in project.path.iterdir()} == {".snakemake", "Snakefile", "my audit"}


def test_every_finding_has_a_mutation():
    assert {code for mutation in MUTATIONS.values() for code in mutation.breaks} == set(BY_CODE)


@pytest.mark.parametrize(
    ("name", "code"),
    [(n, code) for n, m in MUTATIONS.items() for code in m.breaks if n != "undeclare-registry"],
)
def test_a_mutation_turns_its_finding_to_fail(tmp_path, name, code):
    claim = BY_CODE[code]
    experiment = EXPERIMENTS[claim.experiment]
    needed = max(
        i for i, s in enumerate(experiment.steps) for c in claim.checks if c.step == s.name
    )
    experiment = type(experiment)(**vars(experiment) | {"steps": experiment.steps[: needed + 1]})
    specimen = bundle.fresh_specimen(tmp_path / "specimen", name)
    perform(experiment, specimen, tmp_path / "copy", tmp_path / "evidence")
    verdict = review(claim, tmp_path / "evidence")
    assert verdict.result == "FAIL"
    # Through its cause, and not by breaking the specimen.
    printed = "".join(path.read_text() for path in tmp_path.glob("evidence/*/*/std*.txt"))
    assert "Job stats" in printed
    assert not [error for error in ("SyntaxError", "NameError", "Traceback") if error in printed]


def test_an_unknown_mutation_names_the_nearest_and_runs_nothing(project):
    done = project.cli("audit", "--", "--config", "mutation=undeclare-registy", code=1)
    assert "undeclare-registry" in done.stderr.splitlines()[-1]
    assert project.tree() == {}
    assert "needs --trace" in project.cli("audit", "--", "all", code=2).stderr


def test_a_folder_with_the_users_own_evidence_is_left_alone(project):
    project.write("evidence/mine.txt", "precious")
    assert "FOLDER_TAKEN" in project.cli("audit", "--bundle", ".", code=1).stderr
    assert project.read("evidence/mine.txt") == "precious"
