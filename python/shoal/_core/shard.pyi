"""Shard copies, and the batches of operations that are written to them.

Every class is safe across threads and releases the GIL while it works. In a forked child the
objects of the parent are inert: their methods raise, and freeing them touches nothing.
Lists of positions are buffers of unsigned 32-bit numbers.
"""

from collections.abc import Sequence
from typing import Literal, Self, final

from shoal._core.mapping import Mapping
from shoal._records.shard import (
    AppliedWrite,
    BatchItem,
    Checkpoints,
    ItemFailure,
    ItemGroup,
    LogChunk,
    NeedsMapping,
    ResultCounts,
    RoutingKeys,
    SegmentInfo,
    ShardStats,
    SpooledFile,
    StoppedPart,
    StoredDocument,
    TermStart,
)

__all__ = ["Batch", "ProbeResponder", "Runtime", "Shard", "automatic_id"]

@final
class Runtime:
    """What the shards of a node share: a thread pool, a timer and a memory budget in bytes."""

    def __new__(cls, threads: int | None = None, memory_budget: int | None = None) -> Self: ...
    @property
    def threads(self) -> int: ...
    def write(
        self, batch: Batch, parts: Sequence[tuple[Shard, memoryview]], *, sync: bool = True
    ) -> list[StoppedPart]:
        """Applies the items at the given positions to each shard, in order, shards in parallel.

        Results stay in the batch, and a shard that cannot write fails its items. With `sync`, it
        returns when they are as durable as the settings ask; without, call `Shard.sync` later.

        A shard stops at a document that needs new fields. For each that did, commit the update and
        `set_mapping` (or `fail` that one item), then write the remaining items.
        """
    def close(self) -> None:
        """Ends the threads. Close the shards first."""

@final
class Shard:
    """One copy of a shard, in a folder of its own.

    `settings` is a JSON object. Its `index` has the index's settings, nested, and `replicated` is
    true if the shard may have other copies. Both are optional.
    """

    @staticmethod
    def create(
        runtime: Runtime, path: str, mapping: Mapping, settings: bytes, primary_term: int = 1
    ) -> Shard:
        """Makes an empty copy, and its folder with any missing parents, durably."""
    @staticmethod
    def open(
        runtime: Runtime,
        path: str,
        mapping: Mapping,
        settings: bytes,
        primary_term: int = 1,
        *,
        up_to: int | None = None,
        read_only: bool = False,
    ) -> Shard:
        """Opens a copy and replays its translog. The term is the higher of this and its own.

        With `up_to`, later operations are first discarded, atomically and for good. That is
        refused below the global checkpoint that the last flush stored.

        With `read_only`, the folder is left as it is, and writes are refused.
        """
    def set_mapping(self, mapping: Mapping) -> None: ...
    def set_settings(self, settings: bytes) -> None: ...
    def write(
        self,
        op: Literal["index", "create", "update", "delete"],
        id: str,
        body: bytes = ...,
        routing: str | None = None,
        *,
        if_seq_no: int | None = None,
        if_primary_term: int | None = None,
        version: int | None = None,
        version_type: str | None = None,
        sync: bool = True,
    ) -> AppliedWrite | NeedsMapping:
        """One write, as durable as the settings ask. `body` is the source, or an `_update` body.

        After `NeedsMapping`, commit its update and call again. An `_update` is atomic, so it never
        needs a retry.
        Without `sync`, call `sync(if_durable=True)` before acknowledging it.
        """
    def get(
        self, id: str, *, realtime: bool = True, stored_fields: Sequence[str] | None = None
    ) -> StoredDocument | None:
        """The last write or, without `realtime`, the last that a refresh has made visible."""
    def sync(self, *, if_durable: bool = False) -> None:
        """Makes every write so far durable: with `if_durable`, only if the settings say so."""
    def refresh(self) -> None: ...
    @property
    def max_seq_no(self) -> int:
        """The sequence number of the last write, or -1."""
    def wait_for_refresh(self, timeout: float, seq_no: int | None = None) -> bool:
        """Waits until the writes up to `seq_no`, or else all so far, can be searched. False if
        `timeout` seconds passed first: call again with the same `seq_no`."""
    def checkpoints(self) -> Checkpoints: ...
    def set_checkpoints(self, global_checkpoint: int, retain_after: int) -> None:
        """Raises the global checkpoint, though not past what is synced, and asks that the log be
        kept from the operation after `retain_after`. Both take effect at the next flush."""
    def terms(self) -> list[TermStart]:
        """Each primary term that has operations, oldest first."""
    def set_term(self, term: int) -> None:
        """Gives later writes this term, which may not be below one that the copy has seen."""
    def read_log(self, after: int, max_bytes: int) -> LogChunk | None:
        """The records that follow `after`: at least one, if there is any. `None` if the log does
        not hold that point."""
    def append(self, records: bytes) -> None:
        """Applies another copy's records, as durably as the settings ask. It passes over those
        that it has, and refuses a gap or another history."""
    def flush(self) -> None: ...
    def force_merge(
        self, max_num_segments: int | None = None, *, only_expunge_deletes: bool = False
    ) -> None:
        """Refreshes, merges and flushes."""
    def stats(self) -> ShardStats: ...
    def segments(self) -> list[SegmentInfo]:
        """The segments, oldest first."""
    @property
    def failure(self) -> str | None:
        """Why this copy takes no more writes until it is opened again, if so."""
    def check_in_place(self) -> None:
        """Sets `failure` if the translog, or a folder above it, was removed or replaced. Each
        write checks that too."""
    def check(self) -> list[str]:
        """Verifies every checksum and invariant. One message for each damaged file."""
    def backup(self, path: str) -> None:
        """Writes a durable copy, which `open` opens, to a new folder while writes go on."""
    def spool(self, descriptor: int) -> list[SpooledFile]:
        """Appends the files of a backup to an open file, without syncing it."""
    def close(self, *, flush: bool = True) -> None:
        """Stops background work and releases the files. Skip the flush only to delete them."""

@final
class Batch:
    """Operations and, once they are written, their results."""

    @staticmethod
    def from_lines(
        data: bytes,
        id_fields: Sequence[str] = (),
        op: Literal["index", "create"] = "index",
        id_seed: bytes | None = None,
    ) -> Batch:
        """JSON Lines, all for target 0. A line without its id has failed already. Several id
        fields are joined by `|`, with `|` and `\\` in their values escaped by `\\`. The same
        `id_seed`, of 16 random bytes, gives the same automatic ids."""
    @staticmethod
    def from_bulk(data: bytes, id_seed: bytes | None = None) -> Batch:
        """A `_bulk` body. A malformed action line refuses the whole of it."""
    @staticmethod
    def from_export(data: bytes) -> Batch:
        """What `export` gave: items 0, 1, ... without results, all for one target."""
    def set_records(
        self, times: Sequence[int], keys: Sequence[str], tombstones: Sequence[int]
    ) -> None:
        """Gives each line of `from_lines` a time, which its document must not be newer than, and
        an id if there are `keys`. The lines numbered in `tombstones` delete their documents."""
    def export(self, positions: Sequence[int] | memoryview) -> bytes:
        """Encodes some items for another node to write."""
    def export_results(self) -> bytes: ...
    def import_results(self, positions: Sequence[int] | memoryview, results: bytes) -> None:
        """Takes the results of the items that were exported from these positions."""
    def set_copies(self, positions: Sequence[int] | memoryview, count: int) -> None:
        """How many copies hold the items that were written."""
    def mark_in_doubt(self, positions: Sequence[int] | memoryview) -> None:
        """Readies items for another try, when the last one may have been applied. One with an
        automatic id will replace its own document, and still count as having created it."""
    def __len__(self) -> int: ...
    def targets(self) -> list[ItemGroup]:
        """The items that have no result yet, in groups. Plain deletes come last."""
    def set_index(self, positions: memoryview, name: str) -> None:
        """The index that results and errors name."""
    def set_routing(self, positions: memoryview, routing: str) -> None:
        """A routing for those of the items that have none. Call it before `routing_keys`."""
    def set_source_filter(self, source: bytes) -> None:
        """The `_source` option, as JSON, of the updates that have none."""
    def routing_keys(self) -> RoutingKeys: ...
    def item(self, position: int) -> BatchItem: ...
    def replace(self, position: int, id: str, routing: str | None, body: bytes) -> None:
        """Changes an item, as a pipeline does."""
    def drop(self, position: int) -> None:
        """Settles an item as a `noop` without writing it."""
    def fail(
        self,
        positions: Sequence[int] | memoryview,
        *,
        status: int,
        type: str,
        reason: str,
        details: bytes,
    ) -> None:
        """Refuses items, whatever results they had. `details` is a JSON object."""
    @property
    def succeeded(self) -> int: ...
    @property
    def failed(self) -> int: ...
    def failures(self) -> list[ItemFailure]:
        """The items that have failed, in order."""
    def result_counts(self) -> ResultCounts: ...
    def items_json(self, copies: dict[str, int], forced_refresh: bool = False) -> bytes:
        """The `items` array of the `_bulk` answer. `copies` is `_shards.total` by index."""

@final
class ProbeResponder:
    """Accepts and closes each connection to a listening Unix socket within half a second, whoever
    holds the GIL. It keeps a copy of the descriptor."""

    def __new__(cls, descriptor: int) -> Self: ...
    def close(self) -> None: ...

def automatic_id() -> str:
    """Twenty URL-safe characters that no other call, in any process, gives."""
