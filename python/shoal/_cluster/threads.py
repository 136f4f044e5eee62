"""Threads and time, behind an object that a simulation replaces to run a cluster from a seed.

Code that takes a `Threads` blocks only in its conditions and in calls through the two seams. It
may use plain locks, but never holds one across either.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

_log = logging.getLogger("shoal.cluster")

# Tasks wait for each other, so they must never queue. A thread is made only when none is idle.
_MAX_THREADS = 100_000


class Threads:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(_MAX_THREADS, "shoal-cluster")

    def spawn(self, task: Callable[[], object]) -> None:
        """Runs `task` in the background, unless the node is closing."""
        with suppress(RuntimeError):
            self._pool.submit(_logged, task)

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
