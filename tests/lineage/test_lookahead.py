import random

from snakemake_filecontract.lineage.lookahead import look_ahead
from snakemake_filecontract.lineage.reuse import Reuse


class Jobs:
    """`inputs` has the jobs that each reads from. Those in `temporary` have lost their output."""

    def __init__(self, inputs, temporary, changed):
        self.inputs, self.temporary, self.changed = inputs, temporary, changed

    def upstream(self, job):
        return self.inputs[job]

    def readers(self, job):
        return [o for o, read in self.inputs.items() if job in read and job in self.temporary]

    def reuse(self, job, assumed):
        assert all(other in assumed for other in self.inputs[job])
        return None if job in self.changed else Reuse(None, {}, {job: None}, True)


def test_a_job_whose_temporary_output_is_gone_shares_the_fate_of_its_readers():
    inputs = {"a": "", "x": "", "b": "x", "m": "ab"}
    assert list(look_ahead("a", Jobs(inputs, "ab", "")).skipped)[-1] == "m"
    plan = look_ahead("a", Jobs(inputs, "ab", "m"))
    assert (list(plan.skipped), plan.needed) == (["x"], {"a", "b"})
    plan = look_ahead("a", Jobs(inputs, "ab", "x"))
    assert (plan.skipped, plan.undecided, plan.awaited) == ({}, {"a", "b"}, ["x"])


def test_no_plan_leaves_a_job_without_its_input_or_waiting_for_itself():
    for chance in map(random.Random, range(2000)):
        inputs = {n: [other for other in range(n) if chance.random() < 0.3] for n in range(7)}
        jobs = Jobs(
            inputs, chance.sample(range(7), 4), chance.sample(range(7), chance.randrange(3))
        )
        plan, order = look_ahead(0, jobs), []
        for job in plan.skipped:
            assert job not in jobs.changed and set(inputs[job]) <= set(order)
            assert set(jobs.readers(job)) <= set(plan.skipped)
            order.append(job)
        assert [0 in fate for fate in (plan.skipped, plan.needed, plan.undecided)].count(True) == 1
        waited_for = list(plan.awaited) if 0 in plan.undecided else []
        for job in waited_for:
            waited_for += inputs[job]
        assert 0 not in waited_for
