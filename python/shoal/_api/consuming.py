"""Writing what Kafka delivers. A batch's offsets are committed only after it is acknowledged."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Mapping
from typing import Any

from shoal._actions.load import Lines
from shoal._api.backend import Backend
from shoal._api.destinations import Destinations
from shoal._api.loading import Loading
from shoal._api.patience import pauses
from shoal._errors import Overloaded, Refusal, Unavailable
from shoal._readers.index_name import IndexName
from shoal._readers.kafka import Message, Topics

OnRefused = Callable[[list[tuple[Message, Refusal]]], object]

_log = logging.getLogger("shoal.load")


class Consuming:
    """`on_refused` must have made a batch's refusals safe by the time that it returns."""

    def __init__(
        self,
        backend: Backend,
        request: Lines,
        mappings: Mapping[str, Any] | None,
        topics: Topics,
        on_refused: OnRefused,
    ) -> None:
        self.loaded = 0
        self.refused = 0
        self.stopping = False
        """Set it to have `run` return after the batch in hand."""
        self._backend, self._request = backend, request
        self._topics, self._on_refused = topics, on_refused
        self._name = IndexName(request.index)
        self._destinations = Destinations(backend, self._name, mappings, fast=False)
        self._date_format: str | None = None

    def run(self, batch_size: int, batch_seconds: float, idle_seconds: float | None) -> None:
        topics = self._topics
        with self._destinations:
            if field := self._name.field:
                self._date_format = self._destinations.mapped_fields().get(field, {}).get("format")
            while not self.stopping:
                topics.gather(batch_size, batch_seconds, lambda: self.stopping)
                idle = not topics.pending and topics.idle_since
                if self._write_patiently():
                    topics.commit()
                if idle and idle_seconds is not None and time.monotonic() - idle > idle_seconds:
                    return

    def _write_patiently(self) -> bool:
        """False if it was told to stop first. A rebalance may shrink the batch between attempts,
        which keeps it from writing old messages over what their new reader has written since."""
        waits = pauses()
        while self._topics.pending:
            try:
                self._write()
                break
            except (Unavailable, Overloaded) as error:
                if self.stopping:
                    return False
                _log.warning(f"{error}; trying again")
                self._topics.wait(next(waits), lambda: self.stopping)
        return True

    def _write(self) -> None:
        refusals: list[Refusal] = []
        loading = Loading(self._backend, self._request, refusals.append)
        chunks = (chunk for chunk in [self._topics.chunk()])
        if field := self._name.field:
            chunks = self._name.split(chunks, field, self._date_format)
        for chunk in chunks:
            if chunk.data:
                self._destinations.prepare(chunk.dated_index or self._name.text)
            loading.send(chunk)
        refusals.sort(key=lambda refusal: refusal.line)
        self._on_refused([(self._topics.pending[it.line - 1], it) for it in refusals])
        self.loaded += loading.loaded
        self.refused += loading.refused
