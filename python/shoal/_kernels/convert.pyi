"""A walk over a Python value that replaces what a JSON encoder would refuse or get wrong."""

from collections.abc import Callable, Mapping
from typing import Any

def converted(
    value: object,
    converters: Mapping[type, Callable[[Any], object] | None],
    non_finite: Callable[[object, float], object],
) -> Any:
    """`value`, or a copy of it in which each value of a type that JSON lacks has passed through
    that type's converter, if it has one. What a converter returns is walked in turn, unless it is
    the value itself. NaN and the infinities go to `non_finite`, with the key that they are under.
    """
