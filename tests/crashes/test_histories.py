"""Any history of builds, failures, kills, power losses and changes to the input."""

import errno
import random
from contextlib import ExitStack, suppress
from dataclasses import replace

from crashes import power
from crashes.disk import Disk, Killed
from crashes.matrix import folder
from crashes.scenarios import FILESYSTEMS, Promotion
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from snakemake_filecontract.promotion.journal_line import Placement

FAULTS = st.none() | st.tuples(st.integers(0, 60), st.sampled_from([None, errno.ENOSPC, errno.EIO]))


class Histories(RuleBasedStateMachine):
    @initialize(
        shape=st.sampled_from(["file", "directory", "several"]),
        filesystem=st.sampled_from(list(FILESYSTEMS)),
    )
    def start(self, shape, filesystem):
        self.folders = ExitStack()
        self.job = Promotion(shape, Placement.STAGED, True, filesystem)
        root = self.folders.enter_context(folder())
        self.job.prepare(root)
        self.disk = Disk(root, **FILESYSTEMS[filesystem])
        self.input = self.last_started = "old"
        self.good = {"old"}

    def teardown(self):
        if hasattr(self, "folders"):
            with self.folders:
                self.recover_and_look()

    @rule()
    def change_the_input(self):
        self.input += "+"

    @rule(placement=st.sampled_from(list(Placement)), fails=st.booleans(), fault=FAULTS)
    def build(self, placement, fails, fault):
        start = len(self.disk.log)
        with self.disk.attached(fault), suppress(Killed):
            replace(self.job, placement=placement, job_fails=fails).run(self.disk, self.input)
        marks = {op.details[0] for op in self.disk.log[start:] if op.kind == "mark"}
        if "started" in marks:
            self.last_started = self.input
            self.good |= set() if fails else {self.input}
        if not fails and fault is None:
            assert self.job.found(self.disk.root) == self.job.files(self.input)
            assert not self.job.is_pending(self.disk.root)

    @rule(fault=FAULTS)
    def recover_badly(self, fault):
        with self.disk.attached(fault), suppress(Killed):
            self.job.recover(self.disk)

    @rule(seed=st.integers(0, 99))
    def lose_power(self, seed):
        *_, (_, unsafe, _) = power.moments(self.disk.log)
        chance = random.Random(seed)
        fates = {index: chance.choice((power.LOST, power.KEPT)) for index in unsafe}
        self.folders.close()
        root = self.folders.enter_context(folder())
        power.materialise(power.replay(self.disk.nodes, self.disk.log, fates), root)
        self.disk = Disk(root, **FILESYSTEMS[self.job.filesystem])

    @rule()
    def recover_and_look(self):
        with self.disk.attached():
            self.job.recover(self.disk)
        found = self.job.found(self.disk.root)
        (version,) = (version for version in self.good if self.job.files(version) == found)
        assert version == self.last_started or self.job.is_pending(self.disk.root)


TestHistories = Histories.TestCase
TestHistories.settings = settings(max_examples=150, stateful_step_count=12)
