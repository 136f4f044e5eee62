"""What searching needs from whatever holds the data, and how the owner of a folder provides it."""

from __future__ import annotations

from typing import Protocol

from shoal._actions import scroll
from shoal._actions.coordinator import Coordinator
from shoal._actions.search import search, search_brief, search_many, values
from shoal._actions.searchers import SearchOptions
from shoal._api.hits import Hit, SearchResult
from shoal._sql.request import SqlRequest, Table


class SearchBackend(Protocol):
    """Bodies are those of `_search`, as JSON."""

    def search(self, index: str, body: bytes, options: SearchOptions) -> bytes:
        """The REST answer."""

    def search_brief(self, index: str, body: bytes, options: SearchOptions) -> SearchResult:
        """Hits with only their id, score and index."""

    def scroll(self, scroll_id: str, keep_alive: str) -> bytes: ...

    def clear_scroll(self, scroll_id: str) -> None: ...

    def search_many(
        self, index: str, bodies: list[bytes], options: SearchOptions
    ) -> tuple[list[str], list[float], list[int]]:
        """All ids and all scores, end to end, and how many each search found."""

    def values(self, index: str, field: str, body: bytes, options: SearchOptions) -> bytes:
        """A portable 64-bit roaring bitmap."""

    def sql(self, request: SqlRequest) -> Table:
        """All the rows."""


class LocalSearch:
    _coordinator: Coordinator

    def search(self, index: str, body: bytes, options: SearchOptions) -> bytes:
        return search(self._coordinator, index, body, options)

    def search_brief(self, index: str, body: bytes, options: SearchOptions) -> SearchResult:
        total, best, ids, scores, indices = search_brief(self._coordinator, index, body, options)
        return SearchResult(list(map(Hit, ids, scores, indices)), total, best)

    def scroll(self, scroll_id: str, keep_alive: str) -> bytes:
        return scroll.scroll(self._coordinator, scroll_id, keep_alive)

    def clear_scroll(self, scroll_id: str) -> None:
        scroll.clear(self._coordinator, [scroll_id])

    def search_many(
        self, index: str, bodies: list[bytes], options: SearchOptions
    ) -> tuple[list[str], list[float], list[int]]:
        return search_many(self._coordinator, index, bodies, options)

    def values(self, index: str, field: str, body: bytes, options: SearchOptions) -> bytes:
        return values(self._coordinator, index, field, body, options)

    def sql(self, request: SqlRequest) -> Table:
        from shoal._sql.execution import execute

        return execute(self._coordinator, request)
