import hashlib
import os
import random

import pytest
from lineage.bench import LARGE, job

import snakemake_filecontract as fc
from snakemake_filecontract.lineage import kept, store
from snakemake_filecontract.lineage.job import Input, Role
from snakemake_filecontract.lineage.store import record_from_json
from snakemake_filecontract.observation.seen import Observation
from snakemake_filecontract.promotion.recovery import unfinished_jobs


def test_a_job_is_skipped_only_with_the_same_settings_inputs_and_outputs(bench):
    bench.write("raw", "r")
    bench.write("twin", "r")
    settings = {
        "params": {"n": 1},
        "code": "c",
    }
    bench.make({"a": "a"}, ["raw"], **settings)
    os.utime("raw", (1, 1))
    same = job(["a"], ["raw"], **settings)
    assert bench.reuse(same).is_in_place
    others = [{"params": {"n": value}} for value in ("1", 1.0, True, [1])]
    others += [{name: "other"} for name in ("code", "rule")]
    others += [{"unknown": ("a param",)}, {"logs": ("missing",)}]
    assert not any(bench.reuse(job(["a"], ["raw"], **settings | other)) for other in others)
    for inputs in ([], ["twin"], ["raw", "twin"], [Input("raw", Role.STREAM)]):
        assert not bench.reuse(job(["a"], inputs, **settings))
    bench.write("a", "edited")
    assert not bench.reuse(same)


def test_a_kept_version_is_verified_before_it_comes_back(bench):
    bench.make({"a": "one", "b": "same"}, code="1")
    bench.make({"a": "two", "b": "same"}, code="2")
    back = job(["a", "b"], code="1")
    copy, in_place = bench.reuse(back).sources.values()
    assert (copy.read_text(), in_place) == ("one", bench.path / "b")
    assert not bench.reuse(back, is_log_read=True)
    copy.write_text("eno")
    assert not bench.reuse(back)


def test_a_marker_stands_for_work_that_was_not_seen(bench):
    bench.project.contract('outputs: [{path: "{any}", trust: declared}]')
    unseen = Observation(unknown=("it used a daemon",))
    bench.make({"loaded": ""}, code="1", seen=unseen)
    bench.make({"report": "r"}, ["loaded"], seen=unseen)
    assert bench.reuse(job(["report"], ["loaded"]))
    bench.make({"loaded": ""}, code="2", seen=unseen)
    assert not bench.reuse(job(["report"], ["loaded"]))
    assert not bench.reuse(job(["loaded"], code="1"))


@pytest.mark.parametrize("is_read", [True, False])
def test_undeclared_files_that_a_job_wrote_speak_against_a_skip(bench, is_read):
    def index(text, side):
        return bench.sh(f"echo {text} > out/genome.amb; echo {side} > out/side", ["out/genome.amb"])

    index("one", 1)
    command = f"cat out/genome.amb {'out/side' * is_read} > out/aligned"
    aligning = bench.sh(command, ["out/aligned"], ["out/genome.amb"])
    assert bench.reuse(aligning)
    second = index("one", 2)
    assert bool(bench.reuse(aligning)) != is_read
    index("two", 3)
    assert not bench.reuse(second)
    bench.write("out/side", "2\n")
    assert bench.reuse(second)


def test_a_temporary_input_that_was_only_made_again_outdates_nothing(bench):
    def remake(raw, text):
        bench.write("raw", raw)
        bench.make({"tmp": text}, ["raw"], temporary=("tmp",))

    remake("r", "made on Monday")
    bench.make({"a": "a"}, ["tmp"])
    for raw, expected in (("r", "current"), ("other", "outdated")):
        remake(raw, f"made on Tuesday from {raw}")
        os.unlink("tmp")
        assert fc.why("a").state == expected


def result(settings, read, size):
    """Few results, so that other settings often give the same bytes."""
    seen = repr((settings.digests, [read(i.path) for i in settings.inputs]))
    digests = {o.path: hashlib.sha256((o.path + seen).encode()).digest() for o in settings.outputs}
    return {output: "xyz"[digest[0] % 3] * size for output, digest in digests.items()}


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.slow
def test_skipping_always_leaves_what_a_full_rebuild_would(bench, seed):
    chance = random.Random(seed)
    size, bench.defer = chance.choice([1, 1, LARGE]), chance.random() < 0.3
    bench.project.contract(f'outputs: [{{path: "{{any}}", keep: {chance.randrange(4)}}}]')
    raws, rules = ["raw0", "raw1"], []
    files = list(raws)
    for number in range(4):
        outputs = [f"out{number}{part}" for part in "ab"[: chance.randint(1, 2)]]
        rules.append({"outputs": outputs, "inputs": chance.sample(files, 2), "code": "0"})
        files += outputs
    for raw in raws:
        bench.write(raw, "p" * size)
    read, skipped = lambda name: (bench.path / name).read_text(), 0
    for _ in range(14):
        edit(bench, chance, rules, files, size)
        rebuilt = {raw: read(raw) for raw in raws}
        for settings in (job(**rule, digests={"files": str(rule["inputs"])}) for rule in rules):
            rebuilt |= result(settings, rebuilt.get, size)
            if (reuse := bench.reuse(settings)) is None:
                bench.run(settings, result(settings, read, size))
                continue
            skipped += 1
            for name, source in reuse.sources.items():
                bench.write(name, source.read_bytes())
        assert {name: read(name) for name in files} == rebuilt
    assert skipped


def edit(bench, chance, rules, files, size):
    rule, name = chance.choice(rules), chance.choice(files)
    stored = [
        path
        for folder in (store.FOLDER, kept.FOLDER)
        for path in sorted((bench.path / folder).rglob("*"))
        if path.is_file()
    ]
    match chance.randrange(8):
        case 0:
            rule["code"] = chance.choice("01")
        case 1:
            rule["params"] = {"n": chance.randrange(2)}
        case 2:
            rule["inputs"].reverse()
        case 3 | 4:
            bench.write(name, chance.choice("pq") * size)
            os.utime(name, (1, 1))
        case 5 if os.path.exists(name):
            os.utime(name)
        case 6 if name.startswith("out"):
            (bench.path / name).unlink(missing_ok=True)
        case 7 if stored:
            # The files differ from run to run, which must not change the edits that follow.
            chance = random.Random(chance.random())
            victim = chance.choice(stored)
            content = victim.read_bytes()
            cut = chance.randrange(len(content) + 1)
            victim.write_bytes(content[:cut] + chance.choice([b"", b"0" + content[cut + 1 :]]))


def test_a_failed_job_is_skipped_only_if_its_settings_have_returned(bench):
    def failed():
        (pending,) = unfinished_jobs(bench.path)
        return record_from_json(pending.line.record)

    good = bench.sh("echo a > out/a")
    bench.sh("false")
    assert bench.reuse(good, failed=failed())
    assert not bench.reuse(good, failed=failed(), is_log_read=True)
    assert not bench.reuse(good, failed=bench.record("out/a"))
