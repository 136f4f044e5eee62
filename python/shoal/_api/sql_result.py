"""What `db.sql` returns."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from shoal._core.mapping import format_date
from shoal._core.table import convert_dates
from shoal._errors import BadRequest
from shoal._sql.formats import date_places
from shoal._sql.request import Table
from shoal._sql.terms import engine_type

if TYPE_CHECKING:
    from numpy.typing import NDArray

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
# For each of the engine's types, the dtype when no value is NULL, and when one is.
_DTYPES = {
    "long": ("int64", "float64"),
    "unsigned_long": ("uint64", "object"),
    "double": ("float64", "float64"),
    "date": ("datetime64[ms]", "datetime64[ms]"),
    "boolean": ("bool", "object"),
    "keyword": ("object", "object"),
}


class SqlResult(Struct, frozen=True, eq=False, dict=True):
    """All the rows of a statement. Iterating over it gives them."""

    _table: Table

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self._table.columns]

    @property
    def types(self) -> list[str]:
        """Each column's type, as Elasticsearch names it."""
        return [column.type for column in self._table.columns]

    @cached_property
    def rows(self) -> list[list[Any]]:
        """NULL is `None`, and a date or a time is a `datetime` in the statement's time zone."""
        # Copying the rows would take longer than the statement did, so they change in place. A date
        # that is no longer a number was converted by another thread, or by a copy of this result.
        rows, zone = self._table.rows, self._table.zone
        try:
            for place in date_places(self._table):
                if zone == "Z":
                    convert_dates(rows, place)
                    continue
                for row in rows:
                    if type(millis := row[place]) is int:
                        row[place] = _in_zone(millis, zone)
        except (OverflowError, ValueError):
            raise BadRequest("a date is outside Python's years 1 to 9999; use to_numpy") from None
        return rows

    def to_numpy(self) -> dict[str, NDArray[Any]]:
        """An array for each column, by name. NULL is NaN in numbers, which makes whole ones
        floats, NaT in dates, which are in UTC, and otherwise `None`, as it is beside whole numbers
        that a float would round."""
        import numpy as np

        arrays = {}
        for place, (name, type) in enumerate(self._table.columns):
            if name in arrays:
                raise BadRequest(f"two columns are called [{name}]; rename one with AS")
            values = self._column(place)
            dtype_without_nulls, dtype_with_nulls = _DTYPES[engine_type(type)]
            dtype = dtype_with_nulls if None in values else dtype_without_nulls
            if dtype != dtype_without_nulls and any(abs(value or 0) > 2**53 for value in values):
                dtype = "object"
            arrays[name] = np.array(values, dtype=dtype)
        return arrays

    def __iter__(self) -> Iterator[list[Any]]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self._table.rows)

    def __repr__(self) -> str:
        return f"<SqlResult: {len(self):,} row(s) of {', '.join(self.columns)}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SqlResult) and self._content() == other._content()

    def _content(self) -> object:
        table = self._table
        return table.columns, table.zone, list(map(self._column, range(len(table.columns))))

    def _column(self, place: int) -> list[Any]:
        """A column's values, with dates as milliseconds whether or not `rows` has been read."""
        values = [row[place] for row in self._table.rows]
        if place not in date_places(self._table):
            return values
        return [(at - _EPOCH) // _MILLISECOND if isinstance(at, datetime) else at for at in values]


def _in_zone(millis: int, zone: str) -> datetime:
    """The UTC offset is computed, since the formatted date drops the seconds of a historic one."""
    try:
        clock = datetime.fromisoformat(format_date(millis, None, zone)).replace(tzinfo=UTC)
    except ValueError:
        return _EPOCH + millis * _MILLISECOND  # The zone's clocks are outside Python's years.
    return clock.replace(tzinfo=timezone(clock - _EPOCH - millis * _MILLISECOND))
