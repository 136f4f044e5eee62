"""Python objects as JSON."""

from __future__ import annotations

from collections.abc import Callable

import msgspec

from shoal._errors import BadRequest
from shoal._kernels.convert import converted
from shoal._values.converters import Converters, finite

CONVERTERS = Converters()
ENCODER = msgspec.json.Encoder(decimal_format="number")
ENCODING_ERRORS = (TypeError, ValueError, OverflowError, RecursionError, msgspec.EncodeError)


def to_json(
    value: object,
    converters: Converters = CONVERTERS,
    non_finite: Callable[[object, float], object] = finite,
) -> bytes:
    try:
        return ENCODER.encode(converted(value, converters, non_finite))
    except ENCODING_ERRORS as error:
        raise BadRequest(
            f"cannot write this as JSON: {error}", type="x_content_parse_exception"
        ) from None
