"""The processors that change the type of a value: `convert`, `bytes` and `json`."""

from __future__ import annotations

import ipaddress
import json
import math
import re
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from shoal._actions.ingest.allowance import check_room_to_decode
from shoal._actions.ingest.document import Document, Step, as_text, decoded, is_exact
from shoal._actions.ingest.options import Options
from shoal._core.settings import parse_bytes
from shoal._errors import BadRequest
from shoal._state.cluster_state import Json

_WHOLE = re.compile(r"[+-]?[0-9]{1,64}|(-?0x[0-9a-fA-F]{1,64})")
_DECIMAL = re.compile(r"\s*([+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)[fFdD]?\s*")


def _whole(text: str, bits: int) -> int:
    if not (match := _WHOLE.fullmatch(text)):
        raise ValueError
    number = int(text, 16 if match[1] else 10)
    if not -(2 ** (bits - 1)) <= number < 2 ** (bits - 1):
        raise ValueError
    return number


def _double(text: str) -> float:
    if not (match := _DECIMAL.fullmatch(text)) or not math.isfinite(number := float(match[1])):
        raise ValueError
    return number


def _float(text: str) -> float:
    """The shortest decimal that is the same 32-bit number."""
    single = struct.pack("<f", _double(text))
    (exact,) = struct.unpack("<f", single)
    rounded = (float(f"{exact:.{digits}g}") for digits in range(1, 10))
    return next(number for number in rounded if struct.pack("<f", number) == single)


def _boolean(text: str) -> bool:
    return bool(("false", "true").index(text.lower()))


def _ip(text: str) -> str:
    ipaddress.ip_address(text)
    return text


_PARSERS: dict[str, Callable[[str], Any]] = {
    "boolean": _boolean,
    "integer": partial(_whole, bits=32),
    "long": partial(_whole, bits=64),
    "float": _float,
    "double": _double,
    "ip": _ip,
    "string": str,
}


def _guess(text: str) -> Any:
    """A text stays one unless a boolean or a number says the same."""
    for parse in (_boolean, _PARSERS["long"]):
        with suppress(ValueError):
            return parse(text)
    with suppress(ValueError):
        if is_exact(number := _double(text), text):
            return number
    return text


def convert(options: Options) -> Step:
    kind = options.choice("type", (*_PARSERS, "auto"))

    def one(value: Any) -> Any:
        if kind == "auto":
            return _guess(value) if isinstance(value, str) else value
        with suppress(ValueError, OverflowError):
            return _PARSERS[kind](as_text(value))
        raise BadRequest(f"[{as_text(value)[:100]}] is no {kind}")

    return options.converting(lambda v: list(map(one, v)) if isinstance(v, list) else one(v))


def bytes_(options: Options) -> Step:
    return options.converting(lambda value: parse_bytes(as_text(value)))


def json_(options: Options) -> Step:
    field = options.take("field", str)
    to_root = options.flag("add_to_root")
    if to_root and options.has("target_field"):
        raise options.error("target_field", "cannot be given with [add_to_root]")
    if not to_root and options.has("add_to_root_conflict_strategy"):
        raise options.error("add_to_root_conflict_strategy", "needs [add_to_root]")
    target = options.take("target_field", str, field)
    strategy = options.choice("add_to_root_conflict_strategy", ("replace", "merge"), "replace")
    hook = None if options.flag("allow_duplicate_keys") else _without_duplicates
    decoder = json.JSONDecoder(object_pairs_hook=hook)
    strict = options.flag("strict_json_parsing", True)

    def step(document: Document) -> None:
        text = as_text(document.get(field)).strip()
        check_room_to_decode(text.encode())
        try:
            end = decoder.raw_decode(text)[1]
        except (ValueError, RecursionError) as error:
            raise BadRequest(f"[{field}] is not JSON: {error}") from None
        # Read again by the stricter decoder, which knows no NaN and no lone surrogate.
        value = decoded(text if strict else text[:end], f"[{field}]")
        if not to_root:
            document.set(target, value)
        elif not isinstance(value, dict):
            raise BadRequest(f"[{field}] holds no object, so it cannot be added to the root")
        else:
            document.admit(value)
            (_merge if strategy == "merge" else dict.update)(document.source, value)

    return step


def _without_duplicates(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("an object has a key twice, and allow_duplicate_keys is not set")


def _merge(target: Json, addition: Json) -> None:
    for key, value in addition.items():
        if isinstance(value, dict) and isinstance(target.get(key), dict):
            _merge(target[key], value)
        else:
            target[key] = value
