"""SHOW TABLES, SHOW COLUMNS and SHOW FUNCTIONS."""

from __future__ import annotations

from collections.abc import Iterator

from shoal._actions.resolve.expressions import IndicesOptions, find
from shoal._sql.binder import FUNCTION_NAMES
from shoal._sql.lowering import Row, constant
from shoal._sql.metrics import AGGREGATES
from shoal._sql.plan import Run
from shoal._sql.request import Column
from shoal._sql.schema import schema_of
from shoal._sql.statements import Show
from shoal._sql.terms import literal, term
from shoal._state.patterns import matches_any, split_list

_HEADINGS = {
    "TABLES": ("catalog", "name", "type", "kind"),
    "COLUMNS": ("column", "type", "mapping"),
    "FUNCTIONS": ("name", "type"),
}
_STANDARD_TYPES = {
    "boolean": "BOOLEAN",
    "byte": "TINYINT",
    "short": "SMALLINT",
    "integer": "INTEGER",
    "long": "BIGINT",
    "unsigned_long": "NUMERIC",
    "big_integer": "NUMERIC",
    "double": "DOUBLE",
    "float": "REAL",
    "half_float": "FLOAT",
    "scaled_float": "DOUBLE",
    "datetime": "TIMESTAMP",
    "binary": "VARBINARY",
    "geo_point": "GEOMETRY",
    "object": "STRUCT",
    "nested": "STRUCT",
    "unsupported": "OTHER",
}
_KINDS = dict.fromkeys(AGGREGATES, "AGGREGATE") | {"HISTOGRAM": "GROUPING", "SCORE": "SCORE"}


class Listing:
    def __init__(self, show: Show) -> None:
        self.columns = [Column(name, "keyword") for name in _HEADINGS[show.subject]]
        self._show = show

    def first_search(self, run: Run) -> None:
        return None

    def rows(self, run: Run) -> Iterator[Row]:
        if self._show.subject == "FUNCTIONS":
            names = self._like(sorted(FUNCTION_NAMES), run)
            return ([name, _KINDS.get(name, "SCALAR")] for name in names)
        if self._show.subject == "TABLES":
            state, catalog = run.c.state, run.c.cluster_name
            return (
                [
                    catalog,
                    name,
                    *(("TABLE", "INDEX") if name in state.indices else ("VIEW", "ALIAS")),
                ]
                for name in self._tables(run)
            )
        table = self._show.table if self._show.pattern is None else ",".join(self._tables(run))
        fields = schema_of(run.c.state, table).fields.values() if table else ()
        return (
            [field.name, _STANDARD_TYPES.get(field.type, "VARCHAR"), field.type] for field in fields
        )

    def _tables(self, run: Run) -> list[str]:
        found = find(run.c.state, self._show.table, IndicesOptions(ignore_unavailable=True))
        patterns = split_list(self._show.table)
        names = {name for target in found for name in (target.index.name, *target.index.aliases)}
        return self._like(sorted(name for name in names if matches_any(patterns, name)), run)

    def _like(self, names: list[str], run: Run) -> list[str]:
        _, _, pattern, escape = self._show
        if pattern is None:
            return names
        rest = (literal(pattern), *([escape] if escape else []))
        return [
            name
            for name in names
            if constant(term("like", "boolean", literal(name), *rest))(run.bindings)
        ]
