"""The mapping types of Arrow columns, by the dotted name of each field at any depth."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from shoal._loading.readers.arrow_values import entries, is_list, plain, values

_DIGITS_OF_A_DOUBLE = 15
_MOST_KEYS = 1000
"""An index takes no more fields by default. Further keys of a map are typed by their values."""

_TYPES = {
    "boolean": ("boolean",),
    "unsigned_long": ("uint64",),
    "long": ("integer",),
    "double": ("floating", "duration"),
    "date": ("timestamp", "date"),
    "keyword": ("time",),
    "text": ("string", "large_string", "string_view"),
    "binary": ("binary", "large_binary", "binary_view", "fixed_size_binary"),
}


class FieldTypes:
    """Call `add` with each column, which may be empty unless `depends_on_values` says otherwise."""

    def __init__(self) -> None:
        self.types: dict[str, str | None] = {}
        self._decimals: dict[str, _DecimalRange] = {}

    def add(self, array: Any, path: str) -> None:
        array = plain(array)
        kind = array.type
        if pa.types.is_struct(kind):
            for name, child in zip(kind.names, array.flatten(), strict=True):
                self.add(child, f"{path}.{name}")
        elif pa.types.is_map(kind):
            keys, items = entries(array).flatten().flatten()
            self._add_map(keys, items, path)
        elif is_list(kind):
            self.add(array.flatten(), path)
        elif pa.types.is_decimal(kind):
            seen = self._decimals.setdefault(path, _DecimalRange())
            seen.add(array)
            self.types[path] = seen.mapping_type(kind.scale)
        elif not pa.types.is_null(kind):
            self.types[path] = "keyword" if kind == pa.uuid() else _mapping_type(kind)

    def _add_map(self, keys: Any, items: Any, path: str) -> None:
        if len(self.types) >= _MOST_KEYS or pa.types.is_nested(keys.type):
            return
        distinct = plain(keys).unique()[:_MOST_KEYS]
        for key, name in zip(distinct, values(distinct, path, ()), strict=True):
            # A key that is no plain name would fail the whole mapping, and not only its document.
            if isinstance(name, str | int) and str(name).strip() and "." not in str(name):
                self.add(items.filter(pc.equal(keys, key)), f"{path}.{name}")


class _DecimalRange:
    """Databases export ids as decimals of 38 digits, often with a scale that no value uses."""

    def __init__(self) -> None:
        self._least = self._greatest = Decimal(0)
        self._has_fractions = False

    def add(self, array: Any) -> None:
        if self._has_fractions or array.null_count == len(array):
            return
        try:
            ends = pc.min_max(array.cast(pa.decimal256(76, 0))).as_py()
        except pa.ArrowInvalid:
            self._has_fractions = True
        else:
            self._least = min(self._least, ends["min"])
            self._greatest = max(self._greatest, ends["max"])

    def mapping_type(self, scale: int) -> str:
        least, greatest = int(self._least), int(self._greatest)
        if self._has_fractions or (scale > 0 and max(-least, greatest) <= 2**53):
            return "double"
        if least >= -(2**63) and greatest < 2**63:
            return "long"
        return "unsigned_long" if least >= 0 and greatest < 2**64 else "big_integer"


def depends_on_values(kind: Any) -> bool:
    """Whether it holds a map, whose keys are fields, or a decimal that a double may not hold."""
    if pa.types.is_decimal(kind):
        return bool(kind.precision > _DIGITS_OF_A_DOUBLE)
    if pa.types.is_dictionary(kind):
        return depends_on_values(kind.value_type)
    children = (kind.field(place).type for place in range(kind.num_fields))
    return pa.types.is_map(kind) or any(map(depends_on_values, children))


def _mapping_type(kind: Any) -> str | None:
    for name, tests in _TYPES.items():
        if any(getattr(pa.types, f"is_{test}")(kind) for test in tests):
            return name
    return None
