"""Checking a request's JSON body against the type that an action expects."""

from __future__ import annotations

from typing import Any, TypeVar

import msgspec

from shoal._errors import BadRequest

MAX_DEPTH = 100
Parsed = TypeVar("Parsed")


class Body(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """The base of the types of bodies. A key that a type lacks is refused by name."""


def parse(body: object, body_type: type[Parsed], what: str) -> Parsed:
    """`body` is decoded JSON, or `None` for a request that had none."""
    _check_depth(body, what)
    try:
        return msgspec.convert({} if body is None else body, body_type, strict=False)
    except msgspec.ValidationError as error:
        raise malformed(what, str(error)) from None


def malformed(what: str, fault: str) -> BadRequest:
    return BadRequest(f"cannot read {what}: {fault}", type="x_content_parse_exception")


def as_list(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []


def _check_depth(body: object, what: str) -> None:
    """Bodies end up in the cluster state, which must never be too deep to read back."""
    level: list[Any] = [body]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for value in level
            if isinstance(value, dict | list)
            for child in (value.values() if isinstance(value, dict) else value)
        ]
        if not level:
            return
    raise malformed(what, f"it is more than {MAX_DEPTH} levels deep")
