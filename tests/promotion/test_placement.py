"""What a rule's text alone decides. `@` stands for the output o/a.txt."""

import pytest

from snakemake_filecontract.contract.entries import Contract
from snakemake_filecontract.lineage.job import Code, Input, Job, Output, placeholder
from snakemake_filecontract.promotion.layout import Layout
from snakemake_filecontract.promotion.placeholders import with_placeholders
from snakemake_filecontract.promotion.placement import Placer
from snakemake_filecontract.promotion.run import Options, Run

MAIN = "def main(source, out: str = None):\n    "


def decide(workdir, kind, code, mode="auto", is_indifferent=False, logs=()):
    files = (Output("o/a.txt"),), (Input("data/in.txt"),), tuple(logs)
    job = Job("r", *files, code=Code(kind, code, code))
    run = Run(workdir, Options(mode), Contract())
    if is_indifferent:
        run.evidence.saw_indifference(job)
    return Placer(run, job, Layout(workdir, ["o/a.txt"])).decision


def shell(code, tmp_path, **facts):
    return decide(tmp_path, "shell", code.replace("@", placeholder(0)), **facts)


@pytest.mark.parametrize(
    "code",
    [
        "sort data/in.txt > @",
        "sort -o @ data/in.txt",
        "cp data/in.txt @",
        "dd if=data/in.txt of=@",
        "echo a > @; echo o >> @",
        "(echo head; cat data/in.txt) | gzip > @ 2> logs/a.log",
        "mkdir -p $(dirname @) && seq 5 > @",
        "mkdir -p o && seq 5 > @",
        "seq 5 > @.tmp && mv @.tmp @",
        "seq 5 > @; wc -l < @ > @.idx",
        "awk '{print $1 * 2}' data/in.txt | tee @ > /dev/null",
        "out=@; seq 5 > $out",
        "bwa mem ref.fa r.fq | samtools view -b - > @",
        "seq 5 > @  # then cd elsewhere",
        "head -c 100 /dev/zero > @; sleep 1; exit 1",
    ],
)
def test_a_command_that_only_writes_is_staged_from_its_first_job(code, tmp_path):
    decision = shell(code, tmp_path)
    assert decision.placement == "staged", decision.reason


@pytest.mark.parametrize(
    "code",
    [
        "python tool.py --input data/in.txt --output @",
        "samtools sort -o @ in.bam",
        "basename $(dirname @) > @",
        "f=@; echo ${f%/*} > $f",
        "f=@; seq 5 > $f; cp $f ${f%.txt}.bak",
        "ln -s ../data/in.txt @",
        "cp -as $PWD/data/in.txt @",
        "ln -s ../data/in.txt @ 2> /dev/null",
        "tool -o @ < data/in.txt 2>&1 | tee -a @.log > /dev/null",
        "tool -o @; date > stamp",
        "seq 5 > @; echo run >> @.old",
        "seq 5 > @; rm -f @.old",
    ],
)
def test_any_other_use_of_the_path_has_to_be_observed_first(code, tmp_path):
    decision = shell(code, tmp_path)
    assert (decision.placement, decision.has_program) == ("in_place", True)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("tool data/in.txt", "never names"),
        ("tool data/in.txt; touch @", "only touches"),
        ("seq 5 > @; wc -l < o/a.txt > n", "literal path"),
        ("tool --prefix o/a; test -s @; cat x >> @", "literal path"),
        ("seq 5 > @; cat o/*.txt > all", "literal path"),
        ("cd work; seq 5 > ../@", "working folder"),
        ("find . -type f > @", "lists a folder"),
        ("rg word > @", "lists a folder"),
        ("grep -rn word > @", "lists a folder"),
        ("seq 5 > @; ln -sfr @ links/latest", "link to an output"),
        ('seq 5 > @ && ln -s "$(realpath @)" 1.link', "link to an output"),
        ("seq 5 > @; md5sum @ >> logs/sums", "does not declare"),
        ("tool -o @ 2>&1 | tee logs/tool.txt", "does not declare"),
    ],
)
def test_a_sign_outweighs_the_evidence_of_an_unobserved_job(code, reason, tmp_path):
    decision = shell(code, tmp_path, is_indifferent=True)
    assert decision.placement == "in_place"
    assert reason in decision.reason


@pytest.mark.parametrize(
    ("code", "placement"),
    [
        ("open(snakemake.output[0], 'w').write('a')", "staged"),
        ("from pathlib import Path\nPath(snakemake.output.table).write_text('a')", "staged"),
        ("frame.to_csv(snakemake.output['table'], sep='\\t')", "staged"),
        ("write.csv(x, snakemake@output[['table']])", "staged"),
        (
            "p = Path(snakemake.output[0])\np.parent.mkdir(exist_ok=True)\np.write_text('')",
            "staged",
        ),
        ("saveRDS(x, file=snakemake@output[['table']])", "staged"),
        ("out: str = snakemake.output[0]\np = Path(out)\np.write_text('a')", "staged"),
        ("for i, o in zip(snakemake.input, snakemake.output):\n  shutil.copy(i, o)", "staged"),
        (f"{MAIN}open(out, 'w')\nmain(f(1, 2), snakemake.output[0])", "staged"),
        (f"{MAIN}open(out, 'w')\nmain(out=Path(snakemake.output[0]), source=1)", "staged"),
        (f"{MAIN}open(out, 'w').write(out)\nmain(1, snakemake.output[0])", "in_place"),
        (f"{MAIN}tool(source)\nmain(snakemake.output[0], 'b')", "in_place"),
        (f"{MAIN}tool(out=out)\nmain(1, snakemake.output[0])", "in_place"),
        ("p = Path(snakemake.output[0])\np.write_text(p.parent.name)", "in_place"),
        ("os.symlink(snakemake.input[0], snakemake.output[0])", "in_place"),
        ("tool(prefix=snakemake.output[0].removesuffix('.txt'))", "in_place"),
        ("import lib\nlib.run(snakemake)", "in_place"),
        ("Path(snakemake.output[0]).touch()", "in_place"),
        ("open('o/a.txt', 'w').write(str(len(snakemake.output)))", "in_place"),
    ],
)
def test_scripts_are_read_in_the_same_way(code, placement, tmp_path):
    code = with_placeholders(code, 1, {"table": [0]})
    assert decide(tmp_path, "script", code).placement == placement


@pytest.mark.parametrize(
    "link", ["os.symlink(os.path.abspath(@), 'l')", "Path('l').symlink_to(@)", "file.symlink(@, l)"]
)
def test_a_script_that_links_to_its_output_is_never_staged(link, tmp_path):
    code = f"tool(@)\n{link}".replace("@", placeholder(0))
    assert "link to an output" in decide(tmp_path, "script", code, is_indifferent=True).reason


def test_a_program_may_print_to_a_declared_log(tmp_path):
    decision = shell("tool -o @ &> logs/a", tmp_path, is_indifferent=True, logs=["logs/a"])
    assert decision.placement == "staged"


def test_the_word_output_in_a_message_is_no_path(tmp_path):
    code = with_placeholders('open(output[0], "w").write("output done")', 1, {}, bare=True)
    assert decide(tmp_path, "script", code).placement == "staged"


def test_mode_staged_overrules_a_sign_unless_staging_cannot_work(tmp_path):
    assert shell("cd .; seq 5 > @", tmp_path, mode="staged").placement == "staged"
    assert shell("seq 5 > @", tmp_path, mode="staged", logs=["o/a.txt/log"]).placement == "in_place"
