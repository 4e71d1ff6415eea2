"""The one verdict, for real commands that were observed, and without Snakemake."""

import json
import os
import random
import subprocess
import time

import pytest
from lineage.bench import job

import snakemake_filecontract as fc
from snakemake_filecontract.lineage.assess import assess
from snakemake_filecontract.lineage.job import Input, Role
from snakemake_filecontract.lineage.verdict import RERUNS, Kind, Reason, State, Verdict
from snakemake_filecontract.observation.seen import Observation

FILES = """
    mkdir -p data bin lib; echo one > raw; echo 5 > limit; echo a > data/a.csv; echo b > data/b.csv
    printf 'greet() { echo hello; }\\n' > lib/helper.sh
    printf 'def f():\\n    return 1\\n' > helper.py
    echo x | gzip > table.gz; ln -s data/a.csv link; cp /bin/echo bin/say
"""
PYTHON = "python3 -S -c 'import helper; print(helper.f())'"
# What the job prints, the edit, and its weight: the trigger that it reruns for, or a doubt.
EDITS = {
    "declared input, under an old time": (
        "cat raw",
        "echo two > raw; touch -d 2001-01-01 raw",
        "input",
    ),
    "declared input touched": ("cat raw", "touch raw", None),
    "declared input archived": ("cat raw", "rm raw", "doubt"),
    "hidden file": ("cat limit", "echo 6 > limit", "input"),
    "hidden file touched": ("cat limit", "cp limit l; mv l limit", None),
    "hidden file archived": ("cat limit", "rm limit", "doubt"),
    "file that was not read": ("cat raw", "echo 6 > limit; echo > notes", None),
    "link that leads elsewhere": ("cat link", "ln -sf data/b.csv link", "input"),
    "gzip header": ("zcat table.gz", "echo x > x; gzip -c x > table.gz", None),
    "gzip content": ("zcat table.gz", "echo y | gzip > table.gz", "input"),
    "shell helper": (". lib/helper.sh; greet", "sed -i s/hello/hi/ lib/helper.sh", "code"),
    "comment in a shell helper": (". lib/helper.sh; greet", "echo '# c' >> lib/helper.sh", None),
    "module": (PYTHON, "sed -i s/1/22/ helper.py", "code"),
    "comment in a module": (PYTHON, "echo '# why' >> helper.py", None),
    "function added to a module": (PYTHON, "printf 'def g():\\n  pass\\n' >> helper.py", "doubt"),
    "comment in a script that is copied": ("cat helper.py", "echo '# why' >> helper.py", "input"),
    "arrival in a listed folder": ("cat data/*.csv", "echo c > data/c.csv", "input"),
    "departure from a listed folder": ("cat data/*.csv", "rm data/b.csv", "input"),
    "another kind of file in it": ("cat data/*.csv", "echo c > data/README.md", "doubt"),
    "folder beside files without an extension": ("cat bin/* | wc -c", "mkdir bin/new", "doubt"),
    "folder that was only listed": ("ls data", "echo c > data/c.csv", "doubt"),
    "file that was looked for": ("cat local.ini || echo none", "echo > local.ini", "doubt"),
    "cache that the job writes": ("cat limit; echo 7 > limit", "echo 8 > limit", "doubt"),
    "side file deleted": ("echo a | tee data/side", "rm data/side", "doubt"),
    "own temporary file": ("t=$(mktemp); echo a > $t; cat $t; rm $t", "true", None),
    "dot folder of git": ("mkdir -p .git; cat .git/HEAD || echo", "echo b > .git/HEAD", None),
}


def shell(command):
    subprocess.run(["bash", "-ec", command], check=True)


def weight(verdict):
    kinds = sorted({reason.kind for reason in verdict.reasons})
    return " ".join(kinds) or ("doubt" if verdict.doubts else None)


def verdict_on(bench, description, **settings):
    return assess(bench.record(description.outputs[0].path), bench.present(description, settings))


@pytest.fixture
def files(bench):
    shell(FILES)
    time.sleep(0.01)  # A file's time is coarser than a job's start.


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("name", EDITS)
def test_each_edit_has_its_weight(bench, name):
    command, edit, expected = EDITS[name]
    description = bench.sh(f"({command}) > out/a", inputs=["raw"])
    assert weight(verdict_on(bench, description)) == ("doubt" if "cache" in name else None)
    shell(edit)
    assert weight(verdict_on(bench, description)) == expected
    assert bool(bench.reuse(description)) == (expected is None)


@pytest.mark.usefixtures("files")
def test_a_variable_or_another_program_of_that_name_is_a_doubt(bench, monkeypatch):
    monkeypatch.setenv("DEPTH", "thirty-three")
    description = bench.sh("cat raw > out/a; echo $DEPTH >> out/a", variables=("DEPTH",))
    assert "thirty-three" not in json.dumps(bench.record("out/a").to_json())
    with monkeypatch.context() as patch:
        patch.setenv("DEPTH", "4")
        assert weight(verdict_on(bench, description)) == "doubt"
    assert weight(verdict_on(bench, description)) is None
    shell("mv bin/say bin/cat")
    monkeypatch.setenv("PATH", str(bench.path / "bin"), prepend=os.pathsep)
    assert [doubt.text for doubt in verdict_on(bench, description).doubts] == ["cat changed"]


def test_an_upgraded_package_is_named_and_reruns_nothing(bench, tmp_path):
    def install(version):
        shell(f"""mkdir -p {tmp_path}/target; cd {tmp_path}/target; rm -rf tool*
            mkdir tool tool-{version}.dist-info; echo 'V = {version}' > tool/__init__.py
            cd tool-*; echo tool/__init__.py,, > RECORD
            printf 'Name: tool\\nVersion: {version}\\n' > METADATA""")

    install("1.0")
    description = bench.sh("PYTHONPATH=../target python3 -S -c 'import tool' > out/a")
    install("2.50")
    verdict = verdict_on(bench, description)
    assert (verdict.reasons, [doubt.text for doubt in verdict.doubts]) == ((), ["tool 1.0 to 2.50"])


@pytest.mark.usefixtures("files")
def test_an_accepted_hidden_input_reruns_nothing(bench):
    bench.project.contract("audit: {accept: [{code: HIDDEN_INPUT, path: limit, reason: known}]}")
    description = bench.sh("cat limit > out/a")
    shell("echo 6 > limit")
    assert weight(verdict_on(bench, description)) == "doubt"


@pytest.mark.usefixtures("files")
def test_a_hidden_file_that_is_edited_while_its_job_runs_counts_as_changed(bench):
    user = subprocess.Popen("until [ -s out/a ]; do sleep .01; done; echo 66 > limit", shell=True)
    description = bench.sh("cat limit > out/a; until grep -q 66 limit; do sleep .01; done")
    user.wait()
    assert weight(verdict_on(bench, description)) == "input"


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"params": {"n": 2}}, "params"),
        ({"code": "other"}, "code"),
        ({"digests": {"shell": "zsh", "context": "1"}}, "code"),
        ({"digests": {"shell": "bash", "context": "8"}}, "doubt"),
        ({"inputs": ["raw", "more"]}, "input"),
        ({"inputs": []}, "input"),
        ({"rule": "renamed"}, "doubt"),
        ({"unknown": ("a param",)}, "doubt"),
    ],
)
def test_each_change_of_the_rule_has_its_weight(bench, change, expected):
    bench.write("raw", "r")
    facts = {"inputs": ["raw"], "params": {"n": 1}, "digests": {"shell": "bash", "context": "1"}}
    bench.make({"a": "a"}, **facts)
    assert weight(verdict_on(bench, job(["a"], **facts))) is None
    assert weight(verdict_on(bench, job(["a"], **facts | change))) == expected


@pytest.mark.parametrize(
    ("name", "expected"), [("config/a", "params"), ("function/f", "code"), ("config", "doubt")]
)
def test_a_setting_reruns_only_if_it_is_known_to_have_been_read(bench, name, expected):
    read, possible = {"config/a": "1", "function/f": "1"}, {"config": "1"}
    bench.make({"a": "a"}, seen=Observation(settings=read, possible_settings=possible))
    assert weight(verdict_on(bench, job(["a"]), **read | possible | {name: "2"})) == expected


def test_an_unobserved_job_is_skipped_only_on_trust(bench):
    bench.make({"a": "a"}, seen=Observation(unknown=("it used the network",)))
    assert (fc.why("a").current, fc.why("a").observed) == (True, False)
    assert not bench.reuse(job(["a"]))
    bench.project.contract("outputs: [{rule: make, trust: declared}]")
    assert bench.reuse(job(["a"]))


def test_an_ancient_input_reruns_nothing(bench):
    bench.write("db", "1")
    bench.make({"a": "a"}, inputs := [Input("db", Role.ANCIENT)])
    bench.write("db", "2")
    assert weight(verdict_on(bench, job(["a"], inputs))) == "doubt"


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("seed", range(8))
def test_the_commands_agree_and_no_edit_hides_another(bench, cli, seed):
    chance = random.Random(seed)
    # No two of these concern the same file.
    names = ["declared input, under an old time", "hidden file", "gzip header", "shell helper"]
    names += ["comment in a module", "another kind of file in it", "file that was looked for"]
    chosen = [EDITS[name] for name in chance.sample(names, 4)]
    commands = "; ".join(command for command, _, _ in chosen)
    description, weights = bench.sh(f"({commands}) > out/a", inputs=["raw"]), set()
    for _, edit, expected in chosen:
        shell(edit)
        weights |= {expected} - {None}
        before, verdict = bench.project.tree(), verdict_on(bench, description)
        assert {reason.kind for reason in (*verdict.reasons, *verdict.doubts)} == weights
        (row,) = json.loads(cli("status", "--json"))["jobs"]
        assert row["state"].replace("promoted", "current") == fc.why("out/a").state == verdict.state
        assert bool(bench.reuse(description)) == (not weights)
        assert bench.project.tree() == before


@pytest.mark.parametrize("kind", Kind)
def test_no_reason_improves_a_state_and_only_a_doubt_leaves_it_current(kind):
    one = Reason(kind, "a", "text")
    assert (Verdict.of([one]).state is State.CURRENT) == (kind in (Kind.DOUBT, Kind.UNOBSERVED))
    for other in (Reason(other, "b", "text") for other in RERUNS):
        assert Verdict.of([one, other]).state not in (State.CURRENT, State.UNCERTAIN)
        assert Verdict.of([one, other]).state is Verdict.of([other, one]).state
