"""What happens to a search's table on its way to the result: all of it by column, in Rust."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from shoal._core import cancel
from shoal._core.memory import Reservation
from shoal._core.table import Table
from shoal._sql.lowering import Bindings, Row, over_columns
from shoal._sql.select import OrderBy, Select
from shoal._sql.terms import FAMILY, Term, engine_type

# A column that is shown more often than this takes far more than the search that read it.
_FEW_USES = 4
# About what a value takes in a row and in an answer, apart from its text.
_BYTES_PER_VALUE = 32
# Making Python's values cannot be stopped, so it is done for this many at a time.
_VALUES_PER_STEP = 400_000
_CAST_BY_FAMILY = {"long": "whole", "date": "whole", "double": "double", "boolean": "boolean"}


class Projection:
    """Computes terms over the columns of tables."""

    def __init__(self, outputs: Sequence[Term], inputs: Sequence[Term]) -> None:
        self._types = [engine_type(column.type) for column in inputs]
        self._expressions = [over_columns(output) for output in outputs]
        uses = Counter(output.args[0] for output in outputs if output.op == "column")
        self._repeated = {place: count for place, count in uses.items() if count > _FEW_USES}

    def __call__(self, table: Table, run: Bindings) -> Table:
        if self._repeated:
            with Reservation() as memory:
                for place, count in self._repeated.items():
                    memory.add(count * (_BYTES_PER_VALUE * len(table) + table.text_size(place)))
        return table.computed(run.encode(self._expressions), self._types)


def casts(inputs: Iterable[Term]) -> bytes:
    """The argument of `Table.cast` for columns that hold these terms."""
    return msgspec.json.encode(
        [
            "float"
            if value.type in ("float", "half_float")
            else _CAST_BY_FAMILY.get(FAMILY[value.type], "as_it_is")
            for value in inputs
        ]
    )


def ordering(order: Sequence[OrderBy], first: int) -> bytes:
    """The argument of `Table.sorted` for keys that are in the columns from `first` on."""
    return msgspec.json.encode(
        [
            [
                place,
                sort.by.type if sort.by.type in ("ip", "big_integer") else "bytes",
                {"descending": sort.descending, "nulls_last": not sort.nulls_first},
            ]
            for place, sort in enumerate(order, first)
        ]
    )


class Output:
    """Makes Python's rows of those that are within a statement's OFFSET and LIMIT."""

    def __init__(self, select: Select) -> None:
        self.offset, self.width = select.offset, len(select.outputs)
        self.end = None if select.limit is None else select.offset + select.limit
        self._big = [at for at, value in enumerate(select.outputs) if value.type == "big_integer"]

    def steps(self, tables: Iterable[Table], most: int) -> Iterator[list[Row]]:
        """Lists of up to `most` rows. No table is asked for after the last row."""
        step, seen = max(1, min(most, _VALUES_PER_STEP // max(self.width, 1))), 0
        for table in tables if self.end != 0 else ():
            stop = len(table) if self.end is None else min(len(table), self.end - seen)
            for start in range(max(self.offset - seen, 0), stop, step):
                cancel.check()
                yield self._with_integers(table.rows(start, min(start + step, stop), self.width))
            seen += len(table)
            if self.end is not None and seen >= self.end:
                return

    def _with_integers(self, rows: list[Row]) -> list[Row]:
        """The engine has a big_integer as the text of its digits."""
        for place in self._big:
            for row in rows:
                row[place] = row[place] and int(row[place])
        return rows
