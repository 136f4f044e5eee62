"""Trying a write again while its shard has no primary, or too few copies."""

from __future__ import annotations

from shoal._actions.resolve.expressions import check_open, index_not_found
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import (
    Error,
    NodeUnreachable,
    OutcomeUnknown,
    ShardUnavailable,
    Unavailable,
    error_for,
)
from shoal._state.cluster_state import ClusterState, IndexMetadata

WRITE_SECONDS = 60
_PAUSE_SECONDS = 0.25
# Within this time of a call's failing, a primary that is frozen, stalled or cut off is replaced.
_FAIL_OVER_SECONDS = 20

RETRIED = (ShardUnavailable, NodeUnreachable, OutcomeUnknown)


class Retries:
    """The tries of one write to one shard."""

    def __init__(self, c: Coordinator, timeout: float | None, began: float) -> None:
        self._c = c
        self._deadline = began + c.failover_seconds(WRITE_SECONDS if timeout is None else timeout)
        self.doubt: OutcomeUnknown | None = None
        """The error to report once a try may have been applied."""

    def after(self, error: Error, index: IndexMetadata, number: int) -> IndexMetadata:
        """Waits until another try is worth it, and returns the index as it is then. Otherwise it
        raises what the client is to be told."""
        try:
            return self._wait(error, index, number)
        except Error as final:
            reported = self.reported(final)
        if isinstance(reported, Unavailable) and (block := self._c.state_block):
            reported = error_for(reported.type, reported.status, f"{reported}; {block}")
        raise reported

    def reported(self, error: Error) -> Error:
        """The error for the client: `OutcomeUnknown` if an earlier try may have been applied, since
        even a version conflict may then be with that try."""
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
            # An unanswered request can still arrive and overwrite later writes, until the primary
            # term changes. So the retry waits for a new term.
            if error is self.doubt:
                return now.shards[number].term > index.shards[number].term
            return now is not index

        if not (isinstance(error, RETRIED) and left > 0):
            raise _timed_out(error)
        if error is not self.doubt:
            c.await_state(has_moved, min(left, _PAUSE_SECONDS))
        elif not c.await_state(has_moved, min(left, _FAIL_OVER_SECONDS)):
            raise error
        if (latest := c.state.by_uuid.get(index.uuid)) is None:
            raise index_not_found(c.state, index.name, ": it was deleted during the write")
        check_open(latest)
        return latest


def _timed_out(error: Error) -> Error:
    if isinstance(error, ShardUnavailable | NodeUnreachable):
        return Unavailable(error.reason, type="unavailable_shards_exception")
    return error
