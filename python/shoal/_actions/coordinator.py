"""What every action takes first: this node's view of the cluster, and the two seams."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self, TypeVar
from weakref import WeakValueDictionary

from msgspec.structs import replace

from shoal._actions.tasks import Tasks
from shoal._cluster.local_store import LocalStateStore
from shoal._cluster.reading import readers
from shoal._cluster.specs import apply_state
from shoal._cluster.state import ClusterState, IndexMetadata
from shoal._cluster.store import Change, StateStore
from shoal._cluster.transport import DirectTransport, Transport, outcome
from shoal._errors import BadRequest, Error
from shoal._node.folder import DataFolder, random_id
from shoal._node.node import Node

Answer = TypeVar("Answer")

_BY_NODE: WeakValueDictionary[int, Coordinator] = WeakValueDictionary()


class Coordinator:
    """Safe across threads. An action reads `state` once, and works from that value."""

    cluster_name = "shoal"
    http_address: tuple[str, int] | None = None
    """Where a server answers for this node, if one does."""

    def __init__(self, node: Node, store: StateStore, transport: Transport) -> None:
        self.node = node
        self.transport = transport
        self.tasks = Tasks(node.id)
        self.next_turn = itertools.count().__next__
        """Successive reads take successive turns, and so rotate over the copies."""
        _BY_NODE[id(node)] = self
        self._store = store
        self._state = ClusterState("")
        store.watch(self._apply)

    @classmethod
    def open(cls, path: Path) -> Self:
        """A cluster of one in this folder. Raises `FolderLocked` if another handle owns it."""
        folder = DataFolder(path)
        try:
            node_id = folder.identify(lambda file: LocalStateStore.create(file, random_id()))
            store = LocalStateStore(folder.state_file, folder.lock.check_in_place)
            if store.state.eras:
                raise BadRequest(
                    f"{path} belongs to a cluster: start it with shoal serve --etcd, "
                    "and use the cluster through shoal.connect"
                )
            node = Node(folder, node_id)
            return cls(node, store, DirectTransport(node))
        except BaseException:
            folder.lock.release()
            raise

    @staticmethod
    def of(node: Node) -> Coordinator:
        """For a handler, which is given only its node."""
        return _BY_NODE[id(node)]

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
    def state(self) -> ClusterState:
        if self.node.closed:
            self.node.check_open()
        return self._state

    def update(self, change: Change) -> ClusterState:
        """Changes the state durably. This node has acted on the change when this returns."""
        return self._store.update(change)

    def readers(
        self, index: IndexMetadata, number: int, preference: str | None, turn: int | None = None
    ) -> list[str]:
        """The nodes to ask for a read of this shard, in order. There may be none."""
        turn = self.next_turn() if turn is None else turn
        return readers(index.shards[number], self.node.id, preference, turn + number)

    def gather(self, calls: Sequence[Callable[[], Answer]]) -> list[Answer | Error]:
        """The outcomes of calls to different nodes, which a cluster makes all at once."""
        return [outcome(call) for call in calls]

    def await_state(self, condition: Callable[[ClusterState], bool], timeout: float) -> bool:
        """Waits for what other nodes are bringing about."""
        return condition(self.state)

    def monotonic(self) -> float:
        return time.monotonic()

    def start_copies(self, index: IndexMetadata, timeout: float | None = None) -> bool:
        """Makes the primaries of a new index, then records that they exist. No write may come
        before that record: after it, a missing folder is damage and not an empty shard.
        Returns whether they started in time."""
        for number, shard in enumerate(index.shards):
            self.transport.call(shard.primary, _start_copy, index.uuid, number)

        def change(state: ClusterState) -> ClusterState:
            latest = state.indices.get(index.name)
            if not latest or latest.uuid != index.uuid or latest.started:
                return state
            shards = tuple(replace(shard, in_sync=(shard.primary,)) for shard in latest.shards)
            return state.with_indices(replace(latest, shards=shards))

        self.update(change)
        return True

    def close(self) -> None:
        """Makes every write durable and lets go of the folder. In a forked child, which does not
        own the folder, it does nothing."""
        if self.node.folder.lock.held:
            self.tasks.close()
            self._store.close()
            self.node.close()

    def _apply(self, state: ClusterState) -> None:
        apply_state(self.node, self._state, state)
        self._state = state


def _start_copy(node: Node, uuid: str, number: int) -> None:
    node.shard(uuid, number)
