"""The results and arguments of `shoal._core.readers`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

Kind = Literal["text", "unknown", "boolean", "whole", "widening", "number", "date"]


class Refused(Struct, gc=False):
    """A row that is left out or, as a fault, the place beyond which nothing can be read."""

    line: int
    reason: str
    text: str


class Documents(Struct):
    data: bytes
    """JSON Lines."""
    lines: bytes
    """The line of the input that each document came from, as native 64-bit integers."""
    refused: list[Refused]
    fault: Refused | None


class DatedDocuments(Struct):
    by_index: dict[str, Documents]
    refused: list[Refused]


class WholeItems(Struct):
    """The complete items at the start of some lines of a bulk file."""

    length: int
    """The length of the items in bytes."""
    indices: list[str]
    """The indices that the items name, with `""` for none."""
    fault: Refused | None
    """A line that should be an action and is not."""


class RowLayout(Struct):
    delimiter: int
    header: Sequence[str]
    first_line: int
    """The line where the rows begin."""


class ColumnPlan(Struct):
    """How to convert the cells of a column."""

    name: str
    kind: Kind
    notations: Sequence[int]
    """For a number, positions in (decimal point, decimal comma); for a date, in (dmy, mdy, ymd)."""
    date_format: str | None


class Example(NamedTuple):
    line: int
    cell: str


class Fit(Struct):
    """How a column's cells fit the notations of one type, which are those of `ColumnPlan`."""

    cells: int
    """How many cells some notation can read."""
    by_notation: list[int]
    ambiguous: Example | None
    """The first cell that two notations read differently."""
    misfit: Example | None
    """The first cell that no notation can read."""

    def best_notations(self, among: Iterable[int]) -> list[int]:
        """The notations that read the most cells."""
        counts = {notation: self.by_notation[notation] for notation in among}
        return [notation for notation, count in counts.items() if count == max(counts.values())]


class Finding(Struct):
    """What a survey has learned of one column."""

    cells: int
    """How many cells are neither empty nor a word such as `NULL`."""
    booleans: int
    numbers: Fit
    dates: Fit
    fractional: list[bool]
    """For each notation of numbers, whether some number has a fraction."""
    code_like: bool
    """Some number would lose something as a quantity: leading zeros, digits or its unit."""
    versions_collide: bool
    """All cells could be versions, and some, such as 1.1 and 1.10, are one number."""
    shows_decimal_comma: bool
    """Some cell, such as `1.234,5`, can only be a number with a decimal comma."""
    list_like: Example | None
    """The first cell such as `1,2`, which is a fraction or a list."""
    doubtful_year: Example | None
    """The first date whose year of two digits may be of either century."""
