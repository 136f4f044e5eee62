"""What a compiled statement is, and what it is run with."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Protocol

import msgspec

from shoal._actions.search.search import search_indices
from shoal._actions.search.searchers import SearchOptions
from shoal._coordinator.coordinator import Coordinator
from shoal._core.memory import Reservation, tree_size
from shoal._core.table import read_page
from shoal._records.table import Page
from shoal._sql.lowering import Bindings, Row
from shoal._sql.request import Column, SqlRequest
from shoal._sql.terms import Term, term
from shoal._state.cluster_state import Json

WHOLE_TABLES = SearchOptions(allow_partial=False, api="table")
_ROWS_PER_RESERVATION = 1024


@dataclass
class Run:
    c: Coordinator
    request: SqlRequest
    bindings: Bindings
    release: list[Callable[[], object]] = field(default_factory=list)
    """What to call if the rows are not read to their end."""
    renew: list[Callable[[], object]] = field(default_factory=list)
    """What to call for each page of a cursor, so that what the run holds does not expire."""

    def body(self, template: Json) -> bytes:
        if (filter := self.request.filter) is not None:
            both = {"must": template.get("query", {"match_all": {}}), "filter": filter}
            template = template | {"query": {"bool": both}}
        if self.request.request_timeout is not None:
            template = template | {"timeout": self.request.request_timeout}
        return self.bindings.encode(template)

    def search(self, table: str, template: Json, options: SearchOptions = WHOLE_TABLES) -> Page:
        """`template` has the columns of the answer, as `table`."""
        return read_page(search_indices(self.c, table, self.body(template), options))


class Plan(Protocol):
    """A plan never changes, so that runs on several threads can share it."""

    columns: list[Column]

    def first_search(self, run: Run) -> Json | None:
        """The template of its body, if there is a search."""

    def rows(self, run: Run) -> Iterator[Row]: ...


def size_of(rows: list[Row]) -> int:
    """About how many bytes the rows take, with their text in an answer."""
    return tree_size(msgspec.json.encode(rows))


def gathered(rows: Iterator[Row], memory: Reservation) -> list[Row]:
    """All the rows, unless the memory budget runs out first."""
    held: list[Row] = []
    while part := list(islice(rows, _ROWS_PER_RESERVATION)):
        memory.add(size_of(part))
        held += part
    return held


def over_inputs(value: Term, inputs: dict[Term, int], is_input: Callable[[Term], bool]) -> Term:
    """The term with columns in place of its inputs, which are numbered as they are met."""
    if value in inputs or (not value.constant and is_input(value)):
        return term("column", value.type, inputs.setdefault(value, len(inputs)))
    if value.constant:
        return value
    args: list[Any] = [
        over_inputs(arg, inputs, is_input) if isinstance(arg, Term) else arg for arg in value.args
    ]
    return term(value.op, value.type, *args)
