"""From terms to the engine's expressions, with gaps for what is known only in a run."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec

from shoal._core.expression import evaluate
from shoal._core.mapping import parse_date
from shoal._sql.schema import Field
from shoal._sql.terms import FAMILY, Term, invalid

Row = list[Any]
"""Dates are milliseconds since the epoch."""
_COMPARISONS = ("eq", "ne", "lt", "lte", "gt", "gte", "in")
_FLOAT = struct.Struct("f")


class Bindings(NamedTuple):
    parameters: Sequence[Any]
    now: int

    def encode(self, template: Any) -> bytes:
        """JSON with each `Late` filled in. So a parameter is only ever a value."""
        return msgspec.json.encode(template, enc_hook=lambda late: late.make(self))


class Late:
    __slots__ = ("make",)

    def __init__(self, make: Callable[[Bindings], Any]) -> None:
        self.make = make


def constant(value: Term) -> Callable[[Bindings], Any]:
    """How to compute a constant in a run."""
    match value.op:
        case "literal":
            return lambda _: value.args[0]
        case "parameter":
            return lambda run: run.parameters[value.args[0]]
        case "now":
            return lambda run: run.now
        case "read_date":
            text, zone = constant(value.args[0]), value.args[1]
            return lambda run: _read_date(text(run), zone, run.now)
    template = [_function(value, _inline)]
    return lambda run: msgspec.json.decode(evaluate(run.encode(template), (), b"[[]]"))[0][0]


def _inline(value: Term) -> Any:
    """Part of a constant, left to the engine so that a CASE still guards its branches."""
    given = value.op in ("literal", "parameter", "now", "read_date")
    return _typed(value) if given else _function(value, _inline)


def _typed(value: Term) -> Any:
    if value.op == "literal":
        return value.args[0]
    return {"cast": [Late(constant(value)), value.family]} if value.type != "null" else None


def _read_date(text: str | None, zone: str, now: int) -> int | None:
    return None if text is None else parse_date(text.strip().replace(" ", "T", 1), None, zone, now)


def _function(value: Term, lower: Callable[[Term], Any]) -> Any:
    if value.op == "histogram":
        raise invalid("a HISTOGRAM of hours or less can only be a key of GROUP BY")
    args = [lower(it) if isinstance(it, Term) else it for it in value.args]
    if value.op in ("like", "rlike"):
        args[1] = Late(constant(value.args[1]))
    return {value.op: args}


def over_columns(value: Term) -> Any:
    """An expression for `evaluate`."""
    if value.op == "column":
        return {"column": value.args[0]}
    if value.op == "full_text":
        raise invalid("MATCH and QUERY belong in WHERE, or inside an aggregate")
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
        if value.op in _COMPARISONS and any(it.type == "float" for it in value.args):
            return {value.op: [_as_float(it) if it.constant else lower(it) for it in value.args]}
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
    return read if field.uniform else {"cast": [read, FAMILY[field.type]]}


def _as_float(value: Term) -> Any:
    """1.1 must equal the 1.1 that was rounded to 32 bits, as it does in a query."""
    compute = constant(value)
    return Late(lambda run: None if (it := compute(run)) is None else _to_32_bits(it))


def _to_32_bits(number: float) -> float:
    return float(_FLOAT.unpack(_FLOAT.pack(number))[0]) if abs(number) < 3.4e38 else number


def shortest_float(number: float | None) -> float | None:
    """The 1.1 that a float field's 1.100000023841858 came from."""
    if number is None:
        return None
    shorter = (float(f"{number:.{digits}g}") for digits in range(6, 10))
    return next((it for it in shorter if _to_32_bits(it) == number), number)


class Projection:
    """Computes terms over columns, a page at a time."""

    def __init__(self, outputs: Sequence[Term], inputs: Sequence[Term]) -> None:
        self._types = [it.family for it in inputs]
        self._expressions = [over_columns(it) for it in outputs]
        plain = all(it.op == "column" for it in outputs)
        self._places = [it.args[0] for it in outputs] if plain else None

    def __call__(self, rows: list[Row], run: Bindings) -> list[Row]:
        if (places := self._places) is None:
            computed = evaluate(run.encode(self._expressions), self._types, run.encode(rows))
            return msgspec.json.decode(computed, type=list[Row])
        if places == list(range(len(self._types))):
            return rows
        return [[row[place] for place in places] for row in rows]
