"""Waiting for a busy server, or a shard on the move."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

from shoal._api.backend import Backend
from shoal._errors import Overloaded, ShardUnavailable

PATIENCE_SECONDS = 600
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 10
_MOVING_SECONDS = 5


def pauses() -> Iterator[float]:
    """Doubling, and each shortened by up to half, so that loaders do not come back in step."""
    pause = _FIRST_PAUSE
    while True:
        yield pause * (1 - os.urandom(1)[0] / 512)
        pause = min(2 * pause, _LONGEST_PAUSE)


def patient(backend: Backend) -> Backend:
    """One that repeats a call which was turned away with 429, and so has changed nothing. It
    also repeats a flush or a refresh that missed a copy, as it does while a cluster moves one."""
    return cast(Backend, _Patient(backend))


class _Patient:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(self._call, name)

    def _call(self, name: str, *arguments: Any) -> Any:
        began, waits = time.monotonic(), pauses()
        while True:
            try:
                return getattr(self._backend, name)(*arguments)
            except Overloaded as error:
                # A full disk is a 429 too, but of another type, and may have kept part of a batch.
                if error.type != Overloaded.type or time.monotonic() > began + PATIENCE_SECONDS:
                    raise
            except ShardUnavailable:
                if name not in ("flush", "refresh") or time.monotonic() > began + _MOVING_SECONDS:
                    raise
            time.sleep(next(waits))
