"""Finding a table's delimiter and header in its first lines."""

from __future__ import annotations

import csv
import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from shoal._errors import BadRequest
from shoal._loading.readers.source import NAME_THE_ENCODING

_DELIMITERS = "\t;|,"
"""The earlier wins a tie, since it is less likely to be part of a value."""
_SAMPLE_LINES = 200
_MOST_TITLE_ROWS = 20
_VALUE = re.compile(r"[-+$€£]?\d[-\d.,/:+ TZ]*")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')


class Layout(NamedTuple):
    delimiter: str
    header: list[str]
    header_line: int
    rows_line: int
    rows_offset: int
    """The bytes before the rows."""
    has_title: bool


class _Row(NamedTuple):
    line: int
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def values(self) -> int:
        """The cells that look like numbers or dates, as names seldom do."""
        return sum(bool(_VALUE.fullmatch(cell)) for cell in self.cells)


def find_layout(
    name: str, head: bytes, delimiter: str | None, header_line: int | None, usual: str
) -> Layout | None:
    """`None` if there is no row at all. `usual` is the delimiter of a table of one column."""
    skipped = (header_line or 1) - 1
    raw = head.splitlines(keepends=True)[: skipped + _SAMPLE_LINES]
    # Bytes that are not UTF-8 are reported when the rows are read, with their line.
    lines = [line.decode(errors="replace") for line in raw]
    if lines and not header_line and (hint := _EXCEL_HINT.fullmatch(lines[0])):
        delimiter, skipped = delimiter or hint[1], 1
    tables = {
        candidate: _rows(lines, skipped, candidate)
        for candidate in delimiter or [*_DELIMITERS, usual]
    }
    delimiter = max(
        tables, key=lambda candidate: _regularity(tables[candidate]) or (candidate == usual) / 2
    )
    if not (rows := tables[delimiter]):
        if header_line:
            raise BadRequest(f"{name} has no header on line {header_line}")
        if any(line.strip(' \r\n"' + delimiter) for line in lines[skipped:]):
            raise BadRequest(f"{name} does not begin as a table does; is a quote left open?")
        return None
    header = rows[0] if header_line else _header(name, rows)
    if any("\ufffd" in cell or "\0" in cell for cell in header.cells):
        raise BadRequest(f"{name} is not UTF-8; {NAME_THE_ENCODING}")
    cells = header.cells
    while not cells[-1] and not any(any(row.cells[len(cells) - 1 :]) for row in rows):
        cells.pop()
    offset = sum(map(len, raw[: header.last_line]))
    return Layout(delimiter, cells, header.line, header.last_line + 1, offset, header != rows[0])


def _rows(lines: list[str], skipped: int, delimiter: str) -> list[_Row]:
    """The rows that are not blank."""
    rows, line = [], skipped + 1
    reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=delimiter != " ")
    with suppress(csv.Error):  # A cell too long for this parser only ends the sample.
        for cells in reader:
            rows.append(_Row(line, skipped + reader.line_num, [cell.strip() for cell in cells]))
            line = rows[-1].last_line + 1
    return [row for row in rows if row.filled]


def _width(rows: list[_Row]) -> tuple[int, int]:
    """The most common number of cells, and how many rows have it."""
    counts = Counter(len(row.cells) for row in rows)
    return max(counts.items(), key=lambda entry: (entry[1], entry[0]), default=(0, 0))


def _regularity(rows: list[_Row]) -> int:
    """How many rows agree on a number of cells above one, or 0 if they are too few for a table."""
    split = [row for row in rows if len(row.cells) > 1]
    agreeing = _width(split)[1]
    starts_split = bool(split) and split[0] is rows[0]
    return agreeing if starts_split or 2 * len(split) >= len(rows) else 0


def _header(name: str, rows: list[_Row]) -> _Row:
    """The first row that names more than half of the columns, unless a fuller one of names comes
    before any value does. What is above it is a title."""
    width = _width([row for row in rows if len(row.cells) > 1])[0] if _regularity(rows) else 1
    fullest = max(row.filled for row in rows if len(row.cells) == width or width == 1)
    # A table saved with its row numbers has no name for them.
    named = [(row, row.filled + (not row.cells[0])) for row in rows[:_MOST_TITLE_ROWS]]
    candidates = [row for row, names in named if 2 * names > fullest or width == 1] or rows
    header = candidates[0]
    if len(header.cells) < width or header.values:
        full = (row for row in candidates if len(row.cells) >= width and row.filled >= fullest)
        if (later := next(full, header)).filled > header.filled and not later.values:
            header = later
    if header.values:
        value = next(filter(_VALUE.fullmatch, header.cells))
        raise BadRequest(
            f"{name}:{header.line}: this should be the header, but [{value}] looks like a value; "
            "add a line of names, or say which line has them with --header-line"
        )
    return header
