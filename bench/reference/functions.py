"""The arithmetic of `function_score`, which is in 64 bits until the end."""

import math
import operator
from collections.abc import Callable
from typing import Any

from bench.reference.fields import Json
from bench.reference.similarity import f32

_MODIFIERS: dict[str, Callable[[float], float]] = {
    "none": lambda value: value,
    "log1p": lambda value: math.log10(value + 1),
    "log2p": lambda value: math.log10(value + 2),
    "ln1p": math.log1p,
    "ln2p": lambda value: math.log1p(value + 1),
    "square": lambda value: value * value,
    "sqrt": math.sqrt,
}
# Each gives 1 at a distance of no scales, and `decay` at a distance of one.
_DECAYS: dict[str, Callable[[float, float], float]] = {
    "gauss": lambda scales, decay: math.pow(decay, scales * scales),
    "exp": lambda scales, decay: math.pow(decay, scales),
    "linear": lambda scales, decay: max(0, 1 - scales * (1 - decay)),
}
_SCORE_MODES: dict[str, Callable[[list[float]], float]] = {
    "multiply": math.prod,
    "sum": sum,
    "first": operator.itemgetter(0),
    "max": max,
    "min": min,
}
_BOOST_MODES: dict[str, Callable[[float, float], float]] = {
    "multiply": operator.mul,
    "replace": lambda score, factor: factor,
    "sum": operator.add,
    "avg": lambda score, factor: (score + factor) / 2,
    "max": max,
    "min": min,
}

Values = Callable[[str], list[Any]]
"""A document's values in a field."""


def _unweighted(function: Json, values: Values) -> float:
    if options := function.get("field_value_factor"):
        value = min(values(options["field"]) or [options["missing"]])
        return _MODIFIERS[options.get("modifier", "none")](value * f32(options.get("factor", 1)))
    for name, curve in _DECAYS.items():
        for field, options in function.get(name, {}).items():
            nearest = min((abs(value - options["origin"]) for value in values(field)), default=0)
            distance = max(0, nearest - options.get("offset", 0))
            return curve(distance / options["scale"], options.get("decay", 0.5))
    return 1


def rescore(score: float, options: Json, functions: list[Json], values: Values) -> float:
    """`functions` are those whose filters the document passes."""
    weights = [f32(function.get("weight", 1)) for function in functions]
    results = [
        w * _unweighted(function, values) for w, function in zip(weights, functions, strict=True)
    ]
    mode = options.get("score_mode", "multiply")
    if not functions:
        factor = 1.0
    elif mode == "avg":
        factor = sum(results) / sum(weights)
    else:
        factor = _SCORE_MODES[mode](results)
    factor = min(factor, f32(options.get("max_boost", math.inf)))
    return f32(_BOOST_MODES[options.get("boost_mode", "multiply")](score, factor))
