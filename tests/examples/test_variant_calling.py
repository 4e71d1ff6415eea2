import random
import shutil

from harness import ROOT, SHARED_FILES, Project

BRCA2 = SHARED_FILES / "public/fasta/nanosim__brca2.genome.fa"


def example(path):
    project = Project(shutil.copytree(ROOT / "examples/variant-calling", path))
    generated = ">generated\n" + "".join(random.Random(1).choices("ACGT", k=50_000)) + "\n"
    project.write("genome.fa", BRCA2.read_bytes() if BRCA2.exists() else generated)
    return project


def results(project):
    alignments = [(project / f"results/sorted/{sample}.bam").read_bytes() for sample in "AB"]
    vcf = project.call(["bcftools", "view", "--no-version", "results/calls.vcf.gz"]).stdout
    return alignments, [line.partition("; Date=")[0] for line in vcf.splitlines()]


def test_same_results_as_plain_and_a_kill_leaves_them_whole(tmp_path):
    plain, guarded = example(tmp_path / "plain"), example(tmp_path / "guarded")
    plain.run(guarded=False)
    assert "warning" not in guarded.run()
    expected = results(plain)
    assert sum(not line.startswith("#") for line in expected[1]) > 20
    assert results(guarded) == expected
    assert guarded.tree().keys() == plain.tree().keys()
    staged = {
        rule for rule, placement in guarded.jobs("placement").items() if placement == "staged"
    }
    assert staged == {"copy_reference", "simulate_reads", "map_reads", "sort", "call"}

    # The tool does its real work, then hangs on the first part of what it wrote.
    path = guarded.env["PATH"]
    for tool, rule in (("samtools", "sort"), ("bcftools", "call")):
        shim = f'#!/bin/bash\n(exec -a {tool} {shutil.which(tool)} "$@") || exit\n'
        shim += f"if [ $1 = {rule} ]; then truncate -s 999 /dev/stdout; touch started; sleep 99; fi"
        guarded.write(f"{tool}/{tool}", shim).chmod(0o755)
        guarded.env["PATH"] = f"{guarded / tool}:{path}"
        guarded.kill_during("--forceall")
        guarded.env["PATH"] = path
        assert results(guarded) == expected
    guarded.run()
    assert results(guarded) == expected
    assert not guarded.scratches()
