"""The work on each row of a file. It releases the GIL.

`feed` takes UTF-8 in blocks that may end anywhere, and then an empty one. The fault that it may
return is a place beyond which nothing can be read.
"""

from collections.abc import Sequence
from typing import Literal, Self, TypeAlias, final

__all__ = ["ArraySplitter", "Converter", "DatedName", "Survey", "whole_items"]

_Refused: TypeAlias = tuple[int, str, str]
"""A line, a reason and the text."""
_Documents: TypeAlias = tuple[bytes, bytes, list[_Refused]]
"""JSON Lines; the line that each came from, as native 64-bit integers; and what is left out."""
_Layout: TypeAlias = tuple[int, Sequence[str], int]
"""The delimiter, the header's cells, and the line where the rows begin."""
_Example: TypeAlias = tuple[int, str] | None
_Fit: TypeAlias = tuple[int, list[int], _Example, _Example]
_Column: TypeAlias = tuple[
    str, Literal["text", "boolean", "whole", "number", "date"], Sequence[int], str | None
]
"""A name, a kind, the ways to read it, and a date's format. The ways of a number are a decimal
point and a decimal comma, and those of a date are dmy, mdy and ymd."""

@final
class Survey:
    """Learns what the columns of a table could be."""

    def __new__(cls, layout: _Layout) -> Self: ...
    def feed(self, block: bytes) -> _Refused | None: ...
    def findings(self) -> list[tuple[int, int, _Fit, _Fit, list[bool], bool]]:
        """For each column, the parts of a `shoal._readers.columns.Finding`."""

@final
class Converter:
    """Writes the rows of a table as JSON."""

    def __new__(cls, layout: _Layout, columns: Sequence[_Column]) -> Self: ...
    def feed(self, block: bytes) -> tuple[_Documents, _Refused | None]: ...

@final
class ArraySplitter:
    """Puts each document of JSON arrays, or of indented JSON, on one line."""

    def __new__(cls) -> Self: ...
    def feed(self, block: bytes) -> tuple[_Documents, _Refused | None]: ...

@final
class DatedName:
    """An index name with a date of the document in it. `format` is the mapping's for `field`."""

    def __new__(
        cls, before: str, field: str, pattern: str, after: str, format: str | None
    ) -> Self: ...
    def at(self, millis: int) -> str: ...
    def split(
        self, data: bytes, lines: int | bytes
    ) -> tuple[list[tuple[str, _Documents]], list[_Refused]]:
        """Sorts JSON Lines by index. `lines` is the number of the first, or of each."""

def whole_items(data: bytes) -> tuple[int, list[str], _Refused | None]:
    """For whole lines of a bulk file: how many bytes are whole items, the indices that they name
    (`""` for none), and the line that should be an action and is not."""
