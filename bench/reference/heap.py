"""The k best hits, by a heap that holds the worst of them on top."""

import heapq
from collections.abc import Iterable


def top_k(hits: Iterable[tuple[int, float]], k: int) -> list[tuple[int, float]]:
    """Of (doc, score) pairs, the best first. The earlier document wins a tie."""
    heap: list[tuple[float, int]] = []
    for doc, score in hits:
        if len(heap) < k:
            heapq.heappush(heap, (score, -doc))
        elif heap and score >= heap[0][0]:
            heapq.heappushpop(heap, (score, -doc))
    return [(-doc, score) for score, doc in sorted(heap, reverse=True)]
