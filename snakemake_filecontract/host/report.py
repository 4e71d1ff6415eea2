"""What the guard tells the user."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from snakemake.logging import logger

from snakemake_filecontract.findings import Finding, counted, listed, printable, render
from snakemake_filecontract.lineage.plan import duration
from snakemake_filecontract.promotion.journal_line import JobState

if TYPE_CHECKING:
    from snakemake_filecontract.promotion.lifecycle import Ending


def info(text: str) -> None:
    logger.info(f"filecontract: {printable(text)}")


def warning(text: str) -> None:
    logger.warning(f"filecontract: {printable(text)}")


def warn(findings: Iterable[Finding]) -> None:
    for finding in findings:
        logger.warning(f"filecontract: {finding}")


def running_again(rule: str, outputs: Sequence[str]) -> None:
    warning(
        f"RUNNING A JOB A SECOND TIME: rule {rule}, for {listed(outputs, 5)}. What the "
        "first run wrote was discarded; whatever else it did is done again."
    )


class Report:
    """Announces how each job ended, and counts the jobs for the closing lines."""

    def __init__(self) -> None:
        self._endings: dict[Sequence[str], Ending] = {}
        self._empty_outputs: Counter[str | None] = Counter()
        self._skipped: Counter[str] = Counter()
        self._seconds_saved = 0.0

    def warn(self, findings: Sequence[Finding]) -> None:
        """The warnings of one job. Empty outputs are named for only the first job of a rule."""
        empty = [finding for finding in findings if finding.code == "EMPTY_FILE"]
        is_repeated = bool(empty) and empty[0].rule in self._empty_outputs
        self._empty_outputs.update(finding.rule for finding in empty)
        warn(finding for finding in findings if not (is_repeated and finding in empty))

    def ended(self, ending: "Ending") -> None:
        self._endings[ending.outputs] = ending
        if error := ending.committed.error:
            warning(f"{ending.outputs[0]} was promoted, but without its record: {error}")
        self.warn_of_own_work(ending)
        if not ending.is_settled:
            logger.error(
                f"filecontract: a job of rule {ending.rule} stays pending, and was not rolled back "
                f"yet.\n{render(ending.findings)}\n"
                "The next run, or `filecontract recover`, will try again."
            )
        elif not ending.state.has_succeeded:
            logger.error("\n".join(_rollback(ending)))

    def warn_of_own_work(self, ending: "Ending") -> None:
        from snakemake_filecontract.lineage.versions import replaced_by_hand

        warn(map(replaced_by_hand, ending.committed.by_hand))

    def skipped(self, rule: str, outputs: str, is_brought_back: bool, seconds: float) -> None:
        self._seconds_saved += seconds
        self._skipped[rule] += 1
        how = "brought back the kept version" if is_brought_back else "skipped the job"
        info(f"{how} of {outputs} (rule {rule}): nothing that it used differs")

    def close(self) -> None:
        endings = self._endings.values()
        promoted = sum(ending.state.has_succeeded for ending in endings)
        refused = [ending for ending in endings if ending.state is JobState.REFUSED]
        kept = sum(bool(ending.previous) for ending in endings)
        line = f"{promoted:,} promoted, {len(refused):,} refused, {kept:,} kept"
        if unfinished := len(endings) - promoted - len(refused):
            line += f"; {unfinished:,} did not finish"
        if at_fault := {f.path for ending in refused for f in ending.findings if f.refuses}:
            line += f"; {counted(len(at_fault), 'file')} at fault in {counted(len(refused), 'job')}"
        if rebuilt := sum(len(ending.committed.rebuilt) for ending in endings):
            changed = sum(len(ending.committed.changed) for ending in endings)
            info(f"{changed:,} of {counted(rebuilt, 'rebuilt output')} changed")
        if self._skipped:
            rules = [f"{rule} ({count:,})" for rule, count in self._skipped.items()]
            info(f"{counted(self._skipped.total(), 'job')} skipped, by rule: {listed(rules, 10)}")
            info(f"that saved {duration(self._seconds_saved)}, by how long they took last time")
        if lost := [name for ending in endings for name in ending.committed.not_kept]:
            warning(
                f"{counted(len(lost), 'replaced output')} had no record, and did not fit in the "
                f"history, so they are deleted: {listed(lost, 5)}"
            )
        if self._empty_outputs.total() > len(self._empty_outputs):
            rules = [f"{rule} ({count:,})" for rule, count in self._empty_outputs.items()]
            info(f"empty outputs were promoted, by rule: {listed(rules, 10)}")
        info(f"{counted(len(endings), 'job')}: {line}")


def _rollback(ending: "Ending") -> Iterable[str]:
    how = "was refused" if ending.state is JobState.REFUSED else "did not finish"
    yield f"filecontract: a job of rule {ending.rule} {how}, and stays pending."
    if ending.findings:
        yield render(ending.findings)
    if ending.previous:
        yield printable(f"The previous output was kept: {listed(ending.previous)}")
    else:
        yield printable(f"There is no previous output: {listed(ending.outputs)}")
    if ending.quarantined:
        yield printable(f"The candidate is in quarantine: {listed(ending.quarantined)}")
    if ending.quarantined and ending.state is JobState.REFUSED:
        yield printable(f"If the check is at fault: filecontract accept {ending.outputs[0]}")
