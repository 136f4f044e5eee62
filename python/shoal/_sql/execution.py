"""Running a statement: find or compile its plan, bind its parameters, and read its rows."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from sqlglot import exp

from shoal._actions.search.timeouts import timeout_seconds
from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.removals import repeated_after_removal
from shoal._core.cancel import Cancellable
from shoal._core.mapping import format_date
from shoal._core.memory import Reservation
from shoal._errors import BadRequest, Error, invalid_request
from shoal._sql.binder import Binder
from shoal._sql.catalog import Listing
from shoal._sql.filters import Filters
from shoal._sql.groups import Groups
from shoal._sql.lowering import Bindings, Row, constant
from shoal._sql.plan import Plan, Run, gathered
from shoal._sql.request import SqlRequest, Table, read_parameter
from shoal._sql.rows import OneRow, Rows
from shoal._sql.schema import NO_TABLE, Schema, schema_of
from shoal._sql.select import bind_select
from shoal._sql.statements import Show, parse
from shoal._sql.terms import Term, invalid, too_complex

_PLANS_FOR_A_STATEMENT = 16
# Cached plans are outside the memory budget, and aliases let a short statement have a huge one.
_MOST_CACHED_TERMS = 2000


class Started(NamedTuple):
    plan: Plan
    run: Run

    def rows(self) -> Iterator[Row]:
        return self.plan.rows(self.run)

    def release(self) -> None:
        for release in self.run.release:
            # What cannot be reached expires by itself.
            with suppress(Error):
                release()


def as_task(c: Coordinator, request: SqlRequest) -> Cancellable:
    """The task for a whole statement, or for one page of its cursor."""
    timeout = timeout_seconds(c.state, request.request_timeout)
    return Cancellable(c.node.id, "indices:data/read/sql", "", request.query or "", timeout=timeout)


@repeated_after_removal
def execute(c: Coordinator, request: SqlRequest, memory: Reservation | None = None) -> Table:
    """All the rows, however many pages they take. Without `memory` they are the calling program's
    own, and no budget counts them."""
    with as_task(c, request):
        started = start(c, request)
        try:
            rows = list(started.rows()) if memory is None else gathered(started.rows(), memory)
            return Table(started.plan.columns, rows, request.time_zone)
        finally:
            started.release()


def translate(c: Coordinator, request: SqlRequest) -> bytes:
    plan, run = start(c, request)
    if (template := plan.first_search(run)) is None:
        raise invalid("this statement makes no search, so it has no translation")
    return run.body(template)


def start(c: Coordinator, request: SqlRequest) -> Started:
    if request.query is None:
        raise invalid_request("give the statement as [query]")
    statement, zone = parse(request.query), _checked(request.time_zone)
    if len(request.params) != statement.parameters:
        raise BadRequest(
            f"the statement has {statement.parameters} [?], "
            f"but {len(request.params)} parameter(s) were given"
        )
    parameters = [read_parameter(param, zone) for param in request.params]
    types = tuple(type for type, _ in parameters)
    run = Run(c, request, Bindings([value for _, value in parameters], time.time_ns() // 10**6))
    if isinstance(statement.tree, Show):
        return Started(Listing(statement.tree), run)
    schema = NO_TABLE if statement.table is None else schema_of(c.state, statement.table)
    key = (types, zone, request.field_multi_value_leniency)
    compiled_for, plan = statement.plans.get(key, (None, None))
    if compiled_for is not schema:
        try:
            plan, reusable = _compile(statement.tree, schema, types, run)
        except RecursionError:
            raise too_complex() from None
        if len(statement.plans) >= _PLANS_FOR_A_STATEMENT:
            statement.plans.clear()
        if reusable:
            statement.plans[key] = schema, plan
    return Started(plan, run)


def _compile(
    tree: exp.Select, schema: Schema, types: tuple[str, ...], run: Run
) -> tuple[Plan, bool]:
    """The plan, and whether to cache it: it is small, and holds for other values of the
    parameters."""
    peeked: list[Term] = []

    def peek(value: Term) -> Any:
        peeked.append(value)
        return constant(value)(run.bindings)

    source, zone = tree.args.get("from_"), run.request.time_zone
    names = [name for name in (source.this.name, source.this.alias) if name] if source else []
    select = bind_select(tree, Binder(schema, names, types, zone, peek))
    filters = Filters(run.request.field_multi_value_leniency, zone)
    plan: Plan
    if not names:
        plan = OneRow(select)
    elif select.aggregates or (select.distinct and select.outputs):
        plan = Groups(select, names[0], schema.shards, filters)
    else:
        plan = Rows(select, names[0], schema.page_limit, filters)
    return plan, select.size <= _MOST_CACHED_TERMS and not any(
        peek.has(op) for peek in peeked for op in ("parameter", "now", "read_date")
    )


@lru_cache(maxsize=64)
def _checked(zone: str) -> str:
    format_date(0, None, zone)
    return zone
