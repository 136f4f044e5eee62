"""Writing a batch: its items are routed, split by shard, and written in one native call a node.

No Python runs for an item unless it goes through a pipeline or brings new fields, or some fail.
"""

from __future__ import annotations

import time
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from msgspec import Struct
from msgspec.structs import replace

from shoal import _core
from shoal._actions import indices
from shoal._actions.bulk_parts import Part, PartSender, fail
from shoal._actions.coordinator import Coordinator
from shoal._actions.source_filter import SourceFilter
from shoal._actions.targets import Destination, write_destination
from shoal._actions.visibility import Refresh, make_visible
from shoal._errors import BadRequest, Error, invalid_request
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


class _Group(Struct, frozen=True):
    """Items that go to one name in the same way."""

    name: str
    require_alias: bool
    routed: bool
    may_create: bool
    positions: memoryview


def bulk(c: Coordinator, request: Bulk) -> bytes:
    """The whole JSON answer."""
    started = time.monotonic()
    batch = _core.shard.Batch.from_bulk(request.data)
    if not len(batch):
        raise invalid_request("the bulk request has no items")
    if request.source:
        batch.set_source_filter(request.source.to_json())
    copies = BatchWriter(c, batch, request).write()
    items = batch.items_json(copies, request.refresh == "true")
    errors = b"true" if batch.failed else b"false"
    took = int(1000 * (time.monotonic() - started))
    return b'{"errors":%b,"took":%d,"items":%b}' % (errors, took, items)


class BatchWriter:
    """With `strict`, a fault of an index is raised. Without, it is the failure of its items."""

    def __init__(
        self, c: Coordinator, batch: _core.shard.Batch, request: Bulk, *, strict: bool = False
    ) -> None:
        self._c = c
        self._batch = batch
        self._request = request
        self._strict = strict

    def write(self) -> dict[str, int]:
        """Leaves the results in the batch. Returns the copies that a shard of each index has."""
        self._c.node.check_open()
        self._c.node.folder.lock.check_in_place()
        placed = []
        for group in list(self._groups()):
            self._batch.set_index(group.positions, group.name)
            with self._failing(group.positions):
                placed.append(self._place(group))
        parts = self._split(placed)
        PartSender(self._c, self._batch, self._request.timeout).send(parts)
        for part in parts:
            # The items have their results, and a shard that could not write has failed its own.
            with suppress(Error):
                make_visible(self._c, part.index, part.number, self._request.refresh)
        return {place.index.name: place.copies for place, _ in placed}

    def _groups(self) -> Iterator[_Group]:
        request = self._request
        targets = self._batch.targets()
        if not request.index and not all(name for name, *_ in targets):
            raise invalid_request("an item has no _index, and the URL names none")
        if request.index and self._batch.failed:
            # These were refused as they were read, so they are in no group.
            refused = (position for position, *_ in self._batch.failures())
            unnamed = array("I", (at for at in refused if not self._batch.item(at)[1]))
            self._batch.set_index(memoryview(unnamed), request.index)
        for name, require_alias, pipeline, routed, may_create, positions in targets:
            name = name or request.index or ""
            if request.routing:
                self._batch.set_routing(positions, request.routing)
            require_alias = request.require_alias if require_alias is None else require_alias
            routed = routed or bool(request.routing)
            group = _Group(name, require_alias, routed, may_create, positions)
            self._batch.set_index(positions, name)
            with self._failing(positions):
                yield from self._ingested(group, pipeline or request.pipeline)

    def _ingested(self, group: _Group, pipeline: str | None) -> list[_Group]:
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
                if goes := ingest.process_item(state, self._batch, position, group.name, pipeline):
                    moved.setdefault(goes, array("I")).append(position)
            except Error as error:
                fail(self._batch, [position], error)
        return [
            replace(group, name=name, routed=routed, positions=memoryview(positions))
            for (name, routed), positions in moved.items()
        ]

    def _place(self, group: _Group) -> tuple[Destination, memoryview]:
        place = indices.destination(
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
        """The items whose own routing is that of their alias."""
        for position in positions:
            try:
                place.routing(self._batch.item(position)[4])
            except BadRequest as error:
                fail(self._batch, [position], error)
            else:
                yield position

    def _split(self, placed: list[tuple[Destination, memoryview]]) -> list[Part]:
        """Groups that reach one index by different names are joined again, in their first order."""
        if len(placed) == 1 and len(placed[0][0].index.shards) == 1:
            return [self._part(placed[0][0], 0, placed[0][1])]
        keys, offsets = self._batch.routing_keys()
        slots = memoryview(bytearray(_NOWHERE * len(self._batch))).cast("I")
        shards: list[tuple[Destination, int]] = []
        first_slots: dict[str, int] = {}
        for place, positions in placed:
            index, count = place.index, len(place.index.shards)
            if index.uuid not in first_slots:
                first_slots[index.uuid] = len(shards)
                shards += ((place, number) for number in range(count))
            first = first_slots[index.uuid]
            route(keys, offsets, positions, count, index.routing_shards, first, slots)
        pieces = zip(shards, split(slots, len(shards)), strict=True)
        return [self._part(place, number, piece) for (place, number), piece in pieces if len(piece)]

    def _part(self, place: Destination, number: int, positions: memoryview) -> Part:
        needed = place.active_copies(self._request.wait_for_active_shards)
        return Part(place.index, number, positions, needed)

    @contextmanager
    def _failing(self, positions: memoryview) -> Iterator[None]:
        try:
            yield
        except Error as error:
            if self._strict:
                raise
            fail(self._batch, positions, error)
