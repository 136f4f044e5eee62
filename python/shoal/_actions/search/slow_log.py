"""Logging the searches that take longer than their index's `search.slowlog.threshold` settings.

A search is timed whole, so the `query` and `fetch` thresholds of a level mean the same.
"""

from __future__ import annotations

from collections.abc import Iterable
from time import perf_counter

from shoal._actions.resolve.targets import Target
from shoal._core.settings import parse_seconds
from shoal._state.cluster_state import IndexMetadata

_LEVELS = {"warn": 30, "info": 20, "debug": 10, "trace": 10}
_SHOWN_BYTES = 4000

Thresholds = tuple[tuple[str, float, int], ...]
"""An index, seconds and the level to log at, with each index's gravest first."""


def thresholds(targets: Iterable[Target]) -> Thresholds:
    return tuple(each for target in targets for each in _of(target.index))


def note(limits: Thresholds, began: float, body: bytes) -> None:
    """`began` is by `perf_counter`."""
    took = perf_counter() - began
    levels = {index: level for index, seconds, level in reversed(limits) if took >= seconds}
    if levels:
        import logging

        shown = " ".join(body[:_SHOWN_BYTES].decode(errors="replace").split()) or "{}"
        logging.getLogger("shoal.slowlog").log(
            max(levels.values()),
            "[%s] took %.1f ms: %s",
            ",".join(sorted(levels)),
            1000 * took,
            shown,
        )


def _of(index: IndexMetadata) -> Iterable[tuple[str, float, int]]:
    for name, level in _LEVELS.items():
        for phase in ("query", "fetch"):
            given = index.settings.get(f"index.search.slowlog.threshold.{phase}.{name}")
            if given and (seconds := parse_seconds(str(given))) >= 0:
                yield index.name, seconds, level
