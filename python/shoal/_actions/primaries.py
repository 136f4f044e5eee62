"""Writing on the node that holds a primary, up to the point where the write may be acknowledged."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

from msgspec import Struct

from shoal import _core
from shoal._cluster.state import IndexMetadata
from shoal._errors import Error, OutcomeUnknown
from shoal._node.node import Node

if TYPE_CHECKING:
    from shoal._cluster.replication.copies import Copies
    from shoal._cluster.replication.primary import Primary


class Address(Struct, frozen=True, array_like=True):
    """A primary, as the coordinator knows it."""

    uuid: str
    number: int
    term: int
    mapping_version: int

    @staticmethod
    def of(index: IndexMetadata, number: int) -> Address:
        return Address(index.uuid, number, index.shards[number].term, index.mapping_version)


def replicated(
    node: Node,
    addresses: Sequence[Address],
    write: Callable[[dict[int, _core.shard.Shard]], None],
) -> list[int | Error]:
    """Calls `write`, which does not sync, with the shards that take writes, by their places in
    `addresses`. For each address it returns how many copies hold all that `write` did or saw."""
    copies = cast("Copies", node.replicator)
    outcomes: dict[int, int | Error] = {}
    admitted: dict[int, tuple[Primary, _core.shard.Shard]] = {}
    try:
        for at, it in enumerate(addresses):
            try:
                primary = copies.primary(it.uuid, it.number, it.term)
                admitted[at] = (primary, primary.admit(it.mapping_version))
            except Error as error:
                outcomes[at] = error
        write({at: shard for at, (_, shard) in admitted.items()})
    finally:
        ends = {at: primary.ship(shard) for at, (primary, shard) in admitted.items()}
        for at, (primary, shard) in admitted.items():
            try:
                outcomes[at] = primary.acknowledge(shard, ends[at])
            except OutcomeUnknown as error:
                outcomes[at] = error
    return [outcomes[at] for at in range(len(addresses))]
