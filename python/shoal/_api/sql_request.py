"""The arguments of `db.sql`, as the body of `_sql`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

import msgspec

from shoal._api.queries import Filter, combined
from shoal._errors import BadRequest
from shoal._kernels.convert import converted
from shoal._sql.request import SqlRequest
from shoal._values.converters import MISSING
from shoal._values.encoding import CONVERTERS, ENCODING_ERRORS
from shoal._values.search_bodies import search_to_json

_PAGE = 500_000
_MOST_DIGITS = 1000


def sql_request(
    statement: str, params: Sequence[Any], filter: Filter | None, zone: str, lenient: bool
) -> SqlRequest:
    if not isinstance(statement, str) or not isinstance(zone, str):
        raise BadRequest("the statement and the time zone must be strings")
    if isinstance(params, str | bytes | Mapping | Set) or not hasattr(params, "__len__"):
        raise BadRequest("params is a list, with a value for each [?]")
    query, values = combined(None, filter), list(map(_parameter, params))
    try:
        "".join([statement, zone, *(value for value in values if isinstance(value, str))]).encode()
    except UnicodeError:
        raise BadRequest("the statement or a parameter is not valid Unicode") from None
    return SqlRequest(
        query=statement,
        params=values,
        fetch_size=_PAGE,
        filter=None if query is None else msgspec.json.decode(search_to_json(query)),
        time_zone=zone,
        field_multi_value_leniency=lenient,
    )


def _parameter(given: Any) -> Any:
    """As the REST API takes it. A value means what it does in a document."""
    if given is None or type(given) in (str, float, bool):
        return given
    try:
        value = converted(given, CONVERTERS, lambda key, n: None if n is MISSING else n)
    except ENCODING_ERRORS as error:
        raise BadRequest(f"cannot use {given!r:.60} as a parameter: {error}") from None
    if isinstance(value, str | date) and isinstance(given, date):
        return {
            "type": "datetime" if isinstance(given, datetime) else "date",
            "value": given.isoformat(),
        }
    if isinstance(value, str) and getattr(getattr(given, "dtype", None), "kind", "") == "M":
        return {"type": "datetime", "value": value + ("Z" if "T" in value else "T00:00:00Z")}
    if isinstance(value, Decimal):
        is_whole = value == value.to_integral_value() and value.adjusted() < _MOST_DIGITS
        value = (
            int(value)
            if is_whole and ("." not in str(value) or abs(value) > 2**53)
            else float(value)
        )
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        return str(value)  # A document has it as a keyword.
    if isinstance(value, UUID | time):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    raise BadRequest(f"a parameter is a string, number, boolean, date or None, not {given!r:.60}")
