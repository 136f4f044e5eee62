"""The work on each row of a file. It releases the GIL.

`feed` takes UTF-8 in blocks that may end anywhere, and then an empty one. The fault that it may
return is a place beyond which nothing can be read.
"""

from collections.abc import Sequence
from typing import Self, final

from shoal._records.readers import (
    ColumnPlan,
    DatedDocuments,
    Documents,
    Finding,
    Refused,
    RowLayout,
    WholeItems,
)

__all__ = [
    "ArraySplitter",
    "Converter",
    "DatedName",
    "Survey",
    "nan_as_null",
    "outline",
    "whole_items",
    "widen_floats",
]

@final
class Survey:
    """Learns what the columns of a table could be."""

    def __new__(cls, layout: RowLayout) -> Self: ...
    def feed(self, block: bytes) -> Refused | None: ...
    def findings(self) -> list[Finding]:
        """A finding for each column."""
    def finish(self) -> list[tuple[int, str]]:
        """Call it before `findings`. Gives the line of each row of totals or notes, and why it is
        not a document."""

@final
class Converter:
    """Writes the rows of a table as JSON, but for those on the lines of `left_out`."""

    def __new__(
        cls,
        layout: RowLayout,
        columns: Sequence[ColumnPlan],
        *,
        left_out: Sequence[tuple[int, str]],
        surveyed_whole: bool,
        base_year: int | None,
    ) -> Self: ...
    def feed(self, block: bytes) -> Documents: ...

@final
class ArraySplitter:
    """Puts each document of JSON arrays, or of indented JSON, on one line. With `records`, the
    input is objects, and the documents are in their arrays at that dotted path."""

    def __new__(cls, records: str | None) -> Self: ...
    def feed(self, block: bytes) -> Documents: ...

@final
class DatedName:
    """An index name with a date of the document in it. `format` is the mapping's for `field`."""

    def __new__(
        cls, *, before: str, field: str, pattern: str, after: str, format: str | None
    ) -> Self: ...
    def at(self, millis: int) -> str: ...
    def split(self, data: bytes, lines: int | bytes) -> DatedDocuments:
        """Sorts JSON Lines by index. `lines` is the number of the first, or of each."""

def nan_as_null(data: bytes) -> bytes:
    """JSON Lines with `null` for each `NaN` outside a string."""

def outline(head: bytes) -> list[tuple[str, int]]:
    """The members of the object that `head` holds or begins, by dotted path, each with the number
    of objects in its array. There are none if `head` is anything but a single object."""

def widen_floats(floats: bytes) -> bytes:
    """For each native 32-bit float, the 64-bit one that is printed with the same digits."""

def whole_items(data: bytes) -> WholeItems:
    """Finds the complete items in whole lines of a bulk file."""
