"""What a table's columns are called, what type each has, and how its values are written."""

from __future__ import annotations

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from shoal._errors import BadRequest
from shoal._records.readers import Finding, Fit, Kind

Fields = Mapping[str, Mapping[str, Any]]
"""Mapped fields by their dotted names."""

DECIMALS = (".", ",")
DATE_ORDERS = ("dmy", "mdy", "ymd")
NUMBERS: tuple[Kind, ...] = ("whole", "widening", "number")
METADATA = ("_id", "_routing")
"""Columns that are not fields of the documents."""
_WHOLE = ("long", "unsigned_long", "big_integer")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys((*_WHOLE, "integer", "short", "byte"), "whole"),
    **dict.fromkeys(("double", "float", "half_float", "scaled_float"), "number"),
    "boolean": "boolean",
    "date": "date",
}
"""The kind of column for each mapping type. Any other type takes a cell as text."""

_CODES = re.compile(
    r"(^|[\W_])((tele|cell)?phone|mobile|tel|fax|zip|post(al)?.?code)"
    r"(.?(number|no|code))?([ _]?\d)?$"
)
_DOTS = re.compile(r"\.[. ]*\.")
"""R writes `Price (USD)` as `Price..USD.`, and no part of a field's name may be blank."""
_LABELS = re.compile(
    r"(^|[\W_])(version|ver|release|revision|build|firmware|section|chapter|clause|code|id|sku)"
    r"(.?(number|no))?$|版本号?$"
)
"""In columns of these names, a point separates parts, and 1.10 is not 1.1."""
_QUANTITIES = re.compile(r"price|cost|amount|total|rate|weight|score|value|fee|balance|价|金额")
_log = logging.getLogger("shoal.load")


def kind_of(field: Mapping[str, Any]) -> Kind:
    kind = _KINDS.get(field.get("type", ""), "text")
    return "widening" if kind == "whole" and field.get("guessed") else kind


def folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())


def column_names(where: str, header: Sequence[str], mapped: Collection[str]) -> list[str]:
    """A mapped field's spelling, or else lower case. camelCase is taken to be meant."""
    spellings = {folded(name): name for name in mapped}
    cells = [
        _DOTS.sub(".", " ".join(cell.split())).strip(". ") or f"column_{number}"
        for number, cell in enumerate(header, 1)
    ]
    names = [
        cell
        if cell in mapped or cell in METADATA
        else spellings.get(folded(cell), cell if cell[0].islower() else cell.lower())
        for cell in cells
    ]
    counts = Counter(names)
    names = [name if counts[name] == 1 else cell for name, cell in zip(names, cells, strict=True)]
    for name, count in Counter(names).items():
        if count > 1:
            raise BadRequest(f"{where}: {count} columns are called [{name}]; rename them")
    return names


def inferred_type(file: str, name: str, finding: Finding, decimals: Sequence[int]) -> str | None:
    """A type that loses nothing of any cell, or `None` for a column that has no values."""
    cells, booleans, numbers, dates = (
        finding.cells,
        finding.booleans,
        finding.numbers,
        finding.dates,
    )
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    if _CODES.search(words):
        return "keyword"
    if not cells:
        return None
    if numbers.cells == cells:
        if finding.code_like:
            return "keyword"
        if not any(finding.fractional[mark] for mark in decimals):
            return "long"
        are_versions = finding.versions_collide and not _QUANTITIES.search(words)
        return "keyword" if are_versions or _LABELS.search(words) else "double"
    if cells in (booleans, dates.cells):
        return "boolean" if booleans else "date"
    for fit, what in ((numbers, "number"), (dates, "date")):
        if fit.misfit and 2 * fit.cells > cells and not finding.code_like:
            line, cell = fit.misfit
            _log.warning(
                f"{file}:{line}: {cell} is not a {what}, so the column [{name}] is text; "
                "give it a mapping to have such rows refused"
            )
    return "text"


def common_type(types: Iterable[str | None]) -> str | None:
    """The type of a column that several files have."""
    found = set(filter(None, types))
    if len(found) < 2:
        return next(iter(found), None)
    if found <= {*_WHOLE}:
        return "long"  # It widens by itself, and only if some value needs that.
    if found <= {"long", "unsigned_long", "double"}:
        return "double"
    return "keyword" if found <= {*_WHOLE, "double", "keyword"} else "text"


def refuse_clashes(names: Collection[str]) -> None:
    for name in names:
        for parent in parents(name):
            if parent in names:
                raise BadRequest(
                    f"the columns [{parent}] and [{name}] clash, since a dot makes [{parent}] an "
                    "object, which cannot also hold a value; rename one of them"
                )


def parents(name: str) -> list[str]:
    """The objects around a dotted name, from the outermost."""
    return [name[:end] for end, character in enumerate(name) if character == "."]


def settled_notations(fits: Sequence[Fit], among: Sequence[int]) -> list[list[int]]:
    """The notations to read each column in. A column whose own cells allow several follows the
    columns that allow one, if those agree."""
    allowed = [fit.best_notations(among) for fit in fits]
    shown = {own[0] for own in allowed if len(own) == 1}
    return [[*shown] if len(shown) == 1 and shown <= set(own) else own for own in allowed]
