"""From an expression's syntax tree to a term: looks up the names and checks the types."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

from sqlglot import exp

from shoal._core import cancel
from shoal._sql import functions
from shoal._sql.dates import OF_DATES, unit_named, with_interval
from shoal._sql.functions import SCALARS, Call, compare, is_null, negated
from shoal._sql.metrics import AGGREGATES, aggregate
from shoal._sql.schema import Schema
from shoal._sql.terms import (
    NULL,
    WHOLE,
    Term,
    convert,
    engine_type,
    invalid,
    literal,
    term,
    unsupported,
)

_COMPARISONS = {exp.EQ: "eq", exp.NEQ: "ne", exp.LT: "lt", exp.LTE: "lte", exp.GT: "gt"}
_COMPARISONS |= {exp.GTE: "gte"}
_ARITHMETIC = {
    exp.Add: "add",
    exp.Sub: "subtract",
    exp.Mul: "multiply",
    exp.Div: "divide",
    exp.Mod: "modulo",
    exp.Neg: "negate",
}
_CASTS = {
    spelling: names.split()[0].lower()
    for names in (
        "BOOLEAN BOOL BIT",
        "BYTE TINYINT",
        "SHORT SMALLINT",
        "INTEGER INT",
        "LONG BIGINT",
        "UNSIGNED_LONG",
        "DOUBLE FLOAT REAL DECIMAL NUMERIC",
        "KEYWORD TEXT STRING VARCHAR CHAR",
        "DATETIME TIMESTAMP",
        "DATE",
    )
    for spelling in names.split()
}
_FORMS = {
    "CAST": "CAST(value AS type)",
    "CONVERT": "CONVERT(value, type)",
    "EXTRACT": "EXTRACT(part FROM date), with a part such as YEAR",
}


@dataclass
class Binder:
    schema: Schema
    qualifiers: Sequence[str]
    """The names of the table."""
    parameter_types: Sequence[str]
    zone: str
    peek: Callable[[Term], Any]
    aliases: dict[str, Term] = field(default_factory=dict)
    aliases_first: bool = False
    """Whether an alias hides a field of its name, as it does in HAVING and ORDER BY."""

    def call(self, name: str, *args: Term) -> Call:
        return Call(name, args, self.zone, self.peek)

    def condition(self, node: exp.Expr, user: str) -> Term:
        return self.call(user).coerce(self.bind(node), "boolean")

    def bind(self, node: exp.Expr) -> Term:
        cancel.check()
        kind: Any = type(node)
        if kind in _COMPARISONS:
            return compare(self.call("a comparison"), _COMPARISONS[kind], *self._operands(node))
        if kind in _ARITHMETIC:
            return self._arithmetic(node, _ARITHMETIC[kind])
        made = self._other(node)
        return negated(made) if node.args.get("negate") else made

    def _other(self, node: exp.Expr) -> Term:
        match node:
            case exp.Paren():
                return self.bind(node.this)
            case exp.Column() if not node.is_star and not node.table:
                return self._column(node.name)
            case exp.Literal():
                return literal(node.this if node.is_string else _number(node.this))
            case exp.Boolean():
                return literal(node.this)
            case exp.Null():
                return NULL
            case exp.And() | exp.Or():
                parts = [self.condition(part, node.key.upper()) for part in node.flatten()]
                return term(node.key, "boolean", *parts)
            case exp.Not():
                return negated(self.condition(node.this, "NOT"))
            case exp.Is() if isinstance(node.expression, exp.Null):
                return is_null(self.call("IS NULL").coerce(self.bind(node.this), "any"))
            case exp.Is() if isinstance(node.expression, exp.Boolean):
                return self._same(self.condition(node.this, "IS"), self.bind(node.expression))
            case exp.NullSafeEQ():
                return self._same(*self._operands(node))
            case exp.NullSafeNEQ():
                return negated(self._same(*self._operands(node)))
            case exp.Between() if not node.args.get("symmetric"):
                value, call = self.bind(node.this), self.call("BETWEEN")
                low = compare(call, "gte", value, self.bind(node.args["low"]))
                high = compare(call, "lte", value, self.bind(node.args["high"]))
                return term("and", "boolean", low, high)
            case exp.In():
                return self._in(node)
            case exp.Like() | exp.RegexpLike():
                return self._like(node, None)
            case exp.Escape() if isinstance(node.this, exp.Like):
                made = self._like(
                    node.this, self.call("ESCAPE").setting(self.bind(node.expression))
                )
                return negated(made) if node.this.args.get("negate") else made
            case exp.DPipe():
                call = self.call("||", *self._operands(node))
                return term("concat", "keyword", *call.take("keyword", "keyword"))
            case exp.Case():
                return self._case(node)
            case exp.Bracket():
                return self._cast(self.bind(node.this), node.expressions[0].name)
            case exp.Anonymous():
                return self._function(node, None)
            case exp.Filter() if isinstance(node.this, exp.Anonymous):
                return self._function(node.this, node.expression.this)
            case exp.Star() | exp.Column():
                raise invalid("[*] stands only by itself after SELECT, or in COUNT(*)")
        raise unsupported(f"this use of [{node.key.upper()}]")

    def _operands(self, node: exp.Expr) -> tuple[Term, Term]:
        return self.bind(node.this), self.bind(node.expression)

    def _column(self, name: str) -> Term:
        if name in self.aliases and (self.aliases_first or name not in self.schema):
            return self.aliases[name]
        prefixes = (f"{qualifier}." for qualifier in self.qualifiers if name not in self.schema)
        name = next(
            (name.removeprefix(prefix) for prefix in prefixes if name.startswith(prefix)), name
        )
        found = self.schema.field(name)
        return term("field", found.type, found)

    def _arithmetic(self, node: exp.Expr, op: str) -> Term:
        if op == "negate" and isinstance(node.this, exp.Literal) and not node.this.is_string:
            return literal(_number(f"-{node.this.this}"))
        operands = [self.bind(node.this)] if op == "negate" else self._operands(node)
        call = self.call("arithmetic", *operands)
        if any(operand.type == "interval" for operand in operands):
            return with_interval(call, op)
        return (functions.same_kind if op == "negate" else functions.arithmetic)(op)(call)

    def _same(self, left: Term, right: Term) -> Term:
        both_null = term("and", "boolean", is_null(left), is_null(right))
        return term("coalesce", "boolean", compare(self.call("IS"), "eq", left, right), both_null)

    def _in(self, node: exp.In) -> Term:
        if not node.expressions:
            raise invalid("IN needs a list of values in parentheses")
        call = self.call("IN")
        value, *listed = call.comparable(
            [self.bind(operand) for operand in (node.this, *node.expressions)]
        )
        if all(option.constant for option in listed):
            return term("in", "boolean", value, *listed)
        return term("or", "boolean", *(term("eq", "boolean", value, option) for option in listed))

    def _like(self, node: exp.Expr, escape: str | None) -> Term:
        op = "like" if isinstance(node, exp.Like) else "rlike"
        operands = self._operands(node)
        value, pattern = self.call(op.upper(), *operands).take("keyword", "keyword")
        if not pattern.constant:
            raise invalid(f"the pattern of {op.upper()} must be a constant")
        if escape is not None and len(escape) != 1:
            raise invalid("ESCAPE takes one character")
        if operands[1].type == "null":
            return convert(NULL, "boolean", self.zone)
        return term(op, "boolean", value, pattern, *([escape] if escape else []))

    def _case(self, node: exp.Case) -> Term:
        subject, args = node.this and self.bind(node.this), []
        for branch in node.args["ifs"]:
            when = self.bind(branch.this)
            args.append(compare(self.call("CASE"), "eq", subject, when) if subject else when)
            args.append(self.bind(branch.args["true"]))
        otherwise = node.args.get("default")
        return functions.case(self.call("CASE", *args, self.bind(otherwise) if otherwise else NULL))

    def _cast(self, value: Term, name: str) -> Term:
        if (name := name.upper().removeprefix("SQL_")) not in _CASTS:
            raise unsupported(f"the type [{name:.40}] in CAST")
        to = _CASTS[name]
        made = convert(value, "long" if to in WHOLE else to, self.zone)
        if to not in WHOLE[:-1] or (
            value.type in WHOLE and WHOLE.index(value.type) <= WHOLE.index(to)
        ):
            return made if made.type == to else term("cast", to, made, engine_type(to))
        # The engine has only longs. One that does not fit becomes a text that fails to be cast.
        limit = 2 ** (8 * 2 ** WHOLE.index(to) - 1)
        bounds = (("lt", literal(-limit)), ("gte", literal(limit)))
        outside = term("or", "boolean", *(term(op, "boolean", made, bound) for op, bound in bounds))
        text = term("concat", "keyword", convert(made, "keyword", "Z"), literal(f" as {name}"))
        return term("case", to, outside, convert(text, "long", "Z"), made)

    def _function(self, node: exp.Anonymous, only: exp.Expr | None) -> Term:
        name, args = node.name.removesuffix("()"), node.expressions
        if distinct := (len(args) == 1 and isinstance(args[0], exp.Distinct)):
            args = args[0].expressions
        if name in AGGREGATES:
            inner = replace(self, aliases_first=False)
            starred = name == "COUNT" and not distinct and [type(arg) for arg in args] == [exp.Star]
            call = self.call(name, *([literal(1)] if starred else map(inner.bind, args)))
            return aggregate(call, distinct, inner.condition(only, name) if only else None)
        if distinct or only:
            raise invalid(f"{name:.40} is not an aggregate, so it has no DISTINCT or FILTER")
        match name, args:
            case "?", [number]:
                return term("parameter", self.parameter_types[int(number.name)], int(number.name))
            case "CAST" | "CONVERT", [value, exp.Literal() | exp.Column() as to]:
                return self._cast(self.bind(value), to.name)
            case "INTERVAL", [count, exp.Literal() as unit]:
                whole = self.call(name).coerce(self.bind(count), "long")
                return term("interval", "interval", unit_named(unit.name, name), whole)
            case "EXTRACT", [exp.Column() as part, date] if part.name.upper() in OF_DATES:
                return OF_DATES[part.name.upper()](self.call(name, self.bind(date)))
            case "CAST" | "CONVERT" | "EXTRACT", _:
                raise invalid(f"write {_FORMS[name]}")
            case "MATCH", [exp.Column() as column, *rest]:
                fields = replace(self, aliases_first=False).bind(column)
                fields = literal(fields.args[0].name) if fields.op == "field" else fields
                return _full_text(self.call(name, fields, *map(self.bind, rest)))
        if name not in _FUNCTIONS:
            raise unsupported(f"the function [{name:.40}]")
        return _FUNCTIONS[name](self.call(name, *map(self.bind, args)))


def _full_text(call: Call) -> Term:
    fields = call.setting(call.args[0]) if call.name == "MATCH" and call.args else None
    takes = ["keyword"] * (call.name == "MATCH") + ["keyword", "keyword"]
    text, *options = call.take(*takes, optional=1)[call.name == "MATCH" :]
    if not text.constant:
        raise invalid(f"the text of {call.name} must be a constant")
    return term("full_text", "boolean", fields, text, call.setting(options[0]) if options else "")


def _number(text: str) -> int | float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise invalid(f"[{text:.40}] is not a number that a double can hold")
    return int(Decimal(text)) if text.lstrip("-").isdecimal() else number


_FUNCTIONS = SCALARS | OF_DATES | {"MATCH": _full_text, "QUERY": _full_text}
_FUNCTIONS["SCORE"] = lambda call: term("score", "float", *call.take())
FUNCTION_NAMES = {*_FUNCTIONS, *_FORMS, *AGGREGATES}
