"""The functions of numbers and strings, the conditionals, and the operators."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from shoal._sql.terms import (
    FAMILY,
    NULL,
    Term,
    coerce,
    common_type,
    describe,
    invalid,
    literal,
    term,
)

# A plan keeps its settings outside the memory budget, and REPEAT makes a megabyte of a few words.
_LONGEST_COMPUTED_SETTING = 1024


@dataclass
class Call:
    name: str
    args: Sequence[Term]
    zone: str
    peek: Callable[[Term], Any]
    """A constant's value in this run. Looking at a parameter keeps the plan from being cached."""

    def take(self, *types: str, optional: int = 0) -> list[Term]:
        """The arguments as these types, of which `any` and `number` convert nothing."""
        if not len(types) - optional <= len(self.args) <= len(types):
            counts = f"{len(types) - optional} to {len(types)}" if optional else len(types)
            raise invalid(f"{self.name} takes {counts} argument(s), not {len(self.args)}")
        return [self.coerce(arg, type) for arg, type in zip(self.args, types, strict=False)]

    def coerce(self, value: Term, type: str) -> Term:
        if type == "number" and not value.is_number:
            type = "long" if value.type == "null" else "double"
        if value.type == "interval":
            raise invalid(f"{self.name} cannot take an INTERVAL")
        if type in ("any", "number", "null"):
            return value
        return coerce(value, type, self.zone, self.name)

    def alike(self, values: Sequence[Term]) -> tuple[str, list[Term]]:
        """The values as their common type."""
        if not values:
            raise invalid(f"{self.name} needs an argument")
        type = common_type(values)
        return type, [self.coerce(value, type) for value in values]

    def comparable(self, values: Sequence[Term]) -> list[Term]:
        """Like `alike`, but leaves numbers as they are, so that a field stays one."""
        if any(value.type == "big_integer" for value in values):
            if [value.op for value in values if not value.constant] != ["field"]:
                raise invalid("a big_integer can be compared only as a field, with constants")
            return list(values)
        type = common_type(values)
        numbers = FAMILY[type] in ("long", "double")
        return [
            value if numbers and value.is_number else self.coerce(value, type) for value in values
        ]

    def setting(self, value: Term, kind: type | tuple[type, ...] = str) -> Any:
        """The value of an argument that shapes the plan, such as a unit."""
        found = self.peek(value) if value.constant and value.type != "interval" else None
        if not isinstance(found, kind) or isinstance(found, bool):
            wanted = "string" if kind is str else "whole number" if kind is int else "number"
            raise invalid(f"{self.name} needs a constant {wanted}, not {describe(value)}")
        computed = value.op not in ("literal", "parameter")
        if isinstance(found, str) and computed and len(found) > _LONGEST_COMPUTED_SETTING:
            raise invalid(
                f"a computed setting of {self.name} may have {_LONGEST_COMPUTED_SETTING} characters"
            )
        return found


Function = Callable[[Call], Term]


def compare(call: Call, op: str, left: Term, right: Term) -> Term:
    return term(op, "boolean", *call.comparable([left, right]))


def is_null(value: Term) -> Term:
    return term("is_null", "boolean", value)


def negated(condition: Term) -> Term:
    return term("not", "boolean", condition)


def arithmetic(op: str) -> Function:
    def make(call: Call) -> Term:
        args = call.take("number", "number")
        whole = all(arg.family == "long" for arg in args)
        return term(op, "long" if whole else "double", *args)

    return make


def case(call: Call) -> Term:
    """Conditions and results by turns, then the result when none holds."""
    args = list(call.args)
    type, results = call.alike([*args[1::2], args[-1]])
    args[:-1:2] = [call.coerce(condition, "boolean") for condition in args[:-1:2]]
    args[1::2], args[-1] = results[:-1], results[-1]
    return term("case", type, *args)


def _plain(op: str, gives: str, *takes: str, optional: int = 0) -> Function:
    return lambda call: term(op, gives, *call.take(*takes, optional=optional))


def same_kind(op: str, *more: str) -> Function:
    """A function of a number that keeps whole numbers whole."""

    def make(call: Call) -> Term:
        args = call.take("number", *more, optional=len(more))
        return term(op, args[0].family, *args)

    return make


def _to_whole(op: str) -> Function:
    return lambda call: term("cast", "long", same_kind(op)(call), "long")


def _constant(value: float) -> Function:
    return lambda call: term("literal", "double", value, *call.take())


def _coalesce(call: Call) -> Term:
    type, args = call.alike(call.args)
    return term("coalesce", type, *args)


def _if_null(call: Call) -> Term:
    call.take("any", "any")
    return _coalesce(call)


def _null_if(call: Call) -> Term:
    value, other = call.take("any", "any")
    return term("case", value.type, compare(call, "eq", value, other), NULL, value)


def _iif(call: Call) -> Term:
    call.args = [*call.take("boolean", "any", "any", optional=1), NULL][:3]
    return case(call)


def _extreme(op: str) -> Function:
    """SQL passes over NULL arguments, and the engine does not."""

    def make(call: Call) -> Term:
        first = _coalesce(call)
        return term(
            op, first.type, *(term("coalesce", first.type, arg, first) for arg in first.args)
        )

    return make


def _concat(call: Call) -> Term:
    """Unlike `||`, it takes NULL for the empty string."""
    args = call.take(*["keyword"] * max(2, len(call.args)))
    return term(
        "concat", "keyword", *(term("coalesce", "keyword", arg, literal("")) for arg in args)
    )


def _insert(call: Call) -> Term:
    text, start, length, new = call.take("keyword", "long", "long", "keyword")
    before = term("left", "keyword", text, term("subtract", "long", start, literal(1)))
    after = term("substring", "keyword", text, term("add", "long", start, length))
    return term("concat", "keyword", before, new, after)


def _length(call: Call) -> Term:
    """Elasticsearch leaves out trailing blanks."""
    return term("length", "integer", term("rtrim", "keyword", *call.take("keyword")))


def _bit_length(call: Call) -> Term:
    octets = term("octet_length", "integer", *call.take("keyword"))
    return term("multiply", "integer", octets, literal(8))


def _cot(call: Call) -> Term:
    return term("divide", "double", literal(1.0), term("tan", "double", *call.take("double")))


_OF_A_FRACTION = "ACOS ASIN ATAN CBRT COS COSH DEGREES EXP EXPM1 LN LOG10 RADIANS SIN SINH SQRT TAN"
_BY_NAMES: dict[str, Function] = {
    **{name: _plain(name.lower(), "double", "double") for name in _OF_A_FRACTION.split()},
    "ABS": same_kind("abs"),
    "ATAN2": _plain("atan2", "double", "double", "double"),
    "CEIL CEILING": _to_whole("ceil"),
    "COT": _cot,
    "E": _constant(math.e),
    "FLOOR": _to_whole("floor"),
    "LOG": _plain("ln", "double", "double"),
    "MOD": arithmetic("modulo"),
    "PI": _constant(math.pi),
    "POWER": _plain("power", "double", "double", "double"),
    "ROUND": same_kind("round", "long"),
    "SIGN SIGNUM": _plain("sign", "integer", "double"),
    "TRUNCATE TRUNC": same_kind("truncate", "long"),
    "ASCII": _plain("ascii", "integer", "keyword"),
    "BIT_LENGTH": _bit_length,
    "CHAR": _plain("char", "keyword", "long"),
    "CHAR_LENGTH CHARACTER_LENGTH": _plain("length", "integer", "keyword"),
    "CONCAT": _concat,
    "INSERT": _insert,
    "LCASE LOWER": _plain("lower", "keyword", "keyword"),
    "LEFT": _plain("left", "keyword", "keyword", "long"),
    "LENGTH": _length,
    "LOCATE": _plain("locate", "integer", "keyword", "keyword", "long", optional=1),
    "LTRIM": _plain("ltrim", "keyword", "keyword"),
    "OCTET_LENGTH": _plain("octet_length", "integer", "keyword"),
    "POSITION": _plain("locate", "integer", "keyword", "keyword"),
    "REPEAT": _plain("repeat", "keyword", "keyword", "long"),
    "REPLACE": _plain("replace", "keyword", "keyword", "keyword", "keyword"),
    "RIGHT": _plain("right", "keyword", "keyword", "long"),
    "RTRIM": _plain("rtrim", "keyword", "keyword"),
    "SPACE": lambda call: term("repeat", "keyword", literal(" "), *call.take("long")),
    "STARTS_WITH": _plain("starts_with", "boolean", "keyword", "keyword"),
    "SUBSTRING SUBSTR": _plain("substring", "keyword", "keyword", "long", "long", optional=1),
    "TRIM": _plain("trim", "keyword", "keyword"),
    "UCASE UPPER": _plain("upper", "keyword", "keyword"),
    "COALESCE": _coalesce,
    "GREATEST": _extreme("greatest"),
    "IFNULL ISNULL NVL": _if_null,
    "IIF": _iif,
    "LEAST": _extreme("least"),
    "NULLIF": _null_if,
}
SCALARS = {name: function for names, function in _BY_NAMES.items() for name in names.split()}
