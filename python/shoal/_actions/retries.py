"""Trying a write again while its shard has no primary, or too few copies."""

from __future__ import annotations

from shoal._actions.coordinator import Coordinator
from shoal._actions.expressions import check_open, index_not_found
from shoal._cluster.state import ClusterState, IndexMetadata
from shoal._errors import Error, NodeUnreachable, OutcomeUnknown, ShardUnavailable, Unavailable

WRITE_SECONDS = 60
_PAUSE_SECONDS = 0.25
# By then a primary that is frozen or cut off has been replaced.
_FAIL_OVER_SECONDS = 20

RETRIED = (ShardUnavailable, NodeUnreachable, OutcomeUnknown)


class Retries:
    """The tries of one write to one shard."""

    def __init__(self, c: Coordinator, timeout: float | None, began: float) -> None:
        self._c = c
        self._deadline = began + (WRITE_SECONDS if timeout is None else timeout)
        self.doubt: OutcomeUnknown | None = None
        """Set once a try may have been applied."""

    def after(self, error: Error, index: IndexMetadata, number: int) -> IndexMetadata:
        """Waits until another try is worth it, and returns the index as it is then. Otherwise it
        raises what the client is to be told."""
        try:
            return self._wait(error, index, number)
        except Error as final:
            raise self.reported(final) from None

    def reported(self, error: Error) -> Error:
        """A conflict may be with the write's own earlier try, and no later refusal undoes that."""
        if self.doubt is None or error is self.doubt:
            return error
        return OutcomeUnknown(f"{self.doubt}; trying again gave: {error}")

    def _wait(self, error: Error, index: IndexMetadata, number: int) -> IndexMetadata:
        c = self._c
        left = self._deadline - c.monotonic()
        if isinstance(error, OutcomeUnknown):
            self.doubt = error

        def has_moved(state: ClusterState) -> bool:
            now = state.by_uuid.get(index.uuid)
            if now is None or now.closed:
                return True
            # A lost try can still arrive, and undo later writes, for as long as its term lasts.
            if error is self.doubt:
                return now.shards[number].term > index.shards[number].term
            return now is not index

        if not (isinstance(error, RETRIED) and c.state.members and left > 0):
            raise _timed_out(error)
        if error is not self.doubt:
            c.await_state(has_moved, min(left, _PAUSE_SECONDS))
        elif not c.await_state(has_moved, min(left, _FAIL_OVER_SECONDS)):
            raise error
        if (latest := c.state.by_uuid.get(index.uuid)) is None:
            raise index_not_found(c.state, index.name, ": it was deleted during the write")
        check_open(latest)
        return latest


def check_active(index: IndexMetadata, number: int, needed: int) -> None:
    active = len(index.shards[number].started)
    if (needed > 1 and active < needed) or not index.shards[number].primary:
        raise ShardUnavailable(
            f"shard {number} of [{index.name}] has {active} active copies, and the write needs "
            f"{max(needed, 1)}; _cluster/allocation/explain says why"
        )


def _timed_out(error: Error) -> Error:
    if isinstance(error, ShardUnavailable | NodeUnreachable):
        return Unavailable(error.reason, type="unavailable_shards_exception")
    return error
