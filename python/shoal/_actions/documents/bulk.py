"""Writing a batch: its items are routed, split by shard, and written by one call per node.

No Python runs for an item unless it goes through a pipeline or brings new fields, or some fail.
"""

from __future__ import annotations

import time
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from msgspec import Raw, Struct
from msgspec.structs import replace

from shoal import _core
from shoal._actions.documents.bulk_shards import ShardItems, fail, write_items
from shoal._actions.documents.fences import Fence
from shoal._actions.documents.source_filter import SourceFilter
from shoal._actions.indices import lifecycle
from shoal._actions.indices.visibility import Refresh, make_visible
from shoal._actions.resolve.targets import Destination, write_destination
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import BadRequest, Error, Overloaded, invalid_request
from shoal._kernels.routing import route
from shoal._kernels.split import split

_NOWHERE = b"\xff" * 4


class Bulk(Struct, frozen=True):
    """A `_bulk` body, and the defaults that the URL gives its items."""

    data: bytes
    index: str | None = None
    routing: str | None = None
    pipeline: str | None = None
    refresh: Refresh = "false"
    require_alias: bool = False
    source: SourceFilter | None = None
    wait_for_active_shards: str | None = None
    timeout: float | None = None


class BulkAnswer(Struct, frozen=True):
    """The answer of `_bulk`."""

    errors: bool
    took: int
    items: Raw


class _Group(Struct, frozen=True):
    """The items of a batch that name the same index or alias, with the same options."""

    name: str
    require_alias: bool
    routed: bool
    may_create: bool
    positions: memoryview


def bulk(c: Coordinator, request: Bulk) -> BulkAnswer:
    started = time.monotonic()
    batch = read_batch(request)
    copies = BatchWriter(c, batch, request).write()
    items = Raw(batch.items_json(copies, request.refresh == "true"))
    return BulkAnswer(batch.failed > 0, int(1000 * (time.monotonic() - started)), items)


def read_batch(request: Bulk) -> _core.shard.Batch:
    batch = _core.shard.Batch.from_bulk(request.data)
    if not len(batch):
        raise invalid_request("the bulk request has no items")
    if request.source:
        batch.set_source_filter(request.source.to_json())
    return batch


class BatchWriter:
    """Writes a batch. An index-level error is raised if `strict`, and otherwise fails the items."""

    def __init__(
        self,
        c: Coordinator,
        batch: _core.shard.Batch,
        request: Bulk,
        *,
        strict: bool = False,
        fence: Fence | None = None,
    ) -> None:
        self._c = c
        self._batch = batch
        self._request = request
        self._strict = strict
        self._grown = _core.memory.Reservation()
        """What pipelines have added to the documents."""
        self._fence = fence

    def write(self) -> dict[str, int]:
        """Leaves the results in the batch. Returns the number of copies per shard, by index."""
        self._c.node.check_open()
        self._c.node.folder.lock.check_in_place()
        placed = []
        for group in list(self._groups()):
            self._batch.set_index(group.positions, group.name)
            with self._failing(group.positions):
                placed.append(self._place(group))
        by_shard = self._split(placed)
        write_items(self._c, self._batch, by_shard, self._request.timeout, self._fence)
        for items in by_shard:
            # A failed refresh changes no item's result, and a failed write is already reported.
            with suppress(Error):
                make_visible(self._c, items.index, items.number, self._request.refresh)
        return {place.index.name: place.copies for place, _ in placed}

    def _groups(self) -> Iterator[_Group]:
        request = self._request
        targets = self._batch.targets()
        if not request.index and not all(target.index for target in targets):
            raise invalid_request("an item has no _index, and the URL names none")
        if request.index and self._batch.failed:
            # These items were refused as they were read, so they are in no group.
            failures = self._batch.failures()
            unnamed = array("I", (failure.position for failure in failures if not failure.index))
            self._batch.set_index(memoryview(unnamed), request.index)
        for target in targets:
            name, positions = target.index or request.index or "", target.positions
            if request.routing:
                self._batch.set_routing(positions, request.routing)
            require_alias = (
                request.require_alias if target.require_alias is None else target.require_alias
            )
            routed = target.routed or bool(request.routing)
            group = _Group(name, require_alias, routed, target.may_create, positions)
            self._batch.set_index(positions, name)
            with self._failing(positions):
                yield from self._ingested(group, target.pipeline or request.pipeline)

    def _ingested(self, group: _Group, pipeline: str | None) -> list[_Group]:
        """Runs any ingest pipelines, and regroups the items by the index that they then go to."""
        state = self._c.state
        place = write_destination(state, group.name)
        if place and not place.has_pipeline and not pipeline:
            return [group]
        from shoal._actions import ingest

        if not ingest.applies(state, group.name, pipeline):
            return [group]
        moved: dict[tuple[str, bool], array[int]] = {}
        for position in group.positions:
            try:
                goes = ingest.process_item(
                    state, self._batch, position, group.name, pipeline, self._grown
                )
                if goes:
                    moved.setdefault(goes, array("I")).append(position)
            except Error as error:
                # Nothing is written yet, so the batch can still be given up or sent again whole.
                _core.cancel.check()
                if self._strict and error.type == Overloaded.type:
                    raise
                fail(self._batch, [position], error)
        return [
            replace(group, name=name, routed=routed, positions=memoryview(positions))
            for (name, routed), positions in moved.items()
        ]

    def _place(self, group: _Group) -> tuple[Destination, memoryview]:
        """Resolves or creates the group's index, and returns it with the items to write there."""
        place = lifecycle.destination(
            self._c,
            group.name,
            require_alias=group.require_alias,
            create=group.may_create,
            timeout=self._request.timeout,
        )
        positions = group.positions
        self._batch.set_index(positions, place.index.name)
        place.active_copies(self._request.wait_for_active_shards)
        if place.alias_routing is None:
            if place.routing_required and not group.routed:
                raise place.routing_missing()
        elif group.routed:
            positions = memoryview(array("I", self._agreeing(place, positions)))
        else:
            self._batch.set_routing(positions, place.alias_routing)
        return place, positions

    def _agreeing(self, place: Destination, positions: Iterable[int]) -> Iterator[int]:
        """Yields the items whose routing matches their alias's, and fails the others."""
        for position in positions:
            try:
                place.routing(self._batch.item(position).routing)
            except BadRequest as error:
                fail(self._batch, [position], error)
            else:
                yield position

    def _split(self, placed: list[tuple[Destination, memoryview]]) -> list[ShardItems]:
        """Splits the items by shard, in request order, even if they name an index differently."""
        if len(placed) == 1:
            [(place, positions)] = placed
            if len(place.index.shards) == 1:
                return [self._items(place, 0, positions)]
        routing = self._batch.routing_keys()
        slots = memoryview(bytearray(_NOWHERE * len(self._batch))).cast("I")
        shards: list[tuple[Destination, int]] = []
        first_slots: dict[str, int] = {}
        for place, positions in placed:
            index, count = place.index, len(place.index.shards)
            if index.uuid not in first_slots:
                first_slots[index.uuid] = len(shards)
                shards += ((place, number) for number in range(count))
            first = first_slots[index.uuid]
            route(
                routing.keys, routing.offsets, positions, count, index.routing_shards, first, slots
            )
        pieces = zip(shards, split(slots, len(shards)), strict=True)
        return [
            self._items(place, number, piece) for (place, number), piece in pieces if len(piece)
        ]

    def _items(self, place: Destination, number: int, positions: memoryview) -> ShardItems:
        needed = place.active_copies(self._request.wait_for_active_shards)
        return ShardItems(place.index, number, needed, None, self._batch, positions)

    @contextmanager
    def _failing(self, positions: memoryview) -> Iterator[None]:
        try:
            yield
        except Error as error:
            _core.cancel.check()
            if self._strict:
                raise
            fail(self._batch, positions, error)
