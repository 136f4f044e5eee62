"""Fencing tokens, which stop the late writes of a Kafka consumer that has lost its partitions.

A consumer claims the names of its partitions and gets an epoch, which the cluster state keeps. Its
writes carry the epoch, and a primary applies them only while no later claim has been made.
"""

from __future__ import annotations

import heapq
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated
from weakref import WeakValueDictionary

from msgspec import Meta, Struct
from msgspec.structs import replace

from shoal._actions.bodies import Body, parse
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import Unavailable
from shoal._state.cluster_state import ClusterState

MAX_FENCES = 10_000
"""Past this many names the oldest claims are dropped. Their holders are refused, and claim anew."""
_CATCH_UP_SECONDS = 2
_DRAIN_SECONDS = 30

_locks: WeakValueDictionary[tuple[str, str], threading.Lock] = WeakValueDictionary()
_adding_lock = threading.Lock()


class Fence(Struct, frozen=True, array_like=True):
    names: list[str]
    epoch: int


class _Claim(Body):
    names: Annotated[
        list[Annotated[str, Meta(max_length=1024)]], Meta(min_length=1, max_length=MAX_FENCES)
    ]


def claim(c: Coordinator, body: object) -> int:
    """Takes the names from whoever holds them, and returns the epoch to write with."""
    names, epoch = parse(body, _Claim, "the claim").names, 0

    def change(state: ClusterState) -> ClusterState:
        nonlocal epoch
        # Claims that share a commit see the same version, and must still get different epochs.
        epoch = max([state.version, *state.fences.values()]) + 1
        fences = state.fences | dict.fromkeys(names, epoch)
        for name in heapq.nsmallest(len(fences) - MAX_FENCES, fences, key=fences.__getitem__):
            del fences[name]
        return replace(state, fences=fences)

    c.update(change)
    return epoch


def await_claim(c: Coordinator, fence: Fence) -> None:
    """The claim may have been made through another node a moment ago."""

    def has_claim(state: ClusterState) -> bool:
        epochs = (state.fences.get(name, 0) for name in fence.names)
        return state.version >= fence.epoch or max(epochs, default=0) >= fence.epoch

    c.await_state(has_claim, _CATCH_UP_SECONDS)


@contextmanager
def holding(c: Coordinator, fence: Fence) -> Iterator[None]:
    """Raises unless the claim is the latest. Writes under later claims wait until the block ends,
    so a write that stalls after the check still lands before them."""
    with ExitStack() as held:
        for name in sorted({*fence.names}):
            with _adding_lock:
                lock = _locks.setdefault((c.node.id, name), threading.Lock())
            if not lock.acquire(timeout=_DRAIN_SECONDS):
                raise _fenced(f"an earlier write of [{name}] has not ended")
            held.callback(lock.release)
            if c.state.fences.get(name) != fence.epoch:
                raise _fenced(f"another consumer has claimed [{name}]")
        yield


def _fenced(reason: str) -> Unavailable:
    return Unavailable(reason, type="fenced_exception")
