"""Sparing Snakemake's scheduler the rounds in which nothing can have changed.

For its rate limit, each round starts a timer that asks for one more. So idle rounds pile up with
every job, and hold the interpreter lock that a guarded job needs to hear from its supervisor.
"""

import threading
import time
from collections.abc import Callable
from typing import Any

from snakemake_filecontract.host.seams import wrap

_SHARED_SECONDS = 0.1


class Wakeups:
    """Each wake-up that is asked for comes, up to a tenth of a second late."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._latest = float("-inf")

    def after(self, delay: float) -> None:
        due = time.monotonic() + delay
        if not due <= self._latest <= due + _SHARED_SECONDS:
            self._latest = due + _SHARED_SECONDS
            timer = threading.Timer(delay + _SHARED_SECONDS, self._wake)
            timer.daemon = True  # Once the scheduler is done, there is nothing to wait for.
            timer.start()


def share_wakeups(scheduler: Any) -> None:
    if hasattr(scheduler, "_schedule_reevalutation"):
        wakeups = Wakeups(scheduler._open_jobs.release)
        wrap(scheduler, "_schedule_reevalutation", lambda _, delay: wakeups.after(delay))
