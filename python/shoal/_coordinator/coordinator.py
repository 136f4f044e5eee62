"""What every action takes first: this node's view of the cluster, and its way to the shards.

All that differs between one node and several is abstract here. `SingleNodeCoordinator` and
`ClusterCoordinator` are the two implementations.
"""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, TypeVar

from shoal._coordinator.primaries import Primaries
from shoal._coordinator.reading import readers
from shoal._coordinator.tasks import Tasks
from shoal._coordinator.transport import Transport, outcome
from shoal._errors import Error
from shoal._node.node import Node
from shoal._state.cluster_state import ClusterState, IndexMetadata
from shoal._state.store import Change, StateStore

Answer = TypeVar("Answer")


class Coordinator(ABC):
    """A coordinator is safe across threads. An action reads `state` once, and works from that
    value."""

    holds_every_shard: ClassVar[bool]
    """Whether the only copy of each shard is on this node, so that it can be read in place."""
    cluster_name = "shoal"
    http_address: tuple[str, int] | None = None
    """Where a server answers for this node, if one does."""

    def __init__(
        self, node: Node, store: StateStore, transport: Transport[Coordinator], primaries: Primaries
    ) -> None:
        self.node = node
        self.transport = transport
        self.primaries = primaries
        self.tasks = Tasks(node.id)
        self.next_rotation = itertools.count().__next__
        """Each read takes the next number, so that reads rotate over the copies."""
        self._store = store
        self._state = ClusterState("")
        store.watch(self._apply)

    @property
    def state(self) -> ClusterState:
        if self.node.closed:
            self.node.check_open()
        return self._state

    @property
    def nodes(self) -> dict[str, str]:
        """The name of each node, by id."""
        names = {id: member.name for id, member in self._state.members.items()}
        return names or {self.node.id: f"node-{self.node.id[:7]}"}

    @property
    def master(self) -> str:
        """The id of the node that allocates shards, or empty during an election."""
        return self.node.id

    @property
    def is_halted(self) -> bool:
        """Whether the node takes no writes until its cluster's state is restored."""
        return outcome(self._store.check_writable) is not None

    @property
    def state_block(self) -> Error | None:
        """Why the state cannot change until an operator acts, if that is known to be so."""
        return None

    def update(self, change: Change) -> ClusterState:
        """Changes the state durably. This node has acted on the change when this returns."""
        return self._store.update(change)

    def readers(
        self, index: IndexMetadata, number: int, preference: str | None, rotation: int | None = None
    ) -> list[str]:
        """The nodes to ask for a read of this shard, in order. There may be none."""
        rotation = self.next_rotation() if rotation is None else rotation
        return readers(index.shards[number], self.node.id, preference, rotation + number)

    @property
    @abstractmethod
    def new_primary(self) -> str:
        """The node for the primaries of a new index, or empty if the master will choose."""

    @abstractmethod
    def start_copies(self, index: IndexMetadata, timeout: float | None = None) -> bool:
        """Gets a new index ready for writes, and returns whether its primaries started in time."""

    @abstractmethod
    def gather(self, calls: Sequence[Callable[[], Answer]]) -> list[Answer | Error]:
        """The outcomes of calls to different nodes, which a cluster makes all at once."""

    @abstractmethod
    def await_state(self, condition: Callable[[ClusterState], bool], timeout: float) -> bool:
        """Waits for what other nodes are bringing about."""

    @abstractmethod
    def failover_seconds(self, timeout: float) -> float:
        """How much of `timeout` is worth spending on a wait for another primary."""

    @abstractmethod
    def refresh_failed(self, error: Error) -> None:
        """Raises the error of a copy that could not refresh, if searches would still read it."""

    @abstractmethod
    def monotonic(self) -> float:
        """The clock for deadlines, which a simulation replaces."""

    def close(self) -> None:
        """Makes every write durable and lets go of the folder. In a forked child, which does not
        own the folder, it does nothing."""
        if self.node.folder.lock.held:
            self.tasks.close()
            self._store.close()
            self.node.close()

    @abstractmethod
    def _apply(self, state: ClusterState) -> None:
        """Makes the node follow a new state, and then sets `_state`."""
