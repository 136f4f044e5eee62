"""A table as JSON, CSV, TSV or aligned text."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from shoal._core.mapping import format_date
from shoal._sql.request import Table
from shoal._sql.terms import FAMILY
from shoal._state.cluster_state import Json

_LEAST_WIDTH = 15
# One long value would otherwise pad every row to its length.
_MOST_WIDTH = 256
_FORMULA_STARTS = ("=", "+", "-", "@")
_TSV_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})


def date_places(table: Table) -> list[int]:
    return [at for at, column in enumerate(table.columns) if FAMILY[column.type] == "date"]


def _shown(table: Table) -> list[list[Any]]:
    places = date_places(table)
    rows = [list(row) for row in table.rows] if places else table.rows
    for place in places:
        for row in rows:
            if row[place] is not None:
                row[place] = format_date(row[place], None, table.zone)
    return rows


def to_json(table: Table, *, header: bool, columnar: bool = False) -> Json:
    rows = _shown(table)
    answer: Json = {"columns": [column._asdict() for column in table.columns]} if header else {}
    if columnar:
        answer["values"] = [[row[at] for row in rows] for at in range(len(table.columns))]
    else:
        answer["rows"] = rows
    return answer | {"cursor": table.cursor} if table.cursor else answer


def lines(table: Table, *, header: bool) -> list[list[Any]]:
    """The rows, under the names of the columns."""
    return [[column.name for column in table.columns]] * header + _shown(table)


def cell(value: Any, null: str = "") -> str:
    if value is None:
        return null
    return str(value).lower() if isinstance(value, bool) else str(value)


def _spreadsheet_cell(value: Any) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    if not isinstance(value, str):
        return cell(value)
    runs = value.startswith(("\t", "\r")) or value.lstrip().startswith(_FORMULA_STARTS)
    return f"'{value}" if runs else value


def to_csv(rows: Iterable[Sequence[Any]], delimiter: str = ",") -> str:
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows(map(_spreadsheet_cell, row) for row in rows)
    return out.getvalue()


def to_tsv(rows: Iterable[Sequence[Any]]) -> str:
    return "".join("\t".join(map(_tsv_cell, row)) + "\n" for row in rows)


def _tsv_cell(value: Any) -> str:
    text = _spreadsheet_cell(value)
    # TSV has no quoting, but a spreadsheet drops leading quotes and would run what they hold.
    if text.startswith('"') and text.lstrip('" ').startswith(_FORMULA_STARTS):
        text = f"'{text}"
    return text.translate(_TSV_ESCAPES)


def to_text(
    rows: Sequence[Sequence[Any]], *, header: bool, measure: Callable[[str], int] = len
) -> str:
    """No value is cut. One that is wider than a column can be moves the rest of its row along."""
    cells = [[cell(value, "null") for value in row] for row in rows]
    widest = (max(_LEAST_WIDTH, *map(measure, column)) for column in zip(*cells, strict=True))
    widths = [min(width, _MOST_WIDTH) for width in widest]

    def line(row: list[str], centred: bool) -> str:
        spare = [width - measure(text) for text, width in zip(row, widths, strict=True)]
        left = [room // 2 if centred else 0 for room in spare]
        padded = zip(row, spare, left, strict=True)
        return "|".join(
            " " * before + text + " " * (both - before) for text, both, before in padded
        )

    shown = [line(row, header and at == 0) for at, row in enumerate(cells)]
    if header:
        shown.insert(1, "+".join("-" * width for width in widths))
    return "".join(f"{line}\n" for line in shown)
