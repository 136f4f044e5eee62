"""The clauses of a SELECT, as terms."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlglot import exp

from shoal._sql.binder import Binder
from shoal._sql.terms import Term, invalid, term, unsupported

_CLAUSES = {"expressions", "from_", "where", "group", "having", "order", "limit", "offset"}


class Order(NamedTuple):
    by: Term
    descending: bool
    nulls_first: bool


@dataclass
class Select:
    names: list[str]
    outputs: list[Term]
    distinct: bool
    where: Term | None
    keys: list[Term]
    having: Term | None
    order: list[Order]
    offset: int
    limit: int | None

    @property
    def terms(self) -> list[Term]:
        """All that is computed after WHERE and GROUP BY."""
        return [*self.outputs, *(it.by for it in self.order), *filter(None, [self.having])]

    @property
    def aggregates(self) -> bool:
        return bool(self.keys or self.having) or any(it.has("aggregate") for it in self.terms)


def bind_select(tree: exp.Select, binder: Binder) -> Select:
    _only(tree, *_CLAUSES, "distinct")
    if source := tree.args.get("from_"):
        _only(_only(source.this, "this", "alias").args.get("alias") or source, "this")
    names, outputs = _outputs(tree, binder)
    late = replace(binder, aliases_first=True)
    where, having, distinct = (tree.args.get(it) for it in ("where", "having", "distinct"))
    select = Select(
        names,
        outputs,
        distinct=bool(distinct and _only(distinct)),
        where=where and binder.condition(where.this, "WHERE"),
        keys=[_key(it, binder, outputs, "GROUP BY") for it in _listed(tree, "group")],
        having=having and late.condition(having.this, "HAVING"),
        order=[_order(it, late, outputs) for it in _listed(tree, "order")],
        offset=_count(tree, "offset", binder) or 0,
        limit=_count(tree, "limit", binder),
    )
    for clause, terms in (("WHERE", filter(None, [select.where])), ("GROUP BY", select.keys)):
        if any(it.has("aggregate") for it in terms):
            raise invalid(f"{clause} cannot hold an aggregate; HAVING filters by those")
    if select.distinct and any(it.by not in outputs and not it.by.constant for it in select.order):
        raise invalid("with DISTINCT, what ORDER BY sorts by must be selected")
    return select


def _outputs(tree: exp.Select, binder: Binder) -> tuple[list[str], list[Term]]:
    """Also gives the binder each alias."""
    names, outputs = [], []
    for item in tree.expressions:
        if isinstance(item, exp.Star | exp.Column) and item.is_star:
            if not binder.qualifiers or item.text("table") not in ("", *binder.qualifiers):
                raise invalid("[*] needs the table that FROM names")
            for field in binder.schema.starred():
                names.append(field.name)
                outputs.append(term("field", field.type, field))
            continue
        aliased = isinstance(item, exp.Alias)
        output = binder.call("SELECT").coerce(binder.bind(item.this if aliased else item), "any")
        if aliased:
            binder.aliases.setdefault(item.alias, output)
        plain = isinstance(item, exp.Column) and output.op == "field"
        names.append(item.alias if aliased else output.args[0].name if plain else item.meta["text"])
        outputs.append(output)
    return names, outputs


def _listed(tree: exp.Select, clause: str) -> list[exp.Expr]:
    node = tree.args.get(clause)
    if node and not _only(node, "expressions").expressions:
        raise invalid(f"{clause.upper()} BY needs an expression")
    return node.expressions if node else []


def _key(node: exp.Expr, binder: Binder, outputs: list[Term], clause: str) -> Term:
    key = binder.call(clause).coerce(binder.bind(node), "any")
    if not isinstance(node, exp.Literal) or key.family != "long":
        return key
    position: int = key.args[0]
    if not 1 <= position <= len(outputs):
        raise invalid(f"{clause} {position} is not one of the {len(outputs)} selected columns")
    return outputs[position - 1]


def _order(node: exp.Expr, binder: Binder, outputs: list[Term]) -> Order:
    by = _key(_only(node, "this", "desc", "nulls_first").this, binder, outputs, "ORDER BY")
    return Order(by, bool(node.args.get("desc")), bool(node.args.get("nulls_first")))


def _count(tree: exp.Select, clause: str, binder: Binder) -> int | None:
    if not (node := tree.args.get(clause)):
        return None
    given = _only(node, "expression").expression
    count: int = binder.call(clause.upper()).setting(binder.bind(given), int)
    if count < 0:
        raise invalid(f"{clause.upper()} cannot be negative")
    return min(count, 2**61)


def _only(node: exp.Expr, *known: str) -> exp.Expr:
    """sqlglot reads the clauses of many databases. None may be passed over."""
    for name, value in node.args.items():
        if value and name not in known:
            raise unsupported(f"[{name.strip('_').upper()}] in {node.key.upper()}")
    return node
