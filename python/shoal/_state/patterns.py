"""Names with `*` in them."""

from __future__ import annotations

from collections.abc import Iterable


def matches(pattern: str, name: str) -> bool:
    """Takes each piece at its first place, so no pattern can make this backtrack."""
    if "*" not in pattern:
        return pattern == name
    first, *middle, last = pattern.split("*")
    if not name.startswith(first):
        return False
    at = len(first)
    for piece in middle:
        at = name.find(piece, at)
        if at < 0:
            return False
        at += len(piece)
    return len(name) - at >= len(last) and name.endswith(last)


def matches_any(patterns: Iterable[str], name: str) -> bool:
    return any(matches(pattern, name) for pattern in patterns)


def overlap(one: str, other: str) -> bool:
    """Whether the patterns compete for names, judged by the shortest name that each describes.

    `logs-*` and `logs-app-*` do. `a-*-x-*` and `a-*-y-*` do not, though some contrived name
    matches both.
    """
    return matches(one, other.replace("*", "")) or matches(other, one.replace("*", ""))


def split_list(names: str | Iterable[str]) -> list[str]:
    """The items of a comma-separated list, or of several."""
    joined = names if isinstance(names, str) else ",".join(names)
    return [name for item in joined.split(",") if (name := item.strip())]
