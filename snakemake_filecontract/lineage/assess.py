"""Whether a record still holds. Every reason for "outdated", and every doubt, is given here.

It touches no file itself: it asks `Present`, which tests replace.
"""

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

from snakemake_filecontract.findings import listed
from snakemake_filecontract.lineage.changes import differences, kind_of_setting
from snakemake_filecontract.lineage.job import Role
from snakemake_filecontract.lineage.record import Read, Record
from snakemake_filecontract.lineage.verdict import Kind, Likeness, Reason, Verdict
from snakemake_filecontract.observation.seen import are_comparable

if TYPE_CHECKING:
    from snakemake_filecontract.lineage.present import Present

_SHOWN = 10
_NOT_COMPARED = {
    Role.STORAGE: "is in remote storage, and was not compared",
    Role.STREAM: "is a pipe or a service, and was not compared",
    Role.OWN: "is written by the job that reads it, and was not compared",
}


def assess(record: Record, present: "Present") -> Verdict:
    """Of one job. `Verdicts` adds what is wrong upstream."""
    return Verdict.of(
        chain(
            _outputs(record, present),
            (differences_from_rule if present.job else _last_review)(record, present),
            _declared(record, present),
            _undeclared(record, present),
            _surroundings(record, present),
        )
    )


def about_output(name: str, likeness: Likeness, is_temporary: bool) -> Iterator[Reason]:
    if likeness is Likeness.GONE and not is_temporary:
        yield Reason(Kind.DELETED, name, f"{name} has been deleted")
    elif likeness is Likeness.OTHER:
        text = f"{name} differs from its record: it was edited, or made without the plugin"
        yield Reason(Kind.MODIFIED, name, text)
    elif likeness is Likeness.UNKNOWN:
        text = f"{name} cannot be compared with its record, for lack of a digest"
        yield Reason(Kind.UNCOMPARED, name, text)
    elif likeness is Likeness.ACCEPTED:
        yield Reason(Kind.DOUBT, name, f"{name} was edited by hand, and the edit was accepted")


def about_pending(name: str, present: "Present") -> Iterator[Reason]:
    if state := present.pending(name):
        yield Reason(Kind.PENDING, name, f"{name} is pending: the state of its last job is {state}")


def _outputs(record: Record, present: "Present") -> Iterator[Reason]:
    for made in record.outputs:
        if made.is_declared:
            yield from about_pending(made.path, present)
            yield from about_output(made.path, present.output(made, record), made.is_temporary)


def _last_review(record: Record, present: "Present") -> Iterator[Reason]:
    """Without the Snakefile: what the last run that had it found, unless it was edited since."""
    review = present.review(record)
    if edited := present.edited_workflow_files(review.workflow):
        text = f"{listed(edited, _SHOWN)} changed since a run last compared this job with its rule"
        yield Reason(Kind.UNREVIEWED, edited[0], text)
    yield from (Reason(Kind(kind), *rest) for kind, *rest in review.reasons)


def differences_from_rule(record: Record, present: "Present") -> Iterator[Reason]:
    """The part of a verdict that needs the Snakefile."""
    job = present.job
    assert job is not None
    for reason in differences(record.job, job):
        yield reason if "->" in reason.text else reason._replace(text=f"{reason.text} has changed")
    yield from (Reason(Kind.DOUBT, job.rule, f"{what} cannot be compared") for what in job.unknown)
    yield from _set_of_inputs(record, present)
    observed = record.observed
    for name, digest in {**observed.possible_settings, **observed.settings}.items():
        if (now := present.setting(name)) == digest:
            continue
        is_named = name in observed.settings and name.startswith(("config", "function", "variable"))
        if is_named and now and are_comparable(digest, now):
            text = f"{name} changed, which this job's code used"
            yield Reason(kind_of_setting(name), name, text, now)
        else:
            yield Reason(Kind.DOUBT, name, f"{name} may have changed, and may have been used")
    for name in present.changed_variables(record):
        yield Reason(Kind.DOUBT, name, f"the variable {name} of the environment has changed")


def _set_of_inputs(record: Record, present: "Present") -> Iterator[Reason]:
    now, then = present.declared_inputs(), {read.path: read for read in record.inputs}
    for name in (name for name, role in now.items() if role in _NOT_COMPARED):
        yield Reason(Kind.DOUBT, name, f"{name} {_NOT_COMPARED[now[name]]}")
    added, removed = sorted(now.keys() - then.keys()), sorted(then.keys() - now.keys())
    if added and present.are_the_same_files(added, [then[name] for name in removed]):
        yield Reason(Kind.DOUBT, added[0], f"its input {removed[0]} is now {added[0]}")
        return
    if added:
        text = f"it was made without the input {listed(added, _SHOWN)}"
        yield Reason(Kind.INPUT, "inputs", text, "+".join(added))
    if removed:
        text = f"it was made with the input {listed(removed, _SHOWN)}, which it has no more"
        yield Reason(Kind.INPUT, "inputs", text, "-".join(removed))


def _declared(record: Record, present: "Present") -> Iterator[Reason]:
    made = record.outputs[0].path
    if script := record.script:
        likeness = present.compare(script, record)
        if likeness in (Likeness.OTHER, Likeness.EXTENDED):
            text = f"the script {script.path} has changed since {made} was made"
            yield Reason(Kind.CODE, script.path, text, present.token(script))
        elif likeness is not Likeness.SAME:
            yield Reason(Kind.DOUBT, script.path, f"{script.path} is gone, and was not compared")
    for read in record.inputs:
        name = read.path
        if read.role in _NOT_COMPARED:
            yield Reason(Kind.DOUBT, name, f"{name} {_NOT_COMPARED[read.role]}")
        elif record.observed.project and read.content.size is None:
            if not present.is_gone_since_adoption(name):
                yield Reason(Kind.DOUBT, name, f"{name} was not there when this job was adopted")
        elif (likeness := present.compare(read, record)) is Likeness.SAME:
            if record.observed.unknown and present.stands_for_more(read, record):
                text = f"{name} was made again, and may stand for work that is done elsewhere"
                yield Reason(Kind.DOUBT, name, text)
        elif likeness is Likeness.GONE:
            yield Reason(Kind.DOUBT, name, f"{name} is gone, and was not compared")
        elif present.is_ancient(read):
            yield Reason(Kind.DOUBT, name, f"{name} may have changed, but is declared ancient()")
        elif likeness is Likeness.UNKNOWN:
            yield Reason(
                Kind.UNCOMPARED, name, f"{name} cannot be compared, since it was not hashed"
            )
        elif read.content.size is None:
            text = f"{name} changed, or could not be read, while {made} was made"
            yield Reason(Kind.INPUT, name, text, present.token(read))
        else:
            text = f"{name} has changed since {made} was made"
            yield Reason(Kind.INPUT, name, text, present.token(read))


def _undeclared(record: Record, present: "Present") -> Iterator[Reason]:
    for read in record.observed.reads:
        if (likeness := present.compare(read, record)) is not Likeness.SAME:
            yield _about_hidden_input(read, likeness, record, present)
    for folder in record.observed.listed:
        name, (arrived, left, has_changed) = folder.path, present.listing(folder, record)
        for paths, verb in (arrived, "arrived in"), (left, "left"):
            if paths := [path for path in paths if not present.excuse(path, record)]:
                text = f"{listed(paths, 3)} {verb} a folder whose files this job listed and read"
                yield Reason(Kind.INPUT, paths[0], text, f"{verb} {paths}")
        if has_changed:
            yield Reason(Kind.DOUBT, name, f"{name} holds other files than when this job listed it")


def _about_hidden_input(
    read: Read, likeness: Likeness, record: Record, present: "Present"
) -> Reason:
    name, hidden = read.path, "which this job read without declaring it"
    if likeness is Likeness.GONE:
        return Reason(Kind.DOUBT, name, f"{name}, {hidden}, is gone or out of reach")
    if likeness is Likeness.UNKNOWN:
        return Reason(Kind.DOUBT, name, f"{name}, {hidden}, has another time, and was not hashed")
    if likeness is Likeness.EXTENDED:
        return Reason(Kind.DOUBT, name, f"functions were added to {name}, {hidden}")
    if excuse := present.excuse(name, record):
        return Reason(Kind.DOUBT, name, f"{name} changed, {hidden}; but {excuse}")
    kind = Kind.CODE if read.role is Role.CODE else Kind.INPUT
    return Reason(kind, name, f"{name} changed, {hidden}", present.token(read))


def _surroundings(record: Record, present: "Present") -> Iterator[Reason]:
    """All of these are doubts."""
    observed = record.observed
    for name, size in observed.probed.items():
        if (now := present.size(name)) != size:
            what = "is there now" if size is None else "is gone" if now is None else "has changed"
            yield Reason(Kind.DOUBT, name, f"{name}, which this job looked for, {what}")
    for written in observed.written:
        if written.content.size is not None and present.size(written.path) is None:
            yield Reason(Kind.DOUBT, written.path, f"{written.path}, which this job wrote, is gone")
    if observed.software:
        yield from (Reason(Kind.DOUBT, *c) for c in present.changed_software(observed.software))
    if not observed.project:
        yield from (Reason(Kind.UNOBSERVED, "", text) for text in observed.unknown)
    elif present.job and (changed := present.change_in_project(observed.project, record)):
        yield Reason(Kind.UNOBSERVED, "", f"it was adopted, and {changed} has changed since")
