"""Rows that are held by column, from a search's answer up to SQL's result."""

from collections.abc import Sequence
from typing import Any, final

from shoal._records.table import Page

__all__ = ["Table", "convert_dates", "read_page"]

@final
class Table:
    """A table never changes. It counts against the memory budget for as long as it lives."""

    def __new__(cls, rows: int) -> Table:
        """Rows that have no columns."""

    def __len__(self) -> int: ...
    def cast(self, casts: bytes) -> Table:
        """Gives values their SQL types. `casts` is a JSON list with an item for each column:
        `as_it_is`, `boolean`, `whole`, `double` or `float`."""

    def computed(self, expressions: bytes, types: Sequence[str]) -> Table:
        """A column for each of a JSON list of expressions. `{"column": n}` reads the nth column,
        which is of the nth type: boolean, long, unsigned_long, double, date or keyword."""

    def filtered(self, condition: Table) -> Table:
        """The rows in which the first column of `condition` is true."""

    def sorted(self, order: bytes, limit: int | None) -> Table:
        """The first rows in an order, which is a JSON list of keys such as `[0, "bytes",
        {"descending": true, "nulls_last": false}]`. Texts compare as `bytes`, `ip` or
        `big_integer`. Rows that tie keep their order."""

    def distinct(self) -> Table:
        """The first of each set of equal rows."""

    def followed_by(self, other: Table) -> Table: ...
    def text_size(self, column: int) -> int:
        """The bytes of a column's texts, with each counted in every row that has it."""

    def rows(self, start: int, stop: int, width: int) -> list[list[Any]]:
        """The first `width` values of some rows. Dates are milliseconds since the epoch."""

def convert_dates(rows: list[list[Any]], place: int) -> None:
    """Replaces the milliseconds at a place in each row by a `datetime` in UTC, and leaves other
    values. It raises `OverflowError` for a year that Python lacks."""

def read_page(answer: bytes) -> Page:
    """Reads the answer of a search whose API is `table`."""
