"""What a server refuses at once, rather than queue or run out of memory."""

from __future__ import annotations

import threading
from typing import NamedTuple

from shoal._errors import Error, Overloaded


class Limits(NamedTuple):
    body_bytes: int = 100 * 2**20
    """Of one request, both as it is sent and once it is decompressed."""
    head_bytes: int = 64 * 2**10
    requests: int = 256
    """Being answered at one time."""
    connections: int = 2048
    stall_seconds: float = 60
    """For a whole request head to arrive, and for each part of a body to arrive or be taken."""

    @property
    def bodies_bytes(self) -> int:
        """Of all the requests that are in memory at one time."""
        return 4 * self.body_bytes


class Budget:
    """A quantity that requests take from and give back. Nobody waits for it."""

    def __init__(self, size: int, refusal: str) -> None:
        self._left = size
        self._refusal = refusal
        self._lock = threading.Lock()

    def take(self, amount: int) -> None:
        with self._lock:
            if amount > self._left:
                raise Overloaded(f"{self._refusal}; send this request again later")
            self._left -= amount

    def give_back(self, amount: int) -> None:
        with self._lock:
            self._left += amount


def too_large(limits: Limits) -> Error:
    return Error(
        f"the request body has more than {limits.body_bytes:,} bytes; send it in smaller parts",
        type="content_too_long_exception",
        status=413,
    )
