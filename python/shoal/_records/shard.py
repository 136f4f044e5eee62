"""The results of `shoal._core.shard`. A sequence number is -1 before the first operation."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from shoal._errors import Error, error_from_json


class AppliedWrite(Struct, array_like=True, tag="applied", gc=False):
    result: str
    """`created`, `updated`, `deleted`, `not_found` or `noop`."""
    version: int
    seq_no: int
    primary_term: int
    source: bytes | None
    """The whole source, after an update."""


class NeedsMapping(Struct, array_like=True, tag="needs_mapping"):
    """A shard has stopped at a document that has new or wider fields."""

    update: bytes
    """What to merge into the mapping, as JSON."""


class StoredDocument(Struct, gc=False):
    source: bytes | None
    """`None` if the mapping does not keep it."""
    version: int
    seq_no: int
    primary_term: int
    routing: str | None
    fields: bytes | None
    """The stored fields that were asked for, as a JSON object, if the document has any."""


class Checkpoints(Struct, gc=False):
    max_seq_no: int
    """The last operation in the translog."""
    local_checkpoint: int
    """The last operation that is synced on this copy."""
    global_checkpoint: int
    """The last operation that is known to be synced on every copy."""


class TermStart(NamedTuple):
    term: int
    first_seq_no: int


class LogChunk(Struct, gc=False):
    records: bytes
    last_seq_no: int


class SpooledFile(Struct, gc=False):
    """A file of a backup, and where its bytes are in the spool."""

    name: str
    offset: int
    length: int


class Timed(Struct):
    """How often something was done, and how long that took in all."""

    count: int
    millis: int


class TranslogSize(Struct):
    operations: int
    size_in_bytes: int


class CommitInfo(Struct):
    copy_id: int
    generation: int
    max_seq_no: int
    translog_generation: int


class ShardStats(Struct):
    """The counters start when the copy is opened. A nested object counts as a document."""

    live_docs: int
    deleted_docs: int
    size_in_bytes: int
    segment_count: int
    buffered_bytes: int
    indexed: Timed
    deleted: Timed
    noop_updates: int
    throttled: Timed
    gets_found: Timed
    gets_missing: Timed
    refreshes: Timed
    flushes: Timed
    merges: Timed
    running_merges: int
    merged_docs: int
    merged_bytes: int
    translog: TranslogSize
    uncommitted: TranslogSize
    checkpoints: Checkpoints
    commit: CommitInfo


class SegmentInfo(Struct):
    number: int
    live_docs: int
    deleted_docs: int
    size_in_bytes: int
    committed: bool
    searchable: bool
    format_version: int


class StoppedPart(Struct):
    """A part of a batch whose shard has stopped at a document that needs new fields."""

    part: int
    """Its position among the parts that were written."""
    mapping_update: bytes
    remaining: memoryview
    """The positions of the items that were not written, that document first."""


class ItemGroup(Struct):
    """Items of a batch that go to one name in the same way."""

    index: str | None
    require_alias: bool | None
    pipeline: str | None
    routed: bool
    """Whether they have a routing."""
    may_create: bool
    """Whether they may create the index. A plain delete may not."""
    positions: memoryview


class RoutingKeys(Struct):
    keys: bytes
    """Each item's routing or else its id, end to end."""
    offsets: memoryview
    """Where each key starts, and where the last one ends."""


class BatchItem(Struct, gc=False):
    op: Literal["index", "create", "update", "delete"]
    index: str | None
    id: str
    automatic_id: bool
    routing: str | None
    body: bytes


class ItemFailure(Struct, gc=False):
    position: int
    line: int
    """Where the item starts in the input, counted from 1."""
    index: str | None
    id: str | None
    """`None` if the id was automatic."""
    status: int
    type: str
    reason: str
    details: bytes
    """The details that were given to `Batch.fail`, as a JSON object."""

    def cause(self) -> dict[str, Any]:
        """The error as `Error.to_json` gives it."""
        return {"type": self.type, "reason": self.reason, **msgspec.json.decode(self.details)}

    def error(self) -> Error:
        return error_from_json(self.cause(), self.status)


class ResultCounts(Struct):
    """How many items of a batch succeeded with each result."""

    created: int
    updated: int
    deleted: int
    not_found: int
    noops: int
    """Items that a pipeline dropped are among these."""
    written_indices: list[str]
    """The indices where some item had a result other than `noop`."""
