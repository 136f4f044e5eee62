"""The `Primaries` of a node in a cluster: a write is admitted, applied, shipped and awaited."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from shoal._cluster.replication.copies import Copies
from shoal._cluster.replication.primary import Primary
from shoal._coordinator.primaries import Address
from shoal._coordinator.transport import outcome
from shoal._core.shard import Shard
from shoal._errors import Error, OutcomeUnknown

Result = TypeVar("Result")


class ReplicatedPrimaries:
    def __init__(self, copies: Copies) -> None:
        self._copies = copies

    def write_one(
        self, address: Address, apply: Callable[[Shard, bool], Result]
    ) -> tuple[Result, int]:
        """A refusal, such as a conflict, also waits until the writes that it saw are replicated."""
        results: list[Result | Error] = []

        def apply_to_each(shards: dict[int, Shard], sync: bool) -> None:
            results.extend(outcome(partial(apply, shard, sync)) for shard in shards.values())

        [holders] = self.write([address], apply_to_each)
        if isinstance(holders, Error):
            raise holders
        [result] = results
        if isinstance(result, Error):
            raise result
        return result, holders

    def write(
        self, addresses: Sequence[Address], apply: Callable[[dict[int, Shard], bool], None]
    ) -> list[int | Error]:
        outcomes: dict[int, int | Error] = {}
        admitted: dict[int, tuple[Primary, Shard]] = {}
        try:
            for at, address in enumerate(addresses):
                try:
                    primary = self._copies.primary(address.uuid, address.number, address.term)
                    admitted[at] = (primary, primary.admit(address.mapping_version))
                except Error as error:
                    outcomes[at] = error
            apply({at: shard for at, (_, shard) in admitted.items()}, False)
        finally:
            ends = {at: primary.ship(shard) for at, (primary, shard) in admitted.items()}
            for at, (primary, shard) in admitted.items():
                try:
                    outcomes[at] = primary.acknowledge(shard, ends[at])
                except OutcomeUnknown as error:
                    outcomes[at] = error
        return [outcomes[at] for at in range(len(addresses))]
