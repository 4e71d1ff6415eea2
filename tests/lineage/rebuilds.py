"""Random edits of random workflows, against plain Snakemake's build from nothing.

python -m lineage.rebuilds FIRST_SEED LAST_SEED EDITS
"""

import copy
import io
import os
import random
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import warm_start
from lineage.forked import CLUSTER, Forked
from lineage.random_workflows import HABITS, RAWS, expanded, random_rules, results_of, sources

from snakemake_filecontract.cli.main import main

NEEDLESS = ("comment", "unread", "touch", "move")
"""No job may run for these."""
EDITS = (
    *("param", "code", "order", "config", *HABITS, "hidden", "helper", *NEEDLESS),
    *("raw", "raw", "rsync", "delete", "overwrite", "force", "damage", "restore", "undo"),
    *("broken", "return", "return", "return"),
)
KILLS = ("kill -9 $(cat ../pid)", "kill -9 $(pgrep -P $(cat ../pid) -f supervisor) $(cat ../pid)")


class Trial:
    def __init__(self, folder, seed):
        self.chance = chance = random.Random(seed)
        self.folder = folder
        self.project, self.plain = Forked(folder / "project"), Forked(folder / "plain")
        self.size = chance.choice([2, 70_000])
        # These start a Snakemake for each job, so few workflows have them.
        self.on_cluster, has_blocks = seed % 50 == 49, seed % 25 == 23
        self.flags = ["--keep-going", *(CLUSTER if self.on_cluster else ())]
        self.defers = chance.random() < 0.15
        self.flags += ["--storage-filecontract-defer-hashing"] * self.defers
        # Snakemake's own comparison of small files would keep most jobs from being scheduled.
        self.common = ["--max-checksum-file-size", "0"]
        kinds = [*["shell"] * 8, *["script"] * (seed % 3 == 0), *["run"] * 4 * has_blocks]
        self.rules = random_rules(chance, kinds, self.on_cluster)
        self.results, self.raws = results_of(self.rules), dict.fromkeys(RAWS, "p")
        self.written, self.built, self.earlier, self.story = {}, {}, [], []
        self.has_lost_records, self.is_settled, self.counts = False, True, Counter()
        self.has_changed_options = False
        self.project.contract(f'outputs: [{{path: "out/{{any}}", keep: {chance.randint(1, 3)}}}]')

    def write(self, project, raw_time=None):
        files = sources(self.rules, self.raws, self.size)
        for name, text in files.items():
            if text is None:
                (project / name).unlink(missing_ok=True)
            elif not (project / name).exists() or self.written.get(name) != text:
                project.write(name, text)
                if raw_time and name in RAWS:
                    os.utime(project / name, (raw_time, raw_time))
        return files

    def edit(self, kind, rule):
        chance, before = self.chance, copy.deepcopy((self.rules, self.raws))
        for other in self.rules:
            other.settings["broken"] = 0
        result = self.project / chance.choice(self.results)
        if kind in ("raw", "rsync"):
            self.raws[chance.choice(RAWS)] = chance.choice("pqr")
        elif kind == "return" and self.earlier:
            self.rules, self.raws = copy.deepcopy(chance.choice(self.earlier[-2:]))
        elif kind == "delete" and result.exists():
            shutil.rmtree(result) if result.is_dir() else result.unlink()
        elif kind == "overwrite" and result.is_file():
            result.write_text("x" * self.size)
        elif kind == "damage":
            self.damage_records()
        elif kind in ("restore", "undo") and result.exists():
            self.restore(str(result) if kind == "restore" else "--last-run")
        elif kind == "move":
            self.project.path = self.project.path.rename(f"{self.project.path}+")
        else:
            rule.settings[kind] = 1 - rule.setting(kind)
        self.written = self.write(self.project, 1000 if kind == "rsync" else None)
        # These start no job by design. With every job scheduled, the records alone decide.
        options = [[r.setting("optional") for r in rules] for rules in (before[0], self.rules)]
        self.has_changed_options |= options[0] != options[1]
        is_only_a_doubt = (
            options[0] != options[1]
            or (kind in ("restore", "undo") and self.has_changed_options)
            or (kind == "rsync" and self.defers)
        )
        if kind in ("touch", "overwrite") or is_only_a_doubt or self.has_lost_records:
            for name in RAWS:
                os.utime(self.project / name, (now := time.time(), now))  # The kernel's is coarse.
        self.earlier.append(before)

    def restore(self, what):
        with chdir(self.project.path), redirect_stderr(out := io.StringIO()), redirect_stdout(out):
            self.counts["restored"] += not main(["restore", what])
        self.story.append(out.getvalue())

    def damage_records(self):
        self.has_lost_records, chance = True, random.Random(self.chance.random())
        home = self.project / ".snakemake/filecontract"
        files = [path for path in sorted(home.glob("[lk]*/**/*")) if path.is_file()]
        for path in chance.sample(files, min(3, len(files))):
            content = path.read_bytes()
            cut = chance.randrange(len(content) + 1)
            path.unlink()
            path.write_bytes(content[:cut] + chance.choice([b"", b"9" + content[cut + 1 :]]))

    def contents(self, project):
        files = {name: project / name for name in self.results}
        return {n: (p / "member" if p.is_dir() else p).read_text() for n, p in files.items()}

    def built_from_nothing(self):
        if (key := repr(self.written)) not in self.built:
            shutil.rmtree(self.plain.path)
            self.write(self.plain)
            self.plain.run(*self.common, "--force-use-threads", guarded=False)
            self.built[key] = self.contents(self.plain)
        return self.built[key]

    def snakemake(self, *arguments, code=0):
        printed = self.project.run(*self.common, *self.flags, *arguments, code=code)
        ran = self.project.ran()
        self.story.append(printed)
        self.counts.update(
            ran=len(ran),
            skipped=printed.count("skipped the job"),
            brought_back=printed.count("brought back"),
            added=printed.count("that Snakemake would leave"),
        )
        assert "cannot be skipped" not in printed and ("Traceback" not in printed or code is None)
        assert len(ran) == len(set(ran)), "a job ran twice"
        return ran

    def step(self):
        chance = self.chance
        kind, rule, kill = chance.choice(EDITS), chance.choice(self.rules), chance.choice(KILLS)
        self.story.append(f"=== {kind}, {rule.name}")
        self.edit(kind, rule)
        is_forced = kind == "force" and set(rule.outputs) - set(rule.temporary)
        arguments = ["-R", rule.name] if is_forced else []
        if chance.random() < 0.1 and not self.on_cluster:
            (self.folder / "kill").write_text(kill)
            self.counts["killed"] += bool(self.snakemake(*arguments, code=None))
            (self.folder / "kill").unlink()
        is_broken = any(rule.setting("broken") for rule in self.rules)
        ran = self.snakemake(*arguments, code=None if is_broken else 0)
        was_settled, self.is_settled = self.is_settled, not is_broken
        self.counts.update(edits=1, failed=is_broken)
        if is_broken:
            return
        assert not is_forced or set(expanded([rule.log])) <= set(ran), "a forced job did not run"
        expected = self.built_from_nothing()
        stale = [n for n, text in self.contents(self.project).items() if text != expected[n]]
        assert not stale, stale
        assert not self.project.scratches()
        if kind in NEEDLESS and was_settled and not self.has_lost_records and not self.defers:
            self.counts.update(needless_edits=1, needless_jobs=len(ran))
            self.story.append(f"needless: {ran}")
        is_plain = chance.random() < 0.1
        again = self.project.run(*self.common, "-n", guarded=not is_plain)
        assert "Nothing to be done" in again, again

    def run(self, edits):
        self.written = self.write(self.project)
        try:
            self.snakemake()
            for _ in range(edits):
                self.step()
        finally:
            (self.folder / "story").write_text("\n".join(self.story))
        return self.counts


def _try(edits, seed):
    warm_start.IMPORTED_AHEAD.append("snakemake_filecontract.host.scheduling")
    folder = Path(tempfile.mkdtemp(prefix=f"rebuilds-{seed}-"))
    try:
        counts = Trial(folder, seed).run(edits)
    except Exception:
        print(f"{folder}/story tells how it came to this:\n{traceback.format_exc()[-400:]}")
        return Counter(wrong_workflows=1)
    if not counts["needless_jobs"]:
        shutil.rmtree(folder)
    return counts + Counter(workflows=1)


if __name__ == "__main__":
    first, last, edits = map(int, sys.argv[1:])
    total = Counter()
    with ProcessPoolExecutor() as pool:
        for counts in pool.map(partial(_try, edits), range(first, last + 1)):
            print(dict(total := total + counts), flush=True)
    sys.exit(total["wrong_workflows"] > 0)
