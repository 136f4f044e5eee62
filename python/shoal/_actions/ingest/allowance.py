"""What one document may use in its pipelines: size, memory, steps and time.

A processor can double a value, so a few dozen of them could fill any memory.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from shoal._core import cancel
from shoal._core.memory import Reservation, tree_size
from shoal._errors import BadRequest, Overloaded

MAX_BYTES = 100 << 20
MAX_STEPS = 1_000_000
"""Pipelines that each call the next twice would otherwise never end."""
SECONDS = 60.0
MATCHING_SECONDS = 10.0


class Exhausted(BadRequest):
    """The document has no steps or time left, so no handler of failures can run either."""


class Allowance:
    """Adds up what is put into a document. It measures the document only when that sum, which
    ignores what was replaced or removed, reaches a limit."""

    def __init__(self, source: bytes) -> None:
        self.size = len(source)
        """The document has at most this many bytes of JSON."""
        self._built = 0
        self._steps = 0
        self._began, self._began_on_core = time.monotonic(), time.thread_time()
        self._seconds = MATCHING_SECONDS
        self._memory = Reservation()
        self._memory.add(tree_size(source))

    def grow(self, json: bytes, keys: int, measure: Callable[[], tuple[bytes, int]]) -> None:
        """Admits a value and the bytes of its keys. `measure` gives all that is there, and how many
        bytes of that are about to go."""
        added = len(json) + keys
        memory = keys + (len(json) if json.startswith(b'"') else tree_size(json))
        if self.size + added <= MAX_BYTES:
            with suppress(Overloaded):
                self._memory.add(memory)
                self.size += added
                return
        whole, leaving = measure()
        size = len(whole) - leaving + added
        if size > max(MAX_BYTES, len(whole)):
            raise too_large()
        self._memory.release()
        self._memory.add(tree_size(whole) + memory)
        self.size = size

    def start_step(self) -> None:
        cancel.check()
        self._built = 0
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise Exhausted(f"a document may pass {MAX_STEPS:,} processors at most")
        # The thread's own clock costs a system call, so the other is read first.
        if (
            time.monotonic() - self._began > SECONDS
            and time.thread_time() - self._began_on_core > SECONDS
        ):
            raise Exhausted(f"the processors for one document may run for {SECONDS:g} s at most")

    def build(self, characters: int) -> None:
        """Counts text that a processor's templates make, before it is joined."""
        self._built += characters
        if self._built > MAX_BYTES:
            raise too_large()

    @contextmanager
    def matching(self) -> Iterator[float]:
        """Gives the seconds that are left, and takes off those that the thread then runs for."""
        began = time.thread_time()
        try:
            yield self._seconds
        finally:
            self._seconds -= time.thread_time() - began


def too_large() -> BadRequest:
    return BadRequest(f"a pipeline may not grow a document past {MAX_BYTES >> 20} MB")


def check_room_to_decode(json: bytes) -> None:
    with Reservation() as memory:
        memory.add(tree_size(json))
