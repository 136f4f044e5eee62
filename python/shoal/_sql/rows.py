"""A SELECT with a row for each document. Rows past one page come from a scroll."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import chain

from msgspec.structs import replace

from shoal._actions.search.contexts import scroll
from shoal._core.table import Table, read_page
from shoal._sql.filters import Filters
from shoal._sql.lowering import Row
from shoal._sql.plan import WHOLE_TABLES, Run, over_inputs
from shoal._sql.request import Column
from shoal._sql.schema import Field
from shoal._sql.select import OrderBy, Select
from shoal._sql.tables import Output, Projection, casts
from shoal._sql.terms import Term, invalid, term
from shoal._state.cluster_state import Json

_MOST_COLUMNS = 100
_FORMATS = {"datetime": "epoch_millis", "geo_point": "wkt"}


class Rows:
    def __init__(self, select: Select, table: str, page_limit: int, filters: Filters) -> None:
        self.columns = list(map(Column, select.names, (output.type for output in select.outputs)))
        self._table, self._page_limit, self._output = table, page_limit, Output(select)
        inputs: dict[Term, int] = {}
        outputs = [
            over_inputs(output, inputs, lambda part: part.op in ("field", "score"))
            for output in select.outputs
        ]
        self._casts, self._project = casts(inputs), Projection(outputs, list(inputs))
        how = "first_value" if filters.lenient else "field"
        read = [{how: value.args[0].name} if value.op == "field" else "score" for value in inputs]
        self._layout = {"table": {"hits": read}}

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
        if (end := self._output.end) is not None and end <= size:
            return {"size": end, **self._body, "track_total_hits": False}
        return {"size": size, **self._body}

    def rows(self, run: Run) -> Iterator[Row]:
        tables = (self._project(hits.cast(self._casts), run.bindings) for hits in self._hits(run))
        return chain.from_iterable(self._output.steps(tables, run.request.fetch_size))

    def _hits(self, run: Run) -> Iterator[Table]:
        body, keep_alive = self.first_search(run) | self._layout, run.request.page_timeout
        if "track_total_hits" in body:
            yield run.search(self._table, body).table
            return
        options = replace(WHOLE_TABLES, scroll=keep_alive, pages_may_shrink=True)
        page = run.search(self._table, body, options)
        id, left = page.scroll_id or "", page.total or 0
        run.release.append(partial(scroll.clear, run.c, [id]))
        while page.table:
            yield page.table
            if (left := left - len(page.table)) <= 0:
                return
            page = read_page(scroll.scroll(run.c, id, keep_alive))


class OneRow:
    """A SELECT with no FROM."""

    def __init__(self, select: Select) -> None:
        if not all(value.constant for value in (*select.terms, *filter(None, [select.where]))):
            raise invalid("a SELECT without FROM can have only constants")
        self.columns = list(map(Column, select.names, (output.type for output in select.outputs)))
        self._project = Projection(select.outputs, [])
        conditions = [*filter(None, [select.where, select.having])]
        self._keep = Projection([term("and", "boolean", True, *conditions)], [])
        self._output = Output(select)

    def first_search(self, run: Run) -> None:
        return None

    def rows(self, run: Run) -> Iterator[Row]:
        row = Table(1).filtered(self._keep(Table(1), run.bindings))
        return chain.from_iterable(self._output.steps([self._project(row, run.bindings)], 1))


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
