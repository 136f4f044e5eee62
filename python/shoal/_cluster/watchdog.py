"""Finding out that this node has stalled, as on a hung disk, though its process is running.

A thread that hangs in the kernel cannot be stopped, and it holds locks that the node needs in
order to follow the cluster's state. So a stalled node does not try to repair itself: it refuses
calls and leaves the cluster, and joins again when the work has ended.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import Struct

from shoal._errors import NodeUnreachable

_log = logging.getLogger("shoal.cluster")


class _Step(Struct, eq=False):
    what: str
    limit: int
    age: int = 0


class Watchdog:
    """Safe across threads. It counts ticks and reads no clock, so that a pause of the whole
    process is not taken for a stall."""

    def __init__(self) -> None:
        self.stall = ""
        """What has hung, or empty while nothing has."""
        self.on_stall: Callable[[], None] = lambda: None
        self._steps: set[_Step] = set()

    @contextmanager
    def watching(self, what: str, seconds: int) -> Iterator[None]:
        """The node is stalled for as long as this block runs past `seconds`."""
        self._steps.add(step := _Step(what, seconds))
        try:
            yield
        finally:
            self._steps.remove(step)

    def tick(self) -> None:
        """The node calls this once a second, on a thread that does nothing else."""
        steps = list(self._steps)
        for step in steps:
            step.age += 1
        late = (f"{step.what} has taken over {step.limit} s" for step in steps if _is_late(step))
        before, self.stall = self.stall, min(late, default="")
        if self.stall and not before:
            _log.error("this node has stalled, and leaves the cluster: %s", self.stall)
            self.on_stall()
        elif before and not self.stall:
            _log.warning("this node is no longer stalled")

    def check(self) -> None:
        if self.stall:
            raise NodeUnreachable(f"the node has stalled: {self.stall}")


def _is_late(step: _Step) -> bool:
    return step.age > step.limit
