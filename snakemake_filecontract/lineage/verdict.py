"""The words of a verdict: what speaks against a result, and the state that follows from it."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from snakemake_filecontract.values import digest


class State(StrEnum):
    CURRENT = "current"
    UNCERTAIN = "uncertain"
    OUTDATED = "outdated"
    MODIFIED = "modified"
    DELETED = "deleted"
    PENDING = "pending"
    UNRECORDED = "unrecorded"


class Kind(StrEnum):
    """Of a reason. `input`, `params` and `code` are Snakemake's rerun triggers."""

    PENDING = "pending"
    DELETED = "deleted"
    MODIFIED = "modified"
    INPUT = "input"
    PARAMS = "params"
    CODE = "code"
    UPSTREAM = "upstream"
    """An input has the recorded bytes, but is itself not current."""
    # The rest are doubts. They prevent a skip, and rerun nothing.
    UNCOMPARED = "uncompared"
    """It keeps the result from being called current."""
    UNREVIEWED = "unreviewed"
    """So does this: the workflow's own files have changed, and no run has read them since."""
    UNOBSERVED = "unobserved"
    """`trust: declared` overrules it."""
    DOUBT = "doubt"


OF_AN_OUTPUT = (Kind.PENDING, Kind.DELETED, Kind.MODIFIED)
RERUNS = (Kind.INPUT, Kind.PARAMS, Kind.CODE)
UNCERTAIN = (Kind.UNCOMPARED, Kind.UNREVIEWED)
DOUBTS = (*UNCERTAIN, Kind.UNOBSERVED, Kind.DOUBT)


class Reason(NamedTuple):
    kind: Kind
    subject: str
    """The file or the setting at fault."""
    text: str
    now: str = ""
    """Stands for what the subject has become, so that `--touch` waives this change and no other."""

    @property
    def key(self) -> str:
        return digest((self.subject, self.now))[:16]


class Verdict(NamedTuple):
    state: State
    reasons: tuple[Reason, ...] = ()
    doubts: tuple[Reason, ...] = ()

    @classmethod
    def of(cls, found: Iterable[Reason]) -> "Verdict":
        if not (found := tuple(dict.fromkeys(found))):
            return CURRENT
        reasons = tuple(reason for reason in found if reason.kind not in DOUBTS)
        doubts = tuple(reason for reason in found if reason.kind in DOUBTS)
        kinds = {reason.kind for reason in found}
        if worst := next((kind for kind in OF_AN_OUTPUT if kind in kinds), None):
            return cls(State(worst.value), reasons, doubts)
        is_uncertain = not kinds.isdisjoint(UNCERTAIN)
        state = State.OUTDATED if reasons else State.UNCERTAIN if is_uncertain else State.CURRENT
        return cls(state, reasons, doubts)


CURRENT = Verdict(State.CURRENT)


class Likeness(StrEnum):
    """Of a file as it is to the file as it was."""

    SAME = "same"
    """In its bytes, or in all but comments, layout and a gzip header."""
    EXTENDED = "extended"
    """A script to which functions have only been added."""
    ACCEPTED = "accepted"
    """An output that was edited by hand, with `filecontract accept`."""
    OTHER = "other"
    GONE = "gone"
    UNKNOWN = "unknown"
    """A digest is lacking."""
