"""A request for SQL, and its result before it is given a format."""

from __future__ import annotations

from sys import float_info
from typing import Annotated, Any, NamedTuple

from msgspec import Meta

from shoal._actions import bodies
from shoal._core.mapping import parse_date
from shoal._errors import BadRequest
from shoal._sql.terms import FAMILY, type_of
from shoal._state.cluster_state import Json


class SqlRequest(bodies.Body):
    """The body of `_sql`."""

    query: str | None = None
    params: list[Any] = []  # noqa: RUF012
    cursor: str | None = None
    fetch_size: Annotated[int, Meta(ge=1, le=2**31 - 1)] = 1000
    filter: Json | None = None
    time_zone: str = "Z"
    page_timeout: str = "45s"
    request_timeout: str | None = None
    field_multi_value_leniency: bool = False
    columnar: bool = False


class Column(NamedTuple):
    name: str
    type: str


class Table(NamedTuple):
    columns: list[Column]
    rows: list[list[Any]]
    """Dates are milliseconds since the epoch."""
    zone: str
    cursor: str | None = None


def read_parameter(given: Any, zone: str) -> tuple[str, Any]:
    """The type and the value of a plain value, or of `{"type": ..., "value": ...}`."""
    if isinstance(given, dict) and given.keys() == {"type", "value"}:
        return _typed(str(given["type"]).lower(), given["value"], zone)
    type = type_of(given)
    if (type == "null" and given is not None) or (
        type == "double" and not abs(given) <= float_info.max
    ):
        raise BadRequest(f"a parameter is a string, number, boolean or null, not {given!r:.60}")
    return type, given


def _typed(type: str, value: Any, zone: str) -> tuple[str, Any]:
    family = FAMILY.get(type)
    found, value = read_parameter([value] if isinstance(value, dict) else value, zone)
    if family and value is None:
        return found, value
    if family == "date" and FAMILY[found] in ("keyword", "long"):
        return type, parse_date(str(value), None, zone)
    if family == "double" and FAMILY[found] in ("long", "double"):
        return "double", float(value)
    if family != FAMILY[found]:
        raise BadRequest(f"the parameter {value!r:.60} is not of type [{type:.40}]")
    return found, value
