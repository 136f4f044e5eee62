"""Shard copies, and the batches of operations that are written to them.

Every class is safe across threads and releases the GIL while it works. In a forked child the
objects of the parent are inert: their methods raise, and freeing them touches nothing.
Lists of positions are buffers of unsigned 32-bit numbers.
"""

from collections.abc import Sequence
from typing import Literal, Self, final

from shoal._core.mapping import Mapping

__all__ = ["Batch", "Runtime", "Shard", "automatic_id"]

@final
class Runtime:
    """What the shards of a node share: a thread pool, a timer and a memory budget in bytes."""

    def __new__(cls, threads: int | None = None, memory_budget: int | None = None) -> Self: ...
    @property
    def threads(self) -> int: ...
    def write(
        self, batch: Batch, parts: Sequence[tuple[Shard, memoryview]], *, sync: bool = True
    ) -> list[tuple[int, bytes, memoryview]]:
        """Applies the items at the given positions to each shard, in order, shards in parallel.

        Results stay in the batch, and a shard that cannot write fails its items. With `sync`, it
        returns when they are as durable as the settings ask; without, call `Shard.sync` later.

        A shard stops at a document that needs new fields. For each that did, the answer has its
        place in `parts`, the mapping update, and the positions left, that document first. Commit
        the update and `set_mapping` (or `fail` that one item), then write what is left.
        """
    def close(self) -> None:
        """Ends the threads. Close the shards first."""

@final
class Shard:
    """One copy of a shard, in a folder of its own.

    `settings` is a JSON object in which every key is optional. Times are in seconds (a negative
    one means never) and sizes in bytes: refresh_interval, gc_deletes, durability ("request" or
    "async"), sync_interval, flush_threshold_size, flush_threshold_age, codec ("default" or
    "best_compression"), segments_per_tier, max_merge_at_once, max_merged_segment, floor_segment,
    deletes_pct_allowed, expunge_deletes_allowed, replicated (true if the shard may have other
    copies), retention_size (the most translog that is kept only for them).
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
    ) -> Shard:
        """Opens a copy and replays its translog. The term is the higher of this and its own.

        With `up_to`, later operations are first discarded, atomically and for good. That is
        refused below the global checkpoint that the last flush stored.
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
    ) -> tuple[str, int, int, int, bytes | None] | bytes:
        """One write, as durable as the settings ask. `body` is the source, or an `_update` body.

        Gives (result, version, seq_no, primary_term, the whole source after an update), where
        result is created, updated, deleted, not_found or noop. Or gives the mapping update that
        must be committed before calling again. Updates are atomic, so they never need a retry.
        Without `sync`, call `sync(as_set=True)` before acknowledging it.
        """
    def get(
        self, id: str, *, realtime: bool = True, stored_fields: Sequence[str] | None = None
    ) -> tuple[bytes | None, int, int, int, str | None, bytes | None] | None:
        """(source, version, seq_no, primary_term, routing, the stored fields as a JSON object)."""
    def sync(self, *, as_set: bool = False) -> None:
        """Makes every write so far durable or, with `as_set`, as durable as the settings ask."""
    def refresh(self) -> None: ...
    @property
    def max_seq_no(self) -> int:
        """The sequence number of the last write, or -1."""
    def wait_for_refresh(self, timeout: float, seq_no: int | None = None) -> bool:
        """Waits until the writes up to `seq_no`, or else all so far, can be searched. False if
        `timeout` seconds passed first: call again with the same `seq_no`."""
    def checkpoints(self) -> tuple[int, int, int]:
        """The last sequence number: in the log, synced here, and synced on every copy."""
    def set_checkpoints(self, global_checkpoint: int, retain_after: int) -> None:
        """Raises the global checkpoint, though not past what is synced, and asks that the log be
        kept from the operation after `retain_after`. Both take effect at the next flush."""
    def terms(self) -> list[tuple[int, int]]:
        """Each primary term that has operations, with the first sequence number of those."""
    def set_term(self, term: int) -> None:
        """Gives later writes this term, which may not be below one that the copy has seen."""
    def read_log(self, after: int, max_bytes: int) -> tuple[bytes, int] | None:
        """The records that follow `after` (at least one, if there is any), and the last of their
        numbers. `None` if the log does not hold that point."""
    def append(self, records: bytes) -> None:
        """Applies another copy's records, as durably as the settings ask. It passes over those
        that it has, and refuses a gap or another history."""
    def flush(self) -> None: ...
    def force_merge(
        self, max_num_segments: int | None = None, *, only_expunge_deletes: bool = False
    ) -> None:
        """Refreshes, merges and flushes."""
    def stats(self) -> bytes:
        """JSON: the sections docs, store, indexing, get, merges, refresh, flush, segments,
        translog, seq_no and commit of Elasticsearch's `_stats`."""
    def segments(self) -> bytes:
        """JSON: the `segments` object of Elasticsearch's `_segments`, oldest first."""
    @property
    def failure(self) -> str | None:
        """Why this copy takes no more writes until it is opened again, if so."""
    def check(self) -> list[str]:
        """Verifies every checksum and invariant. One message for each damaged file."""
    def backup(self, path: str) -> None:
        """Writes a durable copy, which `open` opens, to a new folder while writes go on."""
    def close(self, *, flush: bool = True) -> None:
        """Stops background work and releases the files. Skip the flush only to delete them."""

@final
class Batch:
    """Operations and, once they are written, their results."""

    @staticmethod
    def from_lines(
        data: bytes, id_fields: Sequence[str] = (), op: Literal["index", "create"] = "index"
    ) -> Batch:
        """JSON Lines, all for target 0. A line without its id has failed already. Several id
        fields are joined by `|`, with `|` and `\\` in their values escaped by `\\`."""
    @staticmethod
    def from_bulk(data: bytes) -> Batch:
        """A `_bulk` body. A malformed action line refuses the whole of it."""
    @staticmethod
    def from_export(data: bytes) -> Batch:
        """What `export` gave: items 0, 1, ... without results, all for one target."""
    def export(self, positions: Sequence[int] | memoryview) -> bytes:
        """Some items, for another node to write."""
    def export_results(self) -> bytes: ...
    def import_results(self, positions: Sequence[int] | memoryview, results: bytes) -> None:
        """Takes the results of the items that were exported from these positions."""
    def set_copies(self, positions: Sequence[int] | memoryview, count: int) -> None:
        """How many copies hold the items that were written."""
    def doubt(self, positions: Sequence[int] | memoryview) -> None:
        """Readies items for another try, when the last one may have been applied. One with an
        automatic id will replace its own document, and still count as having created it."""
    def __len__(self) -> int: ...
    def targets(self) -> list[tuple[str | None, bool | None, str | None, bool, bool, memoryview]]:
        """The items that have not failed, grouped by (index, require_alias, pipeline, whether they
        have a routing, whether they may create an index), with each group's positions."""
    def set_index(self, positions: memoryview, name: str) -> None:
        """The index that results and errors name."""
    def set_routing(self, positions: memoryview, routing: str) -> None:
        """A routing for those of the items that have none. Call it before `routing_keys`."""
    def set_source_filter(self, source: bytes) -> None:
        """The `_source` option, as JSON, of the updates that have none."""
    def routing_keys(self) -> tuple[bytes, memoryview]:
        """Each item's routing or else its id, end to end, and one offset more than items."""
    def item(self, position: int) -> tuple[str, str | None, str, bool, str | None, bytes]:
        """(op, index, id, whether the id is automatic, routing, body)."""
    def replace(self, position: int, id: str, routing: str | None, body: bytes) -> None:
        """Changes an item, as a pipeline does."""
    def drop(self, position: int) -> None:
        """Settles an item as a `noop` without writing it."""
    def fail(self, positions: Sequence[int] | memoryview, status: int, error: bytes) -> None:
        """Refuses items, whatever results they had. `error` is JSON, with `type` and `reason`."""
    @property
    def succeeded(self) -> int: ...
    @property
    def failed(self) -> int: ...
    def failures(self) -> list[tuple[int, int, str | None, int, bytes]]:
        """(position, line from 1, id unless automatic, status, error as JSON) in order."""
    def items_json(self, copies: dict[str, int], forced_refresh: bool = False) -> bytes:
        """The `items` array of the `_bulk` answer. `copies` is `_shards.total` by index."""

def automatic_id() -> str:
    """Twenty URL-safe characters that no other call, in any process, gives."""
