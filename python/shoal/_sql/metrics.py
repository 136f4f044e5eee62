"""Aggregate functions: their types, and the aggregations that compute them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from shoal._core import cancel
from shoal._errors import Overloaded
from shoal._sql.functions import Call
from shoal._sql.terms import Term, engine_type, invalid, literal, term, unsupported
from shoal._state.cluster_state import Json

_SPREAD = {
    "STDDEV_POP": "std_deviation_population",
    "STDDEV_SAMP": "std_deviation_sampling",
    "VAR_POP": "variance_population",
    "VAR_SAMP": "variance_sampling",
    "SUM_OF_SQUARES": "sum_of_squares",
}
_RANKS = {
    "PERCENTILE": ("percentiles", "percents"),
    "PERCENTILE_RANK": ("percentile_ranks", "values"),
    "APPROX_PERCENTILE": ("percentiles", "percents"),
    "APPROX_PERCENTILE_RANK": ("percentile_ranks", "values"),
}
_APPROXIMATE = {
    "COUNT(DISTINCT)": "APPROX_COUNT_DISTINCT",
    "PERCENTILE": "APPROX_PERCENTILE",
    "PERCENTILE_RANK": "APPROX_PERCENTILE_RANK",
}
"""The sketch that stands in for each aggregate that keeps its values in memory."""
_BASIC = ("COUNT", "SUM", "AVG", "MIN", "MAX")
AGGREGATES = (*_BASIC, *_SPREAD, *_RANKS, "APPROX_COUNT_DISTINCT")
_COUNT_OF_ROWS = term("aggregate", "long", "COUNT", literal(1))


def aggregate(call: Call, distinct: bool, only: Term | None) -> Term:
    """`only` is the condition of its FILTER."""
    name, settings = call.name, []
    if name in _RANKS:
        value, rank = call.take("number", "number")
        settings.append(call.setting(rank, (int, float)))
    elif name in ("COUNT", "APPROX_COUNT_DISTINCT", "MIN", "MAX"):
        (value,) = call.take("any")
    else:
        (value,) = call.take("number")
    if only:
        value = term("case", value.type, only, value)
    if value.has("aggregate"):
        raise invalid(f"{name} cannot hold another aggregate")
    if distinct and name not in ("COUNT", "MIN", "MAX"):
        raise unsupported(f"{name}(DISTINCT)")
    if name in ("COUNT", "APPROX_COUNT_DISTINCT"):
        return term("aggregate", "long", "COUNT(DISTINCT)" if distinct else name, value)
    type = {"MIN": value.type, "MAX": value.type, "SUM": engine_type(value.type)}.get(
        name, "double"
    )
    return term("aggregate", type, name, value, *settings)


class Metrics:
    """The aggregations for some aggregates. Those of one value share what they can."""

    def __init__(self, aggregates: Sequence[Term], source: Callable[[Term], Json]) -> None:
        self.aggs: Json = {}
        self.counts_rows = _COUNT_OF_ROWS in aggregates
        self._source = source
        self._names: dict[Any, str] = {}
        self._basic: dict[Term, set[str]] = {}
        self._ranks: dict[tuple[str, Term], set[float]] = {}
        for wanted in aggregates:
            function, value, *settings = wanted.args
            if function in _BASIC and wanted != _COUNT_OF_ROWS:
                self._basic.setdefault(value, set()).add(function)
            elif function in _RANKS:
                self._ranks.setdefault((function, value), set()).add(float(settings[0]))
        self.columns = [self._column(aggregate) for aggregate in aggregates]
        """Where each aggregate is in the table of groups."""
        functions = {wanted.args[0] for wanted in aggregates}
        self.unbounded = [name for name in _APPROXIMATE if name in functions]
        """The functions whose memory grows with the values that they see."""

    def out_of_memory(self, error: Overloaded) -> Overloaded:
        """The engine's refusal, in terms of the statement."""
        if not self.unbounded:
            return error
        return Overloaded(
            f"the values of {' and '.join(self.unbounded)} do not fit in the memory budget: "
            "narrow the statement, or estimate with "
            + " and ".join(_APPROXIMATE[name] for name in self.unbounded),
            type=error.type,
        )

    def _add(self, kind: str, value: Term, **options: Any) -> str:
        key = (kind, value, repr(options))
        if key not in self._names:
            self._names[key] = name = f"m{len(self._names)}"
            self.aggs[name] = {kind: self._source(value) | options}
        return self._names[key]

    def _column(self, wanted: Term) -> Any:
        cancel.check()
        if wanted == _COUNT_OF_ROWS:
            return "count"
        return {"metric": self._metric(wanted)}

    def _metric(self, wanted: Term) -> tuple[str, str]:
        """The name of an aggregation, and a JSON pointer to the value in its answer."""
        function, value, *settings = wanted.args
        exact = {"exact": True} if function in _APPROXIMATE else {}
        if function in ("COUNT(DISTINCT)", "APPROX_COUNT_DISTINCT"):
            return self._add("cardinality", value, **exact), "/value"
        if function in _RANKS:
            kind, option = _RANKS[function]
            ranks = sorted(self._ranks[function, value])
            name = self._add(kind, value, keyed=False, **{option: ranks}, **exact)
            return name, f"/values/{ranks.index(float(settings[0]))}/value"
        if function in _SPREAD:
            return self._add("extended_stats", value), f"/{_SPREAD[function]}"
        if function != "COUNT" and value.family == "keyword":
            order = {"_key": "asc" if function == "MIN" else "desc"}
            return self._add("terms", value, size=1, order=order), "/buckets/0/key"
        # Doubles hold every integer only up to 2^53.
        exact = {"exact": True} if value.family == "long" else {}
        if value.family != "keyword" and len(self._basic[value]) > 1:
            return self._add("stats", value, **exact), f"/{function.lower()}"
        kind = "value_count" if function == "COUNT" else function.lower()
        return self._add(kind, value, **({} if function in ("COUNT", "AVG") else exact)), "/value"
