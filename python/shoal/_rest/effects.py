"""What a request may change, judged by its method and target alone."""

from __future__ import annotations

from typing import NamedTuple
from urllib.parse import unquote

_WRITING_CALLS = ("create_index", "write", "update", "load")
"""The methods of `Backend` that are not idempotent."""

_READS_BY_POST = {"_search", "_msearch", "_count", "_mget", "_analyze", "_explain", "_field_caps"}
_READS_BY_POST |= {"_validate", "_refresh", "_flush", "_shoal", "_sql"}


class Effects(NamedTuple):
    writes: bool
    scrolls: bool
    """Whether it moves a scroll on."""


def effects(method: str, target: str) -> Effects:
    match segments(target):
        case ["_shoal", "call", name]:
            return effects_of_call(unquote(name))
        case parts:
            return Effects(may_write(method, target), parts[:2] == ["_search", "scroll"])


def effects_of_call(name: str) -> Effects:
    """The effects of a forwarded method of `Backend`."""
    return Effects(name in _WRITING_CALLS, name == "scroll")


def may_write(method: str, target: str) -> bool:
    is_read = method.upper() in ("GET", "HEAD")
    return not is_read and _READS_BY_POST.isdisjoint(segments(target)[:2])


def is_repeatable(method: str, target: str) -> bool:
    """Whether the request can be sent again if its answer is dropped. SQL cannot, since the last
    page closes its cursor."""
    return not any(effects(method, target)) and segments(target) != ["_sql"]


def segments(target: str) -> list[str]:
    return [segment for segment in target.partition("?")[0].split("/") if segment]
