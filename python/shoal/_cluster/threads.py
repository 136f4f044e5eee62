"""Threads and time, behind an object that a simulation replaces to run a cluster from a seed.

Code that takes a `Threads` blocks only in its conditions and locks, on the disk, and in calls
through the two seams. It may use plain locks, but never holds one across any of those.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from shoal._coordinator.transport import outcome
from shoal._errors import Error

Answer = TypeVar("Answer")

_log = logging.getLogger("shoal.cluster")

# Tasks wait for each other, so they must never queue. A thread is made only when none is idle.
_MAX_THREADS = 100_000


class Threads:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(_MAX_THREADS, "shoal-cluster")

    def spawn(self, task: Callable[[], object]) -> bool:
        """Runs `task` in the background. It returns false, and the task never runs, if the node is
        closing or the system gives it no more threads."""
        unclaimed = threading.Lock()

        def run() -> None:
            if unclaimed.acquire(blocking=False):
                try:
                    task()
                except BaseException:
                    _log.exception("a background task failed")

        try:
            self._pool.submit(run)
        except RuntimeError:
            # A pool that cannot start a thread has queued the task all the same.
            return not unclaimed.acquire(blocking=False)
        return True

    def gather(self, calls: Sequence[Callable[[], Answer]]) -> list[Answer | Error]:
        """Makes the calls all at once, the last on this thread."""
        outcomes: dict[int, Answer | Error] = {}
        bugs: list[BaseException] = []
        finished = self.condition()

        def run(at: int) -> None:
            try:
                outcomes[at] = outcome(calls[at])
            except BaseException as bug:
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

    def lock(self) -> threading.Lock:
        return threading.Lock()

    def monotonic(self) -> float:
        return time.monotonic()

    def time(self) -> float:
        """Seconds since the epoch. Delays depend on it, and safety never does."""
        return time.time()

    def close(self) -> None:
        self._pool.shutdown()


def as_error(exception: BaseException) -> Error:
    """Lets an unexpected exception be handled as any other failure, and logs its traceback."""
    if isinstance(exception, Error):
        return exception
    _log.error("an unexpected exception", exc_info=exception)
    return Error(f"a bug in shoal, please report it: {exception!r}")


@contextmanager
def surviving() -> Iterator[None]:
    """Lets a loop go on after a step that fails. Only an unexpected exception is logged."""
    try:
        yield
    except Exception as exception:
        as_error(exception)
