"""Getting the parts of a batch to their primaries, until they are written."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from functools import partial

import msgspec
from msgspec import Struct

from shoal._actions import mappings
from shoal._actions.coordinator import Coordinator
from shoal._actions.primaries import Address, replicated
from shoal._actions.retries import Retries, check_active
from shoal._cluster.state import IndexMetadata, Json
from shoal._cluster.wire import remote
from shoal._core.shard import Batch, Shard
from shoal._errors import BadRequest, Conflict, Error, NotFound, error_from_json
from shoal._node.node import Node


class Part(Struct):
    """The items for one shard that are still to be written, in order."""

    index: IndexMetadata
    number: int
    positions: memoryview
    active_copies: int
    """How many the write waits for."""
    retries: Retries | None = None


class _Outcome(Struct, array_like=True):
    status: int = 200
    error: Json | None = None
    update: bytes | None = None
    """The fields that the first of the items left needs."""
    left: int = 0
    holders: int = 1

    @staticmethod
    def of(error: Error) -> _Outcome:
        return _Outcome(error.status, error.to_json())


class PartSender:
    """Leaves the results in the batch."""

    def __init__(self, c: Coordinator, batch: Batch, timeout: float | None) -> None:
        self._c = c
        self._batch = batch
        self._timeout = timeout
        self._began = c.monotonic()

    def send(self, parts: list[Part]) -> None:
        """One request a node, all at once. A part that has to wait holds up no other node's."""
        given = [(part, part.positions) for part in parts]
        by_node: dict[str, list[Part]] = {}
        for part in parts:
            by_node.setdefault(part.index.shards[part.number].primary, []).append(part)
        for outcome in self._c.gather([partial(self._finish, own) for own in by_node.values()]):
            if isinstance(outcome, Error):
                raise outcome
        if self._batch.failed:
            self._name_shards(given)

    def _finish(self, parts: list[Part]) -> None:
        while parts:
            primary = parts[0].index.shards[parts[0].number].primary
            now = [part for part in parts if part.index.shards[part.number].primary == primary]
            for part, outcome in zip(now, self._try(primary, now), strict=True):
                self._settle(part, outcome)
            parts = [part for part in parts if len(part.positions)]

    def _try(self, primary: str, parts: list[Part]) -> list[_Outcome]:
        refused: dict[int, _Outcome] = {}
        for at, part in enumerate(parts):
            try:
                check_active(part.index, part.number, part.active_copies)
            except Error as error:
                refused[at] = _Outcome.of(error)
        ready = [part for at, part in enumerate(parts) if at not in refused]
        try:
            written = iter(self._write(primary, ready) if ready else ())
        except Error as error:
            written = iter([_Outcome.of(error)] * len(ready))
        return [refused.get(at) or next(written) for at in range(len(parts))]

    def _write(self, primary: str, parts: list[Part]) -> list[_Outcome]:
        c, batch = self._c, self._batch
        addresses = [Address.of(part.index, part.number) for part in parts]
        if primary == c.node.id or c.node.replicator is None:
            return _write(c.node, batch, addresses, [part.positions for part in parts])
        positions = memoryview(b"".join(part.positions for part in parts)).cast("I")
        counts = [len(part.positions) for part in parts]
        items = batch.export(positions)
        results, outcomes = c.transport.call(primary, _receive, addresses, counts, items)
        batch.import_results(positions, results)
        return outcomes

    def _settle(self, part: Part, outcome: _Outcome) -> None:
        """Leaves in the part what is to be tried again."""
        positions = part.positions
        if outcome.error:
            self._retry(part, error_from_json(outcome.error, outcome.status))
            return
        if outcome.holders > 1:
            self._batch.set_copies(positions, outcome.holders)
        done = len(positions) - outcome.left
        if outcome.update:
            try:
                part.index = mappings.add_fields(self._c, part.index, outcome.update)
            except Error as error:
                # Only a bad document is refused alone. Each of the others would wait for etcd.
                end = done + 1 if error.status < 500 else len(positions)
                fail(self._batch, positions[done:end], error)
                done = end
        part.positions = positions[done:]
        if part.retries and part.retries.doubt:
            self._report_doubts(part.retries, {*positions[:done]})

    def _retry(self, part: Part, error: Error) -> None:
        part.retries = part.retries or Retries(self._c, self._timeout, self._began)
        try:
            part.index = part.retries.after(error, part.index, part.number)
        except Error as final:
            fail(self._batch, part.positions, final)
            part.positions = part.positions[:0]
        else:
            if part.retries.doubt:
                self._batch.doubt(part.positions)

    def _name_shards(self, given: list[tuple[Part, memoryview]]) -> None:
        """A conflict or a missing document says where it arose, which a shard does not know."""
        homes = {position: part for part, positions in given for position in positions}
        for position, _, _, status, encoded in self._batch.failures():
            if status in (NotFound.status, Conflict.status) and (part := homes.get(position)):
                place = {"index_uuid": part.index.uuid, "shard": str(part.number)}
                error = msgspec.json.decode(encoded) | place | {"index": part.index.name}
                self._batch.fail([position], status, msgspec.json.encode(error))

    def _report_doubts(self, retries: Retries, positions: set[int]) -> None:
        """A bad document would have been refused by the earlier try too."""
        for position, _, _, status, encoded in self._batch.failures():
            if position in positions and status != BadRequest.status:
                error = error_from_json(msgspec.json.decode(encoded), status)
                fail(self._batch, [position], retries.reported(error))


def fail(batch: Batch, positions: Sequence[int] | memoryview, error: Error) -> None:
    batch.fail(positions, error.status, msgspec.json.encode(error.to_json()))


@remote
def _receive(
    node: Node, addresses: list[Address], counts: list[int], items: bytes
) -> tuple[bytes, list[_Outcome]]:
    batch = Batch.from_export(items)
    rest, pieces = memoryview(array("I", range(len(batch)))), []
    for count in counts:
        pieces.append(rest[:count])
        rest = rest[count:]
    outcomes = _write(node, batch, addresses, pieces)
    return batch.export_results(), outcomes


def _write(
    node: Node, batch: Batch, addresses: list[Address], pieces: list[memoryview]
) -> list[_Outcome]:
    outcomes = [_Outcome() for _ in addresses]

    def write(shards: dict[int, Shard]) -> None:
        places, parts = list(shards), [(shard, pieces[at]) for at, shard in shards.items()]
        for at, update, left in node.runtime.write(batch, parts, sync=node.replicator is None):
            outcomes[places[at]] = _Outcome(update=update, left=len(left))

    if node.replicator is None:
        shards = {}
        for at, address in enumerate(addresses):
            try:
                shards[at] = node.shard(address.uuid, address.number)
            except Error as error:
                outcomes[at] = _Outcome.of(error)
        write(shards)
        return outcomes
    for at, copies in enumerate(replicated(node, addresses, write)):
        if isinstance(copies, Error):
            outcomes[at] = _Outcome.of(copies)
        else:
            outcomes[at].holders = copies
    return outcomes
