"""Terms: expressions whose names are resolved and whose types are known."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from shoal._core import cancel
from shoal._errors import BadRequest

WHOLE = ("byte", "short", "integer", "long")
FRACTIONS = ("half_float", "scaled_float", "float", "double")
FAMILY = {
    **dict.fromkeys((*WHOLE, "unsigned_long"), "long"),
    **dict.fromkeys(FRACTIONS, "double"),
    **dict.fromkeys(("keyword", "text", "ip", "binary", "geo_point", "null"), "keyword"),
    "big_integer": "keyword",
    **dict.fromkeys(("date", "datetime"), "date"),
    "boolean": "boolean",
    "interval": "interval",
}
"""The family of each SQL type: the widest of the types that it mixes with."""


def engine_type(type: str) -> str:
    """The type that the engine's expressions know one of SQL's as."""
    return type if type == "unsigned_long" else FAMILY[type]


_MAX_DEPTH = 48
# BETWEEN and its like repeat an operand, so nesting them doubles the size at each level.
_MAX_SIZE = 200_000
_VARYING = ("field", "column", "score", "aggregate", "full_text")


class Term(Struct, frozen=True, cache_hash=True):
    """`op` is a function of the engine's expressions, or one of these, with these arguments:

    literal: value          parameter: number           now
    field: Field            column: number              score
    read_date: text, zone   interval: unit, count       histogram: date, milliseconds, zone
    aggregate: name, ...    full_text: fields or None, text, options
    """

    op: str
    type: str
    args: tuple[Any, ...]
    constant: bool
    """Whether it is the same for every row of one run."""
    size: int
    depth: int

    @property
    def family(self) -> str:
        return FAMILY[self.type]

    @property
    def is_number(self) -> bool:
        return self.family in ("long", "double")

    def walk(self) -> Iterator[Term]:
        cancel.check()
        yield self
        for argument in self.args:
            if isinstance(argument, Term):
                yield from argument.walk()

    def has(self, op: str) -> bool:
        return any(term.op == op for term in self.walk())


def term(op: str, type: str, *args: Any) -> Term:
    cancel.check()
    inner = [argument for argument in args if isinstance(argument, Term)]
    size, depth = (
        1 + sum(arg.size for arg in inner),
        1 + max((arg.depth for arg in inner), default=0),
    )
    if size > _MAX_SIZE or depth > _MAX_DEPTH:
        raise too_complex()
    constant = op not in _VARYING and all(arg.constant for arg in inner)
    return Term(op, type, args, constant, size, depth)


def literal(value: Any) -> Term:
    return term("literal", type_of(value), value)


def type_of(value: Any) -> str:
    if type(value) is int:
        if -(2**63) <= value < 2**63:
            return "integer" if -(2**31) <= value < 2**31 else "long"
        # A query reads every digit of a greater one, and only an expression rounds it.
        return "unsigned_long" if 0 <= value < 2**64 else "double"
    return {bool: "boolean", float: "double", str: "keyword"}.get(type(value), "null")


NULL = literal(None)


def convert(value: Term, to: str, zone: str) -> Term:
    """CAST, for any two types."""
    if value.type == "interval":
        raise invalid("an INTERVAL can only be added to a date or taken from one")
    if value.type == to or (value.family == FAMILY[to] and to != "date" and value.type != "null"):
        return value
    if value.op == "literal" and value.family == "long" and FAMILY[to] == "double":
        return literal(float(value.args[0]))
    if to == "date":
        return term("date_trunc", to, "day", convert(value, "datetime", zone), zone)
    if to == "datetime" and value.family == "keyword" and value.type != "null":
        if value.constant:
            return term("read_date", to, value, zone)
        value = term("replace", "keyword", value, literal(" "), literal("T"))
    return term("cast", to, value, engine_type(to), zone)


def coerce(value: Term, to: str, zone: str, user: str) -> Term:
    """The conversions that SQL makes unasked. A constant string stands for a value of any type."""
    family = FAMILY[to]
    if value.family == family and value.type != "null":
        return value
    if (
        value.type == "null"
        or (value.family == "long" and family in ("double", "date"))
        or (value.family == "keyword" and value.constant)
    ):
        return convert(value, "datetime" if family == "date" else to, zone)
    wanted = {"long": "a whole number", "double": "a number", "keyword": "a string"}
    raise invalid(f"{user} needs {wanted.get(family, f'a {family}')}, not {describe(value)}")


def common_type(values: Sequence[Term]) -> str:
    """The type that all can be coerced to, if there is one."""
    known = [value for value in values if value.type != "null"]
    types = {value.type for value in known if value.family != "keyword" or not value.constant}
    if len(types) < 2:
        return types.pop() if types else "keyword" if known else "null"
    if (
        all(value.type == "float" or (value.constant and value.family == "long") for value in known)
        and "float" in types
    ):
        return "float"
    families = {FAMILY[type] for type in types}
    if families == {"long"}:
        return max(types, key=(*WHOLE, "unsigned_long").index)
    family = min(families, key=("date", "double", "long", "boolean", "keyword", "interval").index)
    return "datetime" if family == "date" else family


def describe(value: Term) -> str:
    name = f"[{value.args[0].name}], which is" if value.op == "field" else "a value"
    return f"{name} of type [{value.type}]"


def invalid(reason: str) -> BadRequest:
    return BadRequest(reason, type="verification_exception")


def unsupported(what: str) -> BadRequest:
    return invalid(f"shoal's SQL does not support {what}")


def too_complex() -> BadRequest:
    return invalid("an expression is too large, or nested too deeply")
