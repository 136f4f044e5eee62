"""A SELECT with a row for each group. Groups come from `composite`, a page at a time.

The engine gives them in the order of their keys. Any other order, and DISTINCT over aggregates,
needs them all here first.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from ipaddress import IPv6Address
from itertools import chain, compress, islice
from operator import itemgetter
from typing import Any

from shoal._core import cancel
from shoal._core.memory import Reservation
from shoal._errors import TOO_LARGE_FOR_MEMORY, Overloaded
from shoal._sql.filters import Filters
from shoal._sql.lowering import Projection, Row, shortest_float
from shoal._sql.metrics import Metrics, Reader
from shoal._sql.plan import Run, over_inputs, size_of
from shoal._sql.request import Column
from shoal._sql.select import OrderBy, Select
from shoal._sql.snapshot import Snapshot
from shoal._sql.terms import Term, invalid
from shoal._state import cluster_settings
from shoal._state.cluster_state import Json

MOST_HELD = 1_000_000
# Each page is a pass over all the matches, so pages are large when all of them will be needed.
_LARGE_PAGE = 60_000
_LEAST_PAGE = 100
# Every shard may send a whole page, so this bounds shards x groups x aggregations.
_MOST_PARTS = 3_000_000


class Groups:
    def __init__(self, select: Select, table: str, shards: int, filters: Filters) -> None:
        self.columns = list(map(Column, select.names, (output.type for output in select.outputs)))
        self._table, self._offset = table, select.offset
        self._end = None if select.limit is None else select.offset + select.limit
        self._distinct = select.distinct and select.aggregates
        keys = dict.fromkeys(select.keys if select.aggregates else select.outputs)
        order = [sort for sort in select.order if not sort.by.constant and keys]
        by_keys = all(sort.by in keys for sort in order)
        directions = {sort.by: sort for sort in reversed(order) if by_keys}
        keys = dict.fromkeys([*(sort.by for sort in order if by_keys), *keys])
        self._order = [] if by_keys else order

        inputs = {key: number for number, key in enumerate(keys)}
        computed = [*select.outputs, *(sort.by for sort in self._order)]
        outputs = [over_inputs(value, inputs, _is_aggregate) for value in computed]
        having = select.having and over_inputs(select.having, inputs, _is_aggregate)
        for sort in select.order:
            over_inputs(sort.by, dict(inputs), _is_aggregate)
        self._project = Projection(outputs, list(inputs))
        self._having = having and Projection([having], list(inputs))
        self._metrics = Metrics(list(inputs)[len(keys) :], filters.source)
        self._readers = [*map(_key_reader, enumerate(keys)), *self._metrics.readers]
        self._sources = [
            {f"k{number}": _source(key, directions.get(key), filters)}
            for number, key in enumerate(keys)
        ]
        parts = shards * (1 + len(self._metrics.aggs))
        self._largest_page = max(_LEAST_PAGE, min(_LARGE_PAGE, _MOST_PARTS // parts))
        self._body: Json = {"size": 0, "track_total_hits": not keys and self._metrics.counts_rows}
        if select.where:
            self._body["query"] = {"bool": {"filter": filters.query(select.where)}}

    def first_search(self, run: Run) -> Json:
        return self._search(self._page_size(run), None)

    def rows(self, run: Run) -> Iterator[Row]:
        pages = (self._computed(buckets, run) for buckets in self._buckets(run))
        rows = self._held(pages) if self._order or self._distinct else chain.from_iterable(pages)
        return islice(rows, self._offset, self._end)

    def _page_size(self, run: Run) -> int:
        # One more than is shown tells whether there are more.
        size = run.request.fetch_size + 1
        if self._order or self._distinct or self._having:
            size = _LARGE_PAGE
        elif self._end is not None:
            size = min(size, self._end)
        each = 1 + sum("terms" in agg for agg in self._metrics.aggs.values())
        most = int(cluster_settings.value(run.c.state, "search.max_buckets")) // each
        return max(1, min(size, most, self._largest_page))

    def _search(self, size: int, after: Json | None) -> Json:
        aggs = self._metrics.aggs
        if self._sources:
            page = {"size": size, "sources": self._sources} | ({"after": after} if after else {})
            aggs = {"groups": {"composite": page} | ({"aggs": aggs} if aggs else {})}
        return self._body | {"aggs": aggs} if aggs else self._body

    def _buckets(self, run: Run) -> Iterator[list[Json]]:
        try:
            yield from self._pages(run)
        except Overloaded as error:
            if error.type != TOO_LARGE_FOR_MEMORY:
                raise
            raise self._metrics.out_of_memory(error) from None

    def _pages(self, run: Run) -> Iterator[list[Json]]:
        if not self._sources:
            found = run.search(self._table, self._search(0, None))
            count = found["hits"]["total"]["value"] if self._metrics.counts_rows else 0
            yield [found.get("aggregations", {}) | {"doc_count": count}]
            return
        size, after = self._page_size(run), None
        least = 1 if self._metrics.unbounded else _LEAST_PAGE
        snapshot = Snapshot(run, self._table)
        while True:
            try:
                page = snapshot.search(self._search(size, after))["aggregations"]["groups"]
            except Overloaded:
                if size <= least:
                    raise
                size = max(1, size // 4)
                continue
            is_last = len(page["buckets"]) < size or self._fills_limit(size)
            if not is_last and not snapshot.is_pinned:
                snapshot.pin()
                continue
            yield page["buckets"]
            if is_last:
                return
            after = page["after_key"]

    def _fills_limit(self, groups: int) -> bool:
        """Whether the first groups are all that the statement needs."""
        in_order = not (self._order or self._distinct or self._having)
        return in_order and self._end is not None and self._end <= groups

    def _computed(self, buckets: list[Json], run: Run) -> list[Row]:
        readers = self._readers
        rows = [[read(bucket) for read in readers] for bucket in buckets]
        if self._having:
            rows = list(compress(rows, (row[0] for row in self._having(rows, run.bindings))))
        return self._project(rows, run.bindings)

    def _held(self, pages: Iterator[list[Row]]) -> Iterator[Row]:
        held: list[Row] = []
        width, memory = len(self.columns), Reservation()
        rows_seen = bytes_seen = 0
        for page in pages:
            size = size_of(page)
            memory.add(size)
            rows_seen, bytes_seen = rows_seen + len(page), bytes_seen + size
            held += page
            if self._distinct:
                held = list({tuple(row): row for row in held}.values())
            if self._end is not None and len(held) > self._end:
                held = self._sorted(held, width)[: self._end]
            memory.release(keep=bytes_seen * len(held) // max(rows_seen, 1))
            if len(held) > MOST_HELD:
                raise invalid(
                    f"more than {MOST_HELD:,} groups cannot be sorted: "
                    "add a LIMIT, or ORDER BY keys of GROUP BY alone"
                )
        yield from (row[:width] for row in self._sorted(held, width))

    def _sorted(self, rows: list[Row], width: int) -> list[Row]:
        """Sorts by stable passes, from the last key to the first. The keys follow the shown
        columns."""
        for place, order in reversed(list(enumerate(self._order, width))):
            cancel.check()
            nulls = [row for row in rows if row[place] is None]
            rows = [row for row in rows if row[place] is not None]
            key = partial(_address_at, place) if order.by.type == "ip" else itemgetter(place)
            rows.sort(key=key, reverse=order.descending)
            rows = nulls + rows if order.nulls_first else rows + nulls
        return rows


def _address_at(place: int, row: Row) -> int:
    """A sort key in the engine's order of addresses, which maps version 4 into version 6."""
    return int(IPv6Address(row[place] if ":" in row[place] else f"::ffff:{row[place]}"))


def _is_aggregate(value: Term) -> bool:
    if value.op == "field":
        raise invalid(f"[{value.args[0].name}] must be in GROUP BY, or inside an aggregate")
    if value.op == "score":
        raise invalid("groups have no SCORE()")
    return value.op == "aggregate"


def _source(key: Term, order: OrderBy | None, filters: Filters) -> Json:
    options: Json = {"missing_bucket": True}
    if order:
        options["order"] = "desc" if order.descending else "asc"
        options["missing_order"] = "first" if order.nulls_first else "last"
    if key.op != "histogram":
        return {"terms": filters.source(key) | options}
    date, millis, zone = key.args
    options |= {"fixed_interval": f"{millis}ms", "time_zone": zone}
    return {"date_histogram": filters.source(date) | options}


def _key_reader(numbered: tuple[int, Term]) -> Reader:
    name, key = f"k{numbered[0]}", numbered[1]
    converters: dict[str, Callable[[Any], Any]] = {
        "float": shortest_float,
        "half_float": shortest_float,
        "boolean": bool,
    }
    if convert := converters.get(key.type):
        return lambda bucket: None if (key := bucket["key"][name]) is None else convert(key)
    return lambda bucket: bucket["key"][name]
