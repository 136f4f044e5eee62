"""NumPy's arrays and scalars as Python's lists and values, with the digits that they print."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shoal._core.readers import widen_floats
from shoal._values.converters import MISSING, Converter, Unwritable

_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9, "ps": 10**12, "fs": 10**15, "as": 10**18}
_SECONDS = {"W": 604_800, "D": 86_400, "h": 3600, "m": 60, "s": 1}
_PRINTED_AS = {"Y": "D", "M": "D", "W": "D", "h": "s", "m": "s"}
_NAT = -(2**63)


def numpy_converter(kind: type) -> Converter:
    if issubclass(kind, np.ndarray | np.datetime64 | np.timedelta64 | np.void):
        return _nested
    if issubclass(kind, np.float16 | np.float32):
        return _printed
    if issubclass(kind, np.floating):
        return float
    return _complex if issubclass(kind, np.complexfloating) else np.generic.item


def flat_values(array: NDArray[Any], zone: str = "") -> list[Any]:
    """The values of an array of one dimension. `zone` is written after each time of a date."""
    kind, size = array.dtype.kind, array.dtype.itemsize
    values: list[Any]
    if kind == "M":
        unit: Any = _PRINTED_AS.get(np.datetime_data(array.dtype)[0])
        values = [_date(text, zone) for text in np.datetime_as_string(array, unit).tolist()]
    elif kind == "m":
        values = _seconds(array)
    elif kind == "f" and size == 4:
        values = np.frombuffer(widen_floats(array.astype("=f4").tobytes())).tolist()
    elif kind == "f" and size == 2:
        values = array.astype(str).astype(float).tolist()
    else:
        values = array.tolist()
    return values


def _nested(value: Any) -> Any:
    array = np.asarray(value)
    if names := array.dtype.names:
        records = value.reshape(-1)
        rows = zip(*(_nested(records[name]) for name in names), strict=True)
        values: list[Any] = [dict(zip(names, row, strict=True)) for row in rows]
    else:
        values = flat_values(array.ravel())
        if hasattr(value, "mask"):
            for place in np.flatnonzero(value.mask):
                values[place] = MISSING
    if array.ndim == 1:
        return values
    return np.fromiter(values, object, len(values)).reshape(array.shape).tolist()


def _printed(value: np.floating[Any]) -> float:
    # Unlike `str`, this does not depend on NumPy's print options.
    return float(np.format_float_scientific(value))


def _complex(value: object) -> Unwritable:
    return Unwritable(str(value), "is a complex number")


def _date(text: str, zone: str) -> object:
    """A date of any unit is spelled as a `datetime` is, with nanoseconds if there are any."""
    if text[4:5] != "-" or text[0] == "-":
        return MISSING if text == "NaT" else Unwritable(text, "is outside the years 0 to 9999")
    seconds, _, fraction = text.partition(".")
    if fraction := fraction[:9].rstrip("0"):
        return f"{seconds}.{fraction.ljust(6 if len(fraction) <= 6 else 9, '0')}{zone}"
    return seconds + zone


def _seconds(array: NDArray[Any]) -> list[Any]:
    unit, step = np.datetime_data(array.dtype)
    counts = array.astype(np.int64).tolist()
    if unit not in _SECONDS and unit not in _PER_SECOND:
        fault = "is a duration with no fixed number of seconds"
        return [MISSING if n == _NAT else Unwritable(f"{n} {unit}", fault) for n in counts]
    factor, divisor = step * _SECONDS.get(unit, 1), _PER_SECOND.get(unit, 1)
    return [MISSING if n == _NAT else n * factor / divisor for n in counts]
