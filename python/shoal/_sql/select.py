"""The clauses of a SELECT, as terms."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlglot import exp

from shoal._core.memory import Reservation
from shoal._sql.binder import Binder
from shoal._sql.terms import Term, invalid, term, too_complex, unsupported

_CLAUSES = {"expressions", "from_", "where", "group", "having", "order", "limit", "offset"}
# A plan spells out an alias at each use, so a short statement can make a very large one.
_MOST_TERMS = 500_000
# A term, its copy over a plan's inputs and its expression for the engine.
_BYTES_PER_TERM = 600


class OrderBy(NamedTuple):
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
    order: list[OrderBy]
    offset: int
    limit: int | None

    @property
    def terms(self) -> list[Term]:
        """All that is computed after WHERE and GROUP BY."""
        return [*self.outputs, *(sort.by for sort in self.order), *filter(None, [self.having])]

    @property
    def size(self) -> int:
        """How many terms the statement has, with its aliases spelled out."""
        return sum(value.size for value in (*self.terms, *self.keys, *filter(None, [self.where])))

    @property
    def aggregates(self) -> bool:
        return bool(self.keys or self.having) or any(value.has("aggregate") for value in self.terms)


def bind_select(tree: exp.Select, binder: Binder) -> Select:
    _only(tree, *_CLAUSES, "distinct")
    if source := tree.args.get("from_"):
        _only(_only(source.this, "this", "alias").args.get("alias") or source, "this")
    names, outputs = _outputs(tree, binder)
    late = replace(binder, aliases_first=True)
    where, having, distinct = (tree.args.get(clause) for clause in ("where", "having", "distinct"))
    select = Select(
        names,
        outputs,
        distinct=bool(distinct and _only(distinct)),
        where=where and binder.condition(where.this, "WHERE"),
        keys=[_key(node, binder, outputs, "GROUP BY") for node in _listed(tree, "group")],
        having=having and late.condition(having.this, "HAVING"),
        order=[_order(node, late, outputs) for node in _listed(tree, "order")],
        offset=_count(tree, "offset", binder) or 0,
        limit=_count(tree, "limit", binder),
    )
    _check_size(select.size)
    for clause, terms in (("WHERE", filter(None, [select.where])), ("GROUP BY", select.keys)):
        if any(value.has("aggregate") for value in terms):
            raise invalid(f"{clause} cannot hold an aggregate; HAVING filters by those")
    if select.distinct and {sort.by for sort in select.order if not sort.by.constant} - {*outputs}:
        raise invalid("with DISTINCT, what ORDER BY sorts by must be selected")
    return select


def _check_size(size: int) -> None:
    """Refuses a statement whose plan would be too large, or one that the budget has no room for."""
    if size > _MOST_TERMS:
        raise too_complex()
    with Reservation() as memory:
        memory.add(_BYTES_PER_TERM * size)


def _outputs(tree: exp.Select, binder: Binder) -> tuple[list[str], list[Term]]:
    """Binds the select list, and gives the binder each alias."""
    names, outputs = [], []
    for item in tree.expressions:
        if isinstance(item, exp.Star | exp.Column) and item.is_star:
            if not binder.qualifiers or item.text("table") not in ("", *binder.qualifiers):
                raise invalid("[*] needs the table that FROM names")
            for field in binder.schema.starred():
                names.append(field.name)
                outputs.append(term("field", field.type, field))
            if len(outputs) > _MOST_TERMS:
                raise too_complex()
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


def _order(node: exp.Expr, binder: Binder, outputs: list[Term]) -> OrderBy:
    by = _key(_only(node, "this", "desc", "nulls_first").this, binder, outputs, "ORDER BY")
    return OrderBy(by, bool(node.args.get("desc")), bool(node.args.get("nulls_first")))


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
