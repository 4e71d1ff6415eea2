"""Telling from strace's lines which job each thread works for, and where it stands."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass

from snakemake_filecontract.audit.trace import syscalls
from snakemake_filecontract.audit.trace.activity import Activity
from snakemake_filecontract.audit.trace.syscalls import Call

BEGIN, END = ".filecontract-job-begin", ".filecontract-job-end"
"""A thread writes a file with the first ending as it takes up a job, and the second after it."""
_UNFINISHED = " <unfinished ...>"
_RESUMED = re.compile(r"<\.\.\. \w+ resumed>")
# A call that a signal cut short, and the change of number when a thread calls execve.
_WITHOUT_RESULT = re.compile(r"\) += \?|<pid changed|^\+\+\+|^\?\?\?")


@dataclass
class _Folder:
    path: str


@dataclass
class _Thread:
    cwd: _Folder
    """The threads of one process share it."""
    job: Activity | None = None


class Processes:
    def __init__(self, cwd: str) -> None:
        self.jobs: dict[str, Activity] = {}
        """By the path of the job's two files, less their ending."""
        self.living: dict[int, _Thread] = {}
        self.not_understood: list[str] = []
        self._cwd = cwd
        self._unfinished: dict[str, str] = {}
        self._first: int | None = None
        # A child often ends a call before its parent's clone has returned.
        self._early: dict[int, list[str]] = defaultdict(list)

    @property
    def first_has_ended(self) -> bool:
        return self._first is not None and self._first not in self.living

    @property
    def unattributed(self) -> int:
        """Strace cannot translate the number of a thread in a container that has already ended."""
        return sum(not texts[0].startswith("+++") for texts in self._early.values())

    def take(self, line: str) -> None:
        number, _, text = line.partition(" ")
        if self.first_has_ended:
            return
        if not number.isdecimal():
            self.not_understood.append(line)
            return
        text = text.strip()
        if text.endswith(_UNFINISHED):
            self._unfinished[number] = text.removesuffix(_UNFINISHED)
            return
        if resumed := _RESUMED.match(text):
            text = self._unfinished.pop(number, "") + text[resumed.end() :]
        if self._first is None:
            self._first = int(number)
            self.living[self._first] = _Thread(_Folder(self._cwd))
        self._take(int(number), text)

    def _take(self, number: int, text: str) -> None:
        thread = self.living.get(number)
        if thread is None:
            self._early[number].append(text)
        elif text.startswith(("+++ exited", "+++ killed")):
            del self.living[number]
        elif thread.job or BEGIN in text or text.startswith(syscalls.CLONES + syscalls.CHDIRS):
            if call := Call.parse(text):
                self._apply(thread, call)
            elif not _WITHOUT_RESULT.search(text):
                self.not_understood.append(text)

    def _apply(self, thread: _Thread, call: Call) -> None:
        if call.name in syscalls.CLONES:
            if not call.error and call.result != self._first:
                cwd = thread.cwd if "CLONE_FS" in call.flags else _Folder(thread.cwd.path)
                self.living[call.result] = _Thread(cwd, thread.job)
                for text in self._early.pop(call.result, ()):
                    self._take(call.result, text)
        elif call.name in syscalls.CHDIRS:
            if not call.error:
                thread.cwd.path = call.paths(thread.cwd.path)[0]
        elif call.opened and call.opened.endswith(BEGIN):
            thread.job = self.jobs[os.path.splitext(call.opened)[0]] = Activity()
        elif call.opened and call.opened.endswith(END):
            thread.job = None
        elif thread.job:
            thread.job.record(call, thread.cwd.path)
