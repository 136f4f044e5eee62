"""How many requests this process has answered, and how quickly, by route."""

from __future__ import annotations

import os
import threading
from bisect import bisect_left
from collections import Counter

BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, float("inf"))
"""Upper bounds in seconds."""


class RequestCounts:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._requests: Counter[tuple[str, int, int]] = Counter()
        self._seconds: dict[str, float] = {}

    def record(self, route: str, status: int, seconds: float) -> None:
        with self._lock:
            self._requests[route, status, bisect_left(BUCKETS, seconds)] += 1
            self._seconds[route] = self._seconds.get(route, 0.0) + seconds

    def snapshot(self) -> tuple[dict[tuple[str, int, int], int], dict[str, float]]:
        """Requests by route, status and bucket; and the seconds spent by route."""
        with self._lock:
            return dict(self._requests), dict(self._seconds)


COUNTS = RequestCounts()
os.register_at_fork(after_in_child=COUNTS.reset)
