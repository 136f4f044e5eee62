"""A SELECT with a row for each group. Groups come from `composite`, a page at a time.

The engine gives them in the order of their keys. Any other order, and DISTINCT over aggregates,
needs them all here first.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

import msgspec

from shoal._core.table import Table
from shoal._errors import TOO_LARGE_FOR_MEMORY, Overloaded
from shoal._sql.filters import Filters
from shoal._sql.lowering import Row
from shoal._sql.metrics import Metrics
from shoal._sql.plan import Run, over_inputs
from shoal._sql.request import Column
from shoal._sql.select import OrderBy, Select
from shoal._sql.snapshot import Snapshot
from shoal._sql.tables import Output, Projection, casts, ordering
from shoal._sql.terms import Term, invalid
from shoal._state import cluster_settings
from shoal._state.cluster_state import Json

MOST_HELD = 1_000_000
# Each page is a pass over all the matches, so pages are large when all of them will be needed.
LARGE_PAGE = 500_000
_LEAST_PAGE = 100
# A caller that reads past a page is likely to read on, so the next is this many times as long.
_GROWTH = 8
# Every shard may send a whole page, so this bounds shards x groups x aggregations.
_MOST_PARTS = 10_000_000


class Groups:
    def __init__(self, select: Select, table: str, shards: int, filters: Filters) -> None:
        self.columns = list(map(Column, select.names, (output.type for output in select.outputs)))
        self._table, self._output = table, Output(select)
        self._distinct = select.distinct and select.aggregates
        keys = dict.fromkeys(select.keys if select.aggregates else select.outputs)
        order = [sort for sort in select.order if not sort.by.constant and keys]
        by_keys = all(sort.by in keys for sort in order)
        directions = {sort.by: sort for sort in reversed(order) if by_keys}
        keys = dict.fromkeys([*(sort.by for sort in order if by_keys), *keys])
        order = [] if by_keys else order
        self._order = ordering(order, len(self.columns)) if order else None

        inputs = {key: number for number, key in enumerate(keys)}
        computed = [*select.outputs, *(sort.by for sort in order)]
        outputs = [over_inputs(value, inputs, _is_aggregate) for value in computed]
        having = select.having and over_inputs(select.having, inputs, _is_aggregate)
        for sort in select.order:
            over_inputs(sort.by, dict(inputs), _is_aggregate)
        self._project = Projection(outputs, list(inputs))
        self._having = having and Projection([having], list(inputs))
        self._metrics = Metrics(list(inputs)[len(keys) :], filters.source)
        read = [*({"key": number} for number in range(len(keys))), *self._metrics.columns]
        self._layout, self._casts = {"table": {"groups": read}}, casts(inputs)
        self._needs_all = bool(order or self._distinct or self._having)
        self._sources = [
            {f"k{number}": _source(key, directions.get(key), filters)}
            for number, key in enumerate(keys)
        ]
        parts = shards * (1 + len(self._metrics.aggs))
        self._largest_page = max(_LEAST_PAGE, min(LARGE_PAGE, _MOST_PARTS // parts))
        self._body: Json = {"size": 0, "track_total_hits": not keys and self._metrics.counts_rows}
        if select.where:
            self._body["query"] = {"bool": {"filter": filters.query(select.where)}}

    def first_search(self, run: Run) -> Json:
        """Its page is within `search.max_buckets`, which binds `_search` but not SQL."""
        each = 1 + sum("terms" in agg for agg in self._metrics.aggs.values())
        most = int(cluster_settings.value(run.c.state, "search.max_buckets")) // each
        return self._search(max(1, min(self._first_size(run), most)), None)

    def rows(self, run: Run) -> Iterator[Row]:
        tables = (self._computed(groups, run) for groups in self._groups(run))
        pages = self._held(tables) if self._order or self._distinct else tables
        return chain.from_iterable(self._output.steps(pages, run.request.fetch_size))

    def _first_size(self, run: Run) -> int:
        # One more than is shown tells whether there are more.
        size, end = run.request.fetch_size + 1, self._output.end
        if self._needs_all:
            size = LARGE_PAGE
        elif end is not None:
            size = min(size, end)
        return max(1, min(size, self._largest_page))

    def _search(self, size: int, after: Json | None) -> Json:
        aggs = self._metrics.aggs
        if self._sources:
            page = {"size": size, "sources": self._sources} | ({"after": after} if after else {})
            aggs = {"groups": {"composite": page} | ({"aggs": aggs} if aggs else {})}
        return self._body | {"aggs": aggs} if aggs else self._body

    def _groups(self, run: Run) -> Iterator[Table]:
        try:
            yield from self._pages(run)
        except Overloaded as error:
            if error.type != TOO_LARGE_FOR_MEMORY:
                raise
            raise self._metrics.out_of_memory(error) from None

    def _pages(self, run: Run) -> Iterator[Table]:
        if not self._sources:
            yield run.search(self._table, self._search(0, None) | self._layout).table
            return
        size, largest, after = self._first_size(run), self._largest_page, None
        least = 1 if self._metrics.unbounded else _LEAST_PAGE
        snapshot = Snapshot(run, self._table)
        while True:
            try:
                page = snapshot.search(self._search(size, after) | self._layout)
            except Overloaded:
                if size <= least:
                    raise
                size = largest = max(1, size // 4)
                continue
            is_last = len(page.table) < size or self._fills_limit(size)
            if not is_last and not snapshot.is_pinned:
                snapshot.pin()
                continue
            yield page.table
            if is_last:
                return
            size, after = min(_GROWTH * size, largest), msgspec.json.decode(page.after or "null")

    def _fills_limit(self, groups: int) -> bool:
        """Whether a page of this many groups has all that the statement needs."""
        end = self._output.end
        return not self._needs_all and end is not None and end <= groups

    def _computed(self, groups: Table, run: Run) -> Table:
        groups = groups.cast(self._casts)
        if self._having:
            groups = groups.filtered(self._having(groups, run.bindings))
        return self._project(groups, run.bindings)

    def _held(self, pages: Iterator[Table]) -> Iterator[Table]:
        """All the groups, in order. The keys of the order follow the shown columns."""
        held, order, end = None, self._order or b"[]", self._output.end
        for page in pages:
            held = page if held is None else held.followed_by(page)
            if self._distinct:
                held = held.distinct()
            if end is not None and len(held) > end:
                held = held.sorted(order, end)
            if len(held) > MOST_HELD:
                raise invalid(
                    f"more than {MOST_HELD:,} groups cannot be sorted: "
                    "add a LIMIT, or ORDER BY keys of GROUP BY alone"
                )
        if held is not None:
            yield held.sorted(order, end)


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
