import hashlib
import os
import random
import time

import pytest
from lineage.bench import LARGE, job
from snakemake_filecontract.lineage.tracing import Tracer

from snakemake_filecontract.lineage import store, versions
from snakemake_filecontract.lineage.record import DeclaredInput, Role
from snakemake_filecontract.lineage.reuse import changed_input, reusable


def decide(bench, settings, **options):
    recorder = bench.recorder()
    return reusable(settings, recorder.digests, recorder.methods, **options)


def test_a_job_is_skipped_only_with_the_same_settings_inputs_and_outputs(bench):
    bench.write("raw", "r")
    bench.write("twin", "r")
    settings = {"params": {"n": 1}, "code": "c", "command": "x", "context": "y"}
    bench.make({"a": "a"}, ["raw"], **settings)
    os.utime("raw", (1, 1))
    same = job(["a"], ["raw"], **settings)
    assert decide(bench, same).is_in_place
    others = [{"params": {"n": value}} for value in ("1", 1.0, True, [1])]
    others += [{name: "other"} for name in ("code", "command", "context", "rule")]
    others += [{"unknowns": ("a param",)}, {"logs": ("missing",)}]
    assert not any(decide(bench, job(["a"], ["raw"], **settings | other)) for other in others)
    for inputs in ([], ["twin"], ["raw", "twin"], [DeclaredInput("raw", Role.STREAM)]):
        assert not decide(bench, job(["a"], inputs, **settings))
    bench.write("a", "edited")
    assert not decide(bench, same)


def test_a_kept_version_is_verified_before_it_comes_back(bench):
    bench.make({"a": "one", "b": "same"}, code="1")
    bench.make({"a": "two", "b": "same"}, code="2")
    back = job(["a", "b"], code="1")
    kept, in_place = decide(bench, back).sources.values()
    assert (kept.read_text(), in_place) == ("one", bench.path / "b")
    assert not decide(bench, back, may_go_back=False)
    kept.write_text("eno")
    assert not decide(bench, back)


def test_a_marker_stands_for_work_that_no_record_shows(bench):
    bench.make({"loaded": ""}, code="1")
    bench.make({"report": "r"}, ["loaded"])
    assert decide(bench, job(["report"], ["loaded"]))
    bench.recorder().start(job(["loaded"], code="bad"))
    assert not decide(bench, job(["loaded"], code="1"), is_pending=True)
    bench.make({"loaded": ""}, code="2")
    assert not decide(bench, job(["report"], ["loaded"]))
    bench.make({"done": "done"}, code="1")
    bench.make({"done": "done"}, code="2")
    assert not decide(bench, job(["done"], code="1"))


@pytest.mark.parametrize("sidecar", ["out/genome.bwt", "out/SJ.tab"])
def test_undeclared_files_that_a_job_wrote_speak_against_a_skip(bench, sidecar):
    def make(text, code):
        def write(path):
            path.write_text(text)
            bench.write(sidecar, code)

        bench.make({"out/genome.amb": write}, code=code)

    make("one", "1")
    bench.make({"aligned": "a"}, ["out/genome.amb"])
    assert decide(bench, job(["aligned"], ["out/genome.amb"]))
    time.sleep(0.002)
    make("one", "2")
    assert bool(decide(bench, job(["aligned"], ["out/genome.amb"]))) == ("SJ" in sidecar)
    make("two", "3")
    assert not decide(bench, job(["out/genome.amb"], code="2"))
    os.unlink(sidecar)
    assert decide(bench, job(["out/genome.amb"], code="2"))


def test_a_temporary_input_that_was_only_made_again_outdates_nothing(bench):
    def remake(raw, text):
        bench.write("raw", raw)
        bench.make({"tmp": text}, ["raw"], temporary=("tmp",))

    remake("r", "made on Monday")
    bench.make({"a": "a"}, ["tmp"])
    for raw, expected in (("r", None), ("other", "tmp")):
        remake(raw, f"made on Tuesday from {raw}")
        os.unlink("tmp")
        assert changed_input(Tracer(bench.path), "a", {"tmp"}) == expected


def result(settings, read, size):
    """Few results, so that other settings often give the same bytes."""
    seen = repr((settings.code, settings.params, [read(i.path) for i in settings.inputs]))
    digests = {o: hashlib.sha256((o + seen).encode()).digest() for o in settings.outputs}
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
        for settings in (job(**rule) for rule in rules):
            rebuilt |= result(settings, rebuilt.get, size)
            if (reuse := decide(bench, settings)) is None:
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
        for folder in (store.FOLDER, versions.FOLDER)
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
    bench.make({"a": "a"}, code="good")
    good = job(["a"], code="good")
    assert not decide(bench, good, is_pending=True)
    bench.recorder().start(job(["a"], code="bad"))
    assert decide(bench, good, is_pending=True)
    assert not decide(bench, good, is_pending=True, may_go_back=False)
    bench.recorder().start(good)
    assert not decide(bench, good, is_pending=True)
