"""Threads and time, behind an object that a simulation replaces to run a cluster from a seed.

Code that takes a `Threads` blocks only in its conditions and in calls through the two seams. It
may use plain locks, but never holds one across either.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from shoal._cluster.transport import outcome
from shoal._errors import Error

Answer = TypeVar("Answer")

_log = logging.getLogger("shoal.cluster")

# Tasks wait for each other, so they must never queue. A thread is made only when none is idle.
_MAX_THREADS = 100_000


class Threads:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(_MAX_THREADS, "shoal-cluster")

    def spawn(self, task: Callable[[], object]) -> bool:
        """Runs `task` in the background, unless the node is closing."""
        try:
            self._pool.submit(_logged, task)
        except RuntimeError:
            return False
        return True

    def gather(self, calls: Sequence[Callable[[], Answer]]) -> list[Answer | Error]:
        """Makes the calls all at once, the last on this thread."""
        outcomes: dict[int, Answer | Error] = {}
        bugs: list[Exception] = []
        finished = self.condition()

        def run(at: int) -> None:
            try:
                outcomes[at] = outcome(calls[at])
            except Exception as bug:
                bugs.append(bug)
            with finished:
                finished.notify()

        for at in range(len(calls)):
            if at == len(calls) - 1 or not self.spawn(partial(run, at)):
                run(at)
        with finished:
            finished.wait_for(lambda: len(outcomes) + len(bugs) == len(calls))
        if bugs:
            raise bugs[0]
        return [outcomes[at] for at in range(len(calls))]

    def condition(self) -> threading.Condition:
        return threading.Condition()

    def monotonic(self) -> float:
        return time.monotonic()

    def time(self) -> float:
        """Seconds since the epoch. Delays depend on it, and safety never does."""
        return time.time()

    def close(self) -> None:
        self._pool.shutdown()


def _logged(task: Callable[[], object]) -> None:
    try:
        task()
    except Exception:
        _log.exception("a background task failed")
