"""Random workflows, whose jobs depend on much that their rules do not declare."""

from dataclasses import dataclass, field

SAMPLES = ("a", "b")
RAWS = ("raw/a", "raw/b", "raw/reference")
HABITS = ("hidden", "helper", "listed", "optional")
# It has few results, so that other settings and inputs often give the same bytes.
MIX = """
    settings=$1 inputs=$2 log=$3; shift 3
    for input in $inputs; do
        [ -d $input ] && input=$input/member
        read -r -n 1 first < $input; settings="$settings $first"
    done
    all=$(cksum <<< "$settings"); all=${all% *}
    echo $((all % 5)) > $log; echo $log >> ran
    for output; do
        all=$((all / 7))
        case $output in *.d) mkdir -p $output; output=$output/member;; esac
        printf "%-SIZEs" $((all % 3)) > $output
        [ -e ../kill ] && sh ../kill
    done
    case $settings in *broken*) exit 1;; esac
"""
SCRIPT = """
    import subprocess
    from helper_{name} import HELPED
    # {comment}
    settings = f"{code} {{snakemake.params.p}} {{snakemake.config['{name}']}} {{HELPED}}"
    command = f'bash mix "{{settings}} {hidden}" "{{snakemake.input}}" {{snakemake.log}}'
    subprocess.run(["bash", "-c", f"{{command}} {{snakemake.output}}"], check=True)
"""
HEAD = """
configfile: "config.yaml"
if workflow.is_main_process:
    open("../pid", "w").write(str(os.getpid()))
rule all:
    input: {results}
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
    habits: list[str]
    undeclared_input: str | None
    """Another rule's output, which is certain to be there first."""
    settings: dict[str, int] = field(default_factory=dict)

    @property
    def log(self):
        return f"logs/{self.name}{'-{s}' * self.per_sample}"

    def setting(self, name):
        return self.settings.get(name, 0)

    def _hidden(self):
        reads = {
            "hidden": f"$(< policy/{self.name})",
            "helper": f"$(. lib/{self.name}.sh; helped)",
            "listed": f"$(cat data/{self.name}/*.txt)",
            "optional": f"$(test -e {self.name}.ini && echo set)",
        }
        other = [f"$(head -c 1 {self.undeclared_input})"] if self.undeclared_input else []
        return " ".join([reads[habit] for habit in self.habits] + other)

    def files(self):
        name, comment = self.name, self.setting("comment")
        files = {
            f"policy/{name}": str(self.setting("hidden")),
            f"lib/{name}.sh": f"# {comment}\nhelped() {{ echo {self.setting('helper')}; }}\n",
            f"data/{name}/first.txt": "1",
            f"data/{name}/second.txt": "2" if self.setting("listed") else None,
            f"{name}.ini": "" if self.setting("optional") else None,
        }
        if self.kind == "script":
            facts = {"code": self.setting("code"), "comment": comment, "hidden": self._hidden()}
            files[f"{name}.py"] = SCRIPT.format(name=name, **facts)
            # Of another length, since Python trusts bytecode of the same size and second.
            files[f"helper_{name}.py"] = f"HELPED = {'1' * (1 + self.setting('helper'))}"
        return files

    def text(self, checkpoints):
        def declared(path):
            text = f"directory({path!r})" if path.endswith(".d") else repr(path)
            return f"temp({text})" if path in self.temporary else text

        def read(path):
            if path in checkpoints:
                return f"lambda w: checkpoints.{checkpoints[path]}.get().output[0]"
            return repr(path) if self.per_sample else f"expand({path!r}, s={SAMPLES})"

        inputs = self.inputs[:: -1 if self.setting("order") else 1]
        settings = f"{self.setting('code')} {{params.p}} {{config[{self.name}]}} {self._hidden()}"
        command = f"""bash mix "{settings}" "{{input}}" {{log}} {{output}}"""
        comment = f"# {self.setting('comment')}"
        action = {
            "shell": f"shell: '{command} {comment}'",
            "run": f"run:\n        shell(helped_{self.name}('{command}'))  {comment}",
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
        helped = f"""command.replace('mix "', 'mix "{self.setting("helper")} ')"""
        function = f"def helped_{self.name}(command):\n    return {helped}\n"
        return function * (self.kind == "run") + "\n    ".join(lines)


def random_rules(chance, kinds, on_cluster):
    rules, files, lasting_before = [], ["raw/{s}", "raw/reference"], {}
    for number in range(chance.randint(3, 5)):
        name, per_sample = f"r{number}", chance.random() < 0.3
        stem = f"out/{name}/{'{s}' if per_sample else 'all'}"
        outputs = [
            f"{stem}-{n}{chance.choice(['', '', '.d'])}" for n in range(chance.randint(1, 2))
        ]
        inputs = list({chance.choice(files[-2:]): 0, chance.choice(files): 0})
        is_checkpoint = not per_sample and not on_cluster and chance.random() < 0.25
        temporary = [o for o in outputs if not is_checkpoint and chance.random() < 0.25]
        group = "g" if on_cluster and number in (1, 2) else None
        habits = [habit for habit in HABITS if chance.random() < 0.5]
        before = sorted({path for read in inputs for path in lasting_before.get(read, ())})
        others = [path for path in before if path not in inputs]
        undeclared = chance.choice(others) if others and chance.random() < 0.5 else None
        facts = per_sample, inputs, outputs, temporary, group, is_checkpoint, habits, undeclared
        rules.append(rule := Rule(name, chance.choice(kinds), *facts))
        before += [o for o in outputs if o not in temporary and o[-1] != "d" and not per_sample]
        lasting_before |= dict.fromkeys(outputs, before)
        files += [rule.log] * (chance.random() < 0.15) + outputs
    rules[-1].temporary = []
    return rules


def expanded(paths):
    return sorted({path.format(s=sample) for path in paths for sample in SAMPLES})


def results_of(rules):
    return expanded(o for rule in rules for o in rule.outputs if o not in rule.temporary)


def sources(rules, raws, size):
    """The text of each file. None for one that is absent."""
    checkpoints = {rule.outputs[0]: rule.name for rule in rules if rule.is_checkpoint}
    config = {rule.name: rule.setting("config") for rule in rules}
    config["unread"] = sum(rule.setting("unread") for rule in rules)
    texts = (rule.text(checkpoints) for rule in rules)
    return {
        "Snakefile": HEAD.format(results=results_of(rules)) + "\n".join(texts),
        "config.yaml": str(config),
        "mix": MIX.replace("SIZE", str(size)),
        **{name: text for rule in rules for name, text in rule.files().items()},
        **{name: text * size for name, text in raws.items()},
    }
