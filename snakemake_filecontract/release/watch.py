"""What must run again before a release can be trusted, decided each time Snakemake plans."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from snakemake_filecontract import stored
from snakemake_filecontract.discovery.bindings import Bindings, Signature, signature
from snakemake_filecontract.discovery.discover import Survey, discover, is_current
from snakemake_filecontract.discovery.examining import rebind_changed
from snakemake_filecontract.discovery.policy import Policy
from snakemake_filecontract.discovery.sources import SourceIndex
from snakemake_filecontract.findings import Finding, Refusal
from snakemake_filecontract.release import registries, steps, tables
from snakemake_filecontract.release.config import Config
from snakemake_filecontract.release.outdated import SampleReruns
from snakemake_filecontract.snapshot.withdrawal_list import WithdrawalList
from snakemake_filecontract.snapshot.workflow import PlannedJob


class Watch:
    """One for each run, in its main process."""

    def __init__(self, config: Config, warn: Callable[[Sequence[Finding]], None]) -> None:
        self._config, self._warn = config, warn
        self._survey: Survey | None = None
        self._is_surveyed = self._is_discovered = False
        self._outdated: tuple[Signature, SampleReruns] | None = None

    def outdated(self, jobs: Sequence[PlannedJob], may_write: bool) -> Iterator[str]:
        """The outputs to make again. Raises Refusal if a job would read a rejected source."""
        config = self._config
        if config.release and not steps.is_published(config):
            yield str(config.publication)
        if config.layers.tables and not tables.is_current(config):
            yield str(config.tables_folder)
        if not (policy := config.policy):
            return
        if not self._is_surveyed:
            self._is_surveyed, bindings = True, Bindings.load(config.bindings)
            if may_write:
                registries.remember(policy, config.bindings)
            with suppress(Refusal, OSError):  # The job of discovery says why.
                self._survey = Survey.take(policy, bindings.valid_paths)
            if not (self._survey and is_current(self._survey, config.manifest, bindings)):
                yield str(config.manifest)
            self._is_discovered = not self._survey or bindings.has_accepted(self._survey.stamp)
        if not self._is_discovered:
            self._discover_first(policy, jobs, may_write)
        reruns = self._current(policy)
        if config.release and may_write:
            with suppress(OSError):  # A colleague may run the workflow, and not publish.
                WithdrawalList.add_at_once(config.release, reruns.bindings.samples)
        yield from reruns.outputs(jobs)

    def _current(self, policy: Policy) -> SampleReruns:
        path = self._config.bindings
        if self._outdated is None or self._outdated[0] != signature(path):
            self._outdated = signature(path), SampleReruns(policy, Bindings.load(path))
        return self._outdated[1]

    def _discover_first(self, policy: Policy, jobs: Sequence[PlannedJob], may_write: bool) -> None:
        """A workflow with a sample list of its own does not wait for the checkpoint."""
        assert self._survey is not None
        config = self._config
        bindings = Bindings.load(config.bindings)
        if any(job.is_finished and str(config.manifest) in job.outputs for job in jobs):
            self._is_discovered = True
            return
        sources = SourceIndex(path for path, listing in self._survey.listings.items() if listing)
        read = {sources.find(name) for job in jobs for name in job.inputs} - {None}
        if not read and not any(policy.names_rule(job.rule) for job in jobs):
            return
        self._is_discovered = True
        if not may_write:
            rebind_changed(bindings)
            self._outdated = signature(config.bindings), SampleReruns(policy, bindings)
            return
        discovery = discover(policy, config.bindings)
        stored.write_findings(config.manifest.with_name("findings.json"), discovery.findings)
        needed = {row.sample for row, _, path in discovery.registry.named_files() if path in read}
        if policy.on_reject == "fail" and any(
            row.sample in needed for row in discovery.manifest.rejected
        ):
            raise Refusal(*discovery.findings)
        self._warn([replace(f, severity="warning") if f.refuses else f for f in discovery.findings])
