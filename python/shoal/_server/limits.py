"""What a server refuses at once, rather than queue or run out of memory."""

from __future__ import annotations

import threading
from typing import NamedTuple

from shoal._errors import Error, Overloaded


class Limits(NamedTuple):
    body_bytes: int = 100 * 2**20
    """The limit for one request, both as it is sent and once it is decompressed."""
    head_bytes: int = 64 * 2**10
    requests: int = 256
    """The limit on the requests that are being answered at one time."""
    connections: int = 2048
    stall_seconds: float = 60
    """The time allowed for a whole request head to arrive, and for each part of a body to arrive or
    be taken."""


class RunningRequests:
    """Counts the requests that are being answered. One past the limit is refused, not queued."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._count = 0
        self._lock = threading.Lock()

    def add(self) -> None:
        with self._lock:
            if self._count >= self._most:
                raise Overloaded(
                    f"{self._most} requests are being answered; send this request again later"
                )
            self._count += 1

    def remove(self) -> None:
        with self._lock:
            self._count -= 1


def too_large(limits: Limits) -> Error:
    return Error(
        f"the request body has more than {limits.body_bytes:,} bytes; send it in smaller parts",
        type="content_too_long_exception",
        status=413,
    )
