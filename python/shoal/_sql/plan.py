"""What a compiled statement is, and what it is run with."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import msgspec

from shoal._actions.coordinator import Coordinator
from shoal._actions.search import search
from shoal._actions.searchers import SearchOptions
from shoal._cluster.state import Json
from shoal._errors import Error
from shoal._sql.lowering import Bindings, Row
from shoal._sql.request import Column, SqlRequest
from shoal._sql.terms import Term, term

WHOLE_ANSWERS = SearchOptions(allow_partial=False)
decode = msgspec.json.Decoder().decode


@dataclass
class Run:
    c: Coordinator
    request: SqlRequest
    bindings: Bindings
    release: list[Callable[[], object]] = field(default_factory=list)
    """What to call if the rows are not read to their end."""

    def body(self, template: Json) -> bytes:
        if (filter := self.request.filter) is not None:
            both = {"must": template.get("query", {"match_all": {}}), "filter": filter}
            template = template | {"query": {"bool": both}}
        if self.request.request_timeout is not None:
            template = template | {"timeout": self.request.request_timeout}
        return self.bindings.encode(template)

    def search(self, table: str, template: Json, options: SearchOptions = WHOLE_ANSWERS) -> Json:
        return self.complete(search(self.c, table, self.body(template), options))

    def complete(self, answer: bytes) -> Json:
        found: Json = decode(answer)
        if found["timed_out"]:
            raise Error(
                f"the statement outran its request_timeout of {self.request.request_timeout}",
                type="timeout_exception",
                status=408,
            )
        return found


class Plan(Protocol):
    """Never changes, so that runs on several threads can share it."""

    columns: list[Column]

    def first_search(self, run: Run) -> Json | None:
        """The template of its body, if there is a search."""

    def rows(self, run: Run) -> Iterator[Row]: ...


def over_inputs(value: Term, inputs: dict[Term, int], is_input: Callable[[Term], bool]) -> Term:
    """The term with columns in place of its inputs, which are numbered as they are met."""
    if value in inputs or (not value.constant and is_input(value)):
        return term("column", value.type, inputs.setdefault(value, len(inputs)))
    if value.constant:
        return value
    args: list[Any] = [
        over_inputs(it, inputs, is_input) if isinstance(it, Term) else it for it in value.args
    ]
    return term(value.op, value.type, *args)
