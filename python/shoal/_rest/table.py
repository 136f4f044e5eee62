"""The tables of `_cat`: choosing columns, sorting rows, and writing them as text or JSON."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from shoal._errors import BadRequest
from shoal._rest.messages import TEXT, Request, Response, answer
from shoal._rest.quantities import BYTE_UNITS, MILLI_UNITS, format_bytes, format_millis
from shoal._state.patterns import matches

TABLE_PARAMS = "v h s help bytes time local master_timeout cluster_manager_timeout"
# One long value would otherwise pad every row to its length.
_MOST_WIDTH = 256
Row = Mapping[str, Any]
"""Values by column name. One that is absent or `None` is shown as nothing."""


class Column(NamedTuple):
    name: str
    aliases: str
    description: str
    kind: Literal["text", "number", "bytes", "millis"] = "text"
    shown: bool = True
    """Whether the column is shown without being asked for by `h`."""


def render(request: Request, columns: Iterable[Column], rows: Iterable[Row]) -> Response:
    columns = list(columns)
    if request.flag("help"):
        lines = [[c.name, "|", c.aliases.replace(" ", ","), "|", c.description] for c in columns]
        return _text(lines, [False] * 5)
    chosen = _chosen(columns, request.names("h"))
    rows = list(rows)
    for key in reversed(request.names("s") or []):
        _sort(rows, columns, key)
    cells = [[_cell(request, column, row.get(column.name)) for _, column in chosen] for row in rows]
    titles = [title for title, _ in chosen]
    wanted = request.text("format") or request.accept
    if ("json" in wanted or "yaml" in wanted) and "text/plain" not in wanted:
        return answer([dict(zip(titles, line, strict=True)) for line in cells])
    lines = [titles] * request.flag("v") + [[cell or "" for cell in line] for line in cells]
    return _text(lines, [column.kind != "text" for _, column in chosen])


def _named(columns: list[Column], name: str) -> Column:
    for column in columns:
        if name == column.name or name in column.aliases.split():
            return column
    raise BadRequest(f"this table has no column [{name}]; ?help lists its columns")


def _chosen(columns: list[Column], names: list[str] | None) -> list[tuple[str, Column]]:
    """A column is titled as it was asked for."""
    if not names:
        return [(column.name, column) for column in columns if column.shown]
    chosen: dict[str, Column] = {}
    for name in names:
        if "*" in name:
            chosen |= {column.name: column for column in columns if matches(name, column.name)}
        else:
            chosen[name] = _named(columns, name)
    return list(chosen.items())


def _sort(rows: list[Row], columns: list[Column], key: str) -> None:
    name = _named(columns, key.removesuffix(":desc").removesuffix(":asc")).name
    rows.sort(
        key=lambda row: (0,) if row.get(name) is None else (1, row[name]),
        reverse=key.endswith(":desc"),
    )


def _cell(request: Request, column: Column, value: Any) -> str | None:
    if value is None:
        return None
    if column.kind == "bytes":
        if unit := request.text("bytes"):
            unit = unit if unit.endswith("b") else f"{unit}b"
            return str(value // _unit(BYTE_UNITS, unit, "bytes"))
        return format_bytes(value)
    if column.kind == "millis":
        if unit := request.text("time"):
            return str(
                int(value / _unit(MILLI_UNITS | {"micros": 1e-3, "nanos": 1e-6}, unit, "time"))
            )
        return format_millis(value)
    if isinstance(value, float):
        return f"{value:.2f}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _unit(units: Mapping[str, Any], unit: str, parameter: str) -> Any:
    if unit not in units:
        raise BadRequest(f"the parameter [{parameter}] takes {', '.join(units)}, not [{unit}]")
    return units[unit]


def _text(lines: list[list[str]], to_the_right: list[bool]) -> Response:
    widths = [min(max(map(len, column)), _MOST_WIDTH) for column in zip(*lines, strict=True)]
    if widths and not to_the_right[-1]:
        widths[-1] = 0
    text = "".join(
        " ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(line, widths, to_the_right, strict=True)
        )
        + "\n"
        for line in lines
    )
    return Response(200, text.encode(), TEXT)
