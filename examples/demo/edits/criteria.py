from pathlib import Path

THRESHOLD = int(Path("threshold.txt").read_text())


def is_wanted(number: int) -> bool:
    return number >= THRESHOLD
