"""Random workflows and edits, run with skipping, against plain Snakemake's build from nothing.

python -m lineage.rebuilds FIRST_SEED LAST_SEED STEPS
"""

import copy
import io
import os
import random
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path

from lineage.forked import CLUSTER, Forked

from snakemake_filecontract.cli.main import main

SAMPLES = ("a", "b")
RAWS = ("raw/a", "raw/b", "raw/reference")
# It has few results, so that other settings and inputs often give the same bytes.
MIX = """
    settings=$1 inputs=$2 log=$3; shift 3
    all=$( (echo "$settings"; for i in $inputs; do find -L $i -type f ! -name '.*' | sort |
        xargs cat; done) | cksum | cut -d' ' -f1)
    echo $all > $log; echo $log >> ran
    for output; do
        all=$((all / 7))
        case $output in *.d) mkdir -p $output; output=$output/member;; esac
        yes $((all % 3)) | head -c SIZE > $output
    done
    case $settings in *broken*) exit 1;; esac
"""
SCRIPT = """
    import subprocess
    from helper_{name} import HELPED
    # {comment}
    settings = f"{code} {{snakemake.params.p}} {{snakemake.config['{name}']}} {{HELPED}}"
    files = [" ".join(snakemake.input), snakemake.log[0], *snakemake.output]
    subprocess.run(["sh", "mix", settings, *files], check=True)
"""


@dataclass
class Rule:
    name: str
    kind: str
    per_sample: bool
    inputs: list[str]
    outputs: list[str]
    temporary: list[str]
    group: str | None
    is_checkpoint: bool
    settings: dict[str, int] = field(default_factory=dict)

    @property
    def log(self):
        return f"logs/{self.name}{'-{s}' * self.per_sample}"

    def setting(self, name):
        return self.settings.get(name, 0)

    def text(self, checkpoints):
        def declared(path):
            text = f"directory({path!r})" if path.endswith(".d") else repr(path)
            return f"temp({text})" if path in self.temporary else text

        def read(path):
            if path in checkpoints:
                return f"lambda w: checkpoints.{checkpoints[path]}.get().output[0]"
            return repr(path) if self.per_sample else f"expand({path!r}, s={SAMPLES})"

        inputs = self.inputs[:: -1 if self.setting("order") else 1]
        settings = f"{self.setting('code')} {{params.p}} {{config[{self.name}]}}"
        command = f"sh mix '{settings}' '{{input}}' {{log}} {{output}} # {self.setting('comment')}"
        action = {
            "shell": f'shell: "{command}"',
            "run": f'run:\n        shell("{command}")',
            "script": f'script: "{self.name}.py"',
        }[self.kind]
        param = "broken" if self.setting("broken") else self.setting("param")
        lines = [
            f"{'checkpoint' if self.is_checkpoint else 'rule'} {self.name}:",
            f"input: {', '.join(map(read, inputs))}",
            f"output: {', '.join(map(declared, self.outputs))}",
            f"log: {self.log!r}",
            f"params: p='{param}'",
            *([f"group: {self.group!r}"] if self.group else []),
            action,
        ]
        return "\n    ".join(lines)


def random_rules(chance, kinds, on_cluster):
    rules, files = [], ["raw/{s}", "raw/reference"]
    for number in range(chance.randint(4, 6)):
        name, per_sample = f"r{number}", chance.random() < 0.4
        stem = f"out/{name}/{'{s}' if per_sample else 'all'}"
        outputs = [
            f"{stem}-{n}{chance.choice(['', '', '.d'])}" for n in range(chance.randint(1, 2))
        ]
        inputs = list({chance.choice(files[-2:]): 0, chance.choice(files): 0})
        is_checkpoint = not per_sample and not on_cluster and chance.random() < 0.25
        temporary = [o for o in outputs if not is_checkpoint and chance.random() < 0.25]
        group = "g" if on_cluster and number in (1, 2) else None
        kind = chance.choice(kinds)
        rule = Rule(name, kind, per_sample, inputs, outputs, temporary, group, is_checkpoint)
        rules.append(rule)
        files += [rule.log] * (chance.random() < 0.15) + outputs
    rules[-1].temporary = []
    return rules


def expanded(paths):
    return sorted({path.format(s=sample) for path in paths for sample in SAMPLES})


class Trial:
    def __init__(self, folder, seed, kinds=(*["shell"] * 6, "script", "run")):
        self.chance = chance = random.Random(seed)
        self.project, self.plain = Forked(folder / "project"), Forked(folder / "plain")
        self.size = chance.choice([2, 70_000])
        on_cluster = seed % 10 == 9
        self.flags = ["--keep-going", *(CLUSTER if on_cluster else ())]
        self.flags += ["--storage-filecontract-defer-hashing"] * (chance.random() < 0.25)
        # Snakemake's own comparison of small files would keep most jobs from being scheduled.
        self.common = ["--max-checksum-file-size", "0", "--force-use-threads"]
        self.rules = random_rules(chance, kinds, on_cluster)
        self.written, self.built = {}, {}
        self.raws = dict.fromkeys(RAWS, "p")
        self.earlier, self.has_lost_records, self.counts = [], False, Counter()
        self.project.contract(f'outputs: [{{path: "out/{{any}}", keep: {chance.randint(1, 3)}}}]')
        self.results = expanded(o for r in self.rules for o in r.outputs if o not in r.temporary)

    def write(self, project, raw_time=None):
        checkpoints = {r.outputs[0]: r.name for r in self.rules if r.is_checkpoint}
        config = {rule.name: rule.setting("config") for rule in self.rules}
        head = f"config.update({config})\nrule all:\n    input: {self.results}\n"
        files = {"Snakefile": head + "\n".join(rule.text(checkpoints) for rule in self.rules)}
        files["mix"] = MIX.replace("SIZE", str(self.size))
        for rule in (rule for rule in self.rules if rule.kind == "script"):
            settings = {name: rule.setting(name) for name in ("code", "comment")}
            files[f"{rule.name}.py"] = SCRIPT.format(name=rule.name, **settings)
            files[f"helper_{rule.name}.py"] = f"HELPED = {'1' * (1 + rule.setting('helper'))}"
        files |= {name: text * self.size for name, text in self.raws.items()}
        for name, text in files.items():
            if not (project / name).exists() or self.written.get(name) != text:
                project.write(name, text)
                if raw_time and name in RAWS:
                    os.utime(project / name, (raw_time, raw_time))
        return files

    def edit(self):
        """Gives the arguments of the next run."""
        chance, before = self.chance, copy.deepcopy((self.rules, self.raws))
        rule, raw_time, touches_all = chance.choice(self.rules), None, False
        kinds = ["param", "code", "comment", "order", "config", "helper", "broken", "raw", "rsync"]
        kinds += ["touch", "delete", "overwrite", "force", "damage", "restore", *["return"] * 4]
        kinds += ["param", "param", "code", "raw", "restore"]
        self.last_edit = kind = chance.choice(kinds)
        for other in self.rules:
            other.settings["broken"] = 0
        result = self.project / chance.choice(self.results)
        if kind in ("raw", "rsync"):
            self.raws[chance.choice(RAWS)] = chance.choice("pqr")
            raw_time = 1000 if kind == "rsync" and not self.has_lost_records else None
        elif kind == "return" and self.earlier:
            self.rules, self.raws = copy.deepcopy(chance.choice(self.earlier[-2:]))
        elif kind == "delete" and result.exists():
            shutil.rmtree(result) if result.is_dir() else result.unlink()
        elif kind == "overwrite" and result.is_file():
            result.write_text("x" * self.size)
        elif kind == "damage":
            self.damage_records()
        elif kind == "restore" and result.exists():
            with (
                chdir(self.project.path),
                redirect_stderr(text := io.StringIO()),
                redirect_stdout(text),
            ):
                self.counts["restored"] += not main(["restore", str(result)])
        else:
            rule.settings[kind] = 1 - rule.setting(kind)
        # Snakemake sees none of these. With every job scheduled, the records alone decide.
        unseen = [
            [r.setting(s) for r in rules for s in ("order", "config", "helper")]
            for rules in (before[0], self.rules)
        ]
        touches_all = kind in ("touch", "overwrite", "damage", "restore") or unseen[0] != unseen[1]
        self.written = self.write(self.project, raw_time)
        for name in RAWS if touches_all else ():
            os.utime(self.project / name)
        self.earlier.append(before)
        return rule if kind == "force" and set(rule.outputs) - set(rule.temporary) else None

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
        return {n: (p / "member" if p.is_dir() else p).read_text()[:4] for n, p in files.items()}

    def built_from_nothing(self):
        if (sources := repr(self.written)) not in self.built:
            shutil.rmtree(self.plain.path)
            self.write(self.plain)
            self.plain.run(*self.common, guarded=False)
            self.built[sources] = self.contents(self.plain)
        return self.built[sources]

    def step(self):
        forced = self.edit()
        is_broken = any(rule.setting("broken") for rule in self.rules)
        arguments = [*self.common, *self.flags, *(["-R", forced.name] if forced else [])]
        printed = self.project.run(*arguments, code=None if is_broken else 0)
        ran = self.project.ran()
        self.counts.update(
            runs=1,
            ran=len(ran),
            skipped=printed.count("skipped the job"),
            brought_back=printed.count("brought back"),
        )
        story = f"after {self.last_edit} in {self.project.path}:\n{printed}"
        assert "cannot be skipped" not in printed and len(ran) == len(set(ran)), story
        if is_broken:
            return
        assert not forced or set(expanded([forced.log])) <= set(ran), story
        assert self.contents(self.project) == self.built_from_nothing(), story
        assert not self.project.scratches(), story
        dry_run = self.project.run("-n", *self.common, guarded=False)
        assert "Nothing to be done" in dry_run, story + dry_run

    def run(self, steps):
        self.written = self.write(self.project)
        self.project.run(*self.common, *self.flags)
        self.project.ran()
        for _ in range(steps):
            self.step()
        return self.counts


if __name__ == "__main__":
    first, last, steps = map(int, sys.argv[1:])
    total = Counter()
    for seed in range(first, last + 1):
        folder = Path(tempfile.mkdtemp(prefix=f"rebuilds-{seed}-"))
        total += Trial(folder, seed).run(steps)
        shutil.rmtree(folder)
        print(f"up to seed {seed}: {dict(total)}", flush=True)
