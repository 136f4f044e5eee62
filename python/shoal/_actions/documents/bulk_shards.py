"""Sending the items of a batch to their shards, with one request to each node."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

import msgspec
from msgspec import Struct

from shoal._actions.documents.fences import Fence, await_claim, holding
from shoal._actions.documents.retries import Retries
from shoal._actions.documents.write_loop import Attempt, ShardWrite, write_to_primaries
from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.primaries import Address
from shoal._coordinator.transport import remote
from shoal._core.shard import Batch, Shard
from shoal._errors import BadRequest, Conflict, Error, NotFound, error_from_json, with_details
from shoal._records.shard import NeedsMapping
from shoal._state.cluster_state import Json


class ShardItems(ShardWrite):
    """The items of a batch that are still to be written to one shard."""

    batch: Batch
    positions: memoryview

    def refuse(self, error: Error, *, first_only: bool) -> bool:
        count = 1 if first_only else len(self.positions)
        fail(self.batch, self.positions[:count], error)
        self.positions = self.positions[count:]
        return len(self.positions) > 0

    def mark_in_doubt(self) -> None:
        self.batch.mark_in_doubt(self.positions)


class _ShardReply(Struct, array_like=True):
    status: int = 200
    error: Json | None = None
    needs: NeedsMapping | None = None
    left: int = 0
    """How many items were not tried. The first of them `needs` the mapping."""
    holders: int = 1
    """How many copies of the shard have the writes."""


def write_items(
    c: Coordinator,
    batch: Batch,
    shards: list[ShardItems],
    timeout: float | None,
    fence: Fence | None,
) -> None:
    """Writes the items and leaves the results in the batch. Each node has its own write loop, so
    a shard that waits for a primary does not delay the shards on other nodes."""
    given = [(items, items.positions) for items in shards]
    by_node: dict[str, list[ShardItems]] = {}
    for items in shards:
        by_node.setdefault(items.index.shards[items.number].primary, []).append(items)
    send = partial(_send, fence)
    calls = [partial(write_to_primaries, c, own, send, timeout) for own in by_node.values()]
    for outcome in c.gather(calls):
        if isinstance(outcome, Error):
            raise outcome
    if batch.failed:
        _name_shards(batch, given)


def fail(batch: Batch, positions: Sequence[int] | memoryview, error: Error) -> None:
    details = msgspec.json.encode(error.details)
    batch.fail(
        positions, status=error.status, type=error.type, reason=error.reason, details=details
    )


def _send(
    fence: Fence | None, c: Coordinator, primary: str, shards: list[ShardItems]
) -> list[Attempt]:
    batch, pieces = shards[0].batch, [items.positions for items in shards]
    addresses = [Address.of(items.index, items.number) for items in shards]
    if primary == c.node.id:
        replies = _write(c, batch, addresses, pieces, fence)
    else:
        positions = memoryview(b"".join(pieces)).cast("I")
        counts, exported = list(map(len, pieces)), batch.export(positions)
        results, replies = c.transport.call(
            primary, _write_on_primaries, addresses, counts, exported, fence
        )
        batch.import_results(positions, results)
    return list(map(_take_reply, shards, replies))


def _take_reply(items: ShardItems, reply: _ShardReply) -> Attempt:
    """Leaves in `items` what is to be tried again."""
    if reply.error:
        return error_from_json(reply.error, reply.status)
    if reply.holders > 1:
        items.batch.set_copies(items.positions, reply.holders)
    tried = len(items.positions) - reply.left
    if items.retries and items.retries.doubt:
        _report_doubts(items.batch, items.retries, {*items.positions[:tried]})
    items.positions = items.positions[tried:]
    return reply.needs


def _report_doubts(batch: Batch, retries: Retries, positions: set[int]) -> None:
    """Reports failures as `OutcomeUnknown`, since an earlier try may have applied the items. A bad
    document keeps its error: the earlier try would have refused it too."""
    for failure in batch.failures():
        if failure.position in positions and failure.status != BadRequest.status:
            fail(batch, [failure.position], retries.reported(failure.error()))


def _name_shards(batch: Batch, given: list[tuple[ShardItems, memoryview]]) -> None:
    """Adds the index and shard number, which the native shard lacks, to 404 and 409 errors."""
    shard_of = {position: items for items, positions in given for position in positions}
    for failure in batch.failures():
        items = shard_of.get(failure.position)
        if items and failure.status in (NotFound.status, Conflict.status):
            error, index = failure.error(), items.index
            with_details(error, index_uuid=index.uuid, shard=str(items.number), index=index.name)
            fail(batch, [failure.position], error)


@remote
def _write_on_primaries(
    c: Coordinator, addresses: list[Address], counts: list[int], items: bytes, fence: Fence | None
) -> tuple[bytes, list[_ShardReply]]:
    batch = Batch.from_export(items)
    rest, pieces = memoryview(array("I", range(len(batch)))), []
    for count in counts:
        pieces.append(rest[:count])
        rest = rest[count:]
    replies = _write(c, batch, addresses, pieces, fence)
    return batch.export_results(), replies


def _write(
    c: Coordinator,
    batch: Batch,
    addresses: list[Address],
    pieces: list[memoryview],
    fence: Fence | None,
) -> list[_ShardReply]:
    if fence:
        await_claim(c, fence)
    replies = [_ShardReply() for _ in addresses]

    def apply(shards: dict[int, Shard], sync: bool) -> None:
        places, parts = list(shards), [(shard, pieces[at]) for at, shard in shards.items()]
        with holding(c, fence) if fence else nullcontext():
            stops = c.node.runtime.write(batch, parts, sync=sync)
        for stopped in stops:
            needs, left = NeedsMapping(stopped.mapping_update), len(stopped.remaining)
            replies[places[stopped.part]] = _ShardReply(needs=needs, left=left)

    for at, holders in enumerate(c.primaries.write(addresses, apply)):
        if isinstance(holders, Error):
            replies[at] = _ShardReply(holders.status, holders.to_json())
        else:
            replies[at].holders = holders
    return replies
