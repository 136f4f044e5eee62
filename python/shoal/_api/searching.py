"""The methods of `Index` that search."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

from shoal._actions.searchers import SearchOptions
from shoal._api.arguments import Id, Source, as_routing
from shoal._api.backend import Backend
from shoal._api.hits import Hit, Rankings, SearchResult, decode_answer, decode_result
from shoal._api.queries import Filter, Query, combined, encode
from shoal._errors import BadRequest, Error

if TYPE_CHECKING:
    from pyroaring import BitMap64

Routing = Id | Sequence[Id]
SearchType = Literal["query_then_fetch", "dfs_query_then_fetch"]

# A program is better served by an error than by an answer that quietly lacks a shard.
_WHOLE = SearchOptions(allow_partial=False)
# Ctrl-C is heard between batches.
_QUERIES_PER_BATCH = 512


class Searching:
    """A query is a dict of the query DSL, a query string, or `None` for all documents. A `filter`
    is one or a list of them, and narrows the matches without adding to their scores."""

    _backend: Backend
    name: str

    def search(
        self,
        query: Query | None = None,
        *,
        filter: Filter | None = None,
        size: int = 10,
        from_: int = 0,
        source: Source = True,
        track_total_hits: bool | int = True,
        routing: Routing | None = None,
        preference: str | None = None,
        search_type: SearchType | None = None,
        **more: Any,
    ) -> SearchResult:
        """The best matches. Other keywords go into the request's body under their own names:
        `sort`, `aggs`, `highlight`, `search_after`, `collapse` and so on."""
        body: dict[str, Any] = {
            "query": combined(query, filter),
            "size": size,
            "track_total_hits": track_total_hits,
        }
        if from_:
            body["from"] = from_
        options = _options(routing, preference, search_type)
        if source is False and not more:
            return self._backend.search_brief(self.name, encode(body), options)
        if source is not True:
            body["_source"] = source
        return decode_result(self._backend.search(self.name, encode(body | more), options))

    def count(
        self,
        query: Query | None = None,
        *,
        filter: Filter | None = None,
        routing: Routing | None = None,
        preference: str | None = None,
    ) -> int:
        """The exact number of matches."""
        body = encode({"query": combined(query, filter), "size": 0, "track_total_hits": True})
        return self._backend.search_brief(self.name, body, _options(routing, preference)).total or 0

    def scan(
        self,
        query: Query | None = None,
        *,
        filter: Filter | None = None,
        source: Source = True,
        sort: Any = "_doc",
        size: int = 1000,
        scroll: str = "1h",
        routing: Routing | None = None,
        preference: str | None = None,
        **more: Any,
    ) -> Generator[Hit, None, None]:
        """Every match as of the first step, whatever is written meanwhile, in no useful order
        unless sorted. It holds `size` hits at a time, and may rest for `scroll` between them."""
        body = {"query": combined(query, filter), "size": size, "sort": sort}
        if source is not True:
            body["_source"] = source
        options = _options(routing, preference, scroll=scroll)
        page = decode_answer(self._backend.search(self.name, encode(body | more), options))
        try:
            while True:
                if page.timed_out:
                    raise Error(
                        "the scan ran out of time", type="search_timeout_exception", status=504
                    )
                yield from page.hits.hits
                if len(page.hits.hits) < size:
                    return
                page = decode_answer(self._backend.scroll(page.scroll_id, scroll))
        finally:
            with suppress(Error):
                self._backend.clear_scroll(page.scroll_id)

    def search_many(
        self,
        queries: Iterable[Query],
        *,
        filter: Filter | None = None,
        size: int = 10,
        routing: Routing | None = None,
        preference: str | None = None,
        search_type: SearchType | None = None,
    ) -> Rankings:
        """The ids and scores of each query's best matches, found in parallel, as NumPy arrays."""
        import numpy as np

        if isinstance(queries, str | Mapping):
            raise BadRequest("search_many takes an iterable of queries; use search for one")
        options = _options(routing, preference, search_type)
        common = {"size": size, "track_total_hits": False}
        bodies = (encode({"query": combined(query, filter), **common}) for query in queries)
        ids: list[str] = []
        scores: list[float] = []
        lengths: list[int] = []
        while batch := list(islice(bodies, _QUERIES_PER_BATCH)):
            found = self._backend.search_many(self.name, batch, options)
            ids += found[0]
            scores += found[1]
            lengths += found[2]
        counts = np.array(lengths, dtype=np.int64)
        filled = np.arange(size) < counts[:, np.newaxis]
        rankings = Rankings(
            np.full(filled.shape, "", dtype=object),
            np.full(filled.shape, np.nan, np.float32),
            counts,
        )
        rankings.ids[filled] = np.array(ids, dtype=object)
        rankings.scores[filled] = scores
        return rankings

    def values(
        self,
        field: str,
        query: Query | None = None,
        *,
        filter: Filter | None = None,
        routing: Routing | None = None,
        preference: str | None = None,
    ) -> BitMap64:
        """The values that an integer field has among the matches; a negative one is refused.
        A `terms` query takes the bitmap as it is, in place of a list."""
        from pyroaring import BitMap64

        body, options = encode({"query": combined(query, filter)}), _options(routing, preference)
        return BitMap64.deserialize(self._backend.values(self.name, field, body, options))


def _options(
    routing: Routing | None,
    preference: str | None,
    search_type: str | None = None,
    scroll: str | None = None,
) -> SearchOptions:
    if routing is None and preference is None and search_type is None and scroll is None:
        return _WHOLE
    for name, value in (("preference", preference), ("scroll", scroll)):
        if not isinstance(value, str | None):
            raise BadRequest(f"{name} is a str, as in REST, not {value!r}")
    if routing is not None:
        keys = (
            routing if isinstance(routing, Sequence) and not isinstance(routing, str) else [routing]
        )
        routing = ",".join(as_routing(key) or "" for key in keys)
    return SearchOptions(
        routing=routing,
        preference=preference,
        search_type=search_type,
        scroll=scroll,
        allow_partial=False,
    )
