"""Cursors: the rest of a statement's rows, kept by the node that began it.

A cursor names its node and its page. So any node can be asked, and a request that is sent twice
gets the same page again and does not skip one.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from itertools import islice

import msgspec
from msgspec import field

from shoal._actions.search.contexts import keep_alive as life
from shoal._coordinator.coordinator import Coordinator
from shoal._coordinator.removals import repeated_after_removal
from shoal._coordinator.transport import remote
from shoal._core.cancel import Cancellable
from shoal._core.memory import Reservation, tree_size
from shoal._errors import BadRequest, NotFound
from shoal._node.contexts import Context
from shoal._node.folder import random_id
from shoal._sql.execution import Started, as_task, start
from shoal._sql.lowering import Row
from shoal._sql.plan import gathered
from shoal._sql.request import SqlRequest, Table


class _Cursor(Context):
    name: str
    started: Started
    rows: Iterator[Row]
    ahead: list[Row] = field(default_factory=list)
    """The first row of the next page, if there is one."""
    number: int = -1
    page: Table | None = None
    page_memory: Reservation = field(default_factory=Reservation)
    request_memory: Reservation = field(default_factory=Reservation)
    paging: threading.Lock = field(default_factory=threading.Lock)

    def next_page(self) -> Table:
        request, self.page = self.started.run.request, None
        rows, self.ahead = self.ahead, []
        self.page_memory.release()
        try:
            for renew in self.started.run.renew:
                renew()
            wanted = islice(self.rows, request.fetch_size + 1 - len(rows))
            rows += gathered(wanted, self.page_memory)
            rows, self.ahead = rows[: request.fetch_size], rows[request.fetch_size :]
        finally:
            if not self.ahead:
                self.started.release()
        self.number += 1
        cursor = f"{self.name}.{self.number + 1}" if self.ahead else None
        self.page = Table(self.started.plan.columns, rows, request.time_zone, cursor)
        return self.page


@repeated_after_removal
def first_page(c: Coordinator, request: SqlRequest) -> Table:
    seconds, id = life.seconds(c, request.page_timeout), random_id()
    with as_task(c, request):
        started = start(c, request)
        held = _Cursor(frozenset(), 0, seconds, f"{c.node.id}.{id}", started, started.rows())
        page = held.next_page()
    if page.cursor:
        try:
            held.request_memory.add(tree_size(msgspec.json.encode(request)))
            life.keep(c, id, held)
        except BaseException:
            started.release()
            raise
    return page


def next_page(c: Coordinator, cursor: str) -> Table:
    node, id, number = _parts(cursor)
    if node not in c.nodes:
        raise _missing()
    if node == c.node.id:
        # A task entered here would hide the handler's own, which has the statement's timeout.
        return _next_page(c, id, number)
    with Cancellable(c.node.id, "indices:data/read/sql", "", cursor):
        return c.transport.call(node, _next_page, id, number)


def close(c: Coordinator, cursor: str) -> bool:
    node, id, _ = _parts(cursor)
    return node in c.nodes and c.transport.call(node, _close, id)


@remote
def _next_page(c: Coordinator, id: str, number: int) -> Table:
    try:
        held = c.node.contexts.use(id, None)
    except NotFound:
        raise _missing() from None
    if not isinstance(held, _Cursor):
        raise _missing()
    with held.paging:
        if held.page is None or number not in (held.number, held.number + 1):
            raise _missing()
        try:
            with as_task(c, held.started.run.request):
                return held.page if number == held.number else held.next_page()
        finally:
            if not held.ahead:
                c.node.contexts.free(lambda key, _: key == id)


@remote
def _close(c: Coordinator, id: str) -> bool:
    freed = c.node.contexts.free(lambda key, held: key == id and isinstance(held, _Cursor))
    for held in freed:
        assert isinstance(held, _Cursor)
        held.started.release()
    return bool(freed)


def _parts(cursor: str) -> tuple[str, str, int]:
    match cursor.rsplit(".", 2):
        case [node, id, number] if number.isascii() and number.isdigit() and len(number) < 19:
            return node, id, int(number)
    raise BadRequest(f"[{cursor:.60}] is not a cursor")


def _missing() -> NotFound:
    return NotFound(
        "the cursor has expired, been closed or been read past this page; run the statement again",
        type="search_context_missing_exception",
    )
