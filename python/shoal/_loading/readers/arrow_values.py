"""The values of an Arrow array as Python's, ready to be written as JSON.

Arrow's own conversion raises for a whole batch at one date that Python cannot hold, drops or
refuses nanoseconds, and adds digits to short floats.
"""

from __future__ import annotations

import math
from collections.abc import Container
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from shoal._values.arrays import flat_values
from shoal._values.converters import Unwritable

_LISTS = (
    pa.ListType,
    pa.LargeListType,
    pa.FixedSizeListType,
    pa.ListViewType,
    pa.LargeListViewType,
)


def plain(array: Any) -> Any:
    """The same values, without a dictionary or an extension type around them."""
    if pa.types.is_dictionary(array.type):
        return plain(array.dictionary_decode())
    is_extension = isinstance(array.type, pa.BaseExtensionType)
    return plain(array.storage) if is_extension and array.type != pa.uuid() else array


def is_list(kind: Any) -> bool:
    return isinstance(kind, _LISTS) and not pa.types.is_map(kind)


def entries(array: Any) -> Any:
    """A map as a list of structs, which Arrow can flatten."""
    return array.cast(pa.list_(pa.struct([array.type.key_field, array.type.item_field])))


def values(array: Any, path: str, whole: Container[str]) -> list[Any]:
    """`path` is the array's dotted name, and `whole` has those of the fields of whole numbers."""
    array = plain(array)
    kind = array.type
    if pa.types.is_struct(kind):
        return _with_nulls(array, rows(kind.names, array.flatten(), f"{path}.", whole))
    if pa.types.is_map(kind):
        lists = entries(array)
        parts = lists.flatten().flatten()
        pairs = list(zip(*(values(part, path, ()) for part in parts), strict=True))
        if _may_have_fractions(kind.item_type):
            pairs = [(key, _whole(n) if f"{path}.{key}" in whole else n) for key, n in pairs]
        return list(map(_map, _grouped(lists, pairs)))
    if is_list(kind):
        return _grouped(array, values(array.flatten(), path, whole))
    found = _scalars(array)
    if path in whole and _may_have_fractions(kind):
        return list(map(_whole, found))
    return found


def rows(names: list[str], columns: list[Any], prefix: str, whole: Container[str]) -> list[Any]:
    lists = (
        values(column, prefix + name, whole) for name, column in zip(names, columns, strict=True)
    )
    return [dict(zip(names, row, strict=True)) for row in zip(*lists, strict=True)]


def _scalars(array: Any) -> list[Any]:
    kind, types = array.type, pa.types
    if types.is_floating(kind):
        found = flat_values(_numbers(array, "f"))
    elif types.is_timestamp(kind):
        found = flat_values(_numbers(array, "i").view(f"M8[{kind.unit}]"), "Z" if kind.tz else "")
    elif types.is_date(kind):
        unit = "D" if types.is_date32(kind) else "ms"
        found = flat_values(_numbers(array, "i").astype(f"M8[{unit}]").astype("M8[D]"))
    elif types.is_time(kind):
        found = list(map(_time, flat_values(_numbers(array, "i").astype(f"M8[{kind.unit}]"))))
    elif types.is_duration(kind):
        found = flat_values(_numbers(array, "i").view(f"m8[{kind.unit}]"))
    else:
        try:
            return list(array.to_pylist())
        except UnicodeDecodeError:
            return list(map(_text, array))
    return _with_nulls(array, found)


def _numbers(array: Any, kind: str) -> Any:
    """The array's own buffer, which has an arbitrary number in the place of each null."""
    size = array.type.bit_width // 8
    return np.frombuffer(
        array.buffers()[1] or b"", f"{kind}{size}", len(array), array.offset * size
    )


def _with_nulls(array: Any, found: list[Any]) -> list[Any]:
    if not array.null_count:
        return found
    nulls = array.is_null().to_pylist()
    return [None if is_null else value for value, is_null in zip(found, nulls, strict=True)]


def _grouped(lists: Any, items: list[Any]) -> list[Any]:
    rest = iter(items)
    lengths = lists.value_lengths().to_pylist()
    return [None if length is None else list(islice(rest, length)) for length in lengths]


def _map(pairs: list[tuple[Any, Any]] | None) -> object:
    if pairs is None:
        return None
    try:
        members = dict(pairs)
    except TypeError:
        return Unwritable(str(pairs), "is a map whose keys cannot be the names of fields")
    if len(members) < len(pairs):
        return Unwritable(str(pairs), "is a map that has a key twice")
    return members


def _time(moment: object) -> object:
    """`moment` is the time as a date, counted from the start of 1970."""
    day, _, time = str(moment).partition("T")
    if day == "1970-01-01":
        return time
    return "24:00:00" if moment == "1970-01-02T00:00:00" else Unwritable(day, "is no time of day")


def _text(scalar: Any) -> object:
    try:
        return scalar.as_py()
    except UnicodeDecodeError as error:
        return Unwritable(error.object.decode(errors="backslashreplace"), "is not UTF-8")


def _may_have_fractions(kind: Any) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _whole(number: Any) -> object:
    if number is None or not math.isfinite(number):
        return number
    if number != int(number):
        return Unwritable(str(number), "is not a whole number, which the field holds")
    return int(number)
