"""From terms to the engine's expressions, with gaps for what is known only in a run."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from sys import getsizeof
from typing import Any, NamedTuple

import msgspec

from shoal._core import cancel
from shoal._core.mapping import parse_date
from shoal._core.memory import Reservation
from shoal._core.table import Table
from shoal._sql.schema import Field
from shoal._sql.terms import Term, engine_type, invalid

Row = list[Any]
"""Dates are milliseconds since the epoch."""
_COMPARISONS = ("eq", "ne", "lt", "lte", "gt", "gte", "in")
_ORDERINGS = ("lt", "lte", "gt", "gte", "least", "greatest")
# Expressions have values of these types as text, which is in another order.
_HELD_AS_TEXT = {"ip", "big_integer"}
_FLOAT = struct.Struct("f")
# A constant string of more characters is reserved for, each time that it is used.
_SHORT = 64
# It is held as a string, as JSON in a growing buffer, and as the engine's copy.
_COPIES = 4


class Bindings(NamedTuple):
    parameters: Sequence[Any]
    now: int
    memory: Reservation | None = None
    """The reservation for the constants of the template that is being encoded."""

    def encode(self, template: Any) -> bytes:
        """The template as JSON, with each `Late` filled in, so that a parameter is only ever a
        value."""
        with Reservation() as memory:
            run = Bindings(self.parameters, self.now, memory)
            return msgspec.json.encode(template, enc_hook=lambda late: late.make(run))

    def reserved(self, value: Any) -> Any:
        """Gives a constant's value back, once the budget has room for it."""
        cancel.check()
        if self.memory is not None and type(value) is str and len(value) > _SHORT:
            self.memory.add(_COPIES * getsizeof(value))
        return value


class Late:
    __slots__ = ("make",)

    def __init__(self, make: Callable[[Bindings], Any]) -> None:
        self.make = make


def constant(value: Term) -> Callable[[Bindings], Any]:
    """How to compute a constant in a run."""
    cancel.check()
    match value.op:
        case "literal":
            return lambda run: run.reserved(value.args[0])
        case "parameter":
            return lambda run: run.reserved(run.parameters[value.args[0]])
        case "now":
            return lambda run: run.now
        case "read_date":
            text, zone = constant(value.args[0]), value.args[1]
            return lambda run: _read_date(text(run), zone, run.now)
    template = [_function(value, _inline)]

    def compute(run: Bindings) -> Any:
        [[result]] = Table(1).computed(run.encode(template), ()).rows(0, 1, 1)
        return run.reserved(result)

    return compute


def _inline(value: Term) -> Any:
    """Lowers part of a constant. The engine computes it, so that a CASE still guards its
    branches."""
    given = value.op in ("literal", "parameter", "now", "read_date")
    return _typed(value) if given else _function(value, _inline)


def _typed(value: Term) -> Any:
    if value.op == "literal":
        if value.type == "keyword" and len(value.args[0]) > _SHORT:
            return Late(constant(value))
        return float(value.args[0]) if value.type == "double" else value.args[0]
    if value.type == "null":
        return None
    return {"cast": [Late(constant(value)), engine_type(value.type)]}


def _read_date(text: str | None, zone: str, now: int) -> int | None:
    return None if text is None else parse_date(text.strip().replace(" ", "T", 1), None, zone, now)


def _function(value: Term, lower: Callable[[Term], Any]) -> Any:
    cancel.check()
    if value.op == "histogram":
        raise invalid("a HISTOGRAM of hours or less can only be a key of GROUP BY")
    args = [lower(arg) if isinstance(arg, Term) else arg for arg in value.args]
    if value.op in ("like", "rlike"):
        args[1] = Late(constant(value.args[1]))
    return {value.op: args}


def over_columns(value: Term) -> Any:
    """An expression for `Table.computed`."""
    if value.op == "column":
        return {"column": value.args[0]}
    if value.op == "full_text":
        raise invalid("MATCH and QUERY belong in WHERE, or inside an aggregate")
    if value.op in _ORDERINGS and (types := _HELD_AS_TEXT & {arg.type for arg in value.args}):
        raise invalid(f"a value of type [{min(types)}] can be greater or less only in WHERE")
    return _typed(value) if value.constant else _function(value, over_columns)


def over_documents(value: Term, lenient: bool, query: Callable[[Term], Any]) -> Any:
    """An expression for a search. `query` gives the query of a MATCH."""

    def lower(value: Term) -> Any:
        if value.constant:
            return _typed(value)
        if value.op == "field":
            return _read(value.args[0], lenient)
        if value.op == "full_text":
            return {"matches": query(value)}
        if value.op == "score":
            raise invalid("SCORE() can be selected, or be a key of ORDER BY by itself")
        if value.op in _COMPARISONS and any(arg.type == "float" for arg in value.args):
            return {
                value.op: [_as_float(arg) if arg.constant else lower(arg) for arg in value.args]
            }
        return _function(value, lower)

    return lower(value)


def _read(field: Field, lenient: bool) -> Any:
    how = "first_value" if lenient else "field"
    read: Any
    if field.name == "_id":
        return {"source": "_id"}
    if field.type == "text":
        # The sub-field lacks values that are too long, or older than it is.
        stored: Any = {"first_source" if lenient else "source": field.name}
        if field.searchable:
            stored = {"case": [{"matches": {"exists": {"field": field.name}}}, stored]}
        read = stored
        if field.exact:
            too_long = {"matches": {"term": {"_ignored": field.exact}}}
            read = {"case": [too_long, stored, {"coalesce": [{how: field.exact}, stored]}]}
    else:
        read = {how: field.name}
    return read if field.uniform else {"cast": [read, engine_type(field.type)]}


def _as_float(value: Term) -> Any:
    """1.1 must equal the 1.1 that was rounded to 32 bits, as it does in a query."""
    compute = constant(value)
    return Late(lambda run: None if (number := compute(run)) is None else _to_32_bits(number))


def _to_32_bits(number: float) -> float:
    return float(_FLOAT.unpack(_FLOAT.pack(number))[0]) if abs(number) < 3.4e38 else number
