"""Counting a finished answer against the memory budget."""

from __future__ import annotations

from shoal._core.memory import Reservation
from shoal._errors import Overloaded
from shoal._rest.effects import is_repeatable
from shoal._rest.messages import Request


def reserve_for_answer(memory: Reservation, size: int, request: Request) -> None:
    """A client repeats a request that gets 429, so only one that had no effect is refused. The
    answer of any other goes past the limit, and leaves less room until it is sent."""
    try:
        memory.add(size)
    except Overloaded:
        if is_repeatable(request.method, request.path):
            raise
        memory.force(size)
