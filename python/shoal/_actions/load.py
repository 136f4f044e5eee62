"""Writing a chunk of JSON Lines to one index."""

from __future__ import annotations

from typing import Literal

import msgspec

from shoal import _core
from shoal._actions.bulk import BatchWriter, Bulk
from shoal._actions.coordinator import Coordinator
from shoal._cluster.state import Json
from shoal._errors import Overloaded, error_from_json


class Lines(msgspec.Struct, frozen=True):
    index: str
    data: bytes
    id_fields: tuple[str, ...] = ()
    op: Literal["index", "create"] = "index"
    routing: str | None = None
    pipeline: str | None = None
    bulk: bool = False
    """`data` is bulk actions, for which `index` is only the default."""


class Loaded(msgspec.Struct, frozen=True):
    count: int
    indices: list[str]
    """Those that were written to."""
    refusals: list[tuple[int, str | None, int, Json]]
    """The line, counted from 1, the id, the status and the error."""


def load_lines(c: Coordinator, request: Lines) -> Loaded:
    """A bad document is a refusal. What would refuse any document, as a full disk does, raises."""
    if request.pipeline:
        from shoal._actions import ingest

        ingest.check_exists(c.state, request.pipeline)
    if request.bulk:
        batch = _core.shard.Batch.from_bulk(request.data)
    else:
        batch = _core.shard.Batch.from_lines(request.data, request.id_fields, request.op)
    defaults = Bulk(b"", request.index, request.routing, request.pipeline)
    written = BatchWriter(c, batch, defaults, strict=True).write()
    refusals = []
    for _, line, id, status, encoded in batch.failures():
        error = msgspec.json.decode(encoded, type=Json)
        if status >= Overloaded.status and "processor_type" not in error.get("header", {}):
            raise error_from_json(error, status)
        refusals.append((line, id, status, error))
    return Loaded(batch.succeeded, list(written), refusals)
