"""The time of each Kafka message, by a hybrid logical clock for each partition.

A message's time is its timestamp, or a microsecond after the time of the message before it if that
is later. So times follow offsets within a partition, and timestamps across partitions. The clock is
committed with the offset, so a message that is read again gets the same time, unless a timestamp
had to be replaced by the present.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterable

Place = tuple[str, int]
"""A topic and one of its partitions."""

# A timestamp further ahead would make its partition's messages beat all others until that time.
_MAX_AHEAD_MICROSECONDS = 60_000_000
_SAVED = re.compile(r"shoal:([0-9]{1,16})")


class Clocks:
    def __init__(self) -> None:
        self._committed: dict[Place, int] = {}
        """The microsecond of the last message before the pending ones."""
        self._pending: dict[Place, int] = {}

    def __contains__(self, place: Place) -> bool:
        return place in self._committed

    def recall(self, place: Place, saved: str | None) -> None:
        """`saved` is the metadata of the partition's committed offset."""
        match = _SAVED.fullmatch(saved or "")
        self._committed[place] = int(match[1]) if match else 0

    def saved(self, place: Place) -> str:
        return f"shoal:{self._committed[place]}"

    def times(self, messages: Iterable[tuple[Place, int]]) -> list[int]:
        """Nanoseconds for the pending messages, which come with timestamps in milliseconds."""
        now, clocks, times = time.time_ns() // 1000, dict(self._committed), []
        for place, timestamp in messages:
            own = 1000 * timestamp
            if not 0 < own < now + _MAX_AHEAD_MICROSECONDS:
                own = now
            clocks[place] = clock = max(own, clocks[place] + 1)
            times.append(1000 * clock)
        self._pending = clocks
        return times

    def advance(self, places: Iterable[Place]) -> None:
        """The messages of these partitions that were last given times have been written."""
        self._committed |= {place: self._pending[place] for place in places}

    def forget(self, place: Place) -> None:
        self._committed.pop(place, None)
