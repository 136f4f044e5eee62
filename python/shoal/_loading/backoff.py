"""Waiting for a busy server, a shard on the move, or the next owner of a folder."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

from msgspec.structs import replace

from shoal._actions.documents.load import Lines, Loaded
from shoal._backends.backend import Backend, OwnerLost
from shoal._errors import Overloaded, ShardUnavailable

RETRY_SECONDS = 600
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 10
_MOVING_SECONDS = 5
# When so many owners die during one call, the call itself may be what kills them.
_LOST_OWNERS = 10


def pauses() -> Iterator[float]:
    """The pauses double, and each is shortened by up to half, so that loaders do not retry in
    step."""
    pause = _FIRST_PAUSE
    while True:
        yield pause * (1 - os.urandom(1)[0] / 512)
        pause = min(2 * pause, _LONGEST_PAUSE)


def retrying(backend: Backend) -> Backend:
    """A backend that repeats a call which was turned away with 429, and so has changed nothing. It
    also repeats a flush or a refresh that missed a copy, as happens while a cluster moves one.

    When a folder's owner dies during a call, the next owner is asked. So all calls but `load` must
    be ones that do no harm when made twice.
    """
    return cast(Backend, _RetryingBackend(backend))


class _RetryingBackend:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(self._call, name)

    def load(self, request: Lines) -> Loaded:
        loaded: Loaded = self._call("load", replace(request, id_seed=os.urandom(16)))
        return loaded

    def _call(self, name: str, *arguments: Any) -> Any:
        began, waits, lost_owners = time.monotonic(), pauses(), 0
        while True:
            try:
                return getattr(self._backend, name)(*arguments)
            except OwnerLost:
                if (lost_owners := lost_owners + 1) == _LOST_OWNERS:
                    raise
                if name == "load":
                    arguments = (replace(arguments[0], repeated=True),)
            except Overloaded as error:
                # A full disk is a 429 too, but of another type, and may have kept part of a batch.
                if error.type != Overloaded.type or time.monotonic() > began + RETRY_SECONDS:
                    raise
            except ShardUnavailable:
                if name not in ("flush", "refresh") or time.monotonic() > began + _MOVING_SECONDS:
                    raise
            time.sleep(next(waits))
