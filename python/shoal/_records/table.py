"""The results of `shoal._core.table`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from shoal._core.table import Table


class Page(Struct, frozen=True):
    """One page of a search that is answered with a table."""

    table: Table
    total: int | None
    """The number of matches, if they were counted."""
    scroll_id: str | None
    after: str | None
    """The `after` of the next page of groups, as JSON."""
