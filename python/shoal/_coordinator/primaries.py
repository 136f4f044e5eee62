"""Writing on the node that holds a primary, up to the point where the write may be acknowledged."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol, TypeVar

from msgspec import Struct

from shoal._coordinator.transport import outcome
from shoal._core.shard import Shard
from shoal._errors import Error
from shoal._node.node import Node
from shoal._state.cluster_state import IndexMetadata

Result = TypeVar("Result")


class Address(Struct, frozen=True, array_like=True):
    """A primary, as the coordinator knows it."""

    uuid: str
    number: int
    term: int
    mapping_version: int

    @staticmethod
    def of(index: IndexMetadata, number: int) -> Address:
        return Address(index.uuid, number, index.shards[number].term, index.mapping_version)


class Primaries(Protocol):
    """Writes to the primaries on this node. When a method returns, they may be acknowledged.

    `apply` does the writing, and its second argument says whether to sync the translog. In a
    cluster that is false: the primary syncs afterwards, while the log is sent to the replicas.
    """

    def write_one(
        self, address: Address, apply: Callable[[Shard, bool], Result]
    ) -> tuple[Result, int]:
        """The result of `apply`, and how many copies have every operation that it wrote or read."""

    def write(
        self, addresses: Sequence[Address], apply: Callable[[dict[int, Shard], bool], None]
    ) -> list[int | Error]:
        """Calls `apply` once, with the shards that take writes, by their places in `addresses`.
        For each address it returns how many copies hold the writes, or why there were none."""


class LocalPrimaries:
    """The primaries of a cluster of one, which have no replicas."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def write_one(
        self, address: Address, apply: Callable[[Shard, bool], Result]
    ) -> tuple[Result, int]:
        return apply(self._node.shard(address.uuid, address.number), True), 1

    def write(
        self, addresses: Sequence[Address], apply: Callable[[dict[int, Shard], bool], None]
    ) -> list[int | Error]:
        found = [outcome(partial(self._node.shard, at.uuid, at.number)) for at in addresses]
        apply({place: shard for place, shard in enumerate(found) if isinstance(shard, Shard)}, True)
        return [shard if isinstance(shard, Error) else 1 for shard in found]
