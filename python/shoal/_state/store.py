"""The first seam of a cluster: where the state is agreed on and kept."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from shoal._state.cluster_state import ClusterState

Change = Callable[[ClusterState], ClusterState]
"""Computes the next state. It may be run again on a newer state, so it has no side effects. It
raises to refuse, and returns its argument to change nothing."""

Listener = Callable[[ClusterState], None]


class StateStore(Protocol):
    def watch(self, listener: Listener) -> None:
        """Calls `listener` with the current state, then with each later one, in order and one at
        a time."""

    def update(self, change: Change) -> ClusterState:
        """Applies `change` to the latest state, whole or not at all, and returns the outcome once
        it is durable and the listener has seen it."""

    def check_writable(self) -> None:
        """Raises if the state can no longer be trusted, so that no copy may change."""

    def close(self) -> None: ...
