"""The result of `db.sql`, and Python's values as its parameters."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from numbers import Number
from typing import TYPE_CHECKING, Any, SupportsFloat, cast

import msgspec

from shoal._api.queries import Filter, combined, encode
from shoal._core.mapping import format_date
from shoal._errors import BadRequest
from shoal._sql.formats import with_dates
from shoal._sql.request import SqlRequest, Table
from shoal._sql.terms import FAMILY

if TYPE_CHECKING:
    from numpy.typing import NDArray

_PAGE = 60_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# For each family, the dtype when no value is NULL, and when one is.
_DTYPES = {
    "long": ("int64", "float64"),
    "double": ("float64", "float64"),
    "date": ("datetime64[ms]", "datetime64[ms]"),
    "boolean": ("bool", "object"),
    "keyword": ("object", "object"),
}


@dataclass(frozen=True, repr=False)
class SqlResult:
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
        return with_dates(self._table, self._datetime)

    def to_numpy(self) -> dict[str, NDArray[Any]]:
        """An array for each column, by name. NULL is NaN in numbers, which makes whole ones
        floats, NaT in dates, which are in UTC, and otherwise `None`."""
        import numpy as np

        arrays = {}
        for place, (name, type) in enumerate(self._table.columns):
            if name in arrays:
                raise BadRequest(f"two columns are called [{name}]; rename one with AS")
            values = [row[place] for row in self._table.rows]
            arrays[name] = np.array(values, dtype=_DTYPES[FAMILY[type]][None in values])
        return arrays

    def __iter__(self) -> Iterator[list[Any]]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self._table.rows)

    def __repr__(self) -> str:
        return f"<SqlResult: {len(self):,} row(s) of {', '.join(self.columns)}>"

    def _datetime(self, millis: int) -> datetime:
        try:
            if self._table.zone == "Z":
                return _EPOCH + timedelta(milliseconds=millis)
            return datetime.fromisoformat(format_date(millis, None, self._table.zone))
        except (OverflowError, ValueError):
            raise BadRequest("a date is outside Python's years 1 to 9999; use to_numpy") from None


def sql_request(
    statement: str, params: Sequence[Any], filter: Filter | None, zone: str, lenient: bool
) -> SqlRequest:
    if not isinstance(statement, str) or not isinstance(zone, str):
        raise BadRequest("the statement and the time zone must be strings")
    if isinstance(params, str | bytes | Mapping | Set) or not hasattr(params, "__len__"):
        raise BadRequest("params is a list, with a value for each [?]")
    query, values = combined(None, filter), list(map(_parameter, params))
    try:
        "".join([statement, zone, *(it for it in values if isinstance(it, str))]).encode()
    except UnicodeError:
        raise BadRequest("the statement or a parameter is not valid Unicode") from None
    return SqlRequest(
        query=statement,
        params=values,
        fetch_size=_PAGE,
        filter=None if query is None else msgspec.json.decode(encode(query)),
        time_zone=zone,
        field_multi_value_leniency=lenient,
    )


def _parameter(value: Any) -> Any:
    """As the REST API takes it."""
    if value is None or type(value) in (int, str, float, bool):
        return value
    if type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0:
        value = (value.astype("datetime64[ms]") if value.dtype.kind == "M" else value).item()
        return _parameter(value.replace(tzinfo=UTC) if isinstance(value, datetime) else value)
    if isinstance(value, date):
        kind = "datetime" if isinstance(value, datetime) else "date"
        return {"type": kind, "value": value.isoformat()}
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, Number) and not isinstance(value, complex):
        return float(cast(SupportsFloat, value))
    raise BadRequest(f"a parameter is a string, number, boolean, date or None, not {value!r:.60}")
