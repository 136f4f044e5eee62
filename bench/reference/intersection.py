"""Intersecting sorted lists, the shortest first, skipping ahead by binary search.

This is "small versus small" of Demaine, López-Ortiz and Munro, "Experiments on adaptive set
intersections for text retrieval systems" (2001).
"""

from bisect import bisect_left
from collections.abc import Iterable


def intersect(lists: Iterable[list[int]]) -> list[int]:
    common, *others = sorted(lists, key=len)
    for other in others:
        kept, at = [], 0
        for doc in common:
            at = bisect_left(other, doc, at)
            if at == len(other):
                break
            if other[at] == doc:
                kept.append(doc)
        common = kept
    return common
