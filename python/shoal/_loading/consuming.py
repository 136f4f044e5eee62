"""Writing what Kafka delivers. A batch's offsets are committed only after it is acknowledged.

Two things keep an older message from replacing a newer one. Each write carries a fence, so that of
a consumer which has lost its partitions is refused, however late it arrives. And each message
carries its time, so one that is read again, or after a newer one of another partition, is skipped.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from shoal._actions.documents.fences import Fence
from shoal._actions.documents.load import Lines
from shoal._backends.backend import Backend
from shoal._errors import TOO_LARGE_FOR_MEMORY, Conflict, Overloaded, Refusal, Unavailable
from shoal._loading.backoff import pauses
from shoal._loading.destinations import Destinations
from shoal._loading.fast_settings import path
from shoal._loading.feeding import Loading
from shoal._loading.readers.index_name import IndexName
from shoal._loading.readers.kafka import Message, Topics
from shoal._loading.readers.kafka_batch import MessageBatch

OnRefused = Callable[[list[tuple[Message, Refusal]]], object]

_log = logging.getLogger("shoal.load")


def default_groups(backend: Backend, request: Lines) -> tuple[str, str | None]:
    """The consumer group of this index in this target, and the group of the first release if that
    may have written here. Its name left the target out."""
    former = f"shoal-{request.index}"
    reach = "*" if request.pipeline else IndexName(request.index).pattern
    found = backend.request("GET", path(reach, "_count"), {"ignore_unavailable": True}, None)
    target = backend.request("GET", "/", None, None)["cluster_uuid"]
    return f"{former}-{target}", former if found["count"] else None


class Consuming:
    """`on_refused` must have made a batch's refusals safe by the time that it returns."""

    def __init__(
        self,
        backend: Backend,
        request: Lines,
        mappings: Mapping[str, Any] | None,
        topics: Topics,
        on_refused: OnRefused,
        *,
        ids_from_keys: bool = False,
    ) -> None:
        self.loaded = 0
        self.deleted = 0
        self.refused = 0
        self.superseded = 0
        """How many messages were older than their documents."""
        self.unmatched = 0
        """How many tombstones found no document."""
        self.stopping = False
        """Setting this makes `run` return after the current batch."""
        self._backend, self._request = backend, request
        self._topics, self._on_refused = topics, on_refused
        self._ids_from_keys = ids_from_keys
        self._name = IndexName(request.index)
        self._destinations = Destinations(backend, self._name, mappings, fast=False)
        self._date_format: str | None = None
        self._fence: Fence | None = None
        self._fenced_rebalances = 0

    def run(self, batch_size: int, batch_seconds: float, idle_seconds: float | None) -> None:
        topics = self._topics
        with self._destinations:
            if field := self._name.field:
                self._date_format = self._destinations.mapped_fields().get(field, {}).get("format")
            while not self.stopping:
                topics.gather(batch_size, batch_seconds, lambda: self.stopping)
                is_quiet = not topics.pending
                if self._write_with_retries():
                    topics.commit()
                if is_quiet and idle_seconds is not None and topics.has_been_idle(idle_seconds):
                    return

    def _write_with_retries(self) -> bool:
        """Returns false if told to stop first. A rebalance may shrink the batch between
        attempts."""
        waits = pauses()
        while self._topics.pending:
            try:
                self._write(self._current_fence())
                break
            except (Unavailable, Overloaded) as error:
                if error.type == TOO_LARGE_FOR_MEMORY:
                    raise
                if isinstance(error, Unavailable):
                    # The write may yet arrive, and a new claim refuses it.
                    self._fence = None
                if self.stopping:
                    return False
                _log.warning(f"{error}; trying again")
                self._topics.wait(next(waits), lambda: self.stopping)
        return True

    def _current_fence(self) -> Fence:
        """Kafka confirms the partitions after the claim, so whoever has them next claims later."""
        if self._fence is None or self._fenced_rebalances != self._topics.rebalances:
            names = self._topics.share()
            answer = self._backend.request("POST", "/_shoal/fences", None, {"names": names})
            self._topics.confirm_share()
            self._fence = Fence(names, answer["epoch"])
            self._fenced_rebalances = self._topics.rebalances
        return self._fence

    def _write(self, fence: Fence) -> None:
        batch = MessageBatch(self._topics.pending, self._topics.times(), self._ids_from_keys)
        refusals, written = [*batch.refusals], 0
        for index, documents in self._by_index(batch, refusals).items():
            if documents:
                self._destinations.prepare(index)
            if numbers := sorted([*documents, *batch.tombstones]):
                request = replace(self._request, records=batch.records(numbers, fence))
                loading = Loading(self._backend, request, refusals.append)
                loading.send(batch.chunk(numbers, index))
                written += loading.loaded
        self._report(batch, {refusal.line: refusal for refusal in refusals}, written)

    def _by_index(self, batch: MessageBatch, refusals: list[Refusal]) -> dict[str, list[int]]:
        """The documents for each index. A tombstone has no date, so with one in the batch every
        index of a dated name is listed."""
        if not (field := self._name.field):
            return {self._name.text: batch.documents}
        by_index: dict[str, list[int]] = {}
        if batch.tombstones:
            where = path(self._name.pattern, "_alias")
            found = self._backend.request("GET", where, {"expand_wildcards": "open"}, None)
            names = [name for index in found for name in (index, *found[index]["aliases"])]
            by_index = {name: [] for name in names if self._name.could_be(name)}
        chunks = (chunk for chunk in [batch.chunk(batch.documents)])
        for chunk in self._name.split(chunks, field, self._date_format):
            refusals += chunk.refusals
            if chunk.dated_index and isinstance(chunk.lines, bytes):
                by_index[chunk.dated_index] = list(memoryview(chunk.lines).cast("Q"))
        return by_index

    def _report(self, batch: MessageBatch, unwritten: dict[int, Refusal], written: int) -> None:
        """`written` counts the documents that were loaded or deleted."""
        refused, superseded = [], []
        for number, refusal in sorted(unwritten.items()):
            message, is_tombstone = self._topics.pending[number - 1], number in batch.tombstones
            replaces = is_tombstone or self._request.op == "index"
            if replaces and refusal.error.type == Conflict.type:
                superseded.append(message)
            else:
                refused.append(
                    (message, replace(refusal, document="") if is_tombstone else refusal)
                )
        self._on_refused(refused)
        _note_superseded(superseded)
        loaded = len({*batch.documents} - unwritten.keys())
        self.loaded += loaded
        self.deleted += written - loaded
        self.unmatched += max(len(batch.tombstones - unwritten.keys()) - (written - loaded), 0)
        self.refused += len(refused)
        self.superseded += len(superseded)


def _note_superseded(messages: list[Message]) -> None:
    """One line for each partition, since a topic that is read again has a great many."""
    offsets: dict[tuple[str, int], list[int]] = {}
    for message in messages:
        offsets.setdefault((message.topic, message.partition), []).append(message.offset)
    for (topic, partition), found in offsets.items():
        which = f"offset {found[0]}"
        if len(found) > 1:
            which = f"{len(found):,} offsets from {found[0]} to {found[-1]}"
        _log.info(f"{topic}, partition {partition}, {which}: skipped, as older than the document")
