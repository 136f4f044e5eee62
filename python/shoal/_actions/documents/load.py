"""Writing a chunk of JSON Lines to one index."""

from __future__ import annotations

from typing import Annotated, Literal

import msgspec

from shoal import _core
from shoal._actions.documents.bulk import BatchWriter, Bulk
from shoal._actions.documents.fences import Fence
from shoal._actions.documents.get import Get, get
from shoal._coordinator.coordinator import Coordinator
from shoal._errors import TOO_LARGE_FOR_MEMORY, Conflict, Overloaded, not_to_be_repeated
from shoal._records.shard import BatchItem
from shoal._state.cluster_state import Json


class Records(msgspec.Struct, frozen=True):
    """What lines have besides their text when they come from Kafka."""

    fence: Fence
    times: list[Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]]
    """The time of each line, in nanoseconds. One before its document's is refused with 409."""
    keys: list[str]
    """The id of each line, or nothing."""
    tombstones: list[Annotated[int, msgspec.Meta(ge=1, lt=2**32)]]
    """The lines that delete the documents of their keys. One that finds none is not counted."""


class Lines(msgspec.Struct, frozen=True):
    index: str
    data: bytes
    id_fields: tuple[str, ...] = ()
    op: Literal["index", "create"] = "index"
    routing: str | None = None
    pipeline: str | None = None
    bulk: bool = False
    """`data` is bulk actions, for which `index` is only the default."""
    records: Records | None = None
    id_seed: Annotated[bytes, msgspec.Meta(min_length=16, max_length=16)] | None = None
    """Random bytes that decide the automatic ids, so that sending the lines again doubles none."""
    repeated: bool = False
    """The lines were sent before with this seed, and some may have been written."""


class RefusedLine(msgspec.Struct, frozen=True, array_like=True):
    line: int
    """The line of `data`, counted from 1."""
    id: str | None
    status: int
    cause: Json


class Loaded(msgspec.Struct, frozen=True):
    count: int
    indices: list[str]
    """The indices that were written to."""
    refusals: list[RefusedLine]


def load_lines(c: Coordinator, request: Lines) -> Loaded:
    """Writes the lines, and lists bad documents in `refusals`. An error that any document would
    meet, such as a full disk, is raised."""
    c.node.folder.check_writable()
    if request.pipeline:
        from shoal._actions import ingest

        ingest.check_exists(c.state, request.pipeline)
    if request.bulk:
        batch = _core.shard.Batch.from_bulk(request.data, request.id_seed)
    else:
        batch = _core.shard.Batch.from_lines(
            request.data, request.id_fields, request.op, request.id_seed
        )
    defaults = Bulk(b"", request.index, request.routing, request.pipeline)
    if records := request.records:
        batch.set_records(records.times, records.keys, records.tombstones)
    fence = records.fence if records else None
    written = BatchWriter(c, batch, defaults, strict=True, fence=fence).write()
    refusals, written_before = [], 0
    for failure in batch.failures():
        cause = failure.cause()
        if failure.status >= Overloaded.status and not _is_the_documents_fault(cause):
            if batch.succeeded and cause["type"] == Overloaded.type:
                raise not_to_be_repeated(failure.error(), "some of the documents were written")
            raise failure.error()
        is_suspect = request.repeated and failure.status == Conflict.status
        if is_suspect and _is_stored(c, batch.item(failure.position)):
            written_before += 1
        else:
            refusals.append(RefusedLine(failure.line, failure.id, failure.status, cause))
    missing = batch.result_counts().not_found if records else 0
    return Loaded(batch.succeeded + written_before - missing, list(written), refusals)


def _is_the_documents_fault(cause: Json) -> bool:
    return cause["type"] == TOO_LARGE_FOR_MEMORY or "processor_type" in cause.get("header", {})


def _is_stored(c: Coordinator, item: BatchItem) -> bool:
    """Whether the document that an item conflicts with is the item's own."""
    if item.automatic_id:
        return True
    return get(c, Get(item.index or "", item.id, item.routing)).source == item.body
