"""What a table's columns are called, what type each has, and how its values are written."""

from __future__ import annotations

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from shoal._errors import BadRequest

Kind = Literal["text", "boolean", "whole", "number", "date"]
Example = tuple[int, str] | None

DECIMALS = (".", ",")
DATE_ORDERS = ("dmy", "mdy", "ymd")
KINDS: dict[str, Kind] = {
    **dict.fromkeys(("long", "integer", "short", "byte", "unsigned_long"), "whole"),
    **dict.fromkeys(("double", "float", "half_float", "scaled_float"), "number"),
    "boolean": "boolean",
    "date": "date",
}
"""By mapping type. Any other takes a cell as text."""

_CODES = re.compile(
    r"(^|[\W_])((tele|cell)?phone|mobile|tel|fax|zip|post(al)?.?code)"
    r"(.?(number|no|code))?([ _]?\d)?$"
)
_log = logging.getLogger("shoal.load")


class Fit(NamedTuple):
    """How a column's cells fit the ways to write one type."""

    cells: int
    by_way: list[int]
    ambiguous: Example
    """The first that two ways read differently."""
    misfit: Example
    """The first that no way can read."""

    def ways(self, among: Iterable[int]) -> list[int]:
        """Those that read the most cells."""
        counts = {way: self.by_way[way] for way in among}
        return [way for way, count in counts.items() if count == max(counts.values())]


class Finding(NamedTuple):
    cells: int
    """Those that are neither empty nor a word such as `NULL`."""
    booleans: int
    numbers: Fit
    dates: Fit
    fractional: list[bool]
    """For each of `DECIMALS`, whether a number has a fraction."""
    code_like: bool
    """Some number would lose something as a quantity: leading zeros, digits or its currency."""


def folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())


def column_names(where: str, header: Sequence[str], mapped: Collection[str]) -> list[str]:
    """A mapped field's spelling, or else lower case. camelCase is taken to be meant."""
    spellings = {folded(name): name for name in mapped}
    cells = [
        " ".join(cell.split()).strip(".") or f"column_{number}"
        for number, cell in enumerate(header, 1)
    ]
    names = [
        it if it in mapped else spellings.get(folded(it), it if it[0].islower() else it.lower())
        for it in cells
    ]
    counts = Counter(names)
    names = [name if counts[name] == 1 else cell for name, cell in zip(names, cells, strict=True)]
    for name, count in Counter(names).items():
        if count > 1:
            raise BadRequest(f"{where}: {count} columns are called [{name}]; rename them")
    return names


def inferred_type(file: str, name: str, finding: Finding, decimals: Sequence[int]) -> str | None:
    """One that loses nothing of any cell, or `None` for a column that has no values."""
    cells, booleans, numbers, dates, fractional, code_like = finding
    if _CODES.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()):
        return "keyword"
    if not cells:
        return None
    if numbers.cells == cells:
        if code_like:
            return "keyword"
        return "double" if any(fractional[way] for way in decimals) else "long"
    if cells in (booleans, dates.cells):
        return "boolean" if booleans else "date"
    for fit, what in ((numbers, "number"), (dates, "date")):
        if fit.misfit and 2 * fit.cells > cells and not code_like:
            line, cell = fit.misfit
            _log.warning(
                f"{file}:{line}: {cell} is not a {what}, so the column [{name}] is text; "
                "give it a mapping to have such rows refused"
            )
    return "text"


def common_type(types: Iterable[str | None]) -> str | None:
    """For a column that several files have."""
    found = set(filter(None, types))
    if len(found) < 2:
        return next(iter(found), None)
    if found == {"long", "double"}:
        return "double"
    return "keyword" if found <= {"long", "double", "keyword"} else "text"


def settled_ways(fits: Sequence[Fit], among: Sequence[int]) -> list[list[int]]:
    """For each column, the ways to read it. One whose own cells allow several follows the columns
    that allow one, if those agree."""
    own = [fit.ways(among) for fit in fits]
    shown = {ways[0] for ways in own if len(ways) == 1}
    return [[*shown] if len(shown) == 1 and shown <= set(ways) else ways for ways in own]
