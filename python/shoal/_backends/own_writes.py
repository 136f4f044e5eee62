"""Read-your-writes consistency for one `Database`.

The handle notes the indices that it writes to. Before it next searches a name, it has those of
them that the name leads to refreshed. So a run of writes costs one refresh, an index that is only
written costs none, and the writes of other handles never cause one.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import count
from typing import Any, NamedTuple

from shoal._actions.documents.load import Lines, Loaded
from shoal._actions.documents.update import Update
from shoal._actions.documents.write import Write
from shoal._backends.backend import Backend
from shoal._backends.results import WriteResult
from shoal._sql.request import SqlRequest, Table

_WRITES = ("write", "update", "load", "request")
_SEARCHES = ("search", "search_brief", "search_many", "values")
_ANY_INDEX = "*"
_MOST_NAMES = 256


class _Refreshed(NamedTuple):
    """`OwnWrites._latest` and `_written` as they were before a refresh."""

    latest: int
    written: dict[str, int]


_NEVER = _Refreshed(0, {})


class OwnWrites:
    """Has the methods of `Backend`.

    It takes no lock, which `fork` could leave held. Each write gets a number of its own once it
    has returned, and numbers are only compared for equality, so threads may store them in any
    order.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._numbers = count(1)
        self._latest = 0
        self._written: dict[str, int] = {}
        """The number of a write to each index."""
        self._refreshed: dict[str, _Refreshed] = {}
        """The last refresh for each name that was searched."""
        # The backend's searches hide those of this class until the first write, so a handle that
        # only reads pays nothing.
        for name in dir(Backend):
            if not name.startswith("_") and name not in _WRITES:
                setattr(self, name, getattr(backend, name))

    def write(self, request: Write) -> WriteResult:
        return self._write_one(self._backend.write, request)

    def update(self, request: Update) -> WriteResult:
        return self._write_one(self._backend.update, request)

    def load(self, request: Lines) -> Loaded:
        indices = [_ANY_INDEX]
        try:
            loaded = self._backend.load(request)
            indices = loaded.indices
            return loaded
        finally:
            for index in indices:
                self._note(index)

    def request(self, method: str, path: str, params: Mapping[str, Any] | None, body: Any) -> Any:
        from shoal._rest.effects import may_write

        try:
            return self._backend.request(method, path, params, body)
        finally:
            # A task writes after its request has returned, and the caller learns of that by asking.
            if may_write(str(method), path) or "_tasks" in path:
                self._note(_ANY_INDEX)

    def sql(self, request: SqlRequest) -> Table:
        from shoal._sql.statements import parse

        if request.query is not None and (table := parse(request.query).table):
            self._catch_up(table)
        return self._backend.sql(request)

    def _write_one(self, send: Callable[[Any], WriteResult], request: Any) -> WriteResult:
        try:
            result = send(request)
        except BaseException:
            self._note(_ANY_INDEX)  # It may have been applied, and a pipeline may have moved it.
            raise
        if request.refresh == "false":
            self._note(result.index)
        return result

    def _note(self, index: str) -> None:
        if not self._latest:
            for name in (*_SEARCHES, "sql"):
                vars(self).pop(name, None)
        number = next(self._numbers)
        if len(self._written) < _MOST_NAMES:
            self._written[index] = number
        else:
            self._written = {_ANY_INDEX: number}
        self._latest = number

    def _catch_up(self, expression: str) -> None:
        before = self._refreshed.get(expression, _NEVER)
        if before.latest == self._latest:
            return
        now = _Refreshed(self._latest, self._written.copy())
        written = [index for index, _ in now.written.items() - before.written.items()]
        if self._backend.refresh_written(expression, None if _ANY_INDEX in written else written):
            if len(self._refreshed) >= _MOST_NAMES:
                self._refreshed.clear()
            self._refreshed[expression] = now


def _caught_up(name: str) -> Callable[..., Any]:
    def method(self: OwnWrites, expression: str, *arguments: Any) -> Any:
        self._catch_up(expression)
        return getattr(self._backend, name)(expression, *arguments)

    return method


for _name in _SEARCHES:
    setattr(OwnWrites, _name, _caught_up(_name))
