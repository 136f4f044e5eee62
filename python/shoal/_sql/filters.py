"""From a condition to a query.

A test of one field against constants becomes the query that uses the index. Anything else becomes
an `expression` query, which looks only at the documents that pass the rest.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from shoal._core import cancel
from shoal._sql.lowering import Bindings, Late, constant, over_documents
from shoal._sql.schema import Field
from shoal._sql.terms import Term, invalid, term
from shoal._state.cluster_state import Json

_NOTHING: Json = {"match_none": {}}
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "lte": "gte", "gt": "lt", "gte": "lte"}
_OPPOSITE = {"eq": "ne", "ne": "eq", "lt": "gte", "lte": "gt", "gt": "lte", "gte": "lt"}
_MOST_DATES = 64
_ON_A_FIELD = (*_MIRRORED, "in", "like", "rlike", "starts_with")


@dataclass(frozen=True)
class Filters:
    lenient: bool
    """Whether an expression takes the least of a field's several values, and does not fail."""
    zone: str

    def expression(self, value: Term) -> Any:
        return over_documents(value, self.lenient, self.query)

    def source(self, value: Term) -> Json:
        """What an aggregation or a sort reads."""
        field: Field | None = value.args[0] if value.op == "field" else None
        if field and field.type != "text" and field.name != "_id" and field.uniform:
            return {"field": field.name}
        # A bare null would be an option that is left out.
        return {
            "expression": {"cast": [None, "long"]}
            if value.type == "null"
            else self.expression(value)
        }

    def scored(self, condition: Term) -> Any:
        """A query whose score is the sum of those of its MATCH and QUERY."""
        if condition.op == "full_text":
            return self.query(condition)
        if condition.op in ("and", "or") and condition.has("full_text"):
            clauses = [self.scored(arg) for arg in condition.args]
            return {"bool": {"must" if condition.op == "and" else "should": clauses}}
        return {"bool": {"filter": self.query(condition)}}

    def query(self, condition: Term, truth: bool = True) -> Any:
        """Matches where the condition is `truth`. Where it is NULL it is neither."""
        cancel.check()
        op, args = condition.op, condition.args
        if condition.constant:
            holds = constant(condition)
            return Late(lambda run: {"match_all": {}} if holds(run) is truth else _NOTHING)
        if op == "not":
            return self.query(args[0], not truth)
        if op in ("and", "or"):
            occur = "filter" if (op == "and") == truth else "should"
            return {"bool": {occur: [self.query(arg, truth) for arg in args]}}
        if op == "full_text":
            return _polarity(self._full_text(*args), truth)
        if op == "field":
            return {"term": {args[0].name: truth}}
        if op == "is_null" and args[0].op == "field" and args[0].args[0].searchable:
            return _polarity(_exists(args[0].args[0].name), not truth)
        if op in _MIRRORED and args[0].constant:
            op, args = _MIRRORED[op], args[::-1]
        checked = condition if truth else term("not", "boolean", condition)
        if op not in _ON_A_FIELD or not _tests_a_field(op, args):
            return {"expression": self.expression(checked)}
        field = args[0].args[0]
        indexed = _indexed(op, field.exact or field.name, field.type, args[1:], truth)
        if not field.exact:
            return indexed
        # Cheap exclusions run first, so the test sees only what the sub-field lacks.
        # The guard makes that a matter of speed alone.
        too_long = {"term": {"_ignored": field.exact}}
        listed = {"bool": {"filter": _exists(field.exact), "must_not": too_long}}
        fails = {"case": [{"matches": listed}, True, self.expression(checked), False, True]}
        present = [_exists(field.name)] if field.searchable else []
        unlisted = {"bool": {"filter": present, "must_not": [listed, {"expression": fails}]}}
        return {"bool": {"should": [indexed, unlisted]}}

    def _full_text(self, fields: str | None, text: Term, settings: str) -> Late:
        options: Json = {}
        for setting in filter(str.strip, settings.split(";")):
            name, equals, value = map(str.strip, setting.partition("="))
            if not equals or name in ("query", "fields"):
                raise invalid(f"[{setting:.60}] is not an option such as 'operator=and'")
            options[name] = value
        words = constant(text)
        options["query"] = Late(words)
        if fields is None:
            query = {"query_string": {"time_zone": self.zone} | options}
        elif set(fields).isdisjoint(",^*") and options.keys().isdisjoint(("type", "tie_breaker")):
            query = {"match": {fields: options}}
        else:
            query = {
                "multi_match": options | {"fields": [field.strip() for field in fields.split(",")]}
            }
        return Late(lambda run: _NOTHING if words(run) is None else query)


def _tests_a_field(op: str, args: tuple[Any, ...]) -> bool:
    if args[0].op != "field" or not all(arg.constant for arg in args[1:] if isinstance(arg, Term)):
        return False
    field: Field = args[0].args[0]
    if field.name in ("_id", "_index"):
        return field.name == "_id" and op in ("eq", "ne", "in")
    if field.type == "datetime":
        return len(args) <= _MOST_DATES
    return field.type != "text" or field.exact is not None


def _indexed(op: str, name: str, type: str, args: tuple[Any, ...], truth: bool) -> Late:
    if op in _OPPOSITE and not truth:
        op, truth = _OPPOSITE[op], True
    if op == "ne":
        op, truth = "eq", False
    computes = [constant(arg) for arg in args if isinstance(arg, Term)]
    make = _maker(op, name, type, args[-1] if isinstance(args[-1], str) else None)

    def query(run: Bindings) -> Json:
        values = [compute(run) for compute in computes]
        if None in values:
            values = [value for value in values if value is not None]
            if not values or not truth:
                return _NOTHING
        found = make(values if op == "in" else values[0])
        return found if truth else {"bool": {"filter": _exists(name), "must_not": found}}

    return Late(query)


def _maker(op: str, name: str, type: str, escape: str | None) -> Callable[[Any], Json]:
    if op == "like":
        return lambda pattern: {"wildcard": {name: wildcard(pattern, escape)}}
    if type == "datetime" and op == "in":
        # `terms` reads dates only in the field's own format.
        equal = _maker("eq", name, type, None)
        return lambda dates: {"bool": {"should": list(map(equal, dates))}}
    bounds = ("gte", "lte") if op == "eq" else (op,)
    if type == "datetime":
        return lambda at: {"range": {name: dict.fromkeys(bounds, at) | {"format": "epoch_millis"}}}
    if kind := {"eq": "term", "in": "terms", "rlike": "regexp", "starts_with": "prefix"}.get(op):
        return lambda value: {kind: {name: value}}
    return lambda value: {"range": {name: {op: value}}}


def wildcard(pattern: str, escape: str | None) -> str:
    """A pattern of LIKE as one of the `wildcard` query."""
    pieces, characters = [], iter(pattern)
    for character in characters:
        if character == escape:
            character = next(characters, character)
        elif character in "%_":
            pieces.append("*" if character == "%" else "?")
            continue
        pieces.append(f"\\{character}" if character in "*?\\" else character)
    return "".join(pieces)


def _exists(name: str) -> Json:
    return {"match_all": {}} if name in ("_id", "_index") else {"exists": {"field": name}}


def _polarity(query: Any, truth: bool) -> Any:
    return query if truth else {"bool": {"must_not": query}}
