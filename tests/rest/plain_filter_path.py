"""`filter_path` over a decoded answer: the slow twin of the native one."""

from __future__ import annotations

import re
from typing import Any

from shoal._state.patterns import matches

_Pattern = tuple[str, ...]
_NOTHING = object()
_UNESCAPED_DOT = re.compile(r"(?<!\\)\.")


def filter_paths(value: Any, paths: list[str]) -> Any:
    dropped = {_parse(path[1:]) for path in paths if path.startswith("-")}
    kept = {_parse(path) for path in paths if not path.startswith("-")}
    empty = type(value)()
    if dropped:
        value = _drop(value, dropped)
    if kept:
        value = _keep(value, kept)
    return empty if value is _NOTHING else value


def _parse(path: str) -> _Pattern:
    return tuple(key.replace("\\.", ".") for key in _UNESCAPED_DOT.split(path))


def _descend(patterns: set[_Pattern], key: str) -> set[_Pattern]:
    """What is left of each pattern below `key`. The empty pattern means that one has matched."""
    left = _step(patterns, key)
    if "." in key:
        # A key with dots, as in flat settings, also counts as several keys.
        for piece in key.split("."):
            patterns = patterns if () in patterns else _step(patterns, piece)
        left |= patterns
    return left


def _step(patterns: set[_Pattern], key: str) -> set[_Pattern]:
    left = set()
    for pattern in patterns:
        while pattern and pattern[0] == "**":
            left.add(pattern)
            pattern = pattern[1:]
        if not pattern or matches(pattern[0], key):
            left.add(pattern[1:])
    return left


def _keep(value: Any, patterns: set[_Pattern]) -> Any:
    if () in patterns:
        return value
    if patterns and isinstance(value, dict):
        pairs = ((key, _keep(item, _descend(patterns, key))) for key, item in value.items())
        return {key: item for key, item in pairs if item is not _NOTHING} or _NOTHING
    if patterns and isinstance(value, list):
        items = (_keep(item, patterns) for item in value)
        return [item for item in items if item is not _NOTHING] or _NOTHING
    return _NOTHING


def _drop(value: Any, patterns: set[_Pattern]) -> Any:
    if () in patterns:
        return _NOTHING
    if patterns and isinstance(value, dict):
        pairs = ((key, _drop(item, _descend(patterns, key))) for key, item in value.items())
        return {key: item for key, item in pairs if item is not _NOTHING}
    if patterns and isinstance(value, list):
        return [_drop(item, patterns) for item in value]
    return value
