import hashlib
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from crashes.disk import Disk, Killed
from lineage.bench import LARGE, NOTHING_HIDDEN, job

import snakemake_filecontract as fc
from snakemake_filecontract.findings import Refusal
from snakemake_filecontract.lineage import digests, kept, store
from snakemake_filecontract.lineage.describing import Environment
from snakemake_filecontract.lineage.job import Input, Role
from snakemake_filecontract.lineage.record import Record
from snakemake_filecontract.lineage.versions import record_edit


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.fixture
def hashed(monkeypatch):
    """The base name of each file that lineage reads."""
    names, original = [], digests.hash_file
    spy = lambda path: names.append(os.path.basename(path)) or original(path)  # noqa: E731
    monkeypatch.setattr(digests, "hash_file", spy)
    return names


def test_a_record_holds_the_digests_of_inputs_and_outputs(bench):
    bench.write("raw", "r")
    bench.make({"./out/a": "a", "out/d": {"x/y": "y"}}, [str(bench.path / "raw")], params={"n": 1})
    record = bench.record("out/d")
    assert record == bench.record("out/a")
    assert record == Record.from_json(json.loads(json.dumps(record.to_json())))
    assert [(i.path, i.content.sha256) for i in record.inputs] == [("raw", sha("r"))]
    assert record.outputs[0].content.sha256 == sha("a")
    assert record.outputs[1].members == {"x/y": sha("y")}


def test_a_large_file_is_hashed_once(bench, hashed):
    bench.write("raw", "r" * LARGE)
    run = bench.process()
    recorder = run.recorder
    with ThreadPoolExecutor(4) as pool:
        started, *_ = pool.map(recorder.start, [job(["a", "d"], ["raw"])] * 4)
    bench.put({"a": "a" * LARGE, "d": {"m": "m" * LARGE}}, None)
    checked = {"a": sha("a" * LARGE), "d/m": sha("m" * LARGE)}
    record = recorder.finish(started, NOTHING_HIDDEN, checked, bench.paths("ad"))
    run.versions.commit(record, {}, is_fresh=True)
    os.symlink("raw", bench.path / "link")
    bench.make({"b": "b"}, ["raw", "a", "d", "d/m", "link"])
    assert hashed == ["raw", "b"]
    assert all(read.content.sha256 for read in bench.record("b").inputs)


def test_hashing_can_be_put_off_until_a_digest_is_needed(bench, hashed):
    bench.defer = True
    bench.write("raw", "r" * LARGE)
    bench.make({"a": "a" * LARGE}, ["raw"])
    assert hashed == []
    (raw,) = bench.record("a").inputs
    assert digests.Digests(bench.store).resolve("raw", raw.content) == sha("r" * LARGE)
    bench.write("raw", "other")
    assert digests.Digests(bench.store).resolve("raw", raw.content) == sha("r" * LARGE)


@pytest.mark.parametrize("size", [1, LARGE])
@pytest.mark.parametrize("path", ["raw", "folder/raw"])
def test_only_other_bytes_are_a_change_while_a_job_runs(bench, size, path):
    bench.write(path, "a" * size)
    top = path.partition("/")[0]
    recorder = bench.process().recorder
    started = recorder.start(job(["out"], [top]))
    os.utime(bench.path / path, (5, 5))
    bench.write("folder/index", "written by the job")
    assert recorder.changed_inputs(started) == []
    bench.write(path, "b" * size)
    assert recorder.changed_inputs(started) == [top]
    assert recorder.finish(started, NOTHING_HIDDEN, {}, {}).inputs[0].content.sha256 is None
    os.unlink(bench.path / path)
    assert recorder.changed_inputs(started) == []


def test_inputs_that_a_job_writes_to_or_cannot_be_read_are_no_change(bench):
    bench.write("data/x", "x")
    bench.write("db", "1")
    os.mkfifo(bench.path / "fifo")
    recorder = bench.process().recorder
    inputs = ["data", "fifo", "missing", Input("db", Role.OWN)]
    started = recorder.start(job(["db"], inputs, logs=("data/x",)))
    bench.write("data/x", "log")
    bench.write("db", "2")
    assert recorder.changed_inputs(started) == []


def test_secrets_are_not_stored_but_still_compared(bench):
    def recorded(token):
        params = {"token": token, "extra": f"-x {token}", "n": 1}
        command = f"get -x {token} https://me:hunter2@host/f --password=opensesame > a"
        bench.make({"a": "a"}, params=params, command=command)
        return bench.record("a").job

    first, second = recorded("s3cr3t"), recorded("0ther1")
    assert first.params == {"token": "[redacted]", "extra": "[redacted]", "n": 1}
    assert first.command == second.command and first.command.startswith("get -x [redacted] ")
    assert first.digests != second.digests
    stored = b"".join(p.read_bytes() for p in bench.path.rglob("*") if p.is_file())
    assert not [word for word in (b"s3cr3t", b"hunter2", b"opensesame") if word in stored]
    assert first.digests["param/token"] not in json.dumps(bench.record("a").public())


def test_an_environment_is_known_by_its_installed_packages(bench):
    environment = Environment("dependencies: [bwa]", str(bench.path / "env"))
    bench.write("env/conda-meta/bwa-mem-0.7-h1_0.json")
    bench.make({"a": "a"}, environment=environment)
    assert fc.why("a").packages == ["bwa-mem=0.7=h1_0"]
    os.utime(bench.write("env/conda-meta/zlib-1.3-h2_0.json").parent, (5, 5))
    assert not bench.reuse(job(["a"], environment=environment))


def test_the_last_other_bytes_are_kept_even_if_no_job_made_them(bench):
    bench.write("a", "before the plugin")
    assert bench.make({"a": "one"}).changed == ["a"]
    assert bench.kept() == ["before the plugin"]
    bench.make({"a": "two"})
    same = bench.make({"a": "two"})
    assert (same.rebuilt, same.changed, bench.kept()) == (["a"], [], ["one"])
    bench.write("a", "own")
    bench.make({"a": "two"})
    assert bench.kept() == ["own"]
    assert kept.free(bench.path) == 3 and bench.kept() == []


def test_history_keeps_to_its_count_and_its_budget(bench):
    bench.project.contract(
        "history: {max_bytes: 30}\noutputs: [{path: a, keep: 2}, {path: b, keep: 0}]"
    )
    for number in range(50):
        bench.make({"a": f"a{number}", "b": f"b{number}"})
    assert bench.kept() == ["a47", "a48"]
    assert len(bench.store.read("a").versions) < 45 and bench.record("b")
    for text in ("c" * 31, "d" * 28):
        bench.make({"c": text})
    assert bench.kept() == ["a47", "a48"]
    bench.make({"c": "e"})
    assert bench.kept() == ["d" * 28]


def test_history_gives_way_on_a_disk_that_is_filling_up(bench, monkeypatch):
    for text in ("first", "second"):
        bench.make({"a": text})
    monkeypatch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_bavail=2, f_frsize=1))
    for text in ("first", "second"):
        bench.make({"b": text})
    assert bench.kept() == []


def test_a_commit_can_be_killed_anywhere_and_completed_by_another_process(bench, tmp_path):
    bench.make({"a": "old a", "d": {"m": "old m"}})
    recorder = bench.process().recorder
    started = recorder.start(job(["a", "d"]))
    (bench.path / "scratch").mkdir()
    previous = bench.put({"a": "new a", "d": {"m": "new m"}}, bench.path / "scratch")
    checked = {"a": sha("new a"), "d/m": sha("new m")}
    record = recorder.finish(started, NOTHING_HIDDEN, checked, bench.paths("ad"))
    pristine = shutil.copytree(bench.path, tmp_path / "pristine")
    for at in range(100):
        shutil.copytree(pristine, bench.path, dirs_exist_ok=True)
        with Disk(tmp_path).attached((at, None)) as disk:
            try:
                bench.process().versions.commit(record, previous)
            except Killed:
                assert disk.struck
        bench.process().versions.commit(record, previous)
        assert [len(bench.store.read(name).versions) for name in "ad"] == [2, 2]
        assert bench.record("d").id == record.id and bench.kept() == ["old a", "old m"]
        if not disk.struck:
            break
        shutil.rmtree(bench.path / ".snakemake")
    assert 5 < at < 99


@pytest.mark.parametrize("damage", ["cut", "letter", "folder", "fifo", "newer"])
def test_a_damaged_log_counts_as_none_and_stops_nothing(bench, damage):
    bench.make({"a": "a" * LARGE})
    (log,) = (p for p in (bench.path / store.FOLDER).rglob("*") if p.is_file())
    text = log.read_text()
    log.unlink()
    {
        "cut": lambda: log.write_text(text[:-9]),
        "letter": lambda: log.write_text(text.replace('"made"', '"mode"')),
        "folder": log.mkdir,
        "fifo": lambda: os.mkfifo(log),
        "newer": lambda: log.write_text(text.replace('version":2', 'version":9')),
    }[damage]()
    if damage == "newer":
        with pytest.raises(Refusal, match="lineage format version 9"):
            bench.store.read("a")
    else:
        assert bench.store.read("a").latest is None
    bench.make({"b": "b"}, ["a"])
    assert bench.record("b").inputs[0].content.sha256 == sha("a" * LARGE)
    assert bool(bench.make({"a": "again"}).error) == (damage in ("folder", "newer"))


def test_an_edit_by_hand_can_be_recorded(bench):
    bench.make({"a": "made"})
    assert not record_edit(bench.path, "a")
    bench.write("a", "edited")
    assert record_edit(bench.path, bench.path / "a")
    latest = bench.store.read("a").latest
    assert (latest.event, latest.content.sha256) == ("edited", sha("edited"))


@pytest.mark.parametrize("defer", [False, True])
def test_snakemakes_own_touch_is_no_reason_to_hash_again(bench, hashed, defer):
    bench.defer = defer
    bench.make({"a": "a" * LARGE})
    for seconds in (1, 2):
        with digests.Digests(bench.store).touching(["a"]):
            os.utime("a", (seconds, seconds))
    bench.make({"b": "b"}, ["a"])
    assert fc.why("b").current and fc.history("a").versions[0].sha256 == sha("a" * LARGE)
    assert hashed.count("a") == 1


def test_a_stream_that_is_hashed_in_the_background_has_its_sha256():
    chunks, background = (
        [os.urandom(size) for size in (0, 5 << 20, 1, 3 << 20, 2 << 20, 7)],
        digests.BackgroundHash(),
    )
    for chunk in chunks:
        background.update(chunk)
    assert background.hexdigest() == hashlib.sha256(b"".join(chunks)).hexdigest()
