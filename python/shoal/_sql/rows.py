"""A SELECT with a row for each document. Rows past one page come from a scroll."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any

from msgspec.structs import replace

from shoal._actions.search.contexts import scroll
from shoal._core import cancel
from shoal._sql.filters import Filters
from shoal._sql.lowering import Projection, Row
from shoal._sql.plan import WHOLE_ANSWERS, Run, over_inputs
from shoal._sql.request import Column
from shoal._sql.schema import Field
from shoal._sql.select import OrderBy, Select
from shoal._sql.terms import Term, invalid, term
from shoal._state.cluster_state import Json

_MOST_COLUMNS = 100
_FORMATS = {"datetime": "epoch_millis", "geo_point": "wkt"}


class Rows:
    def __init__(self, select: Select, table: str, page_limit: int, filters: Filters) -> None:
        self.columns = list(map(Column, select.names, (output.type for output in select.outputs)))
        self._table, self._page_limit, self._offset = table, page_limit, select.offset
        self._end = None if select.limit is None else select.offset + select.limit
        inputs: dict[Term, int] = {}
        outputs = [
            over_inputs(output, inputs, lambda part: part.op in ("field", "score"))
            for output in select.outputs
        ]
        self._project = Projection(outputs, list(inputs))
        self._readers = [_reader(value, filters.lenient) for value in inputs]

        scores = any(value.has("score") for value in select.terms)
        self._body: Json = {"_source": False}
        if where := select.where:
            query = filters.scored(where) if scores else {"bool": {"filter": filters.query(where)}}
            self._body["query"] = query
        fields: list[Field] = [value.args[0] for value in inputs if value.op == "field"]
        in_columns = all(field.in_column for field in fields) and len(fields) <= _MOST_COLUMNS
        if fields:
            self._body["docvalue_fields" if in_columns else "fields"] = list(map(_wanted, fields))
        order = [_sort_key(sort, filters) for sort in select.order if not sort.by.constant]
        self._body["sort"] = order or ["_doc"]
        if scores:
            self._body["track_scores"] = True

    def first_search(self, run: Run) -> Json:
        size = min(run.request.fetch_size, self._page_limit)
        if self._end is not None and self._end <= size:
            return {"size": self._end, **self._body, "track_total_hits": False}
        return {"size": size, **self._body}

    def rows(self, run: Run) -> Iterator[Row]:
        pages = (
            self._project(list(map(self._row, hits)), run.bindings) for hits in self._hits(run)
        )
        return islice(chain.from_iterable(pages), self._offset, self._end)

    def _row(self, hit: Json) -> Row:
        cancel.check()
        return [read(hit) for read in self._readers]

    def _hits(self, run: Run) -> Iterator[list[Json]]:
        body, keep_alive = self.first_search(run), run.request.page_timeout
        if "track_total_hits" in body:
            yield run.search(self._table, body)["hits"]["hits"]
            return
        options = replace(WHOLE_ANSWERS, scroll=keep_alive, pages_may_shrink=True)
        page = run.search(self._table, body, options)
        run.release.append(partial(scroll.clear, run.c, [page["_scroll_id"]]))
        left = page["hits"]["total"]["value"]
        while hits := page["hits"]["hits"]:
            yield hits
            if (left := left - len(hits)) <= 0:
                return
            page = run.decode(scroll.scroll(run.c, page["_scroll_id"], keep_alive))


class OneRow:
    """A SELECT with no FROM."""

    def __init__(self, select: Select) -> None:
        if not all(value.constant for value in (*select.terms, *filter(None, [select.where]))):
            raise invalid("a SELECT without FROM can have only constants")
        self.columns = list(map(Column, select.names, (output.type for output in select.outputs)))
        self._project = Projection(select.outputs, [])
        conditions = [*filter(None, [select.where, select.having])]
        self._keep = Projection([term("and", "boolean", True, *conditions)], [])
        self._empty = select.offset > 0 or select.limit == 0

    def first_search(self, run: Run) -> None:
        return None

    def rows(self, run: Run) -> Iterator[Row]:
        kept = not self._empty and self._keep([[]], run.bindings)[0][0]
        return iter(self._project([[]], run.bindings) if kept else ())


def _wanted(field: Field) -> Json:
    return {"field": field.name} | (
        {"format": format} if (format := _FORMATS.get(field.type)) else {}
    )


def _sort_key(order: OrderBy, filters: Filters) -> Json:
    direction = {"order": "desc" if order.descending else "asc"}
    if order.by.op == "score":
        return {"_score": direction}
    options = direction | {"missing": "_first" if order.nulls_first else "_last"}
    source = filters.source(order.by)
    if source.get("field", "_index") != "_index":
        return {source["field"]: options}
    return {"_expression": {"expression": filters.expression(order.by)} | options}


def _reader(input: Term, lenient: bool) -> Callable[[Json], Any]:
    if input.op == "score":
        return lambda hit: hit["_score"]
    name = input.args[0].name
    convert = {"date": int, "double": float}.get(input.family)

    def read(hit: Json) -> Any:
        values = hit["fields"].get(name) if "fields" in hit else None
        if not values:
            return None
        if len(values) > 1 and not lenient:
            raise invalid(
                f"[{name}] has several values in the document [{hit['_id']}]; "
                "set field_multi_value_leniency to take one of them"
            )
        return convert(values[0]) if convert else values[0]

    return read
