"""The loop that every write goes through, alone or in a bulk.

It sends a write to its shard's primary, adds the fields that the shard asks for, and tries again
while the primary is being replaced.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec import Struct

from shoal._actions.documents.retries import Retries
from shoal._actions.indices import mappings
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import Error, Overloaded, ShardUnavailable
from shoal._records.shard import NeedsMapping
from shoal._state.cluster_state import IndexMetadata


class ShardWrite(Struct):
    """The operations for one shard that are still to be written, in order."""

    index: IndexMetadata
    number: int
    active_copies: int
    """How many the write waits for."""
    retries: Retries | None
    """The state of retrying, which is made at the first failure."""

    def refuse(self, error: Error, *, first_only: bool) -> bool:
        """Makes `error` the result of the next operation or of all, and tells if any are left."""
        raise NotImplementedError

    def mark_in_doubt(self) -> None:
        """Notes that an earlier try may have applied the operations."""
        raise NotImplementedError


Pending = TypeVar("Pending", bound=ShardWrite)
Attempt = NeedsMapping | Error | None
"""What one try came to. After `None`, every operation has its result."""


def write_to_primaries(
    c: Coordinator,
    writes: list[Pending],
    send: Callable[[Coordinator, str, list[Pending]], Sequence[Attempt]],
    timeout: float | None,
) -> None:
    """Returns once every operation has a result. `send` makes one try of the writes whose primaries
    are on one node, and keeps the results that it gets."""
    began = c.monotonic()
    while writes:
        primary = writes[0].index.shards[writes[0].number].primary
        ready, later = [], []
        stopped: list[tuple[Pending, NeedsMapping | Error]] = []
        for write in writes:
            routing = write.index.shards[write.number]
            if routing.primary != primary:
                later.append(write)
            elif primary and (
                write.active_copies < 2 or len(routing.started) >= write.active_copies
            ):
                ready.append(write)
            else:
                stopped.append((write, _too_few_copies(write)))
        try:
            attempts = send(c, primary, ready) if ready else ()
        except Error as error:
            attempts = [error] * len(ready)
        if any(attempts):
            stopped += [(write, why) for write, why in zip(ready, attempts, strict=True) if why]
        for write, why in stopped:
            if isinstance(why, NeedsMapping):
                goes_on = _extend_mapping(c, write, why)
            else:
                write.retries = write.retries or Retries(c, timeout, began)
                goes_on = _await_primary(write, write.retries, why)
            if goes_on:
                later.append(write)
        writes = later


def _extend_mapping(c: Coordinator, write: ShardWrite, needs: NeedsMapping) -> bool:
    try:
        write.index = mappings.add_fields(c, write.index, needs.update)
    except Error as error:
        # Only a bad document is refused alone. Each of the others would wait for etcd in turn.
        is_bad_document = error.status < 500 and not isinstance(error, Overloaded)
        if write.retries and not is_bad_document:
            return write.refuse(write.retries.reported(error), first_only=False)
        return write.refuse(error, first_only=is_bad_document)
    return True


def _await_primary(write: ShardWrite, retries: Retries, error: Error) -> bool:
    try:
        write.index = retries.after(error, write.index, write.number)
    except Error as final:
        return write.refuse(final, first_only=False)
    if retries.doubt:
        write.mark_in_doubt()
    return True


def _too_few_copies(write: ShardWrite) -> Error:
    active = len(write.index.shards[write.number].started)
    return ShardUnavailable(
        f"shard {write.number} of [{write.index.name}] has {active} active copies, and the write "
        f"needs {max(write.active_copies, 1)}; _cluster/allocation/explain says why"
    )
