"""The arguments of `db.sql`, as the body of `_sql`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from datetime import UTC, date, datetime
from numbers import Number
from typing import Any, SupportsFloat, cast

import msgspec

from shoal._api.queries import Filter, combined, encode
from shoal._errors import BadRequest
from shoal._sql.request import SqlRequest

_PAGE = 60_000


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
