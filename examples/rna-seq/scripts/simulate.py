"""Write a small genome, its genes, and reads for each row of config/units.tsv into data/."""

import csv
import gzip
import random
from pathlib import Path

GENES, EXON, INTRON, SPACER = 12, 400, 150, 500
PAIRS, READ, FRAGMENT = 1500, 75, 200
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def rows(path: str) -> list[dict[str, str]]:
    with open(path, newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def write_reference() -> list[str]:
    """Return the transcripts. Each gene has two exons."""
    rng = random.Random(1)

    def bases(count: int) -> str:
        return "".join(rng.choices("ACGT", k=count))

    genome, annotation, transcripts = "", "", []
    for gene in range(1, GENES + 1):
        exons = bases(EXON), bases(EXON)
        for gap, exon in zip((bases(SPACER), f"GT{bases(INTRON)}AG"), exons, strict=True):
            genome += gap + exon
            place = f"{len(genome) - EXON + 1}\t{len(genome)}"
            names = f'gene_id "gene{gene}"; transcript_id "gene{gene}.1";'
            annotation += f"chr1\tsimulated\texon\t{place}\t.\t+\t.\t{names}\n"
        transcripts.append("".join(exons))
    Path("data").mkdir(exist_ok=True)
    Path("data/genome.fa").write_text(f">chr1\n{genome}{bases(SPACER)}\n")
    Path("data/genes.gtf").write_text(annotation)
    return transcripts


def write_reads(unit: dict[str, str], transcripts: list[str], is_treated: bool) -> None:
    name = f"{unit['sample_name']}.{unit['unit_name']}"
    rng = random.Random(name)
    weights = [4 if is_treated else 1] + [1] * (GENES - 1)  # The treatment induces gene1.
    fragments = []
    for transcript in rng.choices(transcripts, weights, k=PAIRS):
        start = rng.randrange(len(transcript) - FRAGMENT)
        fragments.append(transcript[start : start + FRAGMENT])
    mates = {"fq1": fragments, "fq2": [f.translate(COMPLEMENT)[::-1] for f in fragments]}
    for column, strands in mates.items():
        text = "".join(
            f"@{name}.{number}\n{strand[:READ]}\n+\n{'I' * READ}\n"
            for number, strand in enumerate(strands)
        )
        path = Path(unit[column])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    conditions = {row["sample_name"]: row["condition"] for row in rows("config/samples.tsv")}
    transcripts = write_reference()
    for unit in rows("config/units.tsv"):
        write_reads(unit, transcripts, conditions[unit["sample_name"]] == "treated")
